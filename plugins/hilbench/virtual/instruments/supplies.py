"""Simulated bench supplies and a multimeter, with a load on one output.

Each takes the commands that public drivers send to that model, and answers as they expect.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from hilbench.virtual.instruments.scpi import (
    ILLEGAL,
    UNDEFINED,
    ScpiError,
    ScpiServer,
    choice,
    number,
    switch,
)

_OVERLOAD = "+9.90000000E+37"


@dataclass
class Consumer:
    """What is wired to an output."""

    watts: Callable[[], float]
    """While it has power."""
    channel: int = 1
    set_power: Callable[[bool], None] = lambda on: None


class Supply(ScpiServer):
    """Every output starts at 5 V, and on."""

    model = ""
    channels = 1
    reading = "{:+.8E}"

    def __init__(self, consumer: Consumer) -> None:
        self.consumer = consumer
        self.volts = dict.fromkeys(range(1, self.channels + 1), 5.0)
        self.is_on = dict.fromkeys(self.volts, True)
        self.selected = 1
        super().__init__(f"{self.model},simulated,1.0")

    def execute(self, header: str, argument: str) -> str | None:
        header = re.sub(r"^SOUR:|:DC(?=\?)|(?<=^OUTP):STAT", "", header)
        if header in ("SYST:REM", "SYST:LOC"):
            return None
        if header == "INST:NSEL":
            channel, _, following = argument.partition(";:")
            self.selected = self._numbered(channel)
            return self._answer(following) if following else None
        if header == "VOLT":
            self.volts[self.selected] = number(argument)
            return None
        if header == "OUTP":
            self._switch(argument)
            return None
        return self._query(header, argument)

    def amperes(self, channel: int) -> float:
        is_fed = self.is_on[channel] and channel == self.consumer.channel
        return self.consumer.watts() / self.volts[channel] if is_fed else 0

    def _query(self, header: str, argument: str) -> str:
        channel = self._channel(argument) if argument else self.selected
        if header == "MEAS:VOLT?":
            return self.reading.format(self.volts[channel] * self.is_on[channel])
        if header == "MEAS:CURR?":
            return self.reading.format(self.amperes(channel))
        if header == "OUTP?":
            return str(int(self.is_on[channel]))
        raise ScpiError(UNDEFINED)

    def _channel(self, argument: str) -> int:
        raise ScpiError('-108,"Parameter not allowed"')

    def _numbered(self, text: str) -> int:
        return int(choice(text, *map(str, self.volts)))

    def _switch(self, argument: str) -> None:
        for channel in self.volts:
            self._set_output(channel, argument)

    def _set_output(self, channel: int, state: str) -> None:
        self.is_on[channel] = switch(state)
        if channel == self.consumer.channel:
            self.consumer.set_power(self.is_on[channel])


class RigolDp832(Supply):
    model = "RIGOL TECHNOLOGIES,DP832"
    channels = 3
    reading = "{:.4f}"

    def _query(self, header: str, argument: str) -> str:
        if header == "MEAS:ALL?":
            volts, amperes = (self._query(query, argument) for query in ("MEAS:VOLT?", "MEAS:CURR?"))
            return f"{volts},{amperes},{float(volts) * float(amperes):.3f}"
        answer = super()._query(header, argument)
        return {"1": "ON", "0": "OFF"}[answer] if header == "OUTP?" else answer

    def _channel(self, argument: str) -> int:
        return self._numbered(argument[2:] if argument.startswith("CH") else "")

    def _switch(self, argument: str) -> None:
        channel, _, state = argument.rpartition(",")
        self._set_output(self._channel(channel) if channel else self.selected, state)


class RigolDp711(RigolDp832):
    model = "RIGOL TECHNOLOGIES,DP711"
    channels = 1
    reading = "{:.2f}"


class SiglentSpd3303(Supply):
    """Its third output cannot be read. Only a word of status bits shows which outputs are on."""

    model = "Siglent Technologies,SPD3303X"
    channels = 2
    reading = "{:.3f}"
    no_error = "0  No Error"

    def _query(self, header: str, argument: str) -> str:
        if header == "SYST:STAT?":
            return hex(4 + sum(8 << channel for channel, on in self.is_on.items() if on))
        if header == "OUTP?":
            raise ScpiError(UNDEFINED)
        return super()._query(header, argument)

    def _channel(self, argument: str) -> int:
        return self._numbered(argument[2:] if argument.startswith("CH") else "")

    def _switch(self, argument: str) -> None:
        channel, _, state = argument.partition(",")
        self._set_output(self._channel(channel), choice(state, "ON", "OFF"))


class SiglentSpd1305(SiglentSpd3303):
    model = "Siglent Technologies,SPD1305X"
    channels = 1


class KeysightE36312(Supply):
    model = "Keysight Technologies,E36312A"
    channels = 3

    def _channel(self, argument: str) -> int:
        if (listed := re.fullmatch(r"\(@(\d)\)", argument.strip())) is None:
            raise ScpiError(ILLEGAL)
        return self._numbered(listed[1])

    def _switch(self, argument: str) -> None:
        state, _, channel = argument.partition(",")
        self._set_output(self._channel(channel) if channel else self.selected, state)


class KeysightE3640(Supply):
    """Over RS-232, it takes no command until it has been made remote."""

    model = "Agilent Technologies,E3640A"
    is_local = False

    def open_serial_port(self) -> str:
        self.is_local = True
        return super().open_serial_port()

    def _answer(self, command: str) -> str | None:
        if re.fullmatch(r":?SYST(EM)?:(REM(OTE)?|LOC(AL)?)", command.upper()):
            self.is_local = "LOC" in command.upper()
        elif self.is_local:
            raise ScpiError('+550,"Command not allowed in local"')
        return super()._answer(command)


class KeysightE3646(KeysightE3640):
    model = "Agilent Technologies,E3646A"
    channels = 2


class KeysightE3631(KeysightE3640):
    model = "HEWLETT-PACKARD,E3631A"
    channels = 3

    def _channel(self, argument: str) -> int:
        outputs = ("P6V", "P25V", "N25V")
        return 1 + outputs.index(choice(argument, *outputs))


class Keysight34465(ScpiServer):
    """In the lead of a 5 V supply, or over a shunt of 10 milliohms."""

    channels = 1

    def __init__(self, consumer: Consumer) -> None:
        self.consumer = consumer
        self.function = "CURR"
        self.range = 3.0
        self.samples = 1
        super().__init__("Keysight Technologies,34465A,simulated,1.0")

    def execute(self, header: str, argument: str) -> str | None:
        if header.removeprefix("SENS:") == "FUNC?":
            return f'"{self.function}"'
        if header == "READ?":
            value = self.consumer.watts() / 5 * (1 if self.function == "CURR" else 0.01)
            return ",".join([_OVERLOAD if abs(value) > 1.2 * self.range else f"{value:+.8E}"] * self.samples)
        raise ScpiError(UNDEFINED)


POWER_METERS: dict[str, type[Supply | Keysight34465]] = {
    "DP832": RigolDp832,
    "DP711": RigolDp711,
    "SPD3303X": SiglentSpd3303,
    "SPD1305X": SiglentSpd1305,
    "E36312A": KeysightE36312,
    "E3631A": KeysightE3631,
    "E3640A": KeysightE3640,
    "E3646A": KeysightE3646,
    "34465A": Keysight34465,
}
