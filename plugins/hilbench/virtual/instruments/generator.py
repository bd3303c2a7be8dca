"""What every simulated signal generator does with its settings, whatever its commands are."""

from dataclasses import dataclass

from hilbench.virtual.instruments.scpi import CONFLICT, ScpiError, ScpiServer
from hilbench.virtual.instruments.wire import Wire

HIGH_Z = 9.9e37


@dataclass
class Channel:
    """Levels are kept as an open circuit gets them. The load setting only rescales what is shown."""

    is_on: bool = False
    load: float = 50
    shape: str = "SIN"
    hertz: float = 1000
    duty: float = 50
    width: float = 100e-6
    pin_high: float = 5.0
    pin_low: float = -5.0
    polarity: str = "NORM"
    is_modulated: bool = False
    is_swept: bool = False
    is_burst: bool = False
    burst_mode: str = "TRIG"
    cycles: float = 1
    waits_for_trigger: bool = False

    @property
    def shown(self) -> float:
        """The share of the voltage that the stated load would get from a source of 50 ohms."""
        return self.load / (self.load + 50)


class Generator(ScpiServer):
    """Its defaults would burn a 3.3 V pin: a load setting of 50 ohms, and 5 V either way."""

    channel_count = 2
    most_cycles = 1_000_000

    def __init__(self, wire: Wire, identity: str, channel: int = 1) -> None:
        """`channel` is the one that the wire is plugged into."""
        self.wire = wire
        self.rail_volts = 10.0
        """Levels beyond it are clipped, with no error."""
        self.lowest_volts = 0.0
        """The lowest level that ever reached the pin."""
        self.channels = {number: Channel() for number in range(1, self.channel_count + 1)}
        self._wired = channel
        self._driven: tuple[float, float, int | None] | None = None
        super().__init__(identity)

    @property
    def output(self) -> Channel:
        return self.channels[self._wired]

    def close(self) -> None:
        super().close()
        self.output.is_on = False
        self._drive()

    def interpret(self, header: str, argument: str) -> str | None:
        raise NotImplementedError

    def execute(self, header: str, argument: str) -> str | None:
        try:
            if header == "*RST":
                self.channels = {number: Channel() for number in self.channels}
                return None
            return self.interpret(header, argument)
        finally:
            self._drive()

    def clip(self) -> None:
        self.rail_volts = 2.5
        self.output.pin_high = min(self.output.pin_high, self.rail_volts)
        self._drive()

    def set_level(self, channel: Channel, which: str, shown_volts: float) -> None:
        volts = max(-self.rail_volts, min(self.rail_volts, shown_volts / channel.shown))
        setattr(channel, f"pin_{which}", volts)
        if channel.pin_high <= channel.pin_low:
            channel.pin_high, channel.pin_low = (
                (volts, volts - 0.002) if which == "high" else (volts + 0.002, volts)
            )
            raise ScpiError(CONFLICT)

    def set_number(self, channel: Channel, name: str, value: float) -> None:
        least, most = {
            "load": (1, HIGH_Z),
            "hertz": (1e-6, 20e6),
            "duty": (20, 80),
            "width": (16e-9, 1e6),
            "cycles": (1, self.most_cycles),
        }[name]
        setattr(channel, name, max(least, min(most, value)))
        if channel.shape == "PULS" and channel.width * channel.hertz >= 1:
            channel.width = 0.9 / channel.hertz
            raise ScpiError(CONFLICT)

    def trigger(self, channel: Channel) -> None:
        if not (channel.is_burst and channel.waits_for_trigger and channel.burst_mode == "TRIG"):
            raise ScpiError('-211,"Trigger ignored"')
        if channel is self.output and self._driven:
            self.wire.drive(*self._driven[:2], burst=round(channel.cycles))

    def _drive(self) -> None:
        output, driven = self.output, None
        if output.is_on:
            swell = (output.pin_high - output.pin_low) / 2 if output.is_modulated else 0
            self.lowest_volts = min(self.lowest_volts, output.pin_low - swell)
            is_held = output.is_burst and (output.waits_for_trigger or output.burst_mode != "TRIG")
            driven = output.hertz, output.pin_high + swell, 0 if is_held else None
        if driven != self._driven:
            self._driven = driven
            if driven:
                self.wire.drive(*driven[:2], burst=driven[2])
            else:
                self.wire.release()
