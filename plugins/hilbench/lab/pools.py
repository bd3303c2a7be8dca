"""What a run asks of the coordinator apart from its tests: the size of each pool, and a last clean-up."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from hilbench.lab.config.targets import TargetConfig
from hilbench.lab.locking.target_lock import LockOptions
from hilbench.lab.ownership.conflicts import Unavailable
from hilbench.lab.ownership.owner import Owner

if TYPE_CHECKING:
    from hilbench.lab.coordinator.requests import Coordinator


@contextmanager
def connected(environment: Any, address: str | None = None) -> Iterator["Coordinator"]:
    from hilbench.lab.coordinator.client import coordinator_address
    from hilbench.lab.coordinator.requests import Coordinator

    coordinator = Coordinator(address or coordinator_address(environment), Owner.this_process())
    try:
        yield coordinator
    finally:
        coordinator.close()


def count_seats(environment: Any, place: TargetConfig) -> int:
    """One if the coordinator cannot tell: the test that takes that seat then reports why."""
    from hilbench.lab.coordinator.requests import has_tags

    with suppress(Unavailable), connected(environment) as coordinator:
        tagged = [each for each in coordinator.refresh().values() if has_tags(each, place.settings.tags)]
        usable = sum(coordinator.missing_match(each) is None for each in tagged)
        return max(1, min(usable, place.settings.seats or usable))
    return 1


def every_place(environment: Any, place: TargetConfig) -> list[TargetConfig]:
    """For a target that names tags, a named target for each place that has them now."""
    if not place.settings.tags:
        return [place]
    from hilbench.lab.coordinator.requests import has_tags

    names = []
    with suppress(Unavailable), connected(environment) as coordinator:
        names = sorted(
            name for name, each in coordinator.refresh().items() if has_tags(each, place.settings.tags)
        )
    named = place.settings.model_copy(update={"tags": {}, "seats": None})
    members = [
        replace(place, name=f"{place.name} ({name})", settings=named, remote_name=name) for name in names
    ]
    return members or [place]


def release_what_workers_left(
    environment: Any, places: Mapping[str, TargetConfig], terms: LockOptions
) -> None:
    if any(place.remote_name is not None or place.settings.tags for place in places.values()):
        from hilbench.lab.coordinator.reclaim import reclaim_dead

        with suppress(Unavailable), connected(environment) as coordinator:
            owners = {
                name: Owner.parse(place.acquired or "") for name, place in coordinator.refresh().items()
            }
            ours = [name for name, owner in owners.items() if owner and owner.run == terms.owner.run]
            reclaim_dead(coordinator, ours)
