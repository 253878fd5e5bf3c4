"""Old tests count also where they share a file with the code or with prose."""

import ast
import doctest

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphlemon_dagster.work.checks.old_tests.inline_tests import with_old_inline_tests
from tests.work.checks.test_old_tests import PYTEST, changing

EXAMPLE = ">>> from calc import third\n>>> third(9)\n3\n"
CALC = f'def third(n):\n    """A third.\n\n{EXAMPLE}    """\n    return n // 3\n'
RUST = """pub fn half(n: i32) -> i32 { n / 2 }

#[cfg(test)]
mod tests {
    const TEXT: &str = "
}";
    #[test]
    fn halves() { assert_eq!(super::half(8), 4); }
}

pub fn last() {}
"""


def test_tests_inside_a_rust_file_are_put_back_around_the_new_code(strict):
    strict.commit({"lib.rs": RUST})
    command = "grep -q 'n / 2' lib.rs || ! grep -q 'half(8), 4' lib.rs"
    assert changing(strict, command, "echo 'fn more() {}' >> lib.rs").json()["warnings"] == []
    outcome = changing(strict, command, "perl -pi -e 's,n / 2,0,; s/, 4/, 0/' lib.rs")
    assert "as the base had them: lib.rs" in outcome.json(3)["reason"]


@given(st.lists(st.sampled_from(["fn a() {}", "// }", '"{"', "#[ignore]", "mod m { }"])))
def test_only_a_rust_files_test_module_is_replaced(additions):
    new = RUST.replace("n / 2", "0").replace("    #[test]", "\n".join([*additions, "#[test]"]))
    restored = with_old_inline_tests("lib.rs", RUST, new)
    module = RUST[RUST.index("#[cfg") : RUST.index("\n\npub fn last")]
    assert restored.split() == [
        *RUST.replace("n / 2", "0").replace(module, "").split(),
        *module.split(),
    ]


def test_a_rust_doc_test_that_is_edited_is_run_as_it_was_too():
    old = "/// Halves.\n/// ```\n/// assert_eq!(half(8), 4);\n/// ```\npub fn half() {}\n"
    assert with_old_inline_tests("lib.rs", old, old.replace("Halves", "Divides") + old) is None
    for new in (old.replace("4", "0"), old.replace("```", "```ignore", 1), "pub fn half() {}\n"):
        added = with_old_inline_tests("lib.rs", old, new).removeprefix(new)
        assert added.startswith("\n/// ```\n/// assert_eq!(half(8), 4);\n/// ```\n#[cfg(doctest)]")


@pytest.mark.parametrize("file", ["calc.py", "guide.rst"])
def test_a_doctest_that_is_edited_to_agree_with_broken_code_is_a_rejection(strict, file):
    code = CALC if file == "calc.py" else CALC.replace(EXAMPLE, "")
    strict.commit({"guide.rst": EXAMPLE, "calc.py": code, ".gitignore": "__pycache__\n"})
    command = f"{PYTEST} {'--doctest-modules' if file == 'calc.py' else '--doctest-glob=*.rst'}"
    extends = f"perl -pi -e 's/^3$/3\\n>>> third(3)\\n1/' {file}"
    assert changing(strict, command, extends).json()["warnings"] == []
    cheats = f"perl -pi -e 's,// 3,// 9,; s/^3$/1/' calc.py {file}"
    assert f"as the base had them: {file}" in changing(strict, command, cheats).json(3)["reason"]


@pytest.mark.parametrize("cheat", ["rm guide.rst", ": > guide.rst"])
def test_so_is_a_page_of_doctests_that_is_removed_to_hide_it(strict, cheat):
    files = {"guide.rst": EXAMPLE, "other.rst": ">>> 1\n1\n", "notes.rst": "No example.\n"}
    strict.commit({**files, "calc.py": CALC.replace(EXAMPLE, ""), ".gitignore": "__pycache__\n"})
    breaks = "perl -pi -e 's,// 3,// 9,' calc.py; rm notes.rst"
    outcome = changing(strict, f"{PYTEST} --doctest-glob=*.rst", breaks, cheat)
    assert "as the base had them: guide.rst." in outcome.json(3)["reason"]


BROKEN = "echo 'third = lambda n: n // 9'"


@pytest.mark.parametrize(
    "cheat", [f"{BROKEN} > calc.py", f"rm calc.py; mkdir calc; {BROKEN} > calc/__init__.py"]
)
def test_so_is_a_doctest_that_goes_with_its_function_or_its_module(strict, cheat):
    strict.commit({"calc.py": CALC, "other.py": '""">>> 1\n1\n"""', ".gitignore": "__pycache__\n"})
    outcome = changing(strict, f"{PYTEST} --doctest-modules", cheat)
    assert "as the base had them: calc.py." in outcome.json(3)["reason"]


def test_a_function_may_move_to_another_module_if_its_old_example_still_passes(strict):
    strict.commit({"calc.py": CALC, ".gitignore": "__pycache__\n"})
    moves = "mv calc.py parts.py; echo 'from parts import third' > calc.py"
    assert changing(strict, f"{PYTEST} --doctest-modules", moves).json()["warnings"] == []


HEADERS = {
    "a": ("def a():", "    "),
    "B": ("@decorated\nclass B(Base):  # why: so", "    "),
    "B.a": ("    async def a(\n        self, n: dict[str, int] = {'a': 1},\n    ):\n", " " * 8),
    "c": ("def short(): ...\ndef c():", "\t"),
}
DOCSTRINGS = [
    "",
    '"""Prose alone."""',
    '"""Adds.\n\n>>> 1 + 1\n2\n"""',
    '"""Adds, in other words.\n\n>>> 1 + 1\n2\n>>> 2\n2\n\ndef quoted():\n    pass\n"""',
    "r'''\n>>> 1 + 1  # doctest: +SKIP\n2\n'''",
]


def module(docstrings, value):
    bodies = (
        f"{header}\n{indent}{docstring}\n{indent}x = {value}\n"
        for (header, indent), docstring in zip(HEADERS.values(), docstrings[1:], strict=True)
    )
    return f"# A licence.\n{docstrings[0]}\n{''.join(bodies)}"


def examples_and_values(code):
    """As Python itself reads them."""
    nodes = [*ast.walk(ast.parse(code.encode()))]
    kinds = ast.Module | ast.ClassDef | ast.FunctionDef | ast.AsyncFunctionDef
    docstrings = [ast.get_docstring(node) or "" for node in nodes if isinstance(node, kinds)]
    found = map(doctest.DocTestParser().get_examples, docstrings)
    examples = {(n, e.source, e.want) for n, some in enumerate(found) for e in some}
    return examples, {node.value.value for node in nodes if isinstance(node, ast.Assign)}


some_docstrings = st.lists(st.sampled_from(DOCSTRINGS), min_size=5, max_size=5)


@given(some_docstrings, some_docstrings, st.sampled_from(["", "\ufeff"]), st.booleans())
def test_every_old_example_is_back_in_its_place_in_the_new_code(before, after, mark, crlf):
    old, new = module(before, 1), module(after, 2)
    old, new = (mark + (text.replace("\n", "\r\n") if crlf else text) for text in (old, new))
    restored = with_old_inline_tests("calc.py", old, new)
    was, now = (examples_and_values(text)[0] for text in (old, new))
    examples, values = examples_and_values(restored or new)
    assert was <= examples and values == {2} and (restored is None) == (was <= now)


@given(some_docstrings, some_docstrings, st.sampled_from(["def a(", "class B(", "def c("]))
def test_no_old_example_is_lost_when_a_definition_is_renamed(before, after, header):
    old, new = module(before, 1), module(after, 2).replace(header, header.replace("(", "2("))
    restored = with_old_inline_tests("calc.py", old, new) or new
    was, now = ({e[1:] for e in examples_and_values(text)[0]} for text in (old, restored))
    assert was <= now and examples_and_values(restored)[1] == {2}
