"""Holds one reading against one target, and says how it fared."""

from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property

from hilbench.budget import evidence
from hilbench.budget.judgement import Verdict
from hilbench.budget.limit import Limit
from hilbench.budget.wording import figure, number
from hilbench.measurement.reading import Reading
from hilbench.measurement.span import Span
from hilbench.measurement.units import UNITS, Dimension


@dataclass(frozen=True)
class Comparison:
    limit: Limit
    reading: Reading
    target: Span
    unit: str
    """The unit to show figures in."""
    bound_must_hold: bool

    @cached_property
    def observed(self) -> Span:
        return self.reading.against(self.target)

    @property
    def _is_floor(self) -> bool:
        return self.limit.operator.startswith(">")

    @cached_property
    def _bound(self) -> Span | None:
        if self.reading.samples is None:
            return None
        upper = not self._is_floor and not (self.limit.operator == "==" and self._wants_every_sample)
        return evidence.bound(self.limit.metric, self.observed, self.reading.samples, upper)

    @property
    def _wants_every_sample(self) -> bool:
        return self.limit.metric.statistic == "share" and self.target.low == 1

    def _holds(self, span: Span) -> bool | None:
        return span.satisfies(self.limit.operator, self.target)

    def _figure(self, span: Span) -> str:
        return figure(span, self.unit, (self.target.low, self.target.high))

    @property
    def shown(self) -> str:
        bound = f" (95 % bound {self._figure(self._bound)})" if self._bound else ""
        return self._figure(self.observed) + bound

    @property
    def _judged(self) -> Span:
        if self.bound_must_hold and self._bound and self._holds(self.observed):
            return self._bound
        return self.observed

    def outcome(self) -> tuple[Verdict, str]:
        """The verdict, with the margin or the cause."""
        holds = self._holds(self.observed)
        if holds and (doubt := self._doubt()):
            return "invalid", doubt
        if holds:
            holds = self._holds(self._judged)
        if holds is None:
            return "invalid", self.reading.doubt
        subject = "" if self._judged is self.observed else "the bound is "
        return "pass" if holds else "fail", subject + self._margin(holds)

    def _doubt(self) -> str:
        """Why a limit that the samples meet is still not shown."""
        samples, claim = self.reading.samples, (self.limit.metric, self.limit.operator, self.target)
        if samples is None:
            return ""
        count, needed = samples.distribution.count, evidence.samples_needed(*claim)
        if self.bound_must_hold and not evidence.can_be_bounded(*claim):
            return evidence.NO_BOUND
        if count < needed or (self.bound_must_hold and self._bound is None):
            return evidence.too_short(count, max(needed, count + 1), evidence.sampling_rate(samples))
        return evidence.hidden_by_stalls(*claim, self.observed, samples)

    def _room(self, holds: bool) -> Fraction:
        """The least distance between the figure and the target: negative for a broken limit."""
        span, target = self._judged, self.target
        distance = max(span.low - target.high, target.low - span.high, Fraction(0))
        return distance if holds else -distance

    def headroom(self, holds: bool) -> float | None:
        return float(self._room(holds) / abs(self.target.low)) if self.target.low else None

    def _margin(self, holds: bool) -> str:
        distance = abs(self._room(holds))
        exact = self._judged.is_exact and self.target.is_exact
        if not distance:
            return "at the limit" if holds else "at the limit, which is itself excluded"
        amount = ("" if exact else "at least ") + figure(Span.at(distance), self.unit)
        if self.target.low > 0 and UNITS[self.unit][0] not in (Dimension.RATIO, Dimension.TEMPERATURE):
            amount += f" ({number(100 * distance / self.target.low, 3)} %)"
        if holds:
            return f"within it by {amount}"
        return f"{'over' if self._judged.low > self.target.high else 'under'} by {amount}"
