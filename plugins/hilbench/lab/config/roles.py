"""The roles of instruments. A role is an option of a board that names the instrument's target.

A package adds one with an entry point, which names the class or the protocol of the role's labgrid driver.
"""

from collections.abc import Callable, Iterable
from importlib.metadata import EntryPoint, entry_points
from typing import Protocol, runtime_checkable

from hilbench.errors import InputError
from hilbench.target.options import Options
from hilbench.workloads.instruments import Monitoring

_GROUP = "hilbench.instruments"
_BUILT_IN = {
    "generator": f"{__name__}:PinDriver",
    "meter": f"{__name__}:EdgeMeterDriver",
    "power_meter": "hilbench.instruments.power.meter:PowerMeter",
}


@runtime_checkable
class PinDriver(Protocol):
    """It drives a pin of the board, so it must be off whenever the board has no power."""

    def connect_pin(
        self, *, logic_volts: float, max_volts: float, is_powered: Callable[[], bool]
    ) -> None: ...
    def disconnect_pin(self) -> None: ...


@runtime_checkable
class EdgeMeterDriver(Protocol):
    def arm(self, *, period: float, reach: float, threshold_volts: float) -> None: ...


@runtime_checkable
class MonitorDriver(Protocol):
    """It watches every measurement of the board. A class attribute `metrics` may name what it gives."""

    def start_monitoring(self) -> Monitoring: ...


def monitor_roles(drivers: Iterable[type]) -> set[str]:
    """The roles that monitors among a board's own drivers fill, as a supply that is its power switch does."""
    monitors = [driver for driver in drivers if issubclass(driver, MonitorDriver)]
    roles = instrument_roles() if monitors else {}
    return {
        name for name, role in roles.items() if any(issubclass(each, driver_class(role)) for each in monitors)
    }


def instrument_roles() -> dict[str, EntryPoint]:
    """Nothing is imported yet."""
    roles = {name: EntryPoint(name, value, _GROUP) for name, value in _BUILT_IN.items()}
    for entry in entry_points(group=_GROUP):
        if entry.name in Options.model_fields:
            raise InputError(
                f"{entry.value} cannot have the instrument role {entry.name!r}, which is an option of"
                " hilbench's own; rename its entry point"
            )
        roles[entry.name] = entry
    return roles


def driver_class(role: EntryPoint) -> type:
    try:
        found: type = role.load()
        isinstance(None, found)  # raises for what is no class, and for a protocol that is not checkable
    except (ImportError, AttributeError, TypeError) as error:
        raise InputError(
            f"the instrument role {role.name} cannot be loaded from {role.value}: {error};"
            " its entry point must name the class of a labgrid driver"
        ) from error
    return found
