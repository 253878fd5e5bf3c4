"""Tells source code from other files, and finds what in it is neither a string nor a comment."""

import posixpath
import re
from fnmatch import fnmatchcase

from pygments.lexer import Lexer
from pygments.lexers import LEXERS, find_lexer_class, find_lexer_class_by_name
from pygments.token import Comment, Literal, Number, is_token_subtype

# Pygments also knows data, markup and settings. These are its modules for programming languages.
_PROGRAMMING = {
    *("python", "javascript", "jsx", "c_cpp", "c_like", "objective", "jvm", "dotnet", "go", "rust"),
    *("ruby", "php", "perl", "shell", "scripting", "haskell", "ml", "erlang", "julia", "r", "zig"),
    *("nimrod", "d", "crystal", "elm", "fortran", "pascal", "tcl", "solidity", "gleam", "mojo"),
}
# For these suffixes Pygments would pick the wrong language, and those below are seldom code.
_CHOSEN = {".h": "cpp", ".pl": "perl", ".r": "r", ".R": "r", ".fs": "fsharp", ".m": "objective-c"}
_NOT_CODE = (".inc", ".def", ".env", ".pyi", ".d.ts", ".min.js", ".pytb", ".bzl", ".sbt", ".gradle")
_SHEBANG = re.compile(r"#!.*\b(python|node|ruby|perl|bash|sh)[\d.]*\b")


def language_of(path: str, text: str = "") -> Lexer | None:
    """The lexer for a source file, by its suffix or else its shebang. None if it is not code."""
    suffix = posixpath.splitext(path)[1]
    if shebang := not suffix and _SHEBANG.match(text):
        return find_lexer_class_by_name("js" if shebang[1] == "node" else shebang[1])()
    if suffix in _CHOSEN:
        return find_lexer_class_by_name(_CHOSEN[suffix])()
    names = (
        name
        for module, name, _, patterns, _ in LEXERS.values()
        if module.rpartition(".")[2] in _PROGRAMMING
        and any(fnmatchcase(f"x{suffix}", p) for p in patterns)
    )
    found = find_lexer_class(next(names, "")) if suffix and not path.endswith(_NOT_CODE) else None
    return found() if found else None


def bare_code(text: str, lexer: Lexer) -> str:
    """The text at the same length, with strings turned into letters and comments into spaces."""
    characters = list(text := text.replace("\r", " "))
    for start, token, value in lexer.get_tokens_unprocessed(text):
        is_comment = is_token_subtype(token, Comment)
        if is_comment or (is_token_subtype(token, Literal) and not is_token_subtype(token, Number)):
            filler = " " if is_comment else "_"
            characters[start : start + len(value)] = re.sub(".", filler, value)
    return "".join(characters)
