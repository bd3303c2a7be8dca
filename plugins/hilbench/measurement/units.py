"""The units that quantities are kept in, and the other ways to spell them.

A table gives each dimension's units, with their sizes in that dimension's base unit. Other packages add
tables through the entry point group `hilbench.units`, and a project through `add_units`.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache, reduce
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
    CURRENT: ClassVar["Dimension"]
    POWER: ClassVar["Dimension"]
    ENERGY: ClassVar["Dimension"]
    TEMPERATURE: ClassVar["Dimension"]


Dimension.TIME = Dimension("a time")
Dimension.RATIO = Dimension("a share")
Dimension.COUNT = Dimension("a count")
Dimension.SIZE = Dimension("a size")
Dimension.DATA_RATE = Dimension("a data rate")
Dimension.FREQUENCY = Dimension("a rate")
Dimension.VOLTAGE = Dimension("a voltage")
Dimension.CURRENT = Dimension("a current")
Dimension.POWER = Dimension("a power")
Dimension.ENERGY = Dimension("an energy")
Dimension.TEMPERATURE = Dimension("a temperature")

_Unit = tuple[Dimension, Fraction]

_GROUP = "hilbench.units"
_NAME = re.compile(r"[^\s\d.,<>=!:*()]*")
_DECIMAL = {"": 1, "k": 10**3, "M": 10**6, "G": 10**9, "T": 10**12}
_BINARY = {"Ki": 2**10, "Mi": 2**20, "Gi": 2**30, "Ti": 2**40}
_BYTES = {f"{prefix}B": scale for prefix, scale in (_DECIMAL | _BINARY).items()}
_METRIC: dict[str, Fraction | int] = {"u": Fraction(1, 10**6), "m": Fraction(1, 10**3), "": 1, "k": 10**3}
_LONG_TIMES = {"min": 60, "h": 3600, "d": 86400}
_GROWTH = {
    f"{size}/{time}": Fraction(8 * scale, seconds)
    for time, seconds in _LONG_TIMES.items()
    for size, scale in _BYTES.items()
}

_TABLE: dict[Dimension, dict[str, Fraction | int]] = {
    Dimension.TIME: {
        "ns": Fraction(1, 10**9),
        "us": Fraction(1, 10**6),
        "ms": Fraction(1, 10**3),
        "s": 1,
        **_LONG_TIMES,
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
# Packages that were written before these were built in may bring some of them too.
_SHARED: dict[Dimension, dict[str, Fraction | int]] = {
    Dimension.DATA_RATE: {**_GROWTH},
    Dimension.FREQUENCY: {"fps": 1, **{f"{prefix}ops/s": _DECIMAL[prefix] for prefix in ("", "k", "M", "G")}},
    Dimension.VOLTAGE: {"uV": Fraction(1, 10**6)},
    Dimension.CURRENT: {f"{prefix}A": _METRIC[prefix] for prefix in ("u", "m", "")},
    Dimension.POWER: {f"{prefix}W": scale for prefix, scale in _METRIC.items()},
    Dimension.ENERGY: {
        **{f"{prefix}J": scale for prefix, scale in _METRIC.items()},
        **{f"{prefix}Wh": 3600 * scale for prefix, scale in _METRIC.items()},
    },
    Dimension.TEMPERATURE: {"°C": 1},
}
_SHARED_NAMES = {name for scales in _SHARED.values() for name in scales}
_SIGNED = (Dimension.VOLTAGE, Dimension.CURRENT, Dimension.POWER, Dimension.ENERGY, Dimension.TEMPERATURE)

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
    "A": "a amp amps ampere amperes",
    "mA": "milliamp milliamps",
    "W": "w watt watts 瓦",
    "mW": "milliwatt milliwatts",
    "kW": "kw",
    "J": "j joule joules ws",
    "kJ": "kj",
    "Wh": "wh",
    "kWh": "kwh",
    "°C": "摄氏度",
    "fps": "fps frame/s frames/s 帧/秒",
    "ops/s": "ops/s op/s operations/s iops it/s items/s iterations/s inferences/s req/s requests/s",
    "kops/s": "kops/s kiops",
    "Gops/s": "gops/s",
    **{f"{p}bit/s": f"{p}bit/s {p}bits/s {p}bit/sec {p}bits/sec" for p in _DECIMAL},
}
_FOLDED = {spelling.lower(): unit for unit, spellings in _ANY_CASE.items() for spelling in spellings.split()}
# Here it can: b is a bit and B a byte.
_EXACT = {
    **{unit.lower(): unit for unit in ("uV", "mV", "uA", "mA", "uW", "mW", "uJ", "mJ", "mWh")},
    "MOPS/s": "Mops/s",
    **{f"{p}iB": f"{p.upper()}iB" for p in "kmgt"},
    **{
        f"{spelled}{ending}": f"{prefix}bit/s"
        for prefix in _DECIMAL
        for spelled in (prefix.lower(), prefix.upper())
        for ending in ("bps", "b/s")
    },
}
# `plain` turns the signs that stand in for ° into these: º into o, and ˚ into a combining ring.
_DEGREES = r"(?:[°o\u030a']|deg|degrees?)? ?"
_CELSIUS = re.compile(rf"{_DEGREES}(?:c|celsius)", re.IGNORECASE)
OTHER_TEMPERATURE = re.compile(rf"{_DEGREES}(?:f|fahrenheit|kelvin)|°K?|deg|degrees", re.IGNORECASE)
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
            if type(scale) not in (int, Fraction) or scale <= 0:
                raise InputError(f"the size of {name!r} must be exact: write an int or a Fraction above zero")
        joined |= _new_units(joined, kind, scales)
    return joined


def _new_units(units: Mapping[str, _Unit], kind: Dimension, scales: Mapping[str, int]) -> dict[str, _Unit]:
    """A dimension that has one of the shared units is ours, and its other units join it."""
    taken = {name: unit for name in scales if (unit := name if name in units else _respelled(name))}
    meanings = {(units[unit][0], units[unit][1] / scales[name]) for name, unit in taken.items()}
    for name, unit in taken.items():
        if unit not in _SHARED_NAMES or len(meanings) > 1:
            raise InputError(f"{name!r} already stands for a unit; choose another name")
    kind, factor = meanings.pop() if meanings else (kind, Fraction(1))
    return {name: (kind, factor * scale) for name, scale in scales.items() if name not in taken}


_BUILT_IN = {
    name: (kind, Fraction(scale))
    for table in (_TABLE, _SHARED)
    for kind, scales in table.items()
    for name, scale in scales.items()
}
_added: list[Mapping[Dimension, Mapping[str, Fraction | int]]] = []
_adopted: dict[str, tuple[str, str]] = {}


def add_units(table: Mapping[Dimension, Mapping[str, Fraction | int]]) -> None:
    """Makes units known to this process, as from a `conftest.py`: `{Dimension("a pressure"): {"Pa": 1}}`."""
    # A conftest.py that is loaded again makes new Dimension objects.
    if repr(table) not in map(repr, _added):
        _with_table({name: unit for name, unit in _installed().items() if name not in _adopted}, table)
        _added.append(table)
        _installed.cache_clear()


def added_units() -> dict[str, tuple[str, str]]:
    """Each one's dimension and size as text, for a record. Its reader may never load that `conftest.py`."""
    names = (name for table in _added for scales in table.values() for name in scales if name in UNITS)
    return {name: (UNITS[name][0].value, str(UNITS[name][1])) for name in names}


def adopt_units(added: Mapping[str, tuple[str, str]]) -> None:
    """Those of a record. They count only where no other unit has the name."""
    new = {name: unit for name, unit in added.items() if name not in UNITS and Fraction(unit[1]) > 0}
    if new:
        _adopted.update(new)
        _installed.cache_clear()


@cache
def _installed() -> dict[str, _Unit]:
    units = _BUILT_IN
    for entry in entry_points(group=_GROUP):
        try:
            units = _with_table(units, entry.load())
        except Exception as error:  # another package's code
            raise InputError(f"the units of {entry.name}, {entry.value}, cannot be used: {error}") from error
    units = dict(reduce(_with_table, _added, units))
    for name, (called, size) in _adopted.items():
        kinds = (kind for kind, _ in units.values() if kind.value == called)
        units.setdefault(name, (next(kinds, Dimension(called)), Fraction(size)))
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


def is_growth(unit: str) -> bool:
    """A size over minutes, hours or days."""
    return unit in _GROWTH


def counts_operations(unit: str) -> bool:
    """Frames or operations a second, which people call a throughput too."""
    return unit in _SHARED[Dimension.FREQUENCY]


def has_sign(unit: str) -> bool:
    """Whether a value below zero has a meaning, whatever it is a value of."""
    return UNITS[unit][0] in _SIGNED or is_growth(unit)


def is_convertible(unit: str, to: str) -> bool:
    """A stored unit whose package is gone converts only to itself."""
    return unit == to or (unit in UNITS and to in UNITS and UNITS[unit][0] is UNITS[to][0])


def canonical(spelling: str) -> str | None:
    """The unit that a spelling stands for."""
    return spelling if spelling in UNITS else _respelled(spelling)


def _respelled(spelling: str) -> str | None:
    if _CELSIUS.fullmatch(spelling):
        return "°C"
    amount, slash, time = spelling.partition("/")
    if slash and (per := _FOLDED.get(time.lower())):
        size = _EXACT.get(amount) or _FOLDED.get(amount.lower()) or amount
        if f"{size}/{per}" in _BUILT_IN:
            return f"{size}/{per}"
        if unit := _FOLDED.get(f"{amount.lower()}/{per}"):
            return unit
    return _EXACT.get(spelling) or _FOLDED.get(spelling.lower())
