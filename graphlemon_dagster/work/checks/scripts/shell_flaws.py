"""Finds a shell script that would pass although one of its own assertions does not hold."""

import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node as Syntax

from graphlemon_dagster.work.checks.shell_syntax import (
    descendants,
    parse,
    simple_commands,
    source,
    words,
)

_RUNS_TESTS = (
    r"(pytest|(npm|go|cargo|make) test|python\S* -m (pytest|unittest)|node --test"
    r"|(ba)?sh \S*test\S*)\b"
)
_ASSERTS = re.compile(
    rf"(test|cmp|diff|[ef]?grep (-\w+ )*-\w*q\w*)( |$)|{_RUNS_TESTS}"
    r"|(python\S*|node)\b.*\bassert\b",
    re.DOTALL,
)
# `_HEEDS` matches a line that uses the last exit code, and `_FAILS` one that fails or counts a
# failure.
_HEEDS = re.compile(r"\$\{?(\?|PIPESTATUS)|^(exit|return)$")
_FAILS = re.compile(r"(exit |return |\w+=)[1-9]\d*|\w+=\$\(\(.*|fail\b.*")
# A search whose output goes to a file is no assertion, since a later line will look at that.
_SAVES = re.compile(r"\A[^\n]*\| *grep (?!-\w*q)[^\n]*> *(?!/dev/null)[\w\"$/]")
_ONLY_TALKS = ("echo", "printf", "true", ":")
_BLOCKS = (
    "program",
    "compound_statement",
    "subshell",
    "do_group",
    "if_statement",
    "elif_clause",
    "else_clause",
    "case_item",
)


def shell_flaw(text: str, flags: Sequence[str]) -> str | None:
    script = _Shell(parse(text), flags)
    if not (ignored := next(filter(script.is_ignored, script.statements()), None)):
        return None
    return (
        f"Line {ignored.start_point.row + 1} of the script asserts something, but the script would "
        "pass although that fails: a shell goes on, and exits as its last command does. End each "
        "assertion with `|| { echo 'what was expected'; exit 1; }`."
    )


class _Shell:
    def __init__(self, root: Syntax, flags: Sequence[str]) -> None:
        self._root = root
        commands = [(c.start_byte, words(c)) for c in descendants(root, "command")]
        options = [(at, said[1:]) for at, said in commands if said[:1] == ["set"]]
        # Each position where `set -e` is switched, with whether it is switched on.
        self._errexit = [(-1, _sets(flags, "-"))]
        self._errexit += [
            (at, _sets(o, "-")) for at, o in options if _sets(o, "-") or _sets(o, "+")
        ]
        self._traps = any(said[:1] == ["trap"] and "ERR" in said for _, said in commands)
        # Functions that end with an assertion are assertions themselves.
        self._asserting: set[str] = set()
        self._talking = {*_ONLY_TALKS}
        for function in descendants(root, "function_definition"):
            name, *_, body = function.named_children
            if any(map(self._asserts, _statements(body)[-1:])):
                self._asserting.add(source(name))
            elif self._only_talks(body):
                self._talking.add(source(name))

    def statements(self) -> list[Syntax]:
        return [
            found for block in descendants(self._root, *_BLOCKS) for found in _statements(block)
        ]

    def is_ignored(self, statement: Syntax) -> bool:
        if self._is_swallowed(statement):
            return True
        if not self._asserts(statement) or _status_is_used(statement):
            return False
        # Even `set -e` ignores a failed negation, and any failure but the last in an `&&` list.
        is_exempt = statement.type == "negated_command" or _operator(statement) == "&&"
        return is_exempt or not self._stops_at(statement)

    def _is_swallowed(self, statement: Syntax) -> bool:
        """Whether the statement itself succeeds although its assertion fails."""
        if statement.type == "if_statement":
            _condition, *branches = statement.named_children
            says_so = re.search(r"\bFAIL", source(statement)) and not self._is_captured(statement)
            return bool(says_so and all(map(self._only_talks, branches)))
        if statement.type == "pipeline":
            heeds_pipes = re.search(r"pipefail|PIPESTATUS", source(self._root))
            runs_tests = re.match(_RUNS_TESTS, source(statement))
            return bool(runs_tests and not heeds_pipes and not self._asserts(statement))
        return (
            _operator(statement) == "||"
            and self._asserts(statement.children[0])
            and self._only_talks(statement.children[-1])
            # `|| true` ignores on purpose.
            and source(statement.children[-1]) not in ("true", ":")
            and not self._is_captured(statement)
        )

    def _asserts(self, syntax: Syntax) -> bool:
        """Whether this statement's exit code is that of an assertion."""
        first, last = syntax.children[:1], syntax.named_children[-1:]
        match _operator(syntax) or syntax.type:
            case "test_command":
                return True
            case "command":
                said = words(syntax)
                return bool(said and (said[0] in self._asserting or _ASSERTS.match(" ".join(said))))
            case "compound_statement":
                return bool(re.match(r"\(\(.*([<>]|[=!]=)", source(syntax), re.DOTALL))
            case "negated_command" | "pipeline":
                # A search of a command's output asserts, with or without -q.
                return self._asserts(*last) or source(*last).startswith("grep ")
            case "redirected_statement":
                if _has_a_handler(syntax) or _SAVES.search(source(syntax)):
                    return False
                is_program = re.match(r"(python\S*|node)\b", source(syntax))
                return self._asserts(*first) or bool(is_program and _ASSERTS.match(source(syntax)))
            case "&&":
                return self._asserts(*first) and (self._asserts(*last) or self._only_talks(*last))
            case "||":
                return self._asserts(*first) and _only_fails(*last)
            case _:
                return False

    def _stops_at(self, statement: Syntax) -> bool:
        # A function may be called after a later `set -e`, so any in the script counts.
        in_function = any(parent.type == "function_definition" for parent in _parents(statement))
        earlier = [on for at, on in self._errexit if at < statement.start_byte]
        return self._traps or (any(on for _, on in self._errexit) if in_function else earlier[-1])

    def _only_talks(self, handler: Syntax) -> bool:
        """Whether a handler only prints: it neither exits nor sets a variable that is read."""
        assigned = (source(a.children[0]) for a in descendants(handler, "variable_assignment"))
        is_read = any(
            re.search(rf"\b{re.escape(name)}\b(?!=)", source(self._root)) for name in assigned
        )
        counts = is_read or "((" in source(handler)
        return not counts and all(
            said[0] in self._talking for said in simple_commands(source(handler))
        )

    def _is_captured(self, statement: Syntax) -> bool:
        """Whether the statement's output may go to a file or a variable, to be checked later."""
        around = {parent.type for parent in _parents(statement)}
        is_plain = around <= {*_BLOCKS, "for_statement", "while_statement"}
        return ">>" in source(statement) or not is_plain


def _only_fails(handler: Syntax) -> bool:
    """Whether a handler fails without ending the script, as an `exit` in a subshell does."""
    ending = [command[0] for command in simple_commands(source(handler))[-1:]]
    return ending == ["false"] or (handler.type == "subshell" and ending == ["exit"])


def _operator(syntax: Syntax) -> str | None:
    return syntax.children[1].type if syntax.type == "list" else None


def _sets(options: Sequence[str], sign: str) -> bool:
    text = " ".join(options)
    return bool(re.search(rf"(^| )[{sign}](\w*e\w*( |$)|\w*o errexit)", text))


def _statements(block: Syntax) -> list[Syntax]:
    """A block's statements, without the condition of an `if` or the pattern of a `case`."""
    children = block.children
    opening = next((n for n, child in enumerate(children) if child.type == "then"), -1)
    return [
        child for child in children[opening + 1 :] if child.is_named and child.type != "comment"
    ]


def _parents(syntax: Syntax) -> Iterator[Syntax]:
    while syntax.parent:
        yield (syntax := syntax.parent)


def _has_a_handler(redirected: Syntax) -> bool:
    """Whether `||` or `&&` follows a here-document.

    The grammar puts that inside the here-document.
    """
    return any(
        here.child_by_field_name("right") for here in descendants(redirected, "heredoc_redirect")
    )


def _status_is_used(statement: Syntax) -> bool:
    """Whether the next command reads its exit code, or it ends its function or the script."""
    block = statement.parent
    if not block or block.type not in (*_BLOCKS, "case_statement"):
        return block is None or block.type not in ("for_statement", "while_statement")
    later = [other for other in _statements(block) if other.start_byte > statement.start_byte]
    following = [other for other in later if not other.type.endswith(("_clause", "case_item"))]
    if following:
        lines = [source(other).partition("\n")[0] for other in following]
        # In a branch that goes on to fail, a `diff` only shows why.
        fails_anyway = block.type != "program" and any(map(_FAILS.fullmatch, lines))
        return fails_anyway or bool(_HEEDS.search(lines[0]))
    return block.type != "do_group" and _status_is_used(block)
