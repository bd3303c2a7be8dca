"""The instruments that are wired to boards. Each is a labgrid target of its own."""

from collections.abc import Callable, Mapping
from typing import Any

from labgrid.protocol import PowerProtocol
from labgrid.step import steps

from hilbench.board.board import Board
from hilbench.errors import BoardFault, HilbenchError, InputError
from hilbench.lab.config.targets import TargetConfig
from hilbench.target.drivers import TargetDrivers, root_cause

# How each kind of driver is told from the others of its target.
_METHODS = {"generator": "connect_pin", "meter": "arm"}


class Instruments:
    def __init__(
        self,
        build_target: Callable[[str], Any],
        places: Mapping[str, TargetConfig],
        hold: Callable[[str], object],
    ) -> None:
        """`hold` waits until that target is the present test's alone."""
        self._build_target = build_target
        self._hold = hold
        self._places = places
        self._rigs: dict[str, TargetDrivers] = {}
        self._driving: dict[str, Any] = {}
        self._unconfirmed: dict[str, Any] = {}
        self._faults: list[BoardFault] = []
        self._is_closed = False
        steps.subscribe(self._before_power_changes)

    def generator(self, board: Board) -> Any:
        """It may drive that board's pin, within the pin's limit, until `switch_off`."""
        if board.name not in self._driving:
            generator = self.open_generator(board)
            for other in (name for name, driving in self._driving.items() if driving is generator):
                raise InputError(
                    f"{other} and {board.name} share the generator {board.settings.generator}, and one test"
                    " cannot use it for both; make a target for each channel"
                )
            generator.connect_pin(
                logic_volts=board.pin_volts,
                max_volts=self._max_volts(board),
                is_powered=lambda: board.name in self._driving and board.connection.is_up,
            )
            self._driving[board.name] = generator
        return self._driving[board.name]

    def open_generator(self, board: Board) -> Any:
        """Its driver switches the output off as it connects."""
        return self._driver(board, "generator", board.settings.generator)

    @property
    def is_driving(self) -> bool:
        return bool(self._driving or self._unconfirmed)

    def meter(self, board: Board) -> Any:
        return self._driver(board, "meter", board.settings.meter)

    def switch_off(self, *board_names: str) -> None:
        """Their generators, or all that are in use. A failure is announced, and kept for `end_test`."""
        for name in board_names or list(self._driving):
            if name in self._driving:
                self._unconfirmed[name] = self._driving.pop(name)
            if name in self._unconfirmed:
                try:
                    self._unconfirmed[name].disconnect_pin()
                    del self._unconfirmed[name]
                except BoardFault as fault:
                    self._faults.append(fault)

    def end_test(self) -> None:
        """Raises BoardFault if an output may be on, or was when it should not have been."""
        self.switch_off(*self._driving | self._unconfirmed)
        faults, self._faults = self._faults, []
        if faults:
            raise faults[0]

    def close(self) -> None:
        if self._is_closed:
            return
        self._is_closed = True
        steps.unsubscribe(self._before_power_changes)
        self.switch_off(*self._driving | self._unconfirmed)
        for target_drivers in self._rigs.values():
            target_drivers.discard()

    def disconnect(self, name: str) -> None:
        """Many instruments take one connection at a time."""
        if name in self._rigs:
            self._rigs.pop(name).discard()

    def _max_volts(self, board: Board) -> float:
        """Its output may reach the pin of every board that shares it."""
        limits = {
            place.name: place.settings.pin_max_volts or place.settings.pin_volts or 0
            for place in self._places.values()
            if place.settings.generator == board.settings.generator
        }
        weakest = min(limits, key=limits.__getitem__)
        if limits[weakest] < board.pin_volts:
            raise InputError(
                f"{board.name} needs {board.pin_volts:g} V from {board.settings.generator}, which is also"
                f" wired to {weakest}, whose pin takes {limits[weakest]:g} V; make a target for each channel"
            )
        return limits[weakest]

    def _driver(self, board: Board, role: str, name: str | None) -> Any:
        if name is None:
            raise InputError(f"{board.name} has no {role}; name its target in the option '{role}'")
        self._hold(name)
        try:
            if name not in self._rigs:
                self._rigs[name] = TargetDrivers(self._build_target(name))
            target = self._rigs[name].target
            driver = next((each for each in target.drivers if hasattr(each, _METHODS[role])), None)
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

    def _before_power_changes(self, event: Any) -> None:
        """A driven pin can damage a board that has no power, whoever switches it."""
        step = event.step
        is_switching = isinstance(step.source, PowerProtocol) and step.title in ("off", "cycle", "reset")
        if is_switching and event.data.get("state") == "start":
            self.switch_off(step.source.target.name)
