"""Two sides take turns, for a number of rounds or until their limits are decided."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hilbench.budget.change import KnownChange
from hilbench.budget.judge import judge
from hilbench.budget.limit import Limit
from hilbench.errors import InvalidMeasurement
from hilbench.experiment.repeating.pooling import figures_only
from hilbench.measurement.change.interval import Look, base_goes_first
from hilbench.measurement.measurement import Measurement, Rounds

FEWEST_ROUNDS = 2
_MOST_UNASKED_ROUNDS = 1000


@dataclass(frozen=True)
class Turns:
    rounds: int
    """With a time limit, how many come before the first look."""
    time_limit: float | None = None
    limits: Sequence[Limit] = ()
    clock: Callable[[], float] = time.monotonic
    waived: Sequence[Limit] = ()
    """Those of the limits whose failure does not settle the verdict."""

    def take(self, measure: Callable[[str, int], Measurement]) -> Rounds:
        """`measure` is given the side and the round, counted from 1."""
        __tracebackhide__ = True
        taken: dict[str, list[Measurement]] = {"base": [], "candidate": []}
        began, count = self.clock(), 0

        def so_far(look: Look) -> Rounds:
            base, candidate = map(tuple, taken.values())
            return Rounds(base=base, candidate=candidate, look=look, seconds=round(self.clock() - began, 3))

        while True:
            for side in taken if base_goes_first(count) else reversed(taken):
                taken[side].append(figures_only(measure(side, count + 1)))
            count += 1
            if self.time_limit is None:
                if count == self.rounds:
                    return so_far("only")
            elif self._is_over(count, self.clock() - began, self.time_limit):
                return so_far("last")
            elif count >= self.rounds and count % 2 == 0 and self._is_settled(early := so_far("early")):
                return early

    def _is_over(self, count: int, seconds: float, time_limit: float) -> bool:
        """One more round of the usual length would end too late."""
        is_late = seconds * (count + 1) / count > time_limit
        return count >= FEWEST_ROUNDS and (is_late or count >= max(self.rounds, _MOST_UNASKED_ROUNDS))

    def _is_settled(self, rounds: Rounds) -> bool:
        """All limits are decided, or one is broken, or one cannot be answered by any number of rounds."""
        findings = judge(rounds.candidate[-1].replace(rounds=rounds), self.limits).findings
        verdicts = [(limit, finding.verdict) for limit, finding in zip(self.limits, findings, strict=True)]
        is_broken = any(verdict == "fail" and limit not in self.waived for limit, verdict in verdicts)
        if is_broken or all(verdict != "invalid" for _, verdict in verdicts):
            return True
        try:
            for limit in self.limits:
                KnownChange.of(rounds, limit.metric.changed or limit.metric)
        except InvalidMeasurement:
            return True
        return False
