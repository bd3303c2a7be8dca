"""The units that quantities are kept in, and the other ways to spell them.

A table gives each dimension's units, with their sizes in that dimension's base unit. Other packages add
tables through the entry point group `hilbench.units`.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from importlib.metadata import entry_points
from typing import ClassVar

from hilbench.errors import InputError
from hilbench.measurement.spelling import plain


@dataclass(frozen=True, eq=False)
class Dimension:
    """A kind of quantity. Only units of the very same Dimension compare."""

    value: str
    """As messages name it: "a time"."""

    TIME: ClassVar["Dimension"]
    RATIO: ClassVar["Dimension"]
    COUNT: ClassVar["Dimension"]
    SIZE: ClassVar["Dimension"]
    DATA_RATE: ClassVar["Dimension"]
    FREQUENCY: ClassVar["Dimension"]
    VOLTAGE: ClassVar["Dimension"]


Dimension.TIME = Dimension("a time")
Dimension.RATIO = Dimension("a share")
Dimension.COUNT = Dimension("a count")
Dimension.SIZE = Dimension("a size")
Dimension.DATA_RATE = Dimension("a data rate")
Dimension.FREQUENCY = Dimension("a rate")
Dimension.VOLTAGE = Dimension("a voltage")

_Unit = tuple[Dimension, Fraction]

_GROUP = "hilbench.units"
_NAME = re.compile(r"[^\s\d.,<>=!:*()]*")
_DECIMAL = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_BINARY = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_BYTES = {f"{prefix}B": scale for prefix, scale in (_DECIMAL | _BINARY).items()}

_TABLE: dict[Dimension, dict[str, Fraction | int]] = {
    Dimension.TIME: {
        "ns": Fraction(1, 10**9),
        "us": Fraction(1, 10**6),
        "ms": Fraction(1, 10**3),
        "s": 1,
        "min": 60,
        "h": 3600,
        "d": 86400,
    },
    Dimension.RATIO: {"%": Fraction(1, 100), "ppm": Fraction(1, 10**6), "ppb": Fraction(1, 10**9)},
    Dimension.COUNT: {"": 1},
    Dimension.SIZE: {**_BYTES},
    Dimension.DATA_RATE: {
        **{f"{prefix}bit/s": scale for prefix, scale in _DECIMAL.items()},
        **{f"{size}/s": 8 * scale for size, scale in _BYTES.items()},
    },
    Dimension.FREQUENCY: {"Hz": 1, "kHz": 10**3, "MHz": 10**6, "GHz": 10**9},
    Dimension.VOLTAGE: {"mV": Fraction(1, 10**3), "V": 1},
}

# Spellings in which case cannot change the meaning.
_ANY_CASE = {
    "ns": "ns nsec nsecs nanosecond nanoseconds 纳秒",
    "us": "us usec usecs microsecond microseconds 微秒",
    "ms": "ms msec msecs millisecond milliseconds 毫秒",
    "s": "s sec secs second seconds 秒",
    "min": "min mins minute minutes 分钟",
    "h": "h hr hrs hour hours 小时",
    "d": "d day days",
    "%": "percent pct",
    "ppm": "ppm",
    "ppb": "ppb",
    "B": "byte bytes",
    "Hz": "hz /s msg/s msgs/s",
    "kHz": "khz",
    "GHz": "ghz",
    "V": "v volt volts",
    **{f"{p}bit/s": f"{p}bit/s {p}bits/s {p}bit/sec {p}bits/sec" for p in _DECIMAL},
}
_FOLDED = {spelling.lower(): unit for unit, spellings in _ANY_CASE.items() for spelling in spellings.split()}
# Here it can: b is a bit and B a byte.
_EXACT = {
    **{f"{p}iB": f"{p.upper()}iB" for p in "kmgt"},
    **{
        f"{spelled}{ending}": f"{prefix}bit/s"
        for prefix in _DECIMAL
        for spelled in (prefix.lower(), prefix.upper())
        for ending in ("bps", "b/s")
    },
}
AMBIGUOUS = {
    "m": "ms or min",
    **dict.fromkeys(("K", "k", "KB", "kb", "Kb"), "kB (1000 bytes) or KiB (1024)"),
    **dict.fromkeys(("M", "mb", "Mb"), "MB or MiB for a size, Mbit/s for a data rate"),
    **dict.fromkeys(("G", "gb", "Gb"), "GB or GiB for a size, Gbit/s for a data rate"),
    **{f"{p}Bps": f"{p}bit/s or {p}B/s" for p in "kMG"},
}


def _with_table(units: Mapping[str, _Unit], table: object) -> dict[str, _Unit]:
    if not isinstance(table, Mapping) or not all(
        isinstance(kind, Dimension) and isinstance(scales, Mapping) for kind, scales in table.items()
    ):
        raise InputError("it is not a table; write {Dimension: {name: size}}")
    joined = dict(units)
    for kind, scales in table.items():
        for name, scale in scales.items():
            if not isinstance(name, str) or not _NAME.fullmatch(name) or plain(name) != name:
                raise InputError(f"a limit cannot spell {name!r}; use letters and /, and u for micro")
            if name in joined or (units and _respelled(name)):
                raise InputError(f"{name!r} already stands for a unit; choose another name")
            if type(scale) not in (int, Fraction) or scale <= 0:
                raise InputError(f"the size of {name!r} must be exact: write an int or a Fraction above zero")
            joined[name] = (kind, Fraction(scale))
    return joined


_BUILT_IN = _with_table({}, _TABLE)


@cache
def _installed() -> dict[str, _Unit]:
    units = _BUILT_IN
    for entry in entry_points(group=_GROUP):
        try:
            units = _with_table(units, entry.load())
        except Exception as error:  # another package's code
            raise InputError(f"the units of {entry.name}, {entry.value}, cannot be used: {error}") from error
    return units


class _Units(Mapping[str, _Unit]):
    """Each unit's dimension and size. Other packages are loaded only for what our own table lacks."""

    def __contains__(self, unit: object) -> bool:
        return unit in _BUILT_IN or unit in _installed()

    def __getitem__(self, unit: str) -> _Unit:
        if unit not in self:
            raise InputError(missing(unit))
        return _BUILT_IN.get(unit) or _installed()[unit]

    def __iter__(self) -> Iterator[str]:
        return iter(_installed())

    def __len__(self) -> int:
        return len(_installed())


UNITS = _Units()


def missing(unit: str) -> str:
    return f"no installed package adds the unit {unit!r}; install the one that does (entry point {_GROUP})"


def units_in(dimension: Dimension) -> list[str]:
    return [unit for unit, (kind, _) in UNITS.items() if kind is dimension]


def is_convertible(unit: str, to: str) -> bool:
    """A stored unit whose package is gone converts only to itself."""
    return unit == to or (unit in UNITS and to in UNITS and UNITS[unit][0] is UNITS[to][0])


def canonical(spelling: str) -> str | None:
    """The unit that a spelling stands for."""
    return spelling if spelling in UNITS else _respelled(spelling)


def _respelled(spelling: str) -> str | None:
    return _EXACT.get(spelling) or _FOLDED.get(spelling.lower())
