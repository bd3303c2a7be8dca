"""The labgrid resource for a VISA instrument, and a conversation with it that survives a timeout."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

import attr
from labgrid import target_factory
from labgrid.resource import Resource

from hilbench.errors import BoardFault, InputError
from hilbench.measurement.quantity import Dimension, parse_quantity

_MOST_STALE_ANSWERS = 50


def amount(name: str, text: object, dimension: Dimension, *, may_be_zero: bool = False) -> float:
    """A user's quantity in seconds, hertz or volts. Only such numbers go into commands."""
    try:
        value = float(parse_quantity(str(text), dimension).exact)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if value < 0:
        raise InputError(f"{name}: {text!r} is negative; write zero or more")
    if not value and not may_be_zero:
        raise InputError(f"{name}: {text!r} must be more than zero")
    return value


@target_factory.reg_resource
@attr.s(eq=False)
class VisaInstrument(Resource):  # type: ignore[misc]
    """An instrument at any VISA resource string. labgrid's PyVISADevice reaches only those in ::INSTR."""

    address: str = attr.ib(default="", validator=attr.validators.instance_of(str))
    """The VISA resource string."""
    backend: str = attr.ib(default="@py", validator=attr.validators.instance_of(str))
    """The pyvisa backend."""
    timeout: str = attr.ib(default="5 s")
    """The longest wait for each reply."""
    baud_rate: int = attr.ib(default=9600, validator=attr.validators.instance_of(int))
    """The baud rate, for an instrument on a serial line."""
    stop_bits: int = attr.ib(default=1, validator=attr.validators.in_((1, 2)))
    """The number of stop bits, for an instrument on a serial line."""


class VisaLink:
    """Opens on demand, and again after any exchange that did not end well. Faults raise BoardFault."""

    def __init__(self, instrument: VisaInstrument) -> None:
        _require_address(instrument)
        self.address = instrument.address
        self.identity = ""
        self.pause = 0.0
        """Seconds to wait after each command, for an instrument that loses one that follows too soon."""
        self._stop_bits = instrument.stop_bits
        self._backend = instrument.backend
        self._baud_rate = instrument.baud_rate
        self._timeout_ms = max(1.0, 1000 * amount("timeout", instrument.timeout, Dimension.TIME))
        self._resource: Any = None
        self._is_suspect = False
        self._is_in_step = False

    @property
    def is_serial(self) -> bool:
        return self.address.upper().startswith("ASRL")

    @property
    def resource(self) -> Any:
        with self._exchange("to open") as resource:
            return resource

    def write(self, command: str) -> None:
        with self._exchange(f"at {command}") as resource:
            self._send(resource, command)

    def write_on_old_connection(self, command: str) -> None:
        """A last word that is sure to come after whatever an interrupted exchange left on its way."""
        if self._is_suspect and self._resource is not None:
            with contextlib.suppress(Exception):
                self._resource.write(command)

    def query(self, command: str, extra_seconds: float = 0) -> str:
        if not self._is_in_step or self._is_suspect:
            self.get_in_step()
        with self._exchange(f"at {command}") as resource:
            resource.timeout = self._timeout_ms + 1000 * extra_seconds
            self._send(resource, command)
            return next(answer for answer in _answers(resource) if answer != self.identity)

    def get_in_step(self) -> None:
        """Asks *IDN? and drops all before its answer: on a serial line, late ones outlive a reopening."""
        with self._exchange("at *IDN?") as resource:
            resource.timeout = self._timeout_ms
            self._send(resource, "*IDN?")
            self.identity = next(a for a in _answers(resource) if a and self.identity in ("", a))
            self._is_in_step = True

    def errors(self, query: str) -> list[str]:
        """Empties a SCPI error queue."""
        found: list[str] = []
        while len(found) < 100 and (answer := self.query(query)).split(",")[0].strip("+ ") != "0":
            found.append(answer)
        return found

    def distrust(self) -> None:
        """Has the next exchange reopen."""
        self._is_suspect = True

    def close(self) -> None:
        resource, self._resource, self._is_in_step = self._resource, None, False
        if resource is not None:
            with contextlib.suppress(Exception):
                resource.close()

    @contextlib.contextmanager
    def _exchange(self, what: str) -> Iterator[Any]:
        if self._is_suspect:
            self.close()
        self._is_suspect = True
        try:
            if self._resource is None:
                self._resource = self._open()
            yield self._resource
        except Exception as error:  # pyvisa's backends raise anything, plain Exception included
            self._is_suspect = True  # again: a signal handler may have used the link meanwhile
            raise BoardFault(
                f"the instrument at {self.address} failed {what}: {str(error) or 'answers out of step'}; "
                "check its address, cable and power"
            ) from error
        self._is_suspect = False

    def _send(self, resource: Any, command: str) -> None:
        resource.write(command)
        if self.pause:
            time.sleep(self.pause)

    def _open(self) -> Any:
        import pyvisa

        # The manager is shared by the whole process, so it is never closed here.
        resource = pyvisa.ResourceManager(self._backend).open_resource(
            self.address,
            open_timeout=round(self._timeout_ms),
            timeout=self._timeout_ms,
            read_termination="\n",
            write_termination="\n",
        )
        if isinstance(resource, pyvisa.resources.SerialInstrument):
            resource.baud_rate = self._baud_rate
            if self._stop_bits == 2:
                resource.stop_bits = pyvisa.constants.StopBits.two
        return resource


def _require_address(instrument: VisaInstrument) -> None:
    from pyvisa import rname

    try:
        # A maker's VISA library also takes aliases.
        if instrument.backend == "@py" or not instrument.address:
            rname.parse_resource_name(instrument.address)
    except (ValueError, IndexError):
        raise InputError(
            f"address: {instrument.address!r} is not a VISA resource string; write one such as "
            "TCPIP::HOST::5025::SOCKET or ASRL/dev/ttyUSB0::INSTR"
        ) from None


def _answers(resource: Any) -> Iterator[str]:
    for _ in range(_MOST_STALE_ANSWERS):
        yield resource.read().strip()
