"""The one-node plans that the engine uses where a plan call would add nothing."""

from graphlemon_dagster.core.artifacts import HELD_OUT_SCRIPT
from graphlemon_dagster.core.graph import Plan
from graphlemon_dagster.core.manifest import Judgment, Manifest, NodeSpec, OnFail, Stage
from graphlemon_dagster.core.plan_draft import Vocabulary
from graphlemon_dagster.core.plan_rules import PlanErrors, compile_plan


def stock_plans(words: Vocabulary) -> dict[Stage, Plan]:
    code = NodeSpec(
        node_id="impl",
        node_type="impl",
        task_prompt="Make the whole change that the goal asks for, with its tests.",
        judgment=Judgment(kind="mechanical", check_ref="has_changes"),
        on_fail=OnFail(),
    )
    script = NodeSpec(
        node_id="script",
        node_type="test_script",
        task_prompt="Write one held-out script that checks the whole goal through its public "
        "interface.",
        artifact_type=HELD_OUT_SCRIPT,
        judgment=Judgment(kind="mechanical", check_ref="check_script_compiles"),
        on_fail=OnFail(),
    )
    return {"coder": _plan("coder", code, words), "validator": _plan("validator", script, words)}


def _plan(stage: Stage, node: NodeSpec, words: Vocabulary) -> Plan:
    plan = compile_plan(stage, Manifest(nodes=(node,)), (), words, by_hand=False)
    assert not isinstance(plan, PlanErrors), plan
    return plan
