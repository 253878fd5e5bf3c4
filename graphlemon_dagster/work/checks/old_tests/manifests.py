"""Puts the base commit's test settings into a manifest, and leaves its dependencies as they are."""

import configparser
import io
import json
import posixpath
import re
import tomllib
from collections.abc import Callable, Sequence
from configparser import ConfigParser
from fnmatch import fnmatchcase
from typing import Any

import tomlkit

from graphlemon_dagster.work.checks.old_tests.build_files import (
    has_other_test_settings,
    is_build_file,
)
from graphlemon_dagster.work.checks.wrappers import scripts_of

Table = dict[str, Any]
Settings = dict[tuple[str, ...], Any]


def _read_ini(text: str) -> Table:
    (parser := ConfigParser(interpolation=None)).read_string(text)
    return {name: dict(parser[name]) for name in parser.sections()}


def _write_ini(table: Table) -> str:
    (parser := ConfigParser(interpolation=None)).read_dict(table)
    parser.write(text := io.StringIO())
    return text.getvalue()


_FORMATS: dict[str, tuple[Callable[[str], Table], Callable[[Table], str]]] = {
    ".json": (json.loads, json.dumps),
    ".toml": (tomllib.loads, tomlkit.dumps),
    ".cfg": (_read_ini, _write_ini),
    ".ini": (_read_ini, _write_ini),
}
# The keys that hold test settings in each manifest. A * matches any part of one key.
_TEST_SETTINGS = {
    "package.json": "jest mocha ava tap nyc c8 scripts/test* scripts/pretest scripts/posttest",
    "composer.json": "scripts/test*",
    "pyproject.toml": "tool/pytest tool/coverage tool/tox tool/hatch/envs/*/scripts "
    "tool/pdm/scripts tool/poe tool/taskipy",
    "setup.cfg": "tool:pytest coverage:*",
    "tox.ini": "pytest coverage:* tox/env*list testenv*/commands*",
    "Cargo.toml": "test package/autotests lib/test lib/doctest lib/harness profile/test",
}


def is_manifest(path: str) -> bool:
    return posixpath.basename(path) in _TEST_SETTINGS or is_build_file(path)


def with_old_test_settings(path: str, old: str | None, new: str | None, command: str) -> str | None:
    """The manifest to run the old tests with, or None if its test settings have not changed."""
    if is_build_file(path):
        # Its parts refer to each other, so all of it is restored.
        return old if old and has_other_test_settings(path, old, new or "") else None
    read, write = _FORMATS[posixpath.splitext(path)[1]]
    try:
        before, after = (read(text.removeprefix("\ufeff")) if text else {} for text in (old, new))
        patterns = [*_TEST_SETTINGS[posixpath.basename(path)].split(), *_scripts_run(old, command)]
        was, now = (_settings(table, patterns) for table in (before, after))
        if was == now:
            return None
        for *tables, key in now:
            del _table(after, tables)[key]
        for (*tables, key), value in was.items():
            _table(after, tables)[key] = value
        return write(after)
    except (ValueError, TypeError, AttributeError, RecursionError, configparser.Error):
        # The manifest cannot be parsed, so all of it is restored.
        return old


def _scripts_run(package_json: str | None, command: str) -> list[str]:
    """The package's scripts that the command names, and those that they name."""
    scripts, texts, found = scripts_of(package_json or ""), [command, "test"], []
    for text in texts:
        for word in re.findall(r"[\w:*.-]+", text):
            for name in [name for name in scripts if fnmatchcase(name, word) and word != "*"]:
                found += [f"scripts/{step}{name}" for step in ("pre", "", "post")]
                texts.append(scripts.pop(name))
    return found


def _settings(manifest: Table, patterns: Sequence[str]) -> Settings:
    found: Settings = {}
    for pattern in patterns:
        level: Settings = {(): manifest}
        for part in pattern.split("/"):
            tables = {keys: table for keys, table in level.items() if isinstance(table, dict)}
            level = {
                (*keys, k): v
                for keys, t in tables.items()
                for k, v in t.items()
                if fnmatchcase(k, part)
            }
        found |= level
    return found


def _table(manifest: Table, keys: Sequence[str]) -> Table:
    for key in keys:
        manifest = manifest.setdefault(key, {})
    return manifest
