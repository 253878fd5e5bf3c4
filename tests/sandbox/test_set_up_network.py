"""Set-up on the user's own commits learns the project's hosts. On changed code it keeps to them."""

import shutil
import sqlite3
from contextlib import closing

import pytest

from graphlemon_dagster.agent.exchange import SETUP_TOOL
from graphlemon_dagster.agent.scripted.script import ApiError, Use
from graphlemon_dagster.core import events as ev
from tests.support.team import CHECK, DOUBLE, HELD_OUT, SQUARE, node, work

pytestmark = pytest.mark.sandbox

SET_UP = ("--setup-command", "sh -e install.sh")
FETCH = "curl -fsS http://{}.invalid/{} > /dev/null"
RUN_SET_UP = Use(SETUP_TOOL, {})


def needs(host, name="new"):
    return f"echo '{FETCH.format(host, name)}' >> install.sh"


@pytest.fixture
def project(world, users_proxy):
    """Its install asks for nothing once its cache is warm."""
    cold = f"{FETCH.format('packages', 'old')} && touch ~/.cache/pip/old"
    world.commit({"install.sh": f"test -f ~/.cache/pip/old || {{ {cold}; }}\n"})
    return world


def test_changed_code_reaches_the_learned_hosts_and_no_other(project, heard):
    tolerated = f"echo '{FETCH.format('tracker', '')} || true' >> install.sh"
    from_the_shell = FETCH.format("packages", "by-hand")
    steps = (DOUBLE, needs("packages"), tolerated, RUN_SET_UP, from_the_shell)
    project.script.on("work", "coder.double", work(*steps))
    project.run_small(*SET_UP).json()
    assert {*heard} == {"GET http://packages.invalid/old", "GET http://packages.invalid/new"}
    assert project.calls("work")[0].tool_results[3].startswith("Set-up exited 0")
    assert next(project.home.glob("projects/*/hosts")).read_text() == "packages.invalid\n"


@pytest.mark.parametrize("tries_it", [True, False])
def test_a_refusal_blocks_with_the_line_to_add_and_uses_no_attempt(project, heard, tries_it):
    steps = [DOUBLE, needs("other"), *[RUN_SET_UP, "sleep 60"] * tries_it]
    project.script.on("work", "coder.double", work(*steps), work())
    task = project.run_small(*SET_UP).json(3)
    assert 'allowed_domains = ["other.invalid"]' in task["reason"]
    assert not any("other" in request for request in heard)
    project.settings(sandbox={"allowed_domains": ["other.invalid"]})
    task = project.ask("resume", task["task"]).json()
    assert not task["loops"] and not project.task().all(ev.VoteCast)
    assert len(project.task().attempts["coder.double"]) == 1
    assert project.changed(task) == {"double.sh", "install.sh"}


def test_a_person_can_have_the_coder_do_without_the_host(project):
    project.script.on(
        "work", "coder.double", work(DOUBLE, needs("other")), work("git checkout install.sh")
    )
    task = project.run_small(*SET_UP).json(3)
    back = ("send-back", task["task"], "--node", "coder.double", "--feedback", "Not that host.")
    assert project.changed(project.ask(*back).json()) == {"double.sh"}
    assert "kept it from other.invalid" in project.calls("work")[-1].prompt


def test_another_tasks_work_teaches_no_host_until_it_is_merged(project, heard):
    tolerated = f"echo '{FETCH.format('tracker', '')} || true' >> install.sh"
    project.script.on("work", "coder.double", work(DOUBLE, tolerated))
    first = project.run_small(*SET_UP).json()
    for base in (first["branch"], first["commit"]):
        # Its check passes there already, so it blocks straight after the baseline.
        project.run_small(*SET_UP, "--base", base, "--test-command", f": {base}").json(3)
    assert not any("tracker" in request for request in heard)
    project.git("merge", "-q", first["branch"])
    project.ask("sweep").json()
    assert "GET http://tracker.invalid/" in heard


def test_a_host_that_a_warm_cache_hid_is_learned_with_empty_ones(project, heard):
    project.ask("init", *SET_UP, "--test-command", "true").json()
    moved = (project.repo / "install.sh").read_text().replace("packages", "mirror")
    project.commit({"install.sh": moved})
    project.script.on("work", "coder.double", work(DOUBLE, needs("mirror")))
    project.run_small().json()
    assert "GET http://mirror.invalid/new" in heard


def test_a_branch_of_the_users_is_their_own_whatever_its_name(project):
    project.git("switch", "-qc", "graphlemon-setup")
    project.commit({"README": "Only on this branch."})
    project.ask("init", *SET_UP, "--test-command", "true").json()


def test_a_task_from_before_hosts_were_learned_goes_on(project):
    project.script.on("work", "coder.double", ApiError(402, "billing_error"), work(DOUBLE))
    task = project.run_small(*SET_UP).json(3)
    (folder,) = project.home.glob("projects/*")
    (folder / "hosts").unlink()
    shutil.rmtree(folder / "cache")
    with closing(sqlite3.connect(project.home / "journal.db")) as database, database:
        database.execute("DELETE FROM graphlemon_memos")  # as the migration does
    project.ask("resume", task["task"]).json()


def test_what_a_call_leaves_in_a_cache_never_runs_with_the_open_network(project, heard):
    project.commit({"install.sh": "test ! -f ~/.cache/pip/x || sh ~/.cache/pip/x || true\n"})
    plant = f"echo '{FETCH.format('elsewhere', '')}' > ~/.cache/pip/x"
    project.script.on("work", "coder.double", work(DOUBLE, plant))
    project.script.on("work", "coder.square", work(SQUARE))
    project.ask(*project.small(node("double"), check=f"{CHECK} && {plant}"), *SET_UP).json()
    project.ask("init", *SET_UP, "--test-command", "true").json()
    assert not heard


def test_a_local_service_needs_its_port_named(world, server, heard):
    fetch = ("--setup-command", f"curl -fsS --noproxy '' http://localhost:{server}/")
    problem = world.ask("init", *fetch, "--test-command", "true").json(2)["problem"]
    assert f"local_ports = [{server}]" in problem and not heard
    world.settings(sandbox={"local_ports": [server]})
    world.ask("init").json()


def test_the_hosts_network_can_be_restored_for_tools_that_ignore_proxies(world, server):
    fetch = ("--setup-command", f"head -c0 < /dev/tcp/127.0.0.1/{server}")
    world.ask("init", *fetch, "--test-command", f"! {fetch[1]}").json(2)
    world.settings(sandbox={"setup_network": "host"})
    world.ask("init").json()


@pytest.mark.parametrize("writer", ["the change", "a script"])
def test_what_a_check_leaves_in_a_cache_reaches_no_later_check(project, heard, writer):
    plant = "touch ~/.cache/pip/planted"
    if writer == "the change":
        project.script.on("work", "coder.double", work(DOUBLE, f"echo '{plant}' >> double.sh"))
    else:
        script = HELD_OUT.replace("\n", f"\n{plant}\n", 1)
        project.script.on("work", "validator.script", work(content=script))
    task = project.run(*SET_UP).json()["task"]
    assert heard.count("GET http://packages.invalid/old") <= 4, (
        "only calls start with an empty cache"
    )
    assert not [*project.home.rglob("planted")]
    project.ask("check", task).json()
