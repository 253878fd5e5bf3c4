"""Finds a Python script whose tests never run, or whose outcome is dropped."""

import ast
import re
from collections.abc import Mapping

from graphlemon_dagster.core.wording import some

_FINDS_TESTS = {"globals", "locals", "vars", "dir", "getmembers", "__subclasses__"}


_RUNNERS = {"main", "TestProgram", "loadTestsFromModule", "discover"}
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)


_DEFINITIONS = (*_FUNCTIONS, ast.ClassDef)
_PASSIVE_DECORATOR = re.compile(r"pytest\b|mark\b|(unittest\.)?(mock\.)?patch\b")
_DROPS_OUTCOME = re.compile(
    r"unittest\.main\(.*exit=False|(unittest\.)?TextTestRunner\(.*\)\.run\("
)


def python_flaw(text: str) -> str | None:
    try:
        module = ast.parse(text)
    except (SyntaxError, ValueError):
        return None
    if uncalled := _uncalled(module):
        return (
            f"Nothing calls {some(uncalled)}, so the script passes whatever the code does. It "
            "is run as a program, and not by a test runner: call each test, or end with "
            "`unittest.main()` or `sys.exit(pytest.main([__file__]))`."
        )
    if line := _dropped_outcome(module):
        return (
            f"Line {line} of the script runs its checks, but drops their outcome, so the "
            "script exits 0 when they fail. Pass the outcome to `sys.exit`, or a coroutine to "
            "`asyncio.run`."
        )
    return None


def _uncalled(module: ast.Module) -> list[str]:
    definitions = {node.name: node for node in module.body if isinstance(node, _DEFINITIONS)}
    used, text = _reached(module, definitions), ast.unparse(module)
    has_runner = bool(used & (_RUNNERS - definitions.keys())) or "unittest.main" in text
    by_pytest = has_runner and re.search(r"(import|from) pytest", text)
    if by_pytest or re.search(r"pytest\.main|'pytest'", text) or used & _FINDS_TESTS:
        return []
    return [
        name
        for name, node in definitions.items()
        if name not in used and _is_a_test(node, has_runner)
    ]


def _reached(module: ast.Module, definitions: Mapping[str, ast.AST]) -> set[str]:
    """The names that the script's own statements use, and those that these use in turn."""
    used: set[str] = set()
    waiting: list[ast.AST] = [node for node in module.body if not _waits_to_be_called(node)]
    while waiting:
        for node in ast.walk(waiting.pop()):
            name = getattr(node, "id", None) or getattr(node, "attr", None)
            if name and name not in used:
                used.add(name)
                waiting += [definitions[name]] if name in definitions else []
    return used


def _waits_to_be_called(node: ast.AST) -> bool:
    """Whether a function runs only if called by name. An unknown decorator may register it."""
    if not isinstance(node, _FUNCTIONS):
        return False
    return all(_PASSIVE_DECORATOR.match(ast.unparse(mark)) for mark in node.decorator_list)


def _is_a_test(node: ast.AST, has_runner: bool) -> bool:
    if isinstance(node, ast.ClassDef):
        methods = (inner.name for inner in node.body if isinstance(inner, _FUNCTIONS))
        return any(name.startswith("test") for name in methods) and not (has_runner and node.bases)
    asserts = any(isinstance(inner, ast.Assert) for inner in ast.walk(node))
    is_named_so = re.match(r"test|main$" + r"|check_|run" * asserts, getattr(node, "name", ""))
    return bool(is_named_so) and _waits_to_be_called(node)


def _dropped_outcome(module: ast.Module) -> int | None:
    """The line that ignores a test runner's result, or that of a `main` which only returns one."""
    reporting = {
        f"{node.name}("
        for node in module.body
        if isinstance(node, ast.FunctionDef)
        and node.name == "main"
        and any(isinstance(inner, ast.Return) and inner.value for inner in ast.walk(node))
        and not re.search(r"\b(assert|raise|exit)\b", ast.unparse(module))
    }
    # Calling a coroutine function runs nothing until its result is awaited.
    reporting |= {f"{n.name}(" for n in module.body if isinstance(n, ast.AsyncFunctionDef)}
    for node in ast.walk(module):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            call = ast.unparse(node)
            if call.startswith(("pytest.main(", *reporting)) or _DROPS_OUTCOME.match(call):
                return node.lineno
    return None
