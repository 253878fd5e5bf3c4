"""Tells whether a change touches the test settings in Maven's or Gradle's build file."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from graphlemon_dagster.vcs.git import printable

_BUILD_FILE = re.compile(r"(^|/)pom\.xml$|\.gradle(\.kts)?$")

# Such as skipTests or maven.test.skip, but not testcontainers.version.
_MAVEN_SETTING = re.compile(r"(?i:(?!.*version$).*(test|surefire|failsafe|skipITs|groups$))")
_MAVEN_RUNNERS = ("maven-surefire-plugin", "maven-failsafe-plugin")

_GRADLE_SETTING = re.compile(r"\b(test|testing|testOptions|excludedTaskNames)\b|Test\b")
_STATEMENT = re.compile(r"([^{}\n]*)([{}\n]|\Z)")
# A string is matched too, since a pattern such as "**/*.java" holds what would open a comment.
_STRING_OR_COMMENT = re.compile(r"""("[^"\n]*"|'[^'\n]*')|//.*|/\*(?s:.*?)(?:\*/|\Z)""")


def is_build_file(path: str) -> bool:
    return bool(_BUILD_FILE.search(path))


def has_other_test_settings(path: str, old: str, new: str) -> bool:
    settings_of = _maven_settings if path.endswith(".xml") else _gradle_settings
    try:
        was, now = ([" ".join(part.split()) for part in settings_of(text)] for text in (old, new))
    except ElementTree.ParseError:
        return True
    return was != now


def _maven_settings(pom: str) -> Iterator[str]:
    for element in ElementTree.fromstring(printable(pom)).iter():
        is_a_runner = element.findtext("{*}artifactId", "").strip() in _MAVEN_RUNNERS
        if is_a_runner or _MAVEN_SETTING.match(element.tag.rpartition("}")[2]):
            yield from (f"{part.tag} {part.text or ''}" for part in element.iter())


def _gradle_settings(script: str) -> Iterator[str]:
    """Each statement that names the tests, or is in a block that does."""
    open_blocks = ["other"]
    for statement, end in _STATEMENT.findall(_STRING_OR_COMMENT.sub(r"\1", script)):
        subject = _subject(statement, within=open_blocks[-1])
        if subject == "tests" and statement.strip():
            yield statement
        if end == "{":
            open_blocks.append(subject)
        elif end == "}" and len(open_blocks) > 1:
            open_blocks.pop()


def _subject(statement: str, within: str) -> str:
    # A library for the tests is no setting of theirs.
    if within == "dependencies" or re.search(r"\bdependencies\b", statement):
        return "dependencies"
    return "tests" if _GRADLE_SETTING.search(statement) else within
