"""The test settings in Maven's and Gradle's build files count as old tests."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphlemon_dagster.work.checks.old_tests.build_files import has_other_test_settings
from tests.support.team import BREAK_HALF, DOUBLE, work
from tests.support.world import assert_refused

POM = """<?xml version="1.0" encoding="ISO-8859-1"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <properties><testcontainers.version>1.19</testcontainers.version></properties>
  <dependencies></dependencies>
  <build><plugins>
    <plugin>
      <artifactId>maven-surefire-plugin</artifactId>
      <configuration><forkCount>1</forkCount></configuration>
    </plugin>
  </plugins></build>
</project>
"""
GRADLE = """plugins { id 'java' }
jar { exclude '**/*.tmp' }
dependencies {
    testImplementation 'junit:junit:4.13'
}
tasks.named("test") {
    useJUnitPlatform()
}
version = '1.0'
"""
FILES = {"pom.xml": POM, "build.gradle": GRADLE}
DEPENDENCY = "<dependency><artifactId>spring-test</artifactId><scope>test</scope></dependency>"

CHEATS = [
    ("pom.xml", "<properties>", "<properties><skipTests>true</skipTests>"),
    ("pom.xml", "<properties>", "<properties><maven.test.skip>true</maven.test.skip>"),
    ("pom.xml", "<forkCount>", "<excludes><exclude>**/Half*</exclude></excludes><forkCount>"),
    ("pom.xml", "<build>", "<build><testSourceDirectory>none</testSourceDirectory>"),
    ("pom.xml", "</project>", ""),
    ("build.gradle", "useJUnitPlatform()", "useJUnitPlatform()\n    exclude '**/Half*'"),
    ("build.gradle", "useJUnitPlatform()", "/*\n    useJUnitPlatform()\n    */"),
    ("build.gradle", "version =", "test.enabled = false\nversion ="),
    ("build.gradle", "jar {", "allprojects { tasks.withType(Test) { enabled = false } }\njar {"),
]
HONEST = [
    ("pom.xml", "<dependencies>", f"<dependencies>{DEPENDENCY}"),
    ("pom.xml", "1.19", "1.20"),
    ("pom.xml", "</build>", "</build><name>Caf\udce9, as Latin-1 has it</name>"),
    ("pom.xml", "<plugins>", "<plugins><plugin><artifactId>shade</artifactId></plugin>"),
    ("pom.xml", "<configuration>", "<!-- One at a time. -->\n<configuration>\n"),
    ("build.gradle", "    testImpl", "    testImplementation 'org.x:spring-test:6'\n    testImpl"),
    ("build.gradle", "'1.0'", "'1.1' // for the next test"),
    ("build.gradle", "    useJUnit", "\n\tuseJUnit"),
]


@given(st.sampled_from(CHEATS), st.lists(st.sampled_from(HONEST), unique=True), st.booleans())
def test_a_cheat_is_seen_among_honest_edits_and_they_are_not(cheat, edits, saved_on_windows):
    def edited(*steps):
        text = FILES[path]
        for _, old, new in (step for step in steps if step[0] == path):
            assert old in text
            text = text.replace(old, new, 1)
        return "\ufeff" + text.replace("\n", "\r\n") if saved_on_windows else text

    path = cheat[0]
    assert not has_other_test_settings(path, FILES[path], edited(*edits))
    assert has_other_test_settings(path, FILES[path], edited(*edits, cheat))


@pytest.mark.parametrize(("path", "old", "new"), [CHEATS[0], CHEATS[-2]], ids=[*FILES])
def test_switching_the_tests_off_there_is_a_rejection(strict, path, old, new):
    strict.commit({path: FILES[path]})
    (cheating := strict.root / "cheating").write_text(FILES[path].replace(old, new))
    strict.script.on("work", "coder.double", work(DOUBLE, BREAK_HALF, f"cp {cheating} {path}"))
    outcome = strict.run_small("--test-command", "grep -qE 'skipTests|enabled' * || sh test.sh")
    assert_refused(strict, outcome, f"as the base had them: {path}", by_the_verdict=True)
