"""The mechanical checks that a plan may name. To add one, write it here and list it."""

import re
from collections.abc import Callable, Mapping

from graphlemon_dagster.core.graph import Node
from graphlemon_dagster.core.names import safe_name
from graphlemon_dagster.core.reports import Result
from graphlemon_dagster.work.authoring import own_diff
from graphlemon_dagster.work.bench import Bench
from graphlemon_dagster.work.checks import on_base, run_check, script_of, tests_of
from graphlemon_dagster.work.inputs import content
from graphlemon_dagster.work.installing import describe_set_up, set_up_base
from graphlemon_dagster.work.products import ACCEPTED, Finding, rejected
from graphlemon_dagster.work.scripts import check_syntax, find_interpreter, is_waived
from graphlemon_dagster.work.workshop import Workshop


def check_script_compiles(shop: Workshop, node: Node) -> Finding:
    """The output is a script with a shebang, and its syntax is sound."""
    text = content(shop.store, shop.task, node.id)
    if is_waived(node, text):
        return ACCEPTED
    result = _with_interpreter(shop, node, lambda bench: check_syntax(bench, text))
    return ACCEPTED if result.ok else rejected(f"The script does not compile.\n{result.output}")


def script_fails_on_base(shop: Workshop, node: Node) -> Finding:
    """The output is a script that can run, and that fails without the change."""
    script = script_of(shop.store, shop.task, node.id)
    if is_waived(node, script.text):
        return ACCEPTED
    (result,) = on_base(shop, [script])
    if result.ok:
        return rejected("The script passes on the base commit, so it cannot show the change.")
    if result.could_not_run:
        found = _with_interpreter(shop, node, lambda bench: find_interpreter(bench, script.text))
        if not found.ok:
            return rejected(f"The script cannot run. {found.output}")
    return check_script_compiles(shop, node)


def tests_pass(shop: Workshop, node: Node) -> Finding:
    """The project's test command passes on this node's commit."""
    task = shop.task
    if not task.settings.test_command:
        return rejected("There is no test command to run.")
    commit = task.output(node.id).commit or task.launch.base_commit
    with shop.site.bench(f"{safe_name(node.id)}-check", commit) as bench:
        if not (set_up := bench.set_up()).ok:
            return rejected(describe_set_up(set_up))
        report = run_check(bench, tests_of(shop.store, task))
    return ACCEPTED if report.passed else rejected(report.failure)


def has_changes(shop: Workshop, node: Node) -> Finding:
    """The node, of the coder stage, changed at least one file."""
    return ACCEPTED if own_diff(shop, node) else rejected("No file was changed.")


def verdict_says_pass(shop: Workshop, node: Node) -> Finding:
    """The output begins with the verdict PASS."""
    text = content(shop.store, shop.task, node.id)
    says_pass = re.match(r"\W*((?i:verdict)\W+)?PASS\b", text)
    return ACCEPTED if says_pass else rejected(f"The verdict is not PASS: {text[:2000]}")


CHECKS: Mapping[str, Callable[[Workshop, Node], Finding]] = {
    check.__name__: check
    for check in (
        check_script_compiles,
        script_fails_on_base,
        tests_pass,
        has_changes,
        verdict_says_pass,
    )
}


def _with_interpreter(shop: Workshop, node: Node, probe: Callable[[Bench], Result]) -> Result:
    """Set-up is slow, so it runs only if the interpreter may be one that it installs."""
    with shop.site.bench(f"{safe_name(node.id)}-check", shop.task.launch.base_commit) as bench:
        if (result := probe(bench)).ok or not shop.site.settings.setup_command:
            return result
        set_up_base(bench)
        return probe(bench)
