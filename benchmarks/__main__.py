"""python -m benchmarks [PART] [MEASURE ...] prints Markdown tables."""

import argparse

from benchmarks import bill, projects, soak, targets, wide

parser = argparse.ArgumentParser(prog="python -m benchmarks")
parser.add_argument(
    "part",
    nargs="?",
    default="targets",
    choices=["targets", "bill", "wide", "prompts", "projects", "kills", "crowd"],
)
parser.add_argument(
    "only",
    nargs="*",
    help="functions of targets.py, wide.py or branch_cases.py; loops; or projects",
)
parser.add_argument("--no-sandbox", action="store_true", help="leave out the sandboxed column")
parser.add_argument("--seed", type=int, default=1, help="chooses the moments of the kills")
given = parser.parse_intermixed_args()
{
    "targets": lambda: targets.measure(given.only, (False,) if given.no_sandbox else (False, True)),
    "bill": bill.measure,
    "wide": lambda: wide.measure(given.only),
    "prompts": wide.prompt_sizes,
    "projects": lambda: projects.measure(given.only),
    "kills": lambda: soak.kills(given.only, given.seed),
    "crowd": soak.crowd,
}[given.part]()
