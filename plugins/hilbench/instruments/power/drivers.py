"""The labgrid drivers for bench supplies and multimeters. Neither ever sets a voltage or a current."""

import contextlib
import math
import threading
import time
from collections.abc import Iterator

import attr
from labgrid import target_factory
from labgrid.driver import Driver
from labgrid.driver.powerdriver import PowerResetMixin
from labgrid.protocol import PowerProtocol
from labgrid.step import step

from hilbench.errors import BoardFault, InputError
from hilbench.instruments.power.meter import PowerMeter
from hilbench.instruments.power.models import MULTIMETER, PowerDialect, dialect_of
from hilbench.instruments.visa import VisaInstrument, VisaLink, amount
from hilbench.measurement.quantity import Dimension

_OVERLOAD = 9e37
_STATES = {"ON": True, "1": True, "OFF": False, "0": False}
_SWITCHING_SECONDS = 2


@target_factory.reg_driver
@attr.s(eq=False)
class PowerMeterDriver(PowerMeter):
    """The labgrid driver that reads power from a bench supply or a multimeter. It switches nothing."""

    bindings = {"instrument": VisaInstrument}

    channel: int | None = attr.ib(default=None)
    """The supply's output that feeds the board. It is required if the supply has several."""
    dialect: str | None = attr.ib(default=None)
    """The command set to use. By default, the answer to `*IDN?` decides."""
    volts: str | None = attr.ib(default=None)
    """For a multimeter: the board's supply voltage."""
    shunt_ohms: float | None = attr.ib(default=None)
    """For a multimeter that measures the voltage over a resistor, instead of the current."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        ohms = self.shunt_ohms
        if ohms is not None and not (type(ohms) in (int, float) and 0 < ohms < math.inf):
            raise InputError(f"shunt_ohms: {ohms!r} is not a resistance; write a number such as 0.01")
        self._rail = None if self.volts is None else amount("volts", self.volts, Dimension.VOLTAGE)
        self._lock = threading.RLock()
        self._link: VisaLink | None = None
        self._commands = MULTIMETER

    def on_activate(self) -> None:
        link = VisaLink(self.instrument)
        try:
            if link.is_serial:  # There, older instruments take no command until they get this one.
                link.write("SYST:REM")
            # Some need their pause before anyone knows which they are.
            link.pause = 0.1
            link.get_in_step()
            self._commands = dialect_of(link.identity, self.dialect)
            link.pause = self._commands.pause
            self._require_fit(self._commands, f"{link.identity[:200]!r} at {link.address}")
        except BaseException:
            link.close()
            raise
        self._link = link

    def on_deactivate(self) -> None:
        """The output stays as it is."""
        with self._talking() as link:
            if link.is_serial:
                with contextlib.suppress(BoardFault):
                    link.write("SYST:LOC")
            link.close()
            self._link = None

    @property
    def identity(self) -> str:
        with self._talking() as link:
            return link.identity + (f", channel {self.channel}" if self._commands.channels > 1 else "")

    def watts(self) -> float:
        with self._talking() as link:
            if self._commands is MULTIMETER:
                self._require_function(link)
            answers = [link.query(self._for_channel(query)) for query in self._commands.readings]
            try:
                numbers = [float(word) for answer in answers for word in answer.split(",")]
                if self._rail is None:
                    volts, amperes = numbers[:2]
                else:
                    volts, (amperes,) = self._rail, numbers
            except ValueError:
                link.distrust()
                raise BoardFault(
                    f"the power meter at {link.address} answered {' and '.join(answers)[:80]!r},"
                    " which is not one reading; check its dialect, and set a multimeter to one sample"
                    " for each trigger"
                ) from None
        if max(abs(volts), abs(amperes)) >= _OVERLOAD:
            return math.inf
        return abs(volts) * amperes / (self.shunt_ohms or 1)

    def _require_fit(self, commands: PowerDialect, subject: str) -> None:
        allowed = [*range(1, commands.channels + 1), *([None] if commands.channels == 1 else [])]
        if self.channel not in allowed or isinstance(self.channel, bool):
            choice = f"set 'channel' to the board's, from 1 to {commands.channels}"
            raise InputError(f"for {subject}, {choice if commands.channels > 1 else 'leave out the channel'}")
        if commands is MULTIMETER and self._rail is None:
            raise InputError(
                f"{subject} measures one thing at a time; give the board's supply as 'volts: 5 V'"
            )
        if commands is not MULTIMETER and (self._rail or self.shunt_ohms):
            raise InputError(
                f"{subject} measures its own output, and hilbench never sets it;"
                " leave out 'volts' and 'shunt_ohms'"
            )

    def _require_function(self, link: VisaLink) -> None:
        """hilbench does not choose it: the wrong one would short the supply, or cut the board's power."""
        function = link.query("FUNC?").strip('"').upper().removesuffix(":DC")
        wanted, key = ("VOLT", "DCV") if self.shunt_ohms else ("CURR", "DCI")
        if function != wanted:
            raise BoardFault(
                f"the multimeter at {link.address} is set to {function[:20]}, not to {wanted};"
                f" press its {key} key, or correct 'shunt_ohms'"
            )

    def _for_channel(self, command: str) -> str:
        number, names = int(self.channel or 1), self._commands.channel_names
        return command.format(n=names[number - 1] if names else number)

    @contextlib.contextmanager
    def _talking(self) -> Iterator[VisaLink]:
        """The readings come from one thread, and the switching from another."""
        with self._lock:
            if self._link is None:
                raise BoardFault("the power meter's driver is not active; get it with target.get_driver()")
            yield self._link


@target_factory.reg_driver
@attr.s(eq=False)
class PowerSupplyDriver(PowerMeterDriver, PowerResetMixin, PowerProtocol):  # type: ignore[misc]
    """The labgrid driver of a bench supply in a board's own target: its power switch and its power meter."""

    delay: float = attr.ib(default=2.0, converter=float)
    """Seconds without power in a cycle, as in labgrid's own power drivers."""
    all_outputs: bool = attr.ib(default=False, validator=attr.validators.instance_of(bool))
    """Accepts a supply whose outputs go on and off together."""

    @Driver.check_active  # type: ignore[untyped-decorator]
    @step()  # type: ignore[untyped-decorator]
    def on(self) -> None:
        self._switch(on=True)

    @Driver.check_active  # type: ignore[untyped-decorator]
    @step()  # type: ignore[untyped-decorator]
    def off(self) -> None:
        self._switch(on=False)

    @Driver.check_active  # type: ignore[untyped-decorator]
    @step()  # type: ignore[untyped-decorator]
    def cycle(self) -> None:
        self.off()
        time.sleep(self.delay)
        self.on()

    def get(self) -> bool:
        bit = self._commands.first_state_bit
        with self._talking() as link:
            answer = link.query(self._for_channel(self._commands.state))
            try:
                if bit is None:
                    return _STATES[answer.upper().lstrip("+")]
                return bool(int(answer, 16) >> (bit + int(self.channel or 1) - 1) & 1)
            except (KeyError, ValueError):
                link.distrust()
                raise BoardFault(
                    f"the supply at {link.address} gave {answer[:80]!r} as its output's state;"
                    " check its dialect"
                ) from None

    def _require_fit(self, commands: PowerDialect, subject: str) -> None:
        if not commands.on:
            raise InputError(f"{subject} cannot switch a board's power; use PowerMeterDriver for it")
        if commands.switches_all and not self.all_outputs:
            raise InputError(
                f"{subject} switches all of its outputs together; set 'all_outputs: true'"
                " if they feed only this board, or use PowerMeterDriver"
            )
        super()._require_fit(commands, subject)

    def _switch(self, *, on: bool) -> None:
        with self._talking() as link:
            link.write(self._for_channel(self._commands.on if on else self._commands.off))
        give_up = time.monotonic() + _SWITCHING_SECONDS
        while self.get() is not on:
            if time.monotonic() > give_up:
                raise BoardFault(
                    f"the output of {self.identity} did not go {'on' if on else 'off'};"
                    " look at its panel for a protection that has tripped"
                )
            time.sleep(0.1)
