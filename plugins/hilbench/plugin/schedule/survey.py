"""The collected tests and the boards, as the schedule needs them. Under xdist the workers send this."""

import sys
from collections.abc import Mapping
from dataclasses import astuple, dataclass
from statistics import median
from typing import Any

import pytest

from hilbench.lab.config.targets import TargetConfig
from hilbench.lab.schedule.shares import PoolSlot, Task
from hilbench.plugin import state
from hilbench.plugin.collection import selection
from hilbench.plugin.schedule.durations import RememberedDurations, declared_seconds

SURVEY = pytest.StashKey["Survey"]()
_GUESS = 60.0


@dataclass
class Survey:
    tasks: list[Task]
    slots: dict[str, PoolSlot]
    declared: dict[int, float | None]
    """By each board test that is going to run."""
    unknown: list[int]
    """Those of them without an estimate. Their tasks carry a guess."""

    def as_message(self) -> dict[str, Any]:
        slots = {name: astuple(slot) for name, slot in self.slots.items()}
        # execnet would spell out a large pool again for each test.
        choices = {choice: n for n, choice in enumerate(dict.fromkeys(task.slots for task in self.tasks))}
        tasks = [{**vars(task), "slots": choices[task.slots]} for task in self.tasks]
        return {**vars(self), "slots": slots, "tasks": tasks, "choices": list(choices)}

    @classmethod
    def from_message(cls, message: dict[str, Any]) -> "Survey":
        tasks = [Task(**{**task, "slots": message["choices"][task["slots"]]}) for task in message["tasks"]]
        slots = {name: PoolSlot(*slot) for name, slot in message["slots"].items()}
        return cls(tasks, slots, message["declared"], message["unknown"])


def take_survey(session: pytest.Session, dist: str = "no") -> Survey | None:
    """At the end of collection. None if no board test is going to run. `dist` is xdist's mode."""
    config, items = session.config, session.items
    # pytest ends the collection while it raises a usage error, too.
    if sys.exc_info()[1] is not None or not any(map(selection.is_board_test, items)):
        return None
    selection.chosen_boards(config)
    targets, memory = state.targets(config), RememberedDurations(config)
    choices = [() if _will_skip(item) else _slots(item) for item in items]
    declared = {
        index: declared_seconds(item)
        for index, item in enumerate(items)
        if choices[index] and selection.is_board_test(item)
    }
    if not declared:
        return None
    estimates = {index: memory.estimate(items[index].nodeid, seconds) for index, seconds in declared.items()}
    unknown = {index for index, seconds in estimates.items() if seconds is None}
    guess = median([seconds for seconds in estimates.values() if seconds is not None] or [_GUESS])
    tasks = [
        _task(index, item, choices[index], guess if index in unknown else estimates.get(index) or 0.0, dist)
        for index, item in enumerate(items)
    ]
    names = dict.fromkeys(slot for choice in dict.fromkeys(choices) for slot in choice)
    config.stash[SURVEY] = Survey(
        tasks, {name: _slot(name, targets) for name in names}, declared, sorted(unknown)
    )
    return config.stash[SURVEY]


def _slot(name: str, targets: Mapping[str, TargetConfig]) -> PoolSlot:
    settings = targets[name].settings
    peer = settings.peer if settings.peer in targets else None
    return PoolSlot(targets[name].pool, tuple(settings.system_names), peer)


def _task(index: int, item: pytest.Item, slots: tuple[str, ...], seconds: float, dist: str) -> Task:
    group = _group(item) if slots or dist == "loadgroup" else None
    scope = {"loadfile": str(item.path), "loadscope": item.listchain()[-2].nodeid}.get(dist)
    if not slots:
        return Task(index, bundle=group or scope)
    target, system = state.targets(item.config)[slots[0]], selection.parameters(item).get("hil_system")
    bundle = group or scope or (system and _but_for_its_system(item))
    return Task(
        index,
        seconds,
        slots,
        system or next(iter(target.settings.system_names), None),
        bundle=bundle and f"{target.pool} {bundle}",
        is_compared=bool(group or system),
        needs_peer="peer" in selection.needs(item),
        keeps_order=bool(group or scope),
        setup=str(item.path) if selection.setups_of(item) else "",
    )


def _slots(item: pytest.Item) -> tuple[str, ...]:
    pool = selection.driven_pool(item)
    if selection.is_board_test(item):
        return selection.slot_names(item.config, pool)
    return (pool,) if pool else ()


def _will_skip(item: pytest.Item) -> bool:
    """A condition in text is left for pytest to evaluate."""
    conditions = (each for mark in item.iter_markers("skipif") for each in mark.args)
    return item.get_closest_marker("skip") is not None or any(each is True for each in conditions)


def _group(item: pytest.Item) -> str | None:
    marks = item.iter_markers("xdist_group")
    names = {str(mark.args[0] if mark.args else mark.kwargs.get("name", "default")) for mark in marks}
    return f"group {sorted(names)}" if names else None


def _but_for_its_system(item: pytest.Item) -> str:
    """Names the comparison: the same function with the very same parameters, on each system."""
    parameters = selection.parameters(item).items()
    others = {name: id(value) for name, value in parameters if name not in ("hil_system", "board")}
    return f"{item.listchain()[-2].nodeid} {getattr(item, 'originalname', '')} {others}"
