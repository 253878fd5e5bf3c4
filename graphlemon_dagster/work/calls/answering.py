"""The one answer schema that all calls share, and how an answer is read into its call's form.

The schema is the first thing in a request, so calls with different ones could share no cache.
"""

from functools import cache
from string import Template
from typing import Any

from pydantic import ValidationError

from graphlemon_dagster.core.errors import BadInput
from graphlemon_dagster.core.values import problems
from graphlemon_dagster.sandbox.confinement import Confinement
from graphlemon_dagster.store.files import read_text
from graphlemon_dagster.work.answers import FORMS
from graphlemon_dagster.work.calls.call import A, Call
from graphlemon_dagster.work.workspace.workspace import Workspace

CONTENT_FILE = "content_file"
MOST_CONTENT_BYTES = 2_000_000

# Every request would pay for these, and they tell a model nothing.
_NEEDLESS = ("title", "default")


@cache
def answer_schema() -> dict[str, Any]:
    """A JSON schema with every form's fields, none of them required."""
    schemas = [_brief(form.model_json_schema()) for form in FORMS]
    fields, definitions = (
        {name: part for schema in schemas for name, part in schema.get(key, {}).items()}
        for key in ("properties", "$defs")
    )
    fields[CONTENT_FILE] = {"type": ["string", "null"]}
    return {"type": "object", "properties": fields, "$defs": definitions}


def read_answer(call: Call[A], given: dict[str, Any], workspace: Workspace) -> A:
    """Validates an answer. Raises BadInput, with a message for the model."""
    if "content" in call.form.model_fields and given.get(CONTENT_FILE):
        given = given | {"content": _text_of(given[CONTENT_FILE], workspace.confinement)}
    of_other_forms = answer_schema()["properties"].keys() - call.form.model_fields.keys()
    own = {name: value for name, value in given.items() if name not in of_other_forms}
    try:
        answer = call.form.model_validate(workspace.secrets.mask_within(own))
    except ValidationError as error:
        raise BadInput(f"The answer was not of the form asked: {problems(error)}.") from None
    if call.objection and (objection := call.objection(answer)):
        raise BadInput(objection)
    return answer


def _text_of(name: object, confinement: Confinement) -> str:
    """Reads an answer's file.

    This runs outside the sandbox, so it refuses any that the call could not read.
    """
    named = Template(str(name)).safe_substitute(TMPDIR=confinement.temp)
    try:
        file = confinement.outside_name(confinement.start / named).resolve()
        is_inside = any(map(file.is_relative_to, (confinement.worktree, *confinement.scratch)))
        is_usable = is_inside and file.is_file()
    except (OSError, RuntimeError, ValueError):  # a loop of links, or no path at all
        is_usable = False
    if not is_usable:
        raise BadInput(
            f"`{CONTENT_FILE}` must name a file in your worktree or in {confinement.temp}, also "
            f"after links, and {named[:300]!r} does not."
        )
    return read_text(file, MOST_CONTENT_BYTES)


def _brief(schema: Any) -> Any:
    if isinstance(schema, list):
        return [*map(_brief, schema)]
    if isinstance(schema, dict):
        return {key: _brief(value) for key, value in schema.items() if key not in _NEEDLESS}
    return schema
