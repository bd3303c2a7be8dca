"""`where` values that are nearly real ones. Such a slip would leave a laxer entry to apply."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from enum import Enum
from functools import cache, partial

import pytest

from hilbench.budget.files import Entry
from hilbench.budget.slips import is_respelling, meant_by
from hilbench.budget.where import Condition
from hilbench.errors import InputError
from hilbench.lab.config.targets import read_models
from hilbench.measurement.spelling import nearest
from hilbench.plugin import slips, state
from hilbench.plugin.collection import selection

_MODELS = pytest.StashKey[list[str]]()


def check_values(
    item: pytest.Item, entries: Sequence[Entry], context: Mapping[str, object], warnings: list[str]
) -> None:
    """Raises InputError where only case or separators keep an entry from applying, and else warns."""
    errors: list[str] = []
    pools = {target.name: target.pool for target in state.targets(item.config).values()}
    real_values = cache(partial(_real_values, item))

    @cache
    def meant_for(key: str, choice: str) -> str | None:
        if (real := real_values(key)) is None or _is_real(key, choice, [*real, context[key]]):
            return None
        if key == "board" and choice in pools:
            return pools[choice]
        names = [_name(value) for value in (*real, context[key]) if value is not None]
        meant = meant_by(choice, names)
        if meant is None and _is_parameter(item, key):
            return nearest(choice, names, cutoff=0.75)  # no other lab has other values
        return meant

    for entry in entries:
        for condition in entry.where:
            key = condition.key
            for choice in condition.choices:
                if (meant := meant_for(key, choice)) is None:
                    continue
                would_apply = meant == _name(context[key]) and all(
                    each.matches(context[each.key]) is (each is not condition) for each in entry.where
                )
                is_sure = would_apply and is_respelling(choice, meant)
                (errors if is_sure else warnings).append(_complaint(condition, choice, meant))
    if errors:
        raise InputError("\n".join(errors))


def measurement_slips(item: pytest.Item, entries: Sequence[Entry], names: Collection[str]) -> Iterator[str]:
    """`names` are those that the test used. It may have others, for other parameters or boards."""
    if _is_parameter(item, "measurement"):
        return
    for condition in (each for entry in entries for each in entry.where if each.key == "measurement"):
        for choice in _unknown_choices(condition, names):
            if (meant := meant_by(choice, names)) and not slips.mention(item.path, slips.quoted(choice)):
                yield _complaint(condition, choice, meant)


def _real_values(item: pytest.Item, key: str) -> list[object] | None:
    config, targets = item.config, state.targets(item.config).values()
    if _is_parameter(item, key):
        return selection.parameter_values(item, key)
    if key == "board":
        return [target.pool for target in targets]
    if key == "model":
        if _MODELS not in config.stash:
            config.stash[_MODELS] = list(read_models(state.environment(config)))
        return [*config.stash[_MODELS], *(target.settings.model for target in targets)]
    if key in ("os", "hil_system"):
        return [name for target in targets for name in (target.settings.os, *target.settings.systems)]
    return None


def _is_parameter(item: pytest.Item, key: str) -> bool:
    return key in selection.parameters(item) and key not in ("board", "hil_system")


def _unknown_choices(condition: Condition, real: Collection[object]) -> list[str]:
    return [each for each in condition.choices if not _is_real(condition.key, each, real)]


def _is_real(key: str, choice: str, real: Collection[object]) -> bool:
    return any(map(Condition(key, (choice,), "").matches, real))


def _name(value: object) -> str:
    return value.name if isinstance(value, Enum) else str(value)


def _complaint(condition: Condition, choice: str, meant: str) -> str:
    return f"{condition.origin}: {condition.key} is never {choice!r} here; did you mean {meant!r}?"
