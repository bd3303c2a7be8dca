"""What a run asks of the coordinator apart from its tests: the size of each pool, and a last clean-up."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from hilbench.lab.config.targets import TargetConfig
from hilbench.lab.locking.target_lock import LockOptions
from hilbench.lab.ownership.conflicts import Unavailable
from hilbench.lab.ownership.owner import Owner
from hilbench.link.labgrid_types import LabgridEnvironment

if TYPE_CHECKING:
    from hilbench.lab.coordinator.client import Coordinator


@contextmanager
def connected(environment: LabgridEnvironment | None, address: str | None = None) -> Iterator["Coordinator"]:
    from hilbench.lab.coordinator.client import Coordinator, coordinator_address

    coordinator = Coordinator(address or coordinator_address(environment), Owner.this_process())
    try:
        yield coordinator
    finally:
        coordinator.close()


def count_slots(environment: LabgridEnvironment, target: TargetConfig) -> int:
    """One if the coordinator cannot tell: the test that takes that slot then reports why."""
    from hilbench.lab.coordinator.client import has_tags

    with suppress(Unavailable), connected(environment) as coordinator:
        tagged = [each for each in coordinator.refresh().values() if has_tags(each, target.settings.tags)]
        usable = sum(coordinator.missing_match(each) is None for each in tagged)
        return max(1, min(usable, target.settings.slots or usable))
    return 1


def every_place(environment: LabgridEnvironment, target: TargetConfig) -> list[TargetConfig]:
    """For a target that names tags, a named target for each place that has them now."""
    if not target.settings.tags:
        return [target]
    from hilbench.lab.coordinator.client import has_tags

    names = []
    with suppress(Unavailable), connected(environment) as coordinator:
        names = sorted(
            name for name, each in coordinator.refresh().items() if has_tags(each, target.settings.tags)
        )
    named = target.settings.model_copy(update={"tags": {}, "slots": None})
    members = [
        replace(target, name=f"{target.name} ({name})", settings=named, remote_name=name) for name in names
    ]
    return members or [target]


def release_what_workers_left(
    environment: LabgridEnvironment, targets: Mapping[str, TargetConfig], options: LockOptions
) -> None:
    if any(target.remote_name is not None or target.settings.tags for target in targets.values()):
        from hilbench.lab.coordinator.reclaim import reclaim_dead

        with suppress(Unavailable), connected(environment) as coordinator:
            owners = {
                name: Owner.parse(place.acquired or "") for name, place in coordinator.refresh().items()
            }
            ours = [name for name, owner in owners.items() if owner and owner.run == options.owner.run]
            reclaim_dead(coordinator, ours)
