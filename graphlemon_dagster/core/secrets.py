"""The secrets in the files that `copy_files` names, and how they are kept out of text."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

MASK = "[secret]"
SHORTEST_VALUE = 12
# A value this short counts only if it is no plain word, such as `postgres`, and no plain number.
SHORTEST_MIXED_VALUE = 8

# KEY=value, key: value and "key": "value", as in dotenv, INI, TOML, YAML and JSON files.
_SETTING = re.compile(
    r"""(?<![\w.-])(?P<key>[\w.-]{1,100})["']?[ \t]*[=:][ \t]*"""
    r"""(?=(?P<quote>["'`])(?P<quoted>(?:\\.|[^\\\n])*?)(?P=quote)|(?P<bare>[^\n]{1,4096}))"""
)
_SECRET_WORD = re.compile(
    r"\w*(?<!mon)keys?|\w*(tokens?|secret\w*|passw(or)?ds?)|pass(phrase)?|pwd|credentials?"
)
# A key such as TOKEN_URL or KEY_FILE holds a secret's location, and not the secret.
_PLACES = ("url", "uri", "endpoint", "host", "file", "path", "dir")
# A variable's name may not say that it is secret, but a long run of letters and digits does.
_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]*")
_RANDOM = re.compile(r"(?<![A-Za-z0-9])(?=[A-Za-z]*\d)(?=\d*[A-Za-z])[A-Za-z0-9]{20,}")
_URL_PASSWORD = re.compile(r"://[^\s:/@]*:([^\s/]{1,1000})@")
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(.*?)(?:-----|\Z)", re.DOTALL)


@dataclass(frozen=True)
class Secrets:
    # By secret, the copied file that holds it.
    sources: Mapping[str, str] = field(default_factory=dict, repr=False)

    def mask(self, text: str) -> str:
        # Longer secrets are masked first, since one may contain another.
        for secret in sorted(self.sources, key=len, reverse=True):
            is_in_url = secret.startswith(":") and secret.endswith("@")
            text = text.replace(secret, f":{MASK}@" if is_in_url else MASK)
        return text

    def mask_within(self, data: Any) -> Any:
        """The same JSON data, with every text in it masked."""
        if isinstance(data, dict):
            return {key: self.mask_within(value) for key, value in data.items()}
        if isinstance(data, list):
            return [self.mask_within(value) for value in data]
        return self.mask(data) if isinstance(data, str) else data


def secrets_in(text: str) -> set[str]:
    # YAML may put a value on the next line.
    text = re.sub(r": *[|>][+-]? *\n\s+", ": ", "\n".join(text.splitlines()))
    return {*_values(text), *_passwords(text), *_private_key_lines(text)}


def _values(text: str) -> Iterator[str]:
    for found in _SETTING.finditer(text):
        is_named = _names_a_secret(found["key"])
        if not (is_named or _VARIABLE.fullmatch(found["key"])):
            continue
        # A comment or another command may follow a value that has no quotes.
        bare = re.split(r"\s#|;\s", found["bare"] or "")[0].strip()
        value = found["quoted"] if found["quote"] else bare
        if re.match(r"""["'`]?-----BEGIN""", value):
            continue
        if is_named and _is_distinctive(value):
            yield value
        elif _VARIABLE.fullmatch(found["key"]):
            yield from _RANDOM.findall(value)


def _is_distinctive(value: str) -> bool:
    is_plain = re.fullmatch(r"[A-Za-z_]+|\d+", value)
    return len(value) >= (SHORTEST_VALUE if is_plain else SHORTEST_MIXED_VALUE)


@lru_cache  # A file of data repeats a few keys many times.
def _names_a_secret(key: str) -> bool:
    words = [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", key)]
    is_a_place = words and words[-1] in _PLACES and "secret" not in words
    return not is_a_place and any(map(_SECRET_WORD.fullmatch, words))


def _passwords(text: str) -> Iterator[str]:
    for password in _URL_PASSWORD.findall(text):
        if len(password) < (SHORTEST_VALUE if password.isalpha() else SHORTEST_MIXED_VALUE):
            # So short a password would match other text, so it is recognized only inside a URL.
            yield f":{password}@"
        else:
            yield from filter(str.isprintable, (password, unquote(password)))


def _private_key_lines(text: str) -> Iterator[str]:
    """Each line of each private key, so that a key is found however its line breaks are written."""
    for body in _PRIVATE_KEY.findall(text):
        yield from re.findall(r"[A-Za-z0-9+/=]{16,}", re.sub(r"\\[nr]", "\n", body))
