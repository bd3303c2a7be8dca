"""A simulated Siglent SDG, whose commands and answers are lists of keys and values."""

import re

from hilbench.virtual.instruments.generator import HIGH_Z, Channel, Generator
from hilbench.virtual.instruments.scpi import ILLEGAL, UNDEFINED, ScpiError, number, switch
from hilbench.virtual.instruments.wire import Wire

_STATES = {"MDWV": "is_modulated", "SWWV": "is_swept", "BTWV": "is_burst"}
_NUMBERS = {"BSWV FRQ": "hertz", "BSWV DUTY": "duty", "BSWV WIDTH": "width", "BTWV TIME": "cycles"}
_SHAPES = {"SINE": "SIN", "SQUARE": "SQU", "PULSE": "PULS"}
_WORDS: dict[str, tuple[str, dict[str, str] | dict[str, bool]]] = {
    "OUTP PLRT": ("polarity", {"NOR": "NORM", "INVT": "INV"}),
    "BSWV WVTP": ("shape", _SHAPES),
    "BTWV GATE_NCYC": ("burst_mode", {"NCYC": "TRIG", "GATE": "GAT"}),
    "BTWV TRSR": ("waits_for_trigger", {"INT": False, "MAN": True}),
}


class Siglent(Generator):
    has_error_queue = False

    def __init__(self, wire: Wire, channel: int = 1) -> None:
        super().__init__(wire, "Siglent Technologies,SDG2042X,simulated,1.0", channel)

    def interpret(self, header: str, argument: str) -> str | None:
        match = re.fullmatch(r"C([12]):(OUTP|BSWV|MDWV|SWWV|BTWV)(\??)", header)
        if not match:
            raise ScpiError(UNDEFINED)
        channel, group = self.channels[int(match[1])], match[2]
        if match[3]:
            return f"{header[:-1]} {_describe(channel, group)}"
        items = (item.strip() for item in argument.split(","))
        for key in items:
            if group == "OUTP" and key in ("ON", "OFF"):
                channel.is_on = switch(key)
            elif (group, key) == ("BTWV", "MTRIG"):
                self.trigger(channel)
            else:
                self._write(channel, group, key, next(items, ""))
        return None

    def _write(self, channel: Channel, group: str, key: str, value: str) -> None:
        name = f"{group} {key}"
        if key == "STATE" and group in _STATES:
            setattr(channel, _STATES[group], switch(value))
        elif group == "BTWV" and not channel.is_burst:
            raise ScpiError(ILLEGAL)
        elif name == "OUTP LOAD":
            self.set_number(channel, "load", HIGH_Z if value == "HZ" else number(value))
        elif name in ("BSWV HLEV", "BSWV LLEV"):
            self.set_level(channel, "high" if key == "HLEV" else "low", number(value))
        elif name in _NUMBERS:
            self.set_number(channel, _NUMBERS[name], number(value))
        elif name in _WORDS and value in _WORDS[name][1]:
            setattr(channel, _WORDS[name][0], _WORDS[name][1][value])
        else:
            raise ScpiError(ILLEGAL)


def _word(channel: Channel, name: str) -> str:
    attribute, words = _WORDS[name]
    word = next(word for word, value in words.items() if value == getattr(channel, attribute))
    return f"{name.split()[1]},{word}"


def _describe(channel: Channel, group: str) -> str:
    if group == "OUTP":
        load = "HZ" if channel.load == HIGH_Z else f"{channel.load:g}"
        return f"{'ON' if channel.is_on else 'OFF'},LOAD,{load},{_word(channel, 'OUTP PLRT')}"
    high, low = channel.pin_high * channel.shown, channel.pin_low * channel.shown
    wave = f"{_word(channel, 'BSWV WVTP')},FRQ,{channel.hertz:.10g}HZ,AMP,{high - low:g}V"
    if group == "BSWV":
        own = {"SQU": f"DUTY,{channel.duty:g}", "PULS": f"WIDTH,{channel.width:g}"}.get(
            channel.shape, "PHSE,0"
        )
        return f"{wave},HLEV,{high:g}V,LLEV,{low:g}V,{own}"
    if not getattr(channel, _STATES[group]):
        return "STATE,OFF"
    if group == "BTWV":
        mode, source = _word(channel, "BTWV GATE_NCYC"), _word(channel, "BTWV TRSR")
        return f"STATE,ON,{source},TIME,{channel.cycles:.0f},DLAY,0S,{mode},CARR,{wave}"
    return f"STATE,ON,CARR,{wave}"
