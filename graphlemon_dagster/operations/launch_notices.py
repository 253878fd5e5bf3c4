"""What a person is told as their task is launched."""

from graphlemon_dagster.agent.library import Library
from graphlemon_dagster.agent.registry import RoleRegistry
from graphlemon_dagster.core import events as ev
from graphlemon_dagster.core.graph import Node, Plan
from graphlemon_dagster.core.limit_keys import idle_keys
from graphlemon_dagster.core.manifest import STAGES, NodeSpec
from graphlemon_dagster.core.task import Task
from graphlemon_dagster.core.wording import usd
from graphlemon_dagster.vcs.checkout import Checkout


def launch_notices(
    registry: RoleRegistry, library: Library, checkout: Checkout, launched: ev.TaskLaunched
) -> list[str]:
    return [
        *_announcement(launched, checkout),
        *_set_aside(library),
        *_idle_limits(registry, launched),
    ]


def _announcement(launched: ev.TaskLaunched, checkout: Checkout) -> list[str]:
    settings = launched.terms.settings
    base = " ".join(filter(None, [launched.base_branch, launched.base_commit[:12]]))
    place = f"after {launched.after}" if launched.after else f"on {base}"
    lines = [
        f"Task {launched.task}, {place}, with a budget of {usd(settings.budget_usd)}.",
    ]
    if checkout.package:
        lines.append(f"Commands run in {checkout.package}, by the graphlemon.toml there.")
    if checkout.has_uncommitted_changes():
        lines.append("Your uncommitted changes are left out, and left alone.")
    if not settings.test_command:
        lines.append("There is no test command, so no existing test runs. See `graphlemon init`.")
    if settings.sandbox.mode == "off":
        lines.append("The sandbox is off: agents and checks can do whatever you can.")
    return lines


def _set_aside(library: Library) -> list[str]:
    adopted = library.adopted()
    return [
        f"The repair {repair.id} of {name} no longer fits that Skill, and is set aside."
        for name in library.skills.texts
        for repair in library.skill(name, adopted).set_aside
    ]


def _idle_limits(registry: RoleRegistry, launched: ev.TaskLaunched) -> list[str]:
    """Notices for loop limits that match no node.

    A stage that is not planned yet is assumed to have its catalogue's nodes.
    """
    if not (keys := launched.terms.settings.loop_limits.by_key):
        return []
    nodes = [*Task().after([launched]).graph]
    for stage in (stage for stage in STAGES if stage not in launched.plans):
        nodes += launched.shape.stock_plans.get(stage, Plan()).nodes
        for entry in registry.role(stage).catalogue:
            spec = NodeSpec.model_validate(entry.node | {"node_id": entry.name})
            own = {"role": stage, "artifact": spec.artifact, "node_type": spec.node_type}
            nodes.append(Node.model_validate({"id": f"{stage}.{entry.name}", "kind": "work"} | own))
    return [
        f'The loop limit "{key}" matches no node that is known or in the catalogue, so it '
        "does nothing unless a plan gives a node that name."
        for key in idle_keys(keys, nodes)
    ]
