"""Parses shell commands and scripts, with tree-sitter's grammar for bash."""

from collections.abc import Iterator

import tree_sitter_bash
from tree_sitter import Language, Parser
from tree_sitter import Node as Syntax


def parse(text: str) -> Syntax:
    parser = Parser(Language(tree_sitter_bash.language()))
    return parser.parse(text.encode(errors="replace")).root_node


def descendants(root: Syntax, *kinds: str) -> Iterator[Syntax]:
    """The nodes of these kinds below the root, in the order of the text."""
    waiting = [root]
    while waiting:
        if (syntax := waiting.pop()).type in kinds:
            yield syntax
        waiting += reversed(syntax.children)


def source(syntax: Syntax) -> str:
    return (syntax.text or b"").decode(errors="replace")


def words(command: Syntax) -> list[str]:
    """A simple command's name and arguments, without the quotes around them."""
    parts = (*command.children_by_field_name("name"), *command.children_by_field_name("argument"))
    return [source(part).strip("'\"") for part in parts]


def simple_commands(text: str) -> list[list[str]]:
    return [found for command in descendants(parse(text), "command") if (found := words(command))]
