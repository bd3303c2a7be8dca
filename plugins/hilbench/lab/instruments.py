"""The instruments that are wired to boards. Each is a labgrid target of its own."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from importlib.metadata import EntryPoint
from typing import Any

from labgrid.protocol import PowerProtocol
from labgrid.step import StepEvent, steps

from hilbench.board.board import Board
from hilbench.errors import BoardFault, HilbenchError, InputError
from hilbench.lab.config.roles import MonitorDriver, PinDriver, driver_class, instrument_roles
from hilbench.lab.config.targets import TargetConfig
from hilbench.link.labgrid_types import LabgridTarget
from hilbench.measurement.measurement import Measurement, Unobserved
from hilbench.target.drivers import TargetDrivers, root_cause
from hilbench.workloads.instruments import Monitoring


@dataclass
class _Unreachable:
    """A Monitoring by an instrument that did not answer. Only the limits on its own metrics are invalid."""

    role: str
    metrics: tuple[str, ...]
    cause: str

    def figures(self, start: float, end: float) -> Measurement:
        missed = Unobserved(name=self.role, detail=f"the {self.role} gave no figures: {self.cause}")
        return Measurement(
            tool=self.role, unavailable=dict.fromkeys(self.metrics, self.cause), unobserved=(missed,)
        )

    def close(self) -> None:
        pass


class Instruments:
    def __init__(
        self,
        build_target: Callable[[str], LabgridTarget],
        targets: Mapping[str, TargetConfig],
        lock: Callable[[str], object],
    ) -> None:
        """`lock` waits until that target is the present test's alone."""
        self._build_target = build_target
        self._lock = lock
        self._targets = targets
        self._built: dict[str, TargetDrivers] = {}
        # Both by the board's name and the role.
        self._driving: dict[tuple[str, str], PinDriver] = {}
        self._unconfirmed: dict[tuple[str, str], PinDriver] = {}
        self._faults: list[BoardFault] = []
        self._is_closed = False
        steps.subscribe(self._before_power_changes)

    @property
    def is_driving(self) -> bool:
        return bool(self._driving or self._unconfirmed)

    def get(self, board: Board, role: str) -> Any:
        """Its driver. One that drives a pin may do so, within the pin's limit, until `switch_off`."""
        key = board.name, role
        if key in self._driving:
            return self._driving[key]
        if role in self._targets[board.name].own_monitors:
            return self._activated(lambda: board.target, role, board.name)
        driver = self.open(board.name, role)
        if self.drives_pin(role):
            name = self._targets[board.name].instruments[role]
            for other, _ in (each for each, driving in self._driving.items() if driving is driver):
                raise InputError(
                    f"{other} and {board.name} share the {role} {name}, and one test"
                    " cannot use it for both; make a target for each channel"
                )
            driver.connect_pin(
                logic_volts=board.pin_volts,
                max_volts=self._max_volts(board, name),
                is_powered=lambda: key in self._driving and board.connection.is_up,
            )
            self._driving[key] = driver
        return driver

    def monitors_of(self, board_name: str) -> list[str]:
        """The roles of the instruments that watch each of its measurements."""
        target = self._targets[board_name]
        named = (
            role for role in target.instruments if issubclass(driver_class(self._roles[role]), MonitorDriver)
        )
        return [*named, *sorted(target.own_monitors)]

    def start_monitors(self, board: Board) -> Iterator[Monitoring]:
        for role in self.monitors_of(board.name):
            if name := self._targets[board.name].instruments.get(role):
                self._lock(name)
            try:
                monitoring = self.get(board, role).start_monitoring()
            except BoardFault as fault:
                metrics = getattr(driver_class(self._roles[role]), "metrics", ())
                monitoring = _Unreachable(role, tuple(metrics), str(fault))
            yield monitoring

    def drives_pin(self, role: str) -> bool:
        return issubclass(driver_class(self._roles[role]), PinDriver)

    def open(self, board_name: str, role: str) -> Any:
        """Locks, builds and activates. A generator's driver switches the output off as it connects."""
        if role not in self._roles:
            raise InputError(
                f"there is no instrument role {role!r}; use {', '.join(self._roles)},"
                " or install the package that adds it"
            )
        if (name := self._targets[board_name].instruments.get(role)) is None:
            raise InputError(f"{board_name} has no {role}; name its target in the option '{role}'")
        self._lock(name)
        return self._activated(lambda: self._built_target(name), role, name)

    def _built_target(self, name: str) -> LabgridTarget:
        if name not in self._built:
            self._built[name] = TargetDrivers(self._build_target(name))
        return self._built[name].target

    def _activated(self, build: Callable[[], LabgridTarget], role: str, name: str) -> Any:
        kind = driver_class(self._roles[role])
        try:
            target = build()
            driver = next((each for each in target.drivers if isinstance(each, kind)), None)
            if driver is None:
                raise InputError(f"the target {name} has no driver for a {role}")
            target.activate(driver)
        except HilbenchError:
            raise
        except Exception as error:  # labgrid's drivers raise anything
            raise BoardFault(
                f"the {role} {name} cannot be used: {root_cause(error)}; check its cable"
            ) from error
        return driver

    def switch_off(self, board_name: str | None = None) -> None:
        """What drives that board, or all that are in use. A failure is announced, and kept for `end_test`."""
        if board_name is None:
            self._disconnect_pins(*self._driving)
        else:
            self._disconnect_pins(*(key for key in self._driving | self._unconfirmed if key[0] == board_name))

    def end_test(self) -> None:
        """Raises BoardFault if an output may be on, or was when it should not have been."""
        self._disconnect_pins(*self._driving | self._unconfirmed)
        faults, self._faults = self._faults, []
        if faults:
            raise faults[0]

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        steps.unsubscribe(self._before_power_changes)
        self._disconnect_pins(*self._driving | self._unconfirmed)
        for drivers in self._built.values():
            drivers.discard()

    def disconnect(self, name: str) -> None:
        """Many instruments take one connection at a time."""
        if name in self._built:
            self._built.pop(name).discard()

    @cached_property
    def _roles(self) -> dict[str, EntryPoint]:
        return instrument_roles()

    def _disconnect_pins(self, *keys: tuple[str, str]) -> None:
        for key in keys:
            if key in self._driving:
                self._unconfirmed[key] = self._driving.pop(key)
            try:
                self._unconfirmed[key].disconnect_pin()
                del self._unconfirmed[key]
            except BoardFault as fault:
                self._faults.append(fault)

    def _max_volts(self, board: Board, instrument: str) -> float:
        """Its output may reach the pin of every board that shares it."""
        limits = {
            target.name: target.settings.pin_max_volts or target.settings.pin_volts or 0
            for target in self._targets.values()
            if any(name == instrument and self.drives_pin(role) for role, name in target.instruments.items())
        }
        weakest = min(limits, key=limits.__getitem__)
        if limits[weakest] < board.pin_volts:
            raise InputError(
                f"{board.name} needs {board.pin_volts:g} V from {instrument}, which is also"
                f" wired to {weakest}, whose pin takes {limits[weakest]:g} V; make a target for each channel"
            )
        return limits[weakest]

    def _before_power_changes(self, event: StepEvent) -> None:
        """A driven pin can damage a board that has no power, whoever switches it."""
        step = event.step
        is_switching = isinstance(step.source, PowerProtocol) and step.title in ("off", "cycle", "reset")
        if is_switching and event.data.get("state") == "start":
            self.switch_off(step.source.target.name)
