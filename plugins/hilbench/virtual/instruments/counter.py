"""A simulated Keysight 53230A, with a wire's stimulus on input 1 and its response on input 2."""

import math
import re
import time
from collections import deque

from hilbench.virtual.instruments.scpi import (
    ILLEGAL,
    UNDEFINED,
    ScpiError,
    ScpiServer,
    choice,
    number,
    switch,
)
from hilbench.virtual.instruments.wire import Wire

_TIMED_OUT = 9.91e37
_INPUT: dict[str, float | str | bool] = {
    "IMP": 1e6,
    "COUP": "AC",
    "SLOP": "POS",
    "LEV:AUTO": True,
    "LEV": 0.0,
}


class Counter(ScpiServer):
    def __init__(self, wire: Wire, *, memory: int = 1_000_000, blind_edges: int = 0) -> None:
        """It holds `memory` readings, and overlooks `blind_edges` stimuli after each one."""
        self.wire = wire
        self.settings: dict[str, float | str | bool] = {"SYST:TIM": 1.0}
        self.readings: deque[float] = deque(maxlen=memory)
        self._blind_edges = blind_edges
        self._questionable = 0
        self._left = 0
        """Readings still to take."""
        self._reset()
        super().__init__("Agilent Technologies,53230A,simulated,1.0")

    def execute(self, header: str, argument: str) -> str | None:
        self._catch_up()
        header = re.sub("^INP:", "INP1:", header)
        if header.removesuffix("?") in self.settings:
            return self._setting(header, argument)
        if header.endswith("?"):
            return self._query(header, argument)
        if header == "*RST":
            self._reset()
        elif header == "ABOR":
            self._left = 0
        elif header in ("INIT", "INIT:IMM"):
            self._initiate()
        elif header == "CONF:TINT" and re.fullmatch(r"\(@1\), *\(@2\)", argument):
            self._configure("TINT (@1),(@2)")
        elif header == "CONF:TOT:TIM" and argument.endswith(",(@1)"):
            self._gate = number(argument.split(",")[0])
            self._configure(f"TOT:TIM {self._gate:+.8E},(@1)")
        else:
            raise ScpiError(UNDEFINED)
        return None

    def _reset(self) -> None:
        """The timeout survives it."""
        self.settings |= {f"INP{n}:{name}": value for n in (1, 2) for name, value in _INPUT.items()}
        self._configure("FREQ")

    def _configure(self, function: str) -> None:
        self._function = function
        self._left = 0
        self.settings |= {"SAMP:COUN": 1.0, "TRIG:COUN": 1.0, "INP1:LEV:AUTO": True, "INP2:LEV:AUTO": True}
        self.readings.clear()

    def _setting(self, header: str, argument: str) -> str | None:
        value = self.settings[header.removesuffix("?")]
        if header.endswith("?"):
            return (
                str(int(value))
                if isinstance(value, bool)
                else value
                if isinstance(value, str)
                else f"{value:+.8E}"
            )
        if isinstance(value, bool):
            self.settings[header] = switch(argument)
        elif isinstance(value, str):
            self.settings[header] = choice(argument, *(("AC", "DC") if "COUP" in header else ("POS", "NEG")))
        elif header.endswith("LEV"):
            self.settings[header] = round(number(argument) / 0.0025) * 0.0025
        else:
            self.settings[header] = 9.9e37 if (header, argument) == ("SYST:TIM", "INF") else number(argument)
        return None

    def _query(self, header: str, argument: str) -> str:
        if header == "CONF?":
            return f'"{self._function}"'
        if header == "DATA:POIN?":
            return f"{len(self.readings):+d}"
        if header in ("STAT:QUES?", "STAT:QUES:EVEN?"):
            events, self._questionable = self._questionable, 0
            return f"{events:+d}"
        if header == "READ?" and self._function.startswith("TOT"):
            self.wire.take()
            time.sleep(self._gate)
            return f"{len(self.wire.take()) if self._sees(1) else 0:+.14E}"
        if header != "R?":
            raise ScpiError(UNDEFINED)
        count = min(len(self.readings), int(number(argument or "1E6")))
        if count < 1:
            raise ScpiError('-230,"Data corrupt or stale"')
        text = ",".join(f"{self.readings.popleft():+.14E}" for _ in range(count))
        return f"#{len(str(len(text)))}{len(text)}{text}"

    def _initiate(self) -> None:
        if not self._function.startswith("TINT"):
            raise ScpiError(ILLEGAL)
        self.wire.take()
        self.readings.clear()
        self._left = int(self.settings["SAMP:COUN"]) * int(self.settings["TRIG:COUN"])
        self._unanswered = self._blind = 0
        self._idle_since = time.monotonic()

    def _sees(self, channel: int) -> bool:
        """Whether the input is set up for rising logic edges."""
        coupling, slope, is_auto, level = (
            self.settings[f"INP{channel}:{name}"] for name in ("COUP", "SLOP", "LEV:AUTO", "LEV")
        )
        return (coupling, slope, is_auto) == ("DC", "POS", False) and 0 < float(level) < self.wire.peak_volts

    def _catch_up(self) -> None:
        if not self._left:
            return
        delays, timeout = self.wire.take(), float(self.settings["SYST:TIM"])
        if delays and self._sees(1):
            self._idle_since = time.monotonic()
            is_answered = self._sees(2)
            for delay in delays:
                self._edge(delay if is_answered else None, timeout)
        for _ in range(math.floor((time.monotonic() - self._idle_since) / timeout)):
            self._idle_since += timeout
            self._store(_TIMED_OUT)

    def _edge(self, delay: int | None, timeout: float) -> None:
        if self._blind:
            self._blind -= 1
        elif delay is not None:
            self._store(self._unanswered * self.wire.period + delay / 1e9)
            # An answer that comes after later stimuli hides them.
            self._blind = self._blind_edges + math.floor(delay / 1e9 / self.wire.period)
        else:
            self._unanswered += 1
            if self._unanswered * self.wire.period >= timeout:
                self._store(_TIMED_OUT)

    def _store(self, reading: float) -> None:
        self._unanswered = 0
        if self._left:
            self._left -= 1
            if len(self.readings) == self.readings.maxlen:
                self._questionable |= 1 << 14
            self.readings.append(reading)
