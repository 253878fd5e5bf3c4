"""A view: what can be done at each path. Bubblewrap's mounts and Seatbelt's rules follow it."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from graphlemon_dagster.sandbox.view.paths import links_to

Access = Literal["hidden", "read", "write"]


@dataclass(frozen=True)
class View:
    # The access at each real path. The innermost rule applies, and a path below no rule is hidden.
    rules: Mapping[Path, Access] = field(default_factory=dict)
    # The symbolic links by which programs name those paths.
    links: Mapping[Path, Path] = field(default_factory=dict)

    def access(self, path: Path) -> Access:
        return next((self.rules[p] for p in (path, *path.parents) if p in self.rules), "hidden")

    def with_rule(self, access: Access, paths: Iterable[Path]) -> "View":
        """Sets the access to these paths and all inside them. Missing paths are skipped."""
        named = [path for path in dict.fromkeys(paths) if os.access(path, os.F_OK)]
        real = dict.fromkeys((path.resolve() for path in named), access)
        kept = {p: a for p, a in self.rules.items() if real.keys().isdisjoint(p.parents)}
        links = {link: to for path in named for link, to in links_to(path).items()}
        return View(kept | real, {**self.links, **(links if access != "hidden" else {})})

    def simplified(self) -> "View":
        """The same view, outer paths first, without the rules and links that change nothing."""
        ordered = sorted(self.rules.items(), key=lambda rule: rule[0].parts)
        rules = {p: a for p, a in ordered if p == p.parent or a != self.access(p.parent)}
        return View(rules, {p: to for p, to in self.links.items() if self.access(p) == "hidden"})
