"""Follows symbolic links as the kernel does, and notes each one on the way."""

from collections.abc import Iterator
from pathlib import Path


def links_to(path: Path) -> dict[Path, Path]:
    """The links that an existing path passes through, each with its target."""
    links: dict[Path, Path] = {}
    here = Path("/")
    for part in path.parts[1:]:
        if (step := here / part).is_symlink():
            links |= {step: step.readlink(), **links_to(here / step.readlink())}
            here = step.resolve()
        else:
            here = here.parent if part == ".." else step
    return links


def hops(file: Path) -> Iterator[Path]:
    """An existing file, and each file that it is a link to, in their real folders."""
    yield (file := file.parent.resolve() / file.name)
    if file.is_symlink():
        yield from hops(file.parent / file.readlink())


def users_home() -> Path:
    return Path.home().resolve()
