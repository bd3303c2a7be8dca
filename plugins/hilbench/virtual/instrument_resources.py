"""The labgrid resources that stand for instruments wired to a virtual board."""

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
from hilbench.virtual.instruments.counter import Counter
from hilbench.virtual.instruments.generators import GENERATORS
from hilbench.virtual.instruments.responder import Responder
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
    resources = targets[board].resources if board in targets else ()
    return next((r.machine.folder for r in resources if isinstance(r, VirtualBoard) and r.machine), None)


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
