"""The secrets of `copy_files` reach no commit, and no text that graphlemon keeps or sends."""

import shutil

import dagster as dg
import pytest

from graphlemon_dagster.store.home import Home
from graphlemon_dagster.work.workspace.copied_secrets import (
    MOST_SECRETS,
    MOST_TEXT_BYTES,
    task_secrets,
)
from tests.support.team import CHECK, DOUBLE, WRONG_DOUBLE, node, work
from tests.support.world import assert_refused

SECRET = "sk_made_up_0123456789abcdef"


@pytest.fixture(autouse=True)
def with_a_secret(world):
    world.commit({".gitignore": ".env\n", "README": "Try KEY=a-public-example-key\n"})
    text = f"KEY=a-public-example-key\r\nAPI_TOKEN={SECRET}\r\n"
    (world.repo / ".env").write_bytes(text.encode("utf-8-sig"))
    world.settings(copy_files=[".env"])


def test_a_commit_that_holds_one_goes_back_with_no_jury(world):
    world.script.on(
        "work",
        "coder.double",
        work(DOUBLE, "cp .env .env.example"),
        work("perl -ni -e 'print unless /TOKEN/' .env.example"),
    )
    task = world.run_small().json()
    assert "A secret from .env is in .env.example" in task["loops"][0]["feedback"][0]
    history = world.git("log", "-p", task["branch"])
    assert SECRET not in history and "KEY=a-public" in world.git(
        "show", f"{task['branch']}:.env.example"
    )
    assert not world.calls("juror-content")


def test_one_that_a_merge_brings_in_fails_the_gate(strict):
    for name in ("double", "square"):
        strict.script.on("work", f"coder.{name}", work(DOUBLE, f"echo {name} > NOTES"))
    strict.script.on("merge", "*", work("cp .env NOTES"))
    outcome = strict.ask(*strict.small(node("double"), node("square")))
    assert_refused(strict, outcome, "A secret from .env is in NOTES")
    assert SECRET not in strict.cli("logs", "add", "integrate").out


def test_export_puts_none_on_a_branch(world):
    world.script.on("work", "coder.double", work(DOUBLE, "cp .env copy"))
    exported = world.ask("export", world.run_small().json(3)["task"]).json()
    assert not world.branches() and "is in copy" in exported["withheld"][0]


@pytest.mark.real
def test_it_is_masked_in_all_that_is_shown_or_stored(world):
    log = world.root / "notified"
    world.settings(notify=["sh", "-c", f"cat >> {log}"], loop_limits={"total": 1})
    chatty = work(WRONG_DOUBLE, f"cat .env; echo {'x' * 165} {SECRET}", content=f"I used {SECRET}.")
    world.script.on("work", "coder.double", chatty)
    outcome = world.ask(*world.small(check=f"cat .env; {CHECK}"))
    task = outcome.json(3)["task"]
    shown = [outcome.out, outcome.err, log.read_text(), world.calls("juror-content")[0].prompt]
    for command in (["report"], ["logs", "--json"], ["logs", "--prompts"]):
        shown.append(world.cli(*command, task).out)
    with dg.DagsterInstance.get() as instance:
        shown.append(repr([instance.all_logs(run.run_id) for run in instance.get_runs()]))
    assert all("API_TOKEN=[secret]" in text and SECRET[:12] not in text for text in shown)


def test_a_value_that_the_base_holds_within_another_is_no_secret(world):
    (world.repo / ".env").write_text("KEY=a-public-example-key\nSHORT_KEY=a-public-example\n")
    assert not world.run_small().json()["loops"]


def test_one_at_the_end_of_a_large_file_is_kept_out_too(world):
    (world.repo / ".env").write_text("# padding\n" * 200_000 + f"API_TOKEN={SECRET}\n")
    world.script.on("work", "coder.double", work(DOUBLE, "tail -n 1 .env > copy"))
    assert "A secret from .env is in copy" in str(world.run_small().json(3)["loops"])


def test_text_that_is_too_large_to_search_is_refused_but_binary_data_is_not(world):
    with (world.repo / ".env").open("w") as file:
        file.write("# padding\n" * 200_000)
        file.truncate(MOST_TEXT_BYTES + 1)
    assert ".env is too large to search for secrets" in world.run_small().refusal()
    assert not world.calls("work")
    with (world.repo / ".env").open("r+") as file:
        file.write("\0")
    assert world.run_small().json()["branch"]


def test_so_is_data_with_more_secrets_than_could_be_looked_for(world):
    rows = (f"token: made-up-{number:06}\n" for number in range(MOST_SECRETS + 1))
    (world.repo / ".env").write_text("".join(rows))
    assert "look like secrets, most of them in .env" in world.run_small().refusal()


def test_a_file_that_could_no_longer_be_copied_does_not_unmask_the_rest(world):
    world.settings(copy_files=[".env*"])
    world.script.on("work", "coder.double", work(DOUBLE, "cp .env copy"))
    task = world.run_small().json(3)["task"]
    (world.root / "elsewhere").write_text("")
    (world.repo / ".env.local").symlink_to(world.root / "elsewhere")
    assert "API_TOKEN=[secret]" in world.cli("diff", task).out


def test_nor_does_a_base_that_can_no_longer_be_read(world):
    task = world.run_small().json()["task"]
    shutil.rmtree(world.home / "projects")
    assert task_secrets(Home(world.home), world.task(task)).mask(SECRET) == "[secret]"
