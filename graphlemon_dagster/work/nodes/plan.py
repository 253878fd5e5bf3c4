"""The plan nodes: a role plans its stage, and the rules accept the plan or say what is wrong."""

import json

from graphlemon_dagster.agent.registry import RoleRegistry
from graphlemon_dagster.agent.roles import TOOLS
from graphlemon_dagster.agent.skills import Skills
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.manifest import Stage
from graphlemon_dagster.core.plan_answers import (
    PlanAnswer,
    may_be_small,
    plan_from,
    states_interface,
)
from graphlemon_dagster.core.plan_draft import Vocabulary
from graphlemon_dagster.core.plan_rules import MOST_NODES_FROM_A_MODEL, PlanErrors, earlier_ids
from graphlemon_dagster.core.settings import TaskSettings
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.work.calls.asking import ask_at
from graphlemon_dagster.work.calls.call import Call
from graphlemon_dagster.work.calls.inputs import inputs_of, past_of
from graphlemon_dagster.work.calls.prompts import render_prompt
from graphlemon_dagster.work.context import StepContext
from graphlemon_dagster.work.nodes.mechanical import CHECKS
from graphlemon_dagster.work.nodes.results import (
    Finding,
    NodeResult,
    answer_key,
    rejected,
    topic_of,
)
from graphlemon_dagster.work.outputs import content


def vocabulary(registry: RoleRegistry, skills: Skills, settings: TaskSettings) -> Vocabulary:
    documents = (entry.node for entry in registry.role("planner").catalogue)
    return Vocabulary(
        default_skills={name: role.file.default_skill for name, role in registry.roles.items()},
        skills=skills.texts.keys(),
        broken_skills=skills.broken,
        tools=TOOLS,
        checks=[name for name in CHECKS if settings.test_command or name != "tests_pass"],
        document_prompts={
            node["artifact_type"]: node["task_prompt"]
            for node in documents
            if node.keys() >= {"artifact_type", "task_prompt"}
        },
    )


def write_plan(step: StepContext, task: Task, node: Node) -> NodeResult:
    assert node.stage and node.skill
    stage, store, registry = node.stage, step.store, step.registry
    words = vocabulary(registry, step.library.skills, task.settings)

    def objection(answer: PlanAnswer) -> str | None:
        if isinstance(outcome := plan_from(task, stage, answer, words), PlanErrors):
            return "\n".join(["The plan cannot be used:", *outcome.errors])
        return None

    call = Call(
        kind="plan",
        node=node.id,
        role=stage,
        skill=node.skill,
        form=PlanAnswer,
        template="plan",
        values={
            "request": plan_request(task, stage),
            "catalogue": registry.role(stage).catalogue,
            "roles": registry.roles.values(),
            "skill_names": words.skills,
            "checks": {name: CHECKS[name].__doc__ for name in words.checks},
            "most_nodes": MOST_NODES_FROM_A_MODEL,
            "may_be_small": may_be_small(task, stage),
            "may_state_interface": may_be_small(task, stage) or states_interface(task, stage),
            "is_first": not task.all(ev.PlanAccepted),
            "inputs": inputs_of(store, task, node),
            "past": past_of(store, task, node),
        },
        objection=objection,
        cache_key=answer_key(task, node.id, "plan"),
        topic=topic_of(task, node.id, "plan"),
    )
    answer = ask_at(step, call, node.id)
    written = answer.model_dump(mode="json", by_alias=True, exclude_defaults=True)
    names = ", ".join(spec.node_id for spec in answer.nodes)
    summary = f"Plan {names}" if names else "The goal is small, and needs no documents"
    return NodeResult(json.dumps(written, indent=1, ensure_ascii=False), summary)


def plan_request(task: Task, stage: Stage) -> str:
    """What a plan node is asked for. Jurors are shown it too."""
    documents = [node.id for node in task.graph.planned("planner")]
    offered = (task.graph[other] for other in earlier_ids(stage, documents))
    return render_prompt(
        "plan_request",
        stage=stage,
        offered=[n for n in offered if stage != "validator" or n.artifact != "benchmark"],
        may_be_small=may_be_small(task, stage),
        states_interface=states_interface(task, stage),
    )


def check_plan(step: StepContext, task: Task, node: Node) -> Finding:
    assert node.stage
    answer = PlanAnswer.model_validate_json(content(step.store, task, node.id))
    words = vocabulary(step.registry, step.library.skills, task.settings)
    if isinstance(outcome := plan_from(task, node.stage, answer, words), PlanErrors):
        return rejected(*outcome.errors)  # a role or a Skill has gone since the call
    return Finding(True, plan=outcome)
