"""The commands of each family of supplies and multimeters. None of them sets a voltage or a current."""

import re
from dataclasses import dataclass

from hilbench.errors import InputError


@dataclass(frozen=True)
class PowerDialect:
    """In a command, `{n}` stands for the channel's number."""

    identity: str
    """A pattern for the model in the answer to *IDN?."""
    readings: tuple[str, ...]
    """Queries whose answers, in turn, begin with the volts and the amperes."""
    channels: int = 1
    """The most that a model of the family has."""
    channel_names: tuple[str, ...] = ()
    """What `{n}` stands for instead, where the outputs have names."""
    on: str = ""
    off: str = ""
    state: str = ""
    first_state_bit: int | None = None
    """The state is a hexadecimal word, with this bit for channel 1."""
    switches_all: bool = False
    """Its outputs go on and off together."""
    pause: float = 0
    """Seconds that it needs after each command."""


MULTIMETER = PowerDialect(r"344\d\dA", ("READ?",))
"""Its one reading is a current, or the voltage over a shunt."""

_PLAIN = ("MEAS:VOLT?", "MEAS:CURR?")
_SIGLENT = ("MEAS:VOLT? CH{n}", "MEAS:CURR? CH{n}")


def _one_switch(
    identity: str, readings: tuple[str, ...], channels: int = 1, names: tuple[str, ...] = ()
) -> PowerDialect:
    return PowerDialect(
        identity, readings, channels, names, "OUTP ON", "OUTP OFF", "OUTP?", switches_all=channels > 1
    )


def _siglent(identity: str, channels: int) -> PowerDialect:
    on, off = "OUTP CH{n},ON", "OUTP CH{n},OFF"
    return PowerDialect(identity, _SIGLENT, channels, (), on, off, "SYST:STAT?", first_state_bit=4, pause=0.1)


# The first that matches applies.
POWER_DIALECTS = {
    "rigol-single": _one_switch(r"DP7\d\d|DP81\d", (":MEAS:VOLT?", ":MEAS:CURR?")),
    "rigol": PowerDialect(
        r"DP[89]\d\d|DP2\d\d\d",
        (":MEAS:ALL? CH{n}",),
        3,
        (),
        ":OUTP CH{n},ON",
        ":OUTP CH{n},OFF",
        ":OUTP? CH{n}",
    ),
    "siglent-single": _siglent(r"SPD1\d\d\dX", 1),
    "siglent": _siglent("SPD3303", 2),
    "keysight-single": _one_switch(r"E361\d\d[AB]|E3623[12]A|E363[2-4]A|E364[0-5]A", _PLAIN),
    "keysight": PowerDialect(
        r"E36[23]\d\dA|EDU36311A",
        ("MEAS:VOLT? (@{n})", "MEAS:CURR? (@{n})"),
        3,
        (),
        "OUTP 1, (@{n})",
        "OUTP 0, (@{n})",
        "OUTP? (@{n})",
    ),
    "keysight-e3631": _one_switch("E3631A", ("MEAS:VOLT? {n}", "MEAS:CURR? {n}"), 3, ("P6V", "P25V", "N25V")),
    "keysight-e3646": _one_switch(
        "E364[6-9]A", ("INST:NSEL {n};:MEAS:VOLT?", "INST:NSEL {n};:MEAS:CURR?"), 2
    ),
    "keysight-344": MULTIMETER,
}


def dialect_of(identity: str, named: str | None) -> PowerDialect:
    known = ", ".join(POWER_DIALECTS)
    if named is not None:
        if named not in POWER_DIALECTS:
            raise InputError(f"there is no dialect {named!r} for a power meter; choose from {known}")
        return POWER_DIALECTS[named]
    model = identity.partition(",")[2].strip()
    for dialect in POWER_DIALECTS.values():
        if re.match(dialect.identity, model, re.IGNORECASE):
            return dialect
    raise InputError(
        f"{identity[:200]!r} is no supply or multimeter that hilbench knows; correct its address,"
        f" or set 'dialect' to the one that it speaks: {known}"
    )
