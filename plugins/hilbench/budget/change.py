"""Reads `change(METRIC)` off a comparison's rounds, and holds it against a limit."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

from hilbench.budget import evidence
from hilbench.budget.judgement import Verdict
from hilbench.budget.wording import duration, figure, number
from hilbench.errors import InvalidMeasurement
from hilbench.measurement.change.interval import MOST_ROUNDS, Interval, Look, Means, paired
from hilbench.measurement.measurement import Measurement, Rounds
from hilbench.measurement.names import Metric
from hilbench.measurement.quantity import Dimension, Quantity, exactly
from hilbench.measurement.reading import Reading, read
from hilbench.measurement.span import Span
from hilbench.measurement.units import UNITS


@dataclass(frozen=True)
class KnownChange:
    rounds: Rounds
    unit: str
    printed: Means
    least: Means
    most: Means
    """The two differ from `printed` where the tool pins a round's figure only to a range."""
    is_signed: bool
    """The candidate may lie below zero, so it can fall by more than 100 %."""

    @classmethod
    def of(cls, rounds: Rounds, metric: Metric) -> "KnownChange":
        """Raises InvalidMeasurement unless every round has the metric, and the base is above zero."""
        base, candidate = (_readings(rounds, side, metric) for side in ("base", "candidate"))
        if len({UNITS[reading.unit][0] for reading in (*base, *candidate)}) > 1:
            units = " and ".join(sorted({repr(reading.unit) for reading in (*base, *candidate)}))
            raise InvalidMeasurement(f"the rounds give {metric.name} in {units}, which do not compare")
        (base_low, base_middle, base_high), (low, middle, high) = _ends(base), _ends(candidate)
        least, most = paired(base_high, low), paired(base_low, high)
        remedy = f"limit {metric.name} itself"
        if UNITS[base[0].unit][0] is Dimension.TEMPERATURE:
            raise InvalidMeasurement(f"a percentage of a temperature has no meaning; {remedy}")
        if most.base <= 0:
            raise InvalidMeasurement(f"the base is not above zero, so no percentage of it exists; {remedy}")
        is_signed = min(low) < 0 or metric.name.endswith(".growth")
        return cls(rounds, base[0].unit, paired(base_middle, middle), least, most, is_signed)

    @property
    def interval(self) -> Interval:
        estimate, low, high = (
            means.interval(self.rounds.look) for means in (self.printed, self.least, self.most)
        )
        lowest = min(low.low, estimate.low)
        if math.isfinite(lowest) and not self.is_signed:
            lowest = max(lowest, -1)
        return Interval(estimate.estimate, lowest, max(high.high, estimate.high))

    @property
    def sides(self) -> tuple[str, str]:
        """The base's and the candidate's mean over the rounds."""
        base, candidate = (Span.at(exactly(mean)) for mean in (self.printed.base, self.printed.candidate))
        return figure(base, self.unit), figure(candidate, self.unit)

    def outcome(self, operator: str, target: Fraction) -> tuple[Verdict, str, float | None]:
        """The verdict, the reason for it, and the headroom."""
        interval, (base, candidate) = self.interval, self.sides
        source = f"{base} -> {candidate} in {len(self.rounds.base)} rounds"
        span = Span(exactly(interval.low), exactly(interval.high)) if interval.is_bounded else None
        holds = span and span.satisfies(operator, Span.at(target))
        if span is None or holds is None:
            return "invalid", f"undecided, {source}; {self._remedy(float(target))}", None
        # As a share of the figure that the limit allows, since a change's own limit may be zero.
        room = max(span.low - target, target - span.high, Fraction(0)) / (1 + target) if target > -1 else None
        headroom = None if room is None else float(room if holds else -room)
        if holds:
            return "pass", f"all of the interval meets it, {source}", headroom
        return "fail", f"none of the interval meets it, {source}", headroom

    def _remedy(self, target: float) -> str:
        least, most = (means.interval().estimate for means in (self.least, self.most))
        if least < most and least <= target <= most:
            return "the tool's figures are too coarse for any number of rounds to tell; limit a finer one"
        look: Look = "only" if self.rounds.look == "only" else "last"
        needed = (self.most if most < target else self.least).count_to_decide(target, look)
        if needed is None:
            return f"it is so near the limit that {MOST_ROUNDS} rounds would not do; move the limit"
        time = duration(self.rounds.seconds * needed / len(self.rounds.base))
        setting = "rounds" if look == "only" else "time_limit"
        return f"about {needed} rounds would do, in {time}, if the figures stay as they are; raise {setting}"


def describe(interval: Interval, apart_from: Fraction | None = None) -> str:
    """`+20 % (95 % interval +15 to +25 %)`. An end near the limit gets the digits to show its side."""

    def signed(change: float) -> str:
        percent = exactly(change) * 100
        gap = abs(percent - apart_from * 100) if apart_from is not None else math.inf
        texts = (number(round(percent, places), 15) for places in range(1, 8))
        text = next((text for text in texts if 2 * abs(Fraction(text) - percent) <= gap), number(percent, 15))
        return f"+{text}" if Fraction(text) > 0 else text

    if not interval.is_bounded:
        return f"{signed(interval.estimate)} % (too noisy for an interval)"
    return (
        f"{signed(interval.estimate)} % (95 % interval {signed(interval.low)} to {signed(interval.high)} %)"
    )


def as_quantity(interval: Interval) -> Quantity:
    return Quantity.from_exact(exactly(interval.estimate), "%")


def _readings(rounds: Rounds, side: str, metric: Metric) -> list[Reading]:
    measurements: Sequence[Measurement] = getattr(rounds, side)
    found = []
    for count, measurement in enumerate(measurements, 1):
        try:
            found.append(read(measurement, metric))
            evidence.require_comparable(metric, found[-1])
        except InvalidMeasurement as error:
            raise InvalidMeasurement(f"in round {count} of the {side}, {error}") from None
    return found


def _ends(readings: Sequence[Reading]) -> tuple[list[float], list[float], list[float]]:
    """Each round's figure: as low as it can be, as it was printed, and as high as it can be."""
    spans = [reading.unrounded or reading.span for reading in readings]
    middles = [float(reading.span.low + reading.span.high) / 2 for reading in readings]
    return [float(span.low) for span in spans], middles, [float(span.high) for span in spans]
