"""The commands of each family of signal generators. Add a family with `DIALECTS.insert(0, Dialect(...))`."""

import re
from dataclasses import dataclass, replace

from hilbench.errors import InputError
from hilbench.instruments.setting import Setting, keyed, scpi

# Generators round a width to their own clock.
_WIDTH_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Dialect:
    """The fields are {ch}, {hertz}, {high} and {low} in volts, {width} in seconds, and {cycles}."""

    name: str
    identity: str
    """A regular expression that the answer to *IDN? begins with, in any case."""
    off: Setting
    on: Setting
    high_impedance: Setting
    plain: tuple[Setting, ...]
    """Ends what would distort the wave: inversion, modulation, a sweep."""
    square: tuple[Setting, ...]
    pulse: tuple[Setting, ...]
    high: Setting
    low: Setting
    continuous: Setting
    burst: tuple[Setting, ...]
    fire: str
    errors: str | None = "SYST:ERR?"
    channels: int = 2


def _keysight(name: str, models: str, ch: str, channels: int) -> Dialect:
    source = f"SOUR{ch}:" if ch else ""
    frequency = scpi(f"{source}FREQ", "{hertz}")
    return Dialect(
        name=name,
        identity=rf"(Agilent|Keysight)[^,]*, *({models})",
        off=scpi(f"OUTP{ch}", "OFF"),
        on=scpi(f"OUTP{ch}", "ON"),
        high_impedance=scpi(f"OUTP{ch}:LOAD", "INF"),
        plain=(
            scpi(f"OUTP{ch}:POL", "NORM"),
            scpi(f"{source}AM:STAT", "OFF"),
            scpi(f"{source}SWE:STAT", "OFF"),
        ),
        square=(scpi(f"{source}FUNC", "SQU"), frequency, scpi(f"{source}FUNC:SQU:DCYC", "50")),
        pulse=(
            scpi(f"{source}FUNC", "PULS"),
            frequency,
            scpi(f"{source}FUNC:PULS:WIDT", "{width}", tolerance=_WIDTH_TOLERANCE),
        ),
        high=scpi(f"{source}VOLT:HIGH", "{high}"),
        low=scpi(f"{source}VOLT:LOW", "{low}"),
        continuous=scpi(f"{source}BURS:STAT", "OFF"),
        burst=(
            scpi(f"{source}BURS:MODE", "TRIG"),
            scpi(f"{source}BURS:NCYC", "{cycles}", tolerance=0),
            scpi(f"TRIG{ch}:SOUR", "BUS"),
            scpi(f"{source}BURS:STAT", "ON"),
        ),
        fire="*TRG",
        channels=channels,
    )


KEYSIGHT = _keysight("Keysight 33500/33600", r"33[56]\d\d", "{ch}", channels=2)
"""The commands of Keysight's 33500 and 33600 generators, as a starting point for another model."""
KEYSIGHT_33220A = _keysight("Keysight 33220A", "33220A", "", channels=1)

RIGOL = Dialect(
    name="Rigol DG",
    identity=r"Rigol[^,]*, *DG\d",
    off=scpi(":OUTP{ch}", "OFF"),
    on=scpi(":OUTP{ch}", "ON"),
    high_impedance=scpi(":OUTP{ch}:LOAD", "INF"),
    plain=(
        scpi(":OUTP{ch}:POL", "NORM", "NORM|NORMAL"),
        scpi(":SOUR{ch}:MOD:STAT", "OFF"),
        scpi(":SOUR{ch}:SWE:STAT", "OFF"),
    ),
    square=(
        scpi(":SOUR{ch}:FUNC", "SQU", "SQU|SQUARE"),
        scpi(":SOUR{ch}:FREQ", "{hertz}"),
        scpi(":SOUR{ch}:FUNC:SQU:DCYC", "50"),
    ),
    pulse=(
        scpi(":SOUR{ch}:FUNC", "PULS", "PULS|PULSE"),
        scpi(":SOUR{ch}:FREQ", "{hertz}"),
        scpi(":SOUR{ch}:FUNC:PULS:WIDT", "{width}", tolerance=_WIDTH_TOLERANCE),
    ),
    high=scpi(":SOUR{ch}:VOLT:HIGH", "{high}"),
    low=scpi(":SOUR{ch}:VOLT:LOW", "{low}"),
    continuous=scpi(":SOUR{ch}:BURS:STAT", "OFF"),
    burst=(
        scpi(":SOUR{ch}:BURS:MODE", "TRIG"),
        scpi(":SOUR{ch}:BURS:NCYC", "{cycles}", tolerance=0),
        scpi(":SOUR{ch}:BURS:TRIG:SOUR", "MAN"),
        scpi(":SOUR{ch}:BURS:STAT", "ON"),
    ),
    fire=":SOUR{ch}:BURS:TRIG",
)

RIGOL_DG4000 = replace(
    RIGOL,
    name="Rigol DG4000",
    identity=r"Rigol[^,]*, *DG4\d",
    pulse=(*RIGOL.pulse[:-1], scpi(":SOUR{ch}:PULS:WIDT", "{width}", tolerance=_WIDTH_TOLERANCE)),
)

SIGLENT = Dialect(
    name="Siglent SDG",
    identity=r"Siglent[^,]*, *SDG[126]\d",
    off=Setting("C{ch}:OUTP OFF", "C{ch}:OUTP?", "OFF", key=""),
    on=Setting("C{ch}:OUTP ON", "C{ch}:OUTP?", "ON", key=""),
    high_impedance=keyed("C{ch}:OUTP", "LOAD", "HZ"),
    plain=(
        keyed("C{ch}:OUTP", "PLRT", "NOR"),
        keyed("C{ch}:MDWV", "STATE", "OFF"),
        keyed("C{ch}:SWWV", "STATE", "OFF"),
    ),
    square=(
        keyed("C{ch}:BSWV", "WVTP", "SQUARE"),
        keyed("C{ch}:BSWV", "FRQ", "{hertz}"),
        keyed("C{ch}:BSWV", "DUTY", "50"),
    ),
    pulse=(
        keyed("C{ch}:BSWV", "WVTP", "PULSE"),
        keyed("C{ch}:BSWV", "FRQ", "{hertz}"),
        keyed("C{ch}:BSWV", "WIDTH", "{width}", tolerance=_WIDTH_TOLERANCE),
    ),
    high=keyed("C{ch}:BSWV", "HLEV", "{high}"),
    low=keyed("C{ch}:BSWV", "LLEV", "{low}"),
    continuous=keyed("C{ch}:BTWV", "STATE", "OFF"),
    burst=(
        keyed("C{ch}:BTWV", "STATE", "ON"),
        keyed("C{ch}:BTWV", "GATE_NCYC", "NCYC"),
        keyed("C{ch}:BTWV", "TRSR", "MAN"),
        keyed("C{ch}:BTWV", "TIME", "{cycles}", tolerance=0),
    ),
    fire="C{ch}:BTWV MTRIG",
    errors=None,  # Its guide has no error queue.
)

TEKTRONIX = Dialect(
    name="Tektronix AFG3000/31000",
    identity=r"Tektronix, *AFG3\d",
    off=scpi("OUTP{ch}:STAT", "OFF"),
    on=scpi("OUTP{ch}:STAT", "ON"),
    high_impedance=scpi("OUTP{ch}:IMP", "INF"),
    plain=(
        scpi("OUTP{ch}:POL", "NORM"),
        scpi("SOUR{ch}:AM:STAT", "OFF"),
        scpi("SOUR{ch}:FREQ:MODE", "CW", "CW|FIX"),
    ),
    square=(scpi("SOUR{ch}:FUNC", "SQU"), scpi("SOUR{ch}:FREQ:FIX", "{hertz}")),
    pulse=(
        scpi("SOUR{ch}:FUNC", "PULS"),
        scpi("SOUR{ch}:FREQ:FIX", "{hertz}"),
        scpi("SOUR{ch}:PULS:WIDT", "{width}", tolerance=_WIDTH_TOLERANCE),
    ),
    high=scpi("SOUR{ch}:VOLT:LEV:IMM:HIGH", "{high}"),
    low=scpi("SOUR{ch}:VOLT:LEV:IMM:LOW", "{low}"),
    continuous=scpi("SOUR{ch}:BURS:STAT", "OFF"),
    burst=(
        scpi("SOUR{ch}:BURS:MODE", "TRIG"),
        scpi("SOUR{ch}:BURS:NCYC", "{cycles}", tolerance=0),
        scpi("TRIG:SEQ:SOUR", "EXT"),
        scpi("SOUR{ch}:BURS:STAT", "ON"),
    ),
    fire="*TRG",
)

DIALECTS = [KEYSIGHT, KEYSIGHT_33220A, RIGOL_DG4000, RIGOL, SIGLENT, TEKTRONIX]
"""The signal generator models that hilbench knows. Insert an entry to support another model."""


def dialect_of(identity: str) -> Dialect:
    for dialect in DIALECTS:
        if re.match(dialect.identity, identity, re.IGNORECASE):
            return dialect
    raise InputError(
        f"{identity[:200]!r} is not a known signal generator, so its output was left as it is; use one of "
        f"{', '.join(dialect.name for dialect in DIALECTS)}, or add to hilbench.instruments.dialects.DIALECTS"
    )
