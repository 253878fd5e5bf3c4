"""Small edits to a Skill's text, and the bounds on them."""

import re
from collections.abc import Sequence
from difflib import unified_diff

from graphlemon_dagster.core.values import Value

MOST_EDITS = 5
MOST_CHANGED_SHARE = 0.3
# A very short Skill may still gain a few sentences.
ALWAYS_ALLOWED_CHARACTERS = 600

_FRONTMATTER = re.compile(r"---.*?\n---[^\n]*\n", re.DOTALL)
_INCLUDED = re.compile(r"^# graphlemon repairs: (.*)\n", re.MULTILINE)


class Edit(Value):
    old: str
    new: str


class BadEdit(ValueError):
    pass


def body_of(text: str) -> str:
    frontmatter = _FRONTMATTER.match(text)
    return text[frontmatter.end() :] if frontmatter else text


def included_repairs(text: str) -> list[str]:
    """The ids of the repairs that an exported Skill holds already."""
    found = _INCLUDED.search(text.removesuffix(body_of(text)))
    return found[1].split() if found else []


def with_included_repairs(text: str, ids: Sequence[str]) -> str:
    """Records the repairs' ids in a frontmatter comment, which other readers of Skills ignore."""
    head = _INCLUDED.sub("", text.removesuffix(body := body_of(text)))
    first, _, rest = head.partition("\n")
    listed = " ".join(dict.fromkeys((*included_repairs(text), *ids)))
    return f"{first}\n# graphlemon repairs: {listed}\n{rest}{body}"


def apply_edits(text: str, edits: Sequence[Edit]) -> str:
    head = text.removesuffix(body := body_of(text))
    for edit in edits:
        if not edit.old:
            body = f"{body.rstrip()}\n\n{edit.new.strip()}\n" if edit.new.strip() else body
        elif (found := body.count(edit.old)) == 1:
            body = body.replace(edit.old, edit.new)
        else:
            raise BadEdit(f"{edit.old[:60]!r} occurs {found} times below the frontmatter, not once")
    return head + body


def allowance(text: str) -> int:
    """How many characters a repair may remove and add, in all."""
    return max(ALWAYS_ALLOWED_CHARACTERS, int(len(text) * MOST_CHANGED_SHARE))


def repaired(text: str, edits: Sequence[Edit]) -> str:
    """The edited text. Raises BadEdit unless the edits are few, small and change something."""
    if len(edits) > MOST_EDITS:
        raise BadEdit(f"there are {len(edits)} edits, and at most {MOST_EDITS} are allowed")
    size = sum(len(edit.old) + len(edit.new) for edit in edits)
    if size > (allowed := allowance(text)):
        raise BadEdit(f"the edits change {size} characters, and at most {allowed} are allowed")
    if (edited := apply_edits(text, edits)) == text:
        raise BadEdit("the edits change nothing")
    return edited


def skill_diff(skill: str, before: str, after: str) -> str:
    names = (f"a/{skill}/SKILL.md", f"b/{skill}/SKILL.md")
    return "\n".join(unified_diff(before.splitlines(), after.splitlines(), *names, lineterm=""))
