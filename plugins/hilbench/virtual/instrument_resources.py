"""The labgrid resources that stand for instruments wired to a virtual board."""

import copy
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import attr
from labgrid import target_factory
from labgrid.resource import SerialPort

from hilbench.errors import InputError
from hilbench.instruments import VisaInstrument
from hilbench.link.labgrid_types import LabgridEnvironment
from hilbench.virtual.instruments.capture_meter import SimulatedCaptureMeter
from hilbench.virtual.instruments.consumption import Consumption
from hilbench.virtual.instruments.counter import Counter
from hilbench.virtual.instruments.generators import GENERATORS
from hilbench.virtual.instruments.responder import Responder
from hilbench.virtual.instruments.supplies import POWER_METERS, Consumer, Supply
from hilbench.virtual.instruments.wire import Wire, seeded_delays
from hilbench.virtual.resource import VirtualBoard

_SEED = 3568
_RESPONDERS: "WeakKeyDictionary[LabgridEnvironment, dict[str, Responder]]" = WeakKeyDictionary()


def responder_of(environment: LabgridEnvironment, board: str) -> Responder:
    """One for each board, with the wire that its instruments share."""
    if board not in environment.config.get_targets():
        raise InputError(f"a virtual instrument's 'board' must name a target, not {board!r}")
    responders = _RESPONDERS.setdefault(environment, {})
    if board not in responders:
        responders[board] = Responder(
            Wire(seeded_delays(_SEED)), partial(_folder, environment.targets, board)
        )
    return responders[board]


def _folder(targets: dict[str, Any], board: str) -> Path | None:
    """A board that was rebuilt after a fault has a new one."""
    resource = _board_in(targets.get(board))
    return resource.machine.folder if resource and resource.machine else None


def _board_in(target: Any) -> VirtualBoard | None:
    return next(
        (each for each in (target.resources if target else ()) if isinstance(each, VirtualBoard)), None
    )


class _Simulated:
    """Runs from a driver's first use until `target.cleanup()`."""

    board: str
    target: Any
    instrument: Any = None

    def _start(self, make: Callable[[Wire], Any]) -> Any:
        self.instrument = make(responder_of(self.target.env, self.board).wire)
        return self.instrument

    def on_deactivate(self) -> None:
        self.instrument.close()


@target_factory.reg_resource
@attr.s(eq=False)
class VirtualGenerator(_Simulated, VisaInstrument):
    board: str = attr.ib(default="")
    dialect: str = attr.ib(default="keysight")

    def on_activate(self) -> None:
        if self.dialect not in GENERATORS:
            raise InputError(f"there is no simulated {self.dialect!r}; choose from {', '.join(GENERATORS)}")
        self.address = self._start(GENERATORS[self.dialect]).resource_string


@target_factory.reg_resource
@attr.s(eq=False)
class VirtualCounter(_Simulated, VisaInstrument):
    board: str = attr.ib(default="")

    def on_activate(self) -> None:
        self.address = self._start(Counter).resource_string


@target_factory.reg_resource
@attr.s(eq=False)
class VirtualCaptureMeter(_Simulated, SerialPort):  # type: ignore[misc]
    board: str = attr.ib(default="")

    def on_activate(self) -> None:
        self.port = self._start(SimulatedCaptureMeter).port


@target_factory.reg_resource
@attr.s(eq=False)
class VirtualPowerMeter(_Simulated, VisaInstrument):
    """A supply or a multimeter that feeds the virtual `board`, or else that of its own target."""

    board: str = attr.ib(default="")
    model: str = attr.ib(default="DP832", converter=str)
    channel: int = attr.ib(default=1)

    def on_activate(self) -> None:
        if self.model not in POWER_METERS:
            raise InputError(f"there is no simulated {self.model!r}; choose from {', '.join(POWER_METERS)}")
        described = self.target.env.config.get_targets().get(self.board or self.target.name, {})
        # Made-up readings must never enter the history of a real board.
        if "VirtualBoard" not in target_factory.normalize_config(copy.deepcopy(described))[0]:
            raise InputError(
                f"a simulated power meter's 'board' must name a virtual board, not {self.board!r}"
            )
        if not self.board:
            self.target.activate(self._fed_board())
        consumption = Consumption(self._powered_chassis)
        self.instrument = POWER_METERS[self.model](Consumer(consumption.watts, self.channel, self._set_power))
        if not self.board and isinstance(self.instrument, Supply):
            self.instrument.is_on[self.channel] = consumption.watts() > 0
        self.address = self.instrument.resource_string

    def _fed_board(self) -> VirtualBoard | None:
        return _board_in(self.target.env.targets.get(self.board) if self.board else self.target)

    def _powered_chassis(self) -> int | None:
        machine = board.machine if (board := self._fed_board()) else None
        return machine.pid if machine and machine.ask("get") else None

    def _set_power(self, on: bool) -> None:
        if (board := self._fed_board()) and board.machine:
            if on:
                board.machine.power_on(board.settings())
            else:
                board.machine.ask("off")
