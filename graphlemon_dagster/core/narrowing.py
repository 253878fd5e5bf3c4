"""Lays a repository's settings over the operator's, which a repository may only lower."""

from graphlemon_dagster.core.settings import Limits, Settings, TaskSettings

HOME_ONLY = frozenset(Settings.model_fields.keys() - TaskSettings.model_fields.keys() | {"sandbox"})


def narrowed(home: Settings, repository: TaskSettings) -> tuple[TaskSettings, list[str]]:
    """The repository's settings over the operator's, and the keys that it tried to raise."""
    merged = home.model_dump(include=set(TaskSettings.model_fields))
    wanted = repository.model_dump(exclude_unset=True)
    held = [key for key in ("budget_usd", "max_parallel") if wanted.get(key, 0) > merged[key]]
    limits, held_limits = _lowered(home.loop_limits, repository.loop_limits)
    for key, value in wanted.items():
        if key not in held:
            merged[key] = merged[key] | value if isinstance(value, dict) else value
    merged |= {"loop_limits": limits, "approve": sorted({*home.approve, *repository.approve})}
    return TaskSettings.model_validate(merged), held + held_limits


def _lowered(home: Limits, repository: Limits) -> tuple[Limits, list[str]]:
    plain = repository.model_dump(exclude_unset=True, exclude={"by_key"})
    held = [key for key, value in plain.items() if value > getattr(home, key)]
    held += [key for key, value in repository.by_key.items() if value > _allowed(home, key)]
    changes = {key: value for key, value in plain.items() if key not in held}
    by_key = {key: value for key, value in repository.by_key.items() if key not in held}
    lowered = Limits.model_validate(home.with_changes({**changes, "by_key": by_key}))
    return lowered, [f"loop_limits.{key}" for key in held]


def _allowed(home: Limits, key: str) -> int:
    if key.endswith(":total"):
        return home.by_key.get(key, home.total)
    role = key.partition(":")[0]
    return home.by_key.get(key, home.by_key.get(f"{role}:*", home.default))
