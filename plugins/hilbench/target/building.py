"""Builds a labgrid target again within its old objects, which labgrid's fixtures and a user's may hold."""

from collections.abc import Iterator, Mapping
from typing import Any, Literal

from labgrid import target_factory
from labgrid.util.dict import filter_dict

from hilbench.link.labgrid_types import LabgridDriver, LabgridTarget
from hilbench.target.labgrid_internals import forget_remote_resources, initialise_again


def entries(config: Mapping[str, Any], section: Literal["resources", "drivers"]) -> Iterator[tuple[Any, ...]]:
    """Each one's class, name and arguments, and for a driver its bindings, in the file's order."""
    listed = config.get(section) or {}
    # One at a time: labgrid groups them by class, but a driver must come after those that it binds to.
    for part in [[each] for each in listed] if isinstance(listed, list) else [listed]:
        resources, drivers = target_factory.normalize_config({section: part})
        for kind, named in (resources | drivers).items():
            yield from ((kind, name, *details) for name, details in named.items())


def rebuild(
    target: LabgridTarget, config: Mapping[str, Any], old_drivers: dict[object, LabgridDriver]
) -> None:
    """As `make_target` does. The target and its drivers keep their identity and nothing else.

    `old_drivers` gathers them, so that a build that fails halfway loses none.
    """
    forget_remote_resources(target)
    old_drivers.update({(type(driver), driver.name): driver for driver in target.drivers})
    initialise_again(target, target.name, env=target.env)
    for kind, name, arguments in entries(config, "resources"):
        target_factory.make_resource(target, kind, name, arguments)
    for kind, name, arguments, bindings in entries(config, "drivers"):
        target.set_binding_map(bindings)
        if driver := old_drivers.get((target_factory.drivers.get(kind), name)):
            initialise_again(driver, target, name, **filter_dict(arguments, type(driver)))
        else:
            target_factory.make_driver(target, kind, name, arguments)
