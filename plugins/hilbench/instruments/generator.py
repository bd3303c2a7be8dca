"""The labgrid driver for a signal generator that drives a board's pin."""

from collections.abc import Callable
from typing import Any

import attr
from labgrid import target_factory
from labgrid.driver import Driver

from hilbench.errors import InputError
from hilbench.instruments.output import Output
from hilbench.instruments.pin import Pin
from hilbench.instruments.setting import Setting
from hilbench.instruments.visa import VisaInstrument, VisaLink, amount
from hilbench.measurement.quantity import Dimension


def _require_count(name: str, value: object) -> None:
    if type(value) is not int or not 1 <= value < 10**12:
        raise InputError(f"{name}: {value!r} is not a count; write a whole number, 1 or more")


@target_factory.reg_driver
@attr.s(eq=False)
class SignalGeneratorDriver(Driver):  # type: ignore[misc]
    """The labgrid driver of a signal generator. The `signal_generator` fixture gives it."""

    bindings = {"instrument": VisaInstrument}

    channel: int = attr.ib(default=1, validator=lambda _, __, value: _require_count("channel", value))
    """The generator's output that is wired to the board."""
    reset: bool = attr.ib(default=True, validator=attr.validators.instance_of(bool))
    """False leaves out the `*RST` before each set-up, which would stop the other channel."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self._active_output: Output | None = None
        self._connected_pin: Pin | None = None

    def on_activate(self) -> None:
        link = VisaLink(self.instrument)
        try:
            output = Output(link, self.channel, reset=self.reset)
            output.off()  # A run that was killed may have left it on.
        except BaseException:
            link.close()
            raise
        self._active_output = output

    def on_deactivate(self) -> None:
        self.disconnect_pin()
        self._active_output = None

    def connect_pin(self, *, logic_volts: float, max_volts: float, is_powered: Callable[[], bool]) -> None:
        """Says what the output is wired to. Until then it cannot be switched on."""
        if self._connected_pin:
            self.disconnect_pin()
        self._connected_pin = Pin(logic_volts, max_volts, is_powered)

    def disconnect_pin(self) -> None:
        """Switches off, and ends what `connect_pin` and `resource` allowed."""
        self._connected_pin = None
        if self._active_output:
            self._active_output.take_back()

    @property
    def identity(self) -> str:
        return self._output.link.identity

    @property
    def resource(self) -> Any:
        """The pyvisa resource. Nothing checks what is sent through it. Ask again after a fault."""
        self._pin.require_power()
        return self._output.lend()

    def square(self, frequency: str, *, high: str | None = None, low: str = "0 V") -> None:
        """Sets up a square wave of `frequency`, verifies the settings, and only then switches the output on.

        `high` and `low` are the two voltages. By default, `high` is the pin's logic level.
        """
        dialect = self._output.dialect
        hertz = amount("frequency", frequency, Dimension.FREQUENCY)
        self._start((dialect.continuous, *dialect.square), high, low, hertz=hertz)

    def pulse(self, frequency: str, *, width: str, high: str | None = None, low: str = "0 V") -> None:
        """Sends pulses of `width` at `frequency`. `high` and `low` are as for `square`."""
        dialect = self._output.dialect
        self._start((dialect.continuous, *dialect.pulse), high, low, **_timing(frequency, width))

    def burst(
        self,
        frequency: str,
        *,
        cycles: int,
        width: str | None = None,
        high: str | None = None,
        low: str = "0 V",
    ) -> None:
        """Starts `cycles` pulses at `frequency`, and does not wait for their end.

        By default, `width` is half a period. `high` and `low` are as for `square`.
        """
        dialect = self._output.dialect
        _require_count("cycles", cycles)
        self._start((*dialect.pulse, *dialect.burst), high, low, cycles=cycles, **_timing(frequency, width))

    def verify(self) -> None:
        """Switches off and raises BoardFault unless the output is still on, and as it was set."""
        self._output.verify(self._pin.require_power)

    def off(self) -> None:
        """Switches the output off. Raises OutputMayBeOn, and says so on stderr, unless that is confirmed."""
        if self._active_output:
            self._active_output.off()

    def _start(self, wave: tuple[Setting, ...], high: str | None, low: str, **numbers: float) -> None:
        dialect = self._output.dialect
        numbers |= self._pin.levels(high, low)
        # The load comes first: changing it rescales the levels.
        settings = dialect.high_impedance, *dialect.plain, *wave, dialect.high, dialect.low
        filled = [setting.filled(ch=self.channel, **numbers) for setting in settings]
        self._output.switch_on(filled, self._pin.require_power, fire="cycles" in numbers)

    @property
    def _output(self) -> Output:
        if self._active_output is None:
            raise InputError("the signal generator's driver is not active; get it with target.get_driver()")
        return self._active_output

    @property
    def _pin(self) -> Pin:
        if self._connected_pin is None:
            raise InputError(
                "the signal generator does not know the limit of the pin that it drives; "
                "use the signal_generator fixture, or call connect_pin() first"
            )
        return self._connected_pin


def _timing(frequency: str, width: str | None) -> dict[str, float]:
    hertz = amount("frequency", frequency, Dimension.FREQUENCY)
    seconds = 0.5 / hertz if width is None else amount("width", width, Dimension.TIME)
    if seconds * hertz >= 1:
        raise InputError(f"width: {width!r} must be less than one period of {frequency}")
    return {"hertz": hertz, "width": seconds}
