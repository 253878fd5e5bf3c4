"""The plan nodes: a role plans its stage, and the rules accept the plan or say what is wrong."""

import json

from graphlemon_dagster.agent.roles import TOOLS
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.manifest import Manifest
from graphlemon_dagster.core.names import NodeId
from graphlemon_dagster.core.plan_rules import (
    MOST_NODES_FROM_A_MODEL,
    Refusal,
    Vocabulary,
    compile_plan,
    earlier_ids,
)
from graphlemon_dagster.core.settings import TaskSettings
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.calls import ask_at
from graphlemon_dagster.work.conversation import Call
from graphlemon_dagster.work.inputs import content, inputs_of, past_of
from graphlemon_dagster.work.judging import JUDGING_SKILL
from graphlemon_dagster.work.mechanical import CHECKS
from graphlemon_dagster.work.products import Finding, Product, purpose, rejected
from graphlemon_dagster.work.team import Team
from graphlemon_dagster.work.workshop import Workshop


def vocabulary(team: Team, settings: TaskSettings) -> Vocabulary:
    documents = (entry.node for entry in team.role("planner").catalogue)
    return Vocabulary(
        default_skills={name: role.file.default_skill for name, role in team.roles.items()},
        skills=team.installed.keys(),
        tools=TOOLS,
        checks=[name for name in CHECKS if settings.test_command or name != "tests_pass"],
        document_prompts={
            node["artifact_type"]: node["task_prompt"]
            for node in documents
            if node.keys() >= {"artifact_type", "task_prompt"}
        },
    )


def plan(shop: Workshop, node: Node) -> Product:
    assert node.stage and node.skill
    store, task, team = shop.store, shop.task, shop.team
    words = vocabulary(team, task.settings)
    offered = [
        task.graph[other]
        for other in earlier_ids(node.stage, _planner_ids(task))
        if node.stage != "validator" or task.graph[other].artifact != "benchmark"
    ]
    call = Call(
        kind="plan",
        node=node.id,
        role=node.stage,
        skills=(node.skill, JUDGING_SKILL),
        form=Manifest,
        template="plan",
        values={
            "stage": node.stage,
            "catalogue": team.role(node.stage).catalogue,
            "offered": offered,
            "roles": team.roles.values(),
            "skills": words.skills,
            "checks": {name: CHECKS[name].__doc__ for name in words.checks},
            "most_nodes": MOST_NODES_FROM_A_MODEL,
            "inputs": inputs_of(store, task, node),
            "past": past_of(store, task, node),
        },
        purpose=purpose(task, node.id, "plan"),
    )
    manifest = ask_at(shop, call, node.id)
    written = manifest.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    names = ", ".join(spec.node_id for spec in manifest.nodes)
    return Product(json.dumps(written, indent=1, ensure_ascii=False), f"Plan {names}")


def check_plan(shop: Workshop, node: Node) -> Finding:
    assert node.stage
    task = shop.task
    manifest = Manifest.model_validate_json(content(shop.store, task, node.id))
    words = vocabulary(shop.team, task.settings)
    outcome = compile_plan(node.stage, manifest, _planner_ids(task), words, by_hand=False)
    return (
        rejected(*outcome.errors) if isinstance(outcome, Refusal) else Finding(True, plan=outcome)
    )


def _planner_ids(task: Task) -> list[NodeId]:
    return [node.id for node in task.graph.planned("planner")]
