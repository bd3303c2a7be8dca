"""A board's thermal zones, and the temperature at which its CPU is slowed down."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hilbench.measurement.spelling import suggest
from hilbench.target.models import BoardModel

_ZONE = re.compile(r"/sys/class/thermal/(thermal_zone\d+)/type")
_LOOKS_LIKE_CPU = re.compile("cpu|soc|pkg", re.IGNORECASE)
_MARGIN_CELSIUS = 10


@dataclass(frozen=True)
class CpuZone:
    folder: str
    throttle_celsius: float

    @property
    def cool_celsius(self) -> float:
        """A measurement waits until the board is below this."""
        return self.throttle_celsius - _MARGIN_CELSIUS


@dataclass(frozen=True)
class WatchedZones:
    """Those that `temperature.max` covers."""

    labels: Mapping[str, str] = field(default_factory=dict)
    """By the name of the zone's folder."""
    are_chosen: bool = False
    """The place file names them, so each must answer."""
    mistake: str = ""
    """It names one that the board lacks."""


def zones(files: Mapping[str, str]) -> dict[str, str]:
    """Each zone's type, by its folder's name."""
    return {match[1]: kind for path, kind in files.items() if (match := _ZONE.fullmatch(path))}


def watched_zones(files: Mapping[str, str], chosen: Sequence[str]) -> WatchedZones:
    """`chosen` holds types or folders' names; none means all."""
    found = zones(files)
    known = [*dict.fromkeys(found.values()), *found]
    mistakes = (
        f"the option 'thermal_zones' names {name!r}, which the board lacks; {suggest(name, known)}"
        for name in chosen
        if known and name not in known
    )
    labels = {name: re.sub(r"[^\w.:-]", "_", kind) for name, kind in found.items()}
    watched = {
        name: label if label and list(labels.values()).count(label) == 1 else name
        for name, label in labels.items()
        if not chosen or name in chosen or found[name] in chosen
    }
    return WatchedZones(watched, bool(chosen), next(mistakes, ""))


def celsius(files: Mapping[str, str], path: str) -> float | None:
    text = files.get(path, "")
    return int(text) / 1000 if re.fullmatch(r"-?\d+", text) else None


def temperatures(files: Mapping[str, str]) -> dict[str, float]:
    """Of each zone that answered, by its folder's name."""
    read = {zone: celsius(files, f"/sys/class/thermal/{zone}/temp") for zone in zones(files)}
    return {zone: degrees for zone, degrees in read.items() if degrees is not None}


def cpu_zone(files: Mapping[str, str], model: BoardModel) -> CpuZone | None:
    """None where there is no such zone, or nothing says when it throttles."""
    found = zones(files)
    named = [name for name, kind in found.items() if model.cpu_zone in (name, kind)]
    for name in named or [name for name, kind in found.items() if _LOOKS_LIKE_CPU.search(kind)]:
        folder = f"/sys/class/thermal/{name}"
        # The RDK X5 has a passive trip as high as its critical one, at which it is switched off.
        shutdown = min((each for each in _trips(files, folder, "critical") if each > 0), default=math.inf)
        passive = [degrees for degrees in _trips(files, folder, "passive") if degrees < shutdown]
        # Of several passive trips, the lower ones only start the governor watching.
        limits = [limit for limit in (max(passive, default=0), model.throttle_celsius) if limit and limit > 0]
        if limits:
            return CpuZone(folder, min(limits))
    return None


def _trips(files: Mapping[str, str], folder: str, kind: str) -> list[float]:
    return [
        celsius(files, path.removesuffix("type") + "temp") or 0
        for path, text in files.items()
        if path.startswith(f"{folder}/trip_point_") and text == kind
    ]
