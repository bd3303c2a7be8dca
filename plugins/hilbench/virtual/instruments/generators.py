"""Simulated signal generators, each with its maker's commands. They share nothing with the drivers."""

import re
from collections.abc import Callable

from hilbench.virtual.instruments.generator import HIGH_Z, Channel, Generator
from hilbench.virtual.instruments.scpi import UNDEFINED, ScpiError, choice, number, switch
from hilbench.virtual.instruments.siglent import Siglent
from hilbench.virtual.instruments.wire import Wire

_WORDS = {"shape": ("SIN", "SQU", "PULS"), "polarity": ("NORM", "INV"), "burst_mode": ("TRIG", "GAT")}


class _TreeGenerator(Generator):
    """One header for each setting, and the same with ? to read it."""

    model: str
    headers: dict[str, str]
    """From a pattern, with # for the channel, to what it sets."""
    words: dict[str, tuple[str, str]] = {}
    """What a setting with two states calls them, if not 0 and 1."""
    long_answers: dict[str, str] = {}
    number_format = "+.15E"

    def __init__(self, wire: Wire, channel: int = 1) -> None:
        super().__init__(wire, f"{self.model},simulated,1.0", channel)

    def interpret(self, header: str, argument: str) -> str | None:
        for pattern, name in self.headers.items():
            if match := re.fullmatch(pattern.replace("#", "(?P<channel>[12])?") + r"\??", header):
                channel = self.channels[int(match.groupdict().get("channel") or 1)]
                if name == "fire":
                    self.trigger(self.output if header == "*TRG" else channel)
                elif header.endswith("?"):
                    return self._read(channel, name)
                else:
                    self._write(channel, name, argument)
                return None
        raise ScpiError(UNDEFINED)

    def _read(self, channel: Channel, name: str) -> str:
        value = (
            getattr(channel, f"pin_{name}") * channel.shown
            if name in ("high", "low")
            else getattr(channel, name)
        )
        if isinstance(value, bool):
            return self.words.get(name, ("0", "1"))[value]
        if isinstance(value, str):
            return self.long_answers.get(value, value)
        return format(value, self.number_format)

    def _write(self, channel: Channel, name: str, argument: str) -> None:
        if name in ("high", "low"):
            self.set_level(channel, name, number(argument))
        elif name in _WORDS:
            setattr(channel, name, choice(argument, *_WORDS[name]))
        elif not isinstance(getattr(channel, name), bool):
            is_open = name == "load" and argument in ("INF", "INFINITY")
            self.set_number(channel, name, HIGH_Z if is_open else number(argument))
        elif (words := self.words.get(name, ("OFF", "ON")))[1] == "ON":
            setattr(channel, name, switch(argument))
        else:
            setattr(channel, name, choice(argument, *words) == words[1])


class Keysight33500(_TreeGenerator):
    model = "Agilent Technologies,33522B"
    words = {"waits_for_trigger": ("IMM", "BUS")}
    headers = {
        "OUTP#(:STAT)?": "is_on",
        "OUTP#:LOAD": "load",
        "OUTP#:POL": "polarity",
        "(SOUR#:)?FUNC": "shape",
        "(SOUR#:)?FREQ": "hertz",
        "(SOUR#:)?FUNC:SQU:DCYC": "duty",
        "(SOUR#:)?FUNC:PULS:WIDT": "width",
        "(SOUR#:)?VOLT:HIGH": "high",
        "(SOUR#:)?VOLT:LOW": "low",
        "(SOUR#:)?AM:STAT": "is_modulated",
        "(SOUR#:)?SWE:STAT": "is_swept",
        "(SOUR#:)?BURS:STAT": "is_burst",
        "(SOUR#:)?BURS:MODE": "burst_mode",
        "(SOUR#:)?BURS:NCYC": "cycles",
        "TRIG#:SOUR": "waits_for_trigger",
        r"\*TRG": "fire",
    }


class Keysight33220A(Keysight33500):
    model = "Agilent Technologies,33220A"
    channel_count = 1
    most_cycles = 50_000
    headers = {pattern.replace("#", ""): name for pattern, name in Keysight33500.headers.items()}


class Rigol(_TreeGenerator):
    model = "Rigol Technologies,DG1062Z"
    most_cycles = 500_000
    no_error = '0,"No error"'
    number_format = ".6E"
    long_answers = {"PULS": "PULSE", "NORM": "NORMAL", "INV": "INVERTED"}
    words = {
        **dict.fromkeys(("is_on", "is_modulated", "is_swept", "is_burst"), ("OFF", "ON")),
        "waits_for_trigger": ("INT", "MAN"),
    }
    headers = {
        "OUTP#(:STAT)?": "is_on",
        "OUTP#:(IMP|LOAD)": "load",
        "OUTP#:POL": "polarity",
        "(SOUR#:)?FUNC(:SHAP)?": "shape",
        "(SOUR#:)?FREQ(:FIX)?": "hertz",
        "(SOUR#:)?FUNC:SQU:DCYC": "duty",
        "(SOUR#:)?(FUNC:)?PULS:WIDT": "width",
        "(SOUR#:)?VOLT(:LEV)?(:IMM)?:HIGH": "high",
        "(SOUR#:)?VOLT(:LEV)?(:IMM)?:LOW": "low",
        "(SOUR#:)?MOD(:STAT)?": "is_modulated",
        "(SOUR#:)?SWE:STAT": "is_swept",
        "(SOUR#:)?BURS(:STAT)?": "is_burst",
        "(SOUR#:)?BURS:MODE": "burst_mode",
        "(SOUR#:)?BURS:NCYC": "cycles",
        "(SOUR#:)?BURS:TRIG:SOUR": "waits_for_trigger",
        "(SOUR#:)?BURS:TRIG(:IMM)?": "fire",
    }


class Tektronix(_TreeGenerator):
    model = "TEKTRONIX,AFG3252C"
    no_error = '0,"No error"'
    number_format = ".10E"
    words = {"is_swept": ("CW", "SWE"), "waits_for_trigger": ("TIM", "EXT")}
    headers = {
        "OUTP#(:STAT)?": "is_on",
        "OUTP#:IMP": "load",
        "OUTP#:POL": "polarity",
        "(SOUR#:)?FUNC(:SHAP)?": "shape",
        "(SOUR#:)?FREQ(:CW|:FIX)?": "hertz",
        "(SOUR#:)?FREQ:MODE": "is_swept",
        "(SOUR#:)?PULS:WIDT": "width",
        "(SOUR#:)?VOLT(:LEV)?(:IMM)?:HIGH": "high",
        "(SOUR#:)?VOLT(:LEV)?(:IMM)?:LOW": "low",
        "(SOUR#:)?AM:STAT": "is_modulated",
        "(SOUR#:)?BURS(:STAT)?": "is_burst",
        "(SOUR#:)?BURS:MODE": "burst_mode",
        "(SOUR#:)?BURS:NCYC": "cycles",
        "TRIG(:SEQ)?:SOUR": "waits_for_trigger",
        r"\*TRG": "fire",
    }

    def _write(self, channel: Channel, name: str, argument: str) -> None:
        # Both channels share one trigger source.
        for each in self.channels.values() if name == "waits_for_trigger" else [channel]:
            super()._write(each, name, argument)


GENERATORS: dict[str, Callable[..., Generator]] = {
    "keysight": Keysight33500,
    "keysight-33220a": Keysight33220A,
    "rigol": Rigol,
    "siglent": Siglent,
    "tektronix": Tektronix,
}
"""Each takes a Wire, and the channel that it is plugged into."""
