"""The collected tests and the boards, as the schedule needs them. Under xdist the workers send this."""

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

_GUESS = 60.0


@dataclass
class Survey:
    tasks: list[Task]
    seats: dict[str, PoolSlot]
    declared: dict[int, float | None]
    """By each board test that is going to run."""
    unknown: list[int]
    """Those of them without an estimate. Their tasks carry a guess."""

    def as_message(self) -> dict[str, Any]:
        seats = {name: astuple(seat) for name, seat in self.seats.items()}
        # execnet would spell out a large pool again for each test.
        choices = {choice: n for n, choice in enumerate(dict.fromkeys(task.seats for task in self.tasks))}
        tasks = [{**vars(task), "seats": choices[task.seats]} for task in self.tasks]
        return {**vars(self), "seats": seats, "tasks": tasks, "choices": list(choices)}

    @classmethod
    def from_message(cls, message: dict[str, Any]) -> "Survey":
        tasks = [Task(**{**task, "seats": message["choices"][task["seats"]]}) for task in message["tasks"]]
        seats = {name: PoolSlot(*seat) for name, seat in message["seats"].items()}
        return cls(tasks, seats, message["declared"], message["unknown"])


def survey(session: pytest.Session, memory: RememberedDurations, dist: str) -> Survey | None:
    """None if no board test is going to run. `dist` is xdist's mode."""
    items, places = session.items, state.places(session.config)
    choices = [() if _will_skip(item) else _seats(item) for item in items]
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
    names = dict.fromkeys(seat for choice in dict.fromkeys(choices) for seat in choice)
    return Survey(tasks, {name: _seat(name, places) for name in names}, declared, sorted(unknown))


def _seat(name: str, places: Mapping[str, TargetConfig]) -> PoolSlot:
    settings = places[name].settings
    peer = settings.peer if settings.peer in places else None
    return PoolSlot(places[name].pool, tuple(settings.system_names), peer)


def _task(index: int, item: pytest.Item, seats: tuple[str, ...], seconds: float, dist: str) -> Task:
    group = _group(item) if seats or dist == "loadgroup" else None
    scope = {"loadfile": str(item.path), "loadscope": item.listchain()[-2].nodeid}.get(dist)
    if not seats:
        return Task(index, bundle=group or scope)
    place, system = state.places(item.config)[seats[0]], selection.parameters(item).get("hil_system")
    bundle = group or scope or (system and _but_for_its_system(item))
    return Task(
        index,
        seconds,
        seats,
        system or next(iter(place.settings.system_names), None),
        bundle=bundle and f"{place.pool} {bundle}",
        is_compared=bool(group or system),
        needs_peer="peer" in selection.needs(item),
        keeps_order=bool(group or scope),
    )


def _seats(item: pytest.Item) -> tuple[str, ...]:
    pool = selection.driven_pool(item)
    if selection.is_board_test(item):
        return selection.seat_names(item.config, pool)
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
