"""The smaller rules: Skill edits and settings."""

import pytest

from graphlemon_dagster.core.narrowing import narrowed
from graphlemon_dagster.core.settings import Settings, TaskSettings
from graphlemon_dagster.core.skill_edits import BadEdit, Edit, repaired

SKILL = "---\nname: tidy\ndescription: Be tidy.\n---\n\nSweep the floor. Dust the shelf.\n"


def test_an_edit_replaces_or_appends():
    edits = [Edit(old="floor", new="stairs"), Edit(old="", new="Close the door.")]
    assert repaired(SKILL, edits) == SKILL.replace("floor", "stairs") + "\nClose the door.\n"


@pytest.mark.parametrize(
    "edits",
    [
        [],
        [Edit(old="the", new="a")],
        [Edit(old="ceiling", new="roof")],
        [Edit(old="name: tidy", new="name: messy")],
        [Edit(old="", new="x" * 601)],
        [Edit(old="", new=str(n)) for n in range(6)],
    ],
)
def test_an_edit_must_be_small_exact_and_below_the_frontmatter(edits):
    with pytest.raises(BadEdit):
        repaired(SKILL, edits)


def test_a_repository_may_lower_the_operators_limits_but_not_raise_them():
    home = Settings(
        budget_usd=5, approve=["plans"], loop_limits={"coder:*": 1}, timeouts={"call": 9}
    )
    wishes = TaskSettings(
        budget_usd=50,
        max_parallel=2,
        approve=[],
        timeouts={"check": 7},
        loop_limits={"default": 2, "ceiling": 99, "coder:impl": 2, "planner:*": 1},
    )
    settings, held = narrowed(home, wishes)
    assert held == ["budget_usd", "loop_limits.ceiling", "loop_limits.coder:impl"]
    assert (settings.budget_usd, settings.max_parallel, settings.approve) == (5, 2, ("plans",))
    assert (settings.timeouts.call, settings.timeouts.check) == (9, 7)
    assert (settings.loop_limits.default, settings.loop_limits.ceiling) == (2, 10)
    assert settings.loop_limits.by_key == {"coder:*": 1, "planner:*": 1}
