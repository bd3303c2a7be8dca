"""`temperature.max`: the hottest of a board's watched thermal zones, which every measurement gets."""

from collections.abc import Mapping, Sequence

from hilbench.board.thermal import WatchedZones, temperatures
from hilbench.measurement.measurement import Measurement, Timeline
from hilbench.measurement.quantity import Quantity
from hilbench.supervisor.watch import Heat

HOTTEST = "temperature.max"
_UNIT = "°C"
_ABSOLUTE_ZERO = -273


def heat_in(files: Mapping[str, str], uptime: float) -> list[Heat]:
    """Of the zones that answered in one reading of the board's health."""
    return [
        Heat(uptime, zone, degrees, has_gaps=False)
        for zone, degrees in temperatures(files).items()
        if degrees >= _ABSOLUTE_ZERO
    ]


class Temperatures:
    """Each zone's peak, and one point for each stretch of time, through any number of windows."""

    def __init__(self, zones: WatchedZones) -> None:
        self._peaks: dict[str, float] = {}
        self._zones = zones
        self._silent: set[str] = set()
        self._points: dict[float, float] = {}
        self._origin: float | None = None
        self._is_unwatched = False

    def add(self, opened: float, heat: Sequence[Heat] | None, *, as_one_point: bool = False) -> None:
        """A window that `opened` at that uptime. `heat` is None if nobody watched it."""
        self._origin = opened if self._origin is None else self._origin
        self._is_unwatched |= heat is None
        for each in heat or ():
            if (label := self._zones.labels.get(each.zone)) is None:
                continue
            if each.has_gaps:
                self._silent.add(label)
            if each.celsius is not None:
                self._peaks[label] = max(each.celsius, self._peaks.get(label, each.celsius))
                time = round((heat[-1] if heat and as_one_point else each).uptime - self._origin, 2)
                self._points[time] = max(each.celsius, self._points.get(time, each.celsius))

    def applied_to(self, measurement: Measurement) -> Measurement:
        """Where the workload gives a temperature of the same name, the hotter of the two counts."""
        flaws = {f"temperature[{label}].max": self._flaw(label) for label in self._zones.labels.values()}
        peaks = {f"temperature[{label}].max": peak for label, peak in self._peaks.items()}
        # A zone that never answers belongs to a device that is switched off.
        counted = [flaw for name, flaw in flaws.items() if flaw and (name in peaks or self._zones.are_chosen)]
        flaws[HOTTEST] = self._zones.mistake or next(iter(counted), "") or ("" if peaks else self._lack())
        peaks[HOTTEST] = max(peaks.values(), default=0)
        ours = [
            name
            for name in sorted(flaws)
            if not _gives_own(measurement, name, unless_below=None if flaws[name] else peaks[name])
        ]
        values = {name: Quantity(value=peaks[name], unit=_UNIT) for name in ours if not flaws[name]}
        timelines = measurement.timelines
        if HOTTEST in values and len(self._points) > 1:
            timelines += (Timeline(name="temperature", unit=_UNIT, points=tuple(self._points.items())),)
        return measurement.replace(
            values=measurement.values | values,
            unavailable=measurement.unavailable | {name: flaws[name] for name in ours if flaws[name]},
            timelines=timelines,
        )

    def _flaw(self, label: str) -> str:
        if self._is_unwatched:
            return "the board was not watched through the window, so a peak would go unseen; it needs awk"
        if label not in self._peaks:
            return f"the thermal zone {label} gave no reading; check its driver"
        if label in self._silent:
            return (
                f"the thermal zone {label} gave no reading for part of the run, so a peak would go unseen;"
                " check its driver, or leave it out of the option 'thermal_zones'"
            )
        return ""

    def _lack(self) -> str:
        if self._zones.labels:
            return self._flaw(next(iter(self._zones.labels.values())))
        return "the board has no thermal zone in /sys/class/thermal; its kernel needs the sensor's driver"


def _gives_own(measurement: Measurement, name: str, unless_below: float | None) -> bool:
    own = measurement.values.get(name)
    samples = measurement.distributions.get(name.removesuffix(".max"))
    if own is None and samples and samples.unit == _UNIT:
        own = Quantity(value=max(each.max for each in samples.series), unit=_UNIT)
    if own is None:
        return name in measurement.unavailable
    return own.unit != _UNIT or unless_below is None or own.value >= unless_below
