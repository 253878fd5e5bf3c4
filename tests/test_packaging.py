"""A wheel holds all that the command needs, and nothing under a common name."""

import os
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from graphlemon_dagster.store.store import open_store
from tests.support.world import PROJECT


@pytest.mark.sandbox
def test_a_wheel_runs_the_demo_outside_the_checkout(world):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", world.root]
    subprocess.run(build, cwd=PROJECT, check=True, capture_output=True)
    (wheel,) = world.root.glob("*.whl")
    tops = {name.partition("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"graphlemon_dagster"}

    target = world.root / "installed"
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "--target",
        target,
        wheel,
    ]
    subprocess.run(install, check=True, capture_output=True)
    # Without `site`, the editable install is out of sight, but its dependencies are not.
    os.environ["PYTHONPATH"] = os.pathsep.join([str(target), sysconfig.get_path("purelib")])
    demo = world.finish(
        world.start("-S", target / "bin/graphlemon", "demo", "--json", command=sys.executable)
    )
    task = demo.json()
    assert task["status"] == "done" and "turns it off" not in demo.err
    assert "notice 1 of 2 planted faults" in task["gate"] and "= 81" in task["warnings"][0]
    assert task["cost_usd"] > 0.01 and open_store().spent_since(0) == 0
