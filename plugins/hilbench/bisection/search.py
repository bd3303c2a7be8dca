"""Decides, from noisy runs, which commits are good and which are bad."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, variance
from typing import Protocol

from hilbench.bisection.exchange import Sample
from hilbench.bisection.repository import Mark, Repository
from hilbench.errors import InvalidMeasurement
from hilbench.history.wording import with_unit
from hilbench.measurement.change.interval import base_goes_first, unpaired
from hilbench.measurement.quantity import Quantity
from hilbench.text import count

LEAST_RUNS = 4
_TO_MARK = 4.0
"""Evidence for a mark, as a log of odds. A wrong mark ends beside the suspect, where it is found."""
_MOST_FROM_ONE_RUN = 5.0
_LEAST_TO_CONFIRM = 3
_STANDARD_ERRORS = 3.0
_LEAST_SHARE = 0.25
"""Of the change between the ends, which one commit must make to be named."""


class Runs(Protocol):
    def run(self, commit: str, number: int, only: Sample | None) -> Sequence[Sample] | str:
        """That run's figures, measured now unless it was made before; or why the commit gives none."""


@dataclass(frozen=True)
class EndScale:
    """Puts a figure at 0 if it is as at the good end, and at 1 if it is as at the bad end."""

    sample: Sample
    good: Sequence[float]
    bad: Sequence[float]

    def position(self, value: float) -> float:
        low, high = (fmean(map(self._even, end)) for end in (self.good, self.bad))
        return (self._even(value) - low) / (high - low)

    @property
    def noise(self) -> float:
        """The variance of a position."""
        return fmean(variance(map(self.position, end)) for end in (self.good, self.bad))

    @property
    def are_apart(self) -> bool:
        means = unpaired(*([self._even(value) for value in end] for end in (self.good, self.bad)))
        return means is not None and means.differ("early")

    @property
    def is_worse(self) -> bool:
        side = 1 if fmean(self.bad) > fmean(self.good) else -1
        return not self.sample.worse or side in self.sample.worse

    def evidence(self, values: Iterable[float]) -> float:
        """The log of the odds for bad. One spike cannot outweigh several ordinary runs."""
        noise = max(self.noise, 1e-9)
        odds = ((self.position(value) - 0.5) / noise for value in values)
        return sum(max(-_MOST_FROM_ONE_RUN, min(each, _MOST_FROM_ONE_RUN)) for each in odds)

    def shown(self, values: Sequence[float]) -> str:
        return f"{with_unit(fmean(values), self.sample.unit)} in {count(len(values), 'run')}"

    def _even(self, value: float) -> float:
        """The noise of a positive figure is mostly a factor."""
        return math.log(max(value, 1e-300)) if min(*self.good, *self.bad) > 0 else value


@dataclass(frozen=True)
class Culprit:
    commit: str
    step: str
    """What it did to the figure, in words."""


class CommitSearch:
    """It keeps no state but the runs, so the same runs lead it the same way again."""

    def __init__(
        self, repository: Repository, runs: Runs, most_runs: int, say: Callable[[str], None]
    ) -> None:
        self._repository, self._runs, self._most_runs, self._say = repository, runs, most_runs, say
        self._values: dict[str, list[float]] = {}
        self._skipped: set[str] = set()

    def find(self, good: str, bad: str) -> Culprit:
        """Raises InvalidMeasurement if no commit can be named."""
        scale = self._tell_ends_apart(good, bad)
        self._say(f"{scale.sample.title}: good {scale.shown(scale.good)}, bad {scale.shown(scale.bad)}")
        self._values = {good: list(scale.good), bad: list(scale.bad)}
        marks: dict[str, Mark] = {}

        def mark_of(commit: str) -> Mark:
            if (mark := self._mark(commit, scale)) != marks.get(commit):
                self._say(f"{mark}: {self._repository.describe(commit)}")
            marks[commit] = mark
            return mark

        for _ in range(self._most_runs):
            suspect, *skipped = self._repository.bisect(good, bad, mark_of)
            before = self._good_parent([suspect, *skipped], {good, *marks})
            fresh = self._in_turn(before, suspect, scale)
            if all(marks[each] == self._mark(each, scale) for each in (before, suspect) if each in marks):
                return self._conclude(scale, good, suspect, skipped, fresh)
        raise InvalidMeasurement(
            f"commits keep changing between good and bad, so {scale.sample.title} drifts over time;"
            " find what else changes on the board"
        )

    def _tell_ends_apart(self, good: str, bad: str) -> EndScale:
        ends: dict[str, list[Sequence[Sample]]] = {good: [], bad: []}
        for number in range(self._most_runs):
            for commit in (good, bad) if base_goes_first(number) else (bad, good):
                if isinstance(run := self._runs.run(commit, number, None), str):
                    end = "GOOD" if commit == good else "BAD"
                    raise InvalidMeasurement(f"{end} ({commit[:10]}) cannot be measured: {run}")
                ends[commit].append(run)
            scales = _scales(ends[good], ends[bad])
            if apart := [each for each in scales if number + 1 >= LEAST_RUNS and each.are_apart]:
                if worse := [each for each in apart if each.is_worse]:
                    return min(worse, key=lambda each: each.noise)
                if len(apart) == len(scales):
                    break
        raise InvalidMeasurement(_refusal(scales))

    def _mark(self, commit: str, scale: EndScale) -> Mark:
        values = self._values.setdefault(commit, [])
        while commit not in self._skipped and len(values) < self._most_runs:
            if abs(scale.evidence(values)) >= _TO_MARK:
                break
            self._measure(commit, scale)
        return "skip" if commit in self._skipped else "bad" if scale.evidence(values) > 0 else "good"

    def _measure(self, commit: str, scale: EndScale) -> None:
        values = self._values.setdefault(commit, [])
        run = self._runs.run(commit, len(values), scale.sample)
        if not isinstance(run, str) and (value := _value_in(run, scale.sample)) is not None:
            values.append(value)
        else:
            self._skipped.add(commit)

    def _good_parent(self, suspects: Sequence[str], measured: set[str]) -> str:
        parents = [p for commit in suspects for p in self._repository.parents(commit) if p not in suspects]
        return next((each for each in parents if each in measured - self._skipped), parents[0])

    def _in_turn(self, before: str, suspect: str, scale: EndScale) -> tuple[list[float], list[float]]:
        """Fresh runs of both: the earlier ones chose them, and the board may have drifted since."""
        starts = {commit: len(self._values.setdefault(commit, [])) for commit in (before, suspect)}
        old, new = list[float](), list[float]()
        for number in range(self._most_runs):
            for commit in (before, suspect) if base_goes_first(number) else (suspect, before):
                self._measure(commit, scale)
            if self._skipped & {before, suspect}:
                break
            old, new = (self._values[commit][start:] for commit, start in starts.items())
            is_refuted = max(scale.evidence(old), -scale.evidence(new)) > len(old) * _TO_MARK
            if number + 1 >= _LEAST_TO_CONFIRM and (is_refuted or _confirmed_share(scale, old, new)):
                break
        return old, new

    def _conclude(
        self,
        scale: EndScale,
        good: str,
        suspect: str,
        skipped: Sequence[str],
        fresh: tuple[list[float], list[float]],
    ) -> Culprit:
        old, new = fresh
        name, metric = self._repository.describe(suspect), scale.sample.metric
        if len(old) < _LEAST_TO_CONFIRM:
            raise InvalidMeasurement(f"the suspect is {name}, but it or its parent stopped giving figures")
        step = f"{metric} went from {scale.shown(old)} to {scale.shown(new)}"
        if not (share := _confirmed_share(scale, old, new)):
            raise InvalidMeasurement(
                f"no single commit can be named: the search ended at {name}, where {step}."
                " The change may come in several steps, or the board may drift;"
                f" for an earlier step, bisect from {good[:10]} to {suspect[:10]}"
            )
        if skipped:
            names = "".join(f"\n  {self._repository.describe(each)}" for each in (suspect, *skipped))
            raise InvalidMeasurement(f"skipped commits hide the cause; {step} at one of:{names}")
        return Culprit(suspect, f"{step}: {100 * share:.0f} % of the change between GOOD and BAD")


def _confirmed_share(scale: EndScale, old: Sequence[float], new: Sequence[float]) -> float:
    """How much of the whole change lies between the two. Zero if that is little, or may be noise."""
    sides = [list(map(scale.position, side)) for side in (old, new)]
    share, own_noise = fmean(sides[1]) - fmean(sides[0]), fmean(map(variance, sides))
    noise = (scale.noise * (len(scale.good) - 1) + own_noise * (len(old) - 1)) / (
        len(scale.good) + len(old) - 2
    )
    return share if share >= max(_LEAST_SHARE, _STANDARD_ERRORS * math.sqrt(2 * noise / len(old))) else 0


def _value_in(run: Sequence[Sample], wanted: Sample) -> float | None:
    found = (Quantity(value=each.value, unit=each.unit) for each in run if each.key == wanted.key)
    return next((each.to(wanted.unit) for each in found), None)


def _scales(good: Sequence[Sequence[Sample]], bad: Sequence[Sequence[Sample]]) -> list[EndScale]:
    """One for each figure that every run has. If some fail at the bad end, only those."""
    scales = []
    for sample in bad[0]:
        ends = [
            [value for run in end if (value := _value_in(run, sample)) is not None] for end in (good, bad)
        ]
        if all(len(values) == len(bad) for values in ends):
            scales.append(EndScale(sample, *ends))
    at_good, at_bad = ({each.key for run in end for each in run if each.failed} for end in (good, bad))
    return [each for each in scales if each.sample.key in at_bad - at_good] or scales


def _refusal(scales: Sequence[EndScale]) -> str:
    if not scales:
        return "GOOD and BAD have no figure in common; the test must measure the same at both"
    lines = "".join(
        f"\n  {each.sample.title}: good {each.shown(each.good)}, bad {each.shown(each.bad)}"
        for each in scales
    )
    if any(each.are_apart for each in scales):
        return f"BAD is better than GOOD, so there is no regression to find:{lines}"
    return (
        "GOOD and BAD cannot be told apart; check that --build rebuilds what is measured,"
        f" measure for longer, or allow more --runs:{lines}"
    )
