"""The demo's story: its repository, its goal, and every line that the scripted model speaks.

The Coder's first `slugify` drops accented letters. The held-out check catches that, the jury blames
that one node and its method, the Skill is repaired, and only that node is redone. No check
tries the default width of `truncate`, so a fault that is planted there ends as a warning.
"""

import json

from graphlemon_dagster.agent.scripted.script import Script, Turns, answer
from graphlemon_dagster.core.jury import JURORS
from graphlemon_dagster.core.names import Json

GOAL = "Add slugify() and truncate() to textkit"
TEST_COMMAND = "python3 -m unittest -q"

_VERDICT = {
    "verdict": "PASS",
    "summary": "Both meet the requirements.",
    "commit_message": "Add slugify() and truncate()",
    "description": "Adds slugify(), which makes a title into a part of an address, and truncate(), "
    "which shortens a text. Letters outside the Latin alphabet are assumed not to occur.",
}

REPOSITORY = {
    "README.md": "# textkit\n\nSmall helpers for text.\n",
    "textkit/__init__.py": "",
    "textkit/words.py": "def word_count(text: str) -> int:\n    return len(text.split())\n",
    "tests/__init__.py": "",
    "tests/test_words.py": """\
import unittest

from textkit.words import word_count


class WordCount(unittest.TestCase):
    def test_counts_words(self):
        self.assertEqual(word_count("one two  three"), 3)
""",
}

_PRD = """\
# Requirements

1. `slugify` turns a title into lowercase ASCII words, joined by hyphens.
2. An accented letter becomes its plain letter: "Crème Brûlée" gives `creme-brulee`.
3. `truncate` shortens a text to a given width, and marks the cut with "…".
4. A text that fits is returned as it is.
"""
_SDD = """\
# Design

| Module | Function |
|---|---|
| `textkit/slug.py` | `slugify(title: str) -> str` |
| `textkit/shorten.py` | `truncate(text: str, width: int = 80) -> str` |

Both use only the standard library. The result of `truncate`, with its "…", is at most `width` long.
Each module has its own test file under `tests/`.
"""
_HELD_OUT = """\
#!/usr/bin/env python3
import sys

from textkit.shorten import truncate
from textkit.slug import slugify

cases = [
    ("a plain title", slugify("Hello, World!"), "hello-world"),
    ("an accented title", slugify("Crème Brûlée"), "creme-brulee"),
    ("a long text", truncate("abcdefgh", 5), "abcd…"),
    ("a text that fits", truncate("abc", 5), "abc"),
]
wrong = [f"{name}: expected {want!r}, got {got!r}" for name, got, want in cases if got != want]
sys.exit("\\n".join(wrong) or 0)
"""
_FIRST_SLUG = """\
import re


def slugify(title: str) -> str:
    return "-".join(re.findall(r"[a-z0-9]+", title.lower()))
"""
_SECOND_SLUG = """\
import re
import unicodedata


def slugify(title: str) -> str:
    letters = unicodedata.normalize("NFKD", title.lower())
    plain = "".join(c for c in letters if not unicodedata.combining(c))
    return "-".join(re.findall(r"[a-z0-9]+", plain))
"""
_TRUNCATE = """\
def truncate(text: str, width: int = 80) -> str:
    return text if len(text) <= width else text[: width - 1] + "…"
"""
_LESSON = (
    "Before you answer, run each example in the requirements against your code. "
    "Tests that you think of yourself share your blind spots."
)
_DIAGNOSES = {
    "content": "slugify drops accented letters. The example in requirement 2 was never run.",
    "linkage": "The node was given the requirements, so no input was missing.",
    "history": "Its own tests passed because they left out the example that it was given.",
}


def story(script: Script) -> Script:
    script.count_input = _count_tokens
    _plan(script)
    _work(script)
    for juror in JURORS:
        kind = "content_error" if juror == "linkage" else "skill_defect"
        vote = {"target_node_id": "coder.slugify", "defect_kind": kind, "detail": _DIAGNOSES[juror]}
        script.on(f"juror-{juror}", "*", answer(vote))
    repair = {
        "edits": [{"old": "", "new": _LESSON}],
        "change_summary": "Run the requirements' examples",
    }
    script.on("fix-skill", "*", answer(repair))
    script.on("review", "*", answer({"ok": True}))
    script.on("verdict", "*", answer(_VERDICT))
    return script


def _count_tokens(request: Json) -> Json:
    """A token is taken as four bytes, and all but the newest message as cached."""
    whole, newest = (len(json.dumps(part)) // 4 for part in (request, request["messages"][-1]))
    return {"input_tokens": newest, "cache_read_input_tokens": whole - newest}


def _plan(script: Script) -> None:
    prd = {"node_id": "prd", "artifact_type": "prd"}
    sdd = {"node_id": "sdd", "artifact_type": "sdd", "depends_on": ["prd"]}
    script.on("plan", "plan_documents", answer({"nodes": [prd, sdd]}))
    code = [
        _node("slugify", "Write textkit/slug.py as designed, and its tests.", "tests_pass"),
        _node("truncate", "Write textkit/shorten.py as designed, and its tests.", "tests_pass"),
    ]
    script.on("plan", "plan_code", answer({"nodes": code}))
    check = _node("script", "Write a script that checks each requirement.", "script_fails_on_base")
    check["promotes_to_artifact"] = {"artifact_type": "validator_test_script"}
    script.on("plan", "plan_validation", answer({"nodes": [check]}))


def _work(script: Script) -> None:
    script.on("work", "planner.prd", answer({"content": _PRD, "summary": "State the requirements"}))
    script.on("work", "planner.sdd", answer({"content": _SDD, "summary": "Fix the interface"}))
    script.on(
        "work", "validator.script", answer({"content": _HELD_OUT, "summary": "Check four cases"})
    )
    plain = ('"Hello, World!"', '"hello-world"')
    first = _code("slug", "slugify", _FIRST_SLUG, plain)
    second = _code("slug", "slugify", _SECOND_SLUG, plain, ('"Crème Brûlée"', '"creme-brulee"'))
    script.on("work", "coder.slugify", first, second)
    script.on(
        "work", "coder.truncate", _code("shorten", "truncate", _TRUNCATE, ('"abcdef", 4', '"abc…"'))
    )


def _node(name: str, prompt: str, check: str) -> Json:
    judgment = {"kind": "mechanical", "check_ref": check}
    return {"node_id": name, "task_prompt": prompt, "judgment": judgment}


def _code(module: str, function: str, source: str, *examples: tuple[str, str]) -> Turns:
    asserts = "".join(f"        self.assertEqual({function}({a}), {b})\n" for a, b in examples)
    test = (
        f"import unittest\n\nfrom textkit.{module} import {function}\n\n\n"
        f"class {function.title()}(unittest.TestCase):\n    def test_examples(self):\n{asserts}"
    )
    files = {f"textkit/{module}.py": source, f"tests/test_{module}.py": test}
    writes = [f"cat > {path} <<'END'\n{text}END" for path, text in files.items()]
    account = {
        "content": f"Added {function}() and its tests, which pass.",
        "summary": f"Add {function}()",
    }
    return answer(account, *writes, TEST_COMMAND)
