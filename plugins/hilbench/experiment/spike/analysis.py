"""Adds the stretches of a late sample up, cause by cause."""

from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

from hilbench.budget.explanation import Cause, Kind, Lane, Spike
from hilbench.experiment.spike.blame import TAKEN_AWAY, UNATTRIBUTED, Blame, Blamer, Policies
from hilbench.experiment.spike.events import KernelEvent
from hilbench.experiment.spike.location import SampleLocation, locate

_LEAST_BEFORE = 3000
_MOST_LANES = 10
_BARS_ACROSS = 400


class Slice(NamedTuple):
    start: int
    end: int
    activity: str
    blame: Blame | None
    """None outside the spike."""


@dataclass(frozen=True)
class Analysis:
    spike: Spike
    start: int
    """Of the spike, by the trace's clock."""
    slices: Sequence[Slice]
    """Of its CPU, from a little before it."""

    @property
    def is_cut_off(self) -> bool:
        """More of the trace may tell more."""
        return any(cause.kind == "unattributed" for cause in self.spike.causes)


def analyse(
    events: Sequence[KernelEvent], tool: str, worst: int, began: float, policies: Policies
) -> Analysis | None:
    """`worst` is the tool's largest sample in microseconds, and `began` the uptime at the run's start."""
    location = locate(events, tool, worst)
    if location is None or not location.stretches:
        return None
    blamer = Blamer(location, events, policies)
    whole = [
        Slice(stretch.start, stretch.end, blamer.activity(stretch), blame)
        for stretch, blame in zip(location.stretches, blamer.blames(), strict=True)
    ]
    start = _likeliest_start(location, whole)
    end = start + location.length
    inside = list(_clipped(whole, start, end))
    if missing := location.length - sum(each.end - each.start for each in inside):
        inside.insert(0, Slice(start, start + missing, "unknown", UNATTRIBUTED))
    before = _clipped(whole, start - max(_LEAST_BEFORE, location.length // 4), start)
    slices = [*(each._replace(blame=None) for each in before), *inside]
    causes = _causes(inside)
    spike = Spike(
        microseconds=location.length,
        seconds=round(max(end / 1e6 - began, 0), 2),
        cpu=location.cpu,
        causes=causes,
        doubt=location.doubt or _doubt(causes, inside, location.slack),
        lanes=_lanes(slices, start),
    )
    return Analysis(spike, start, slices)


def _clipped(slices: Sequence[Slice], start: int, end: int) -> Iterator[Slice]:
    for each in slices:
        if (first := max(each.start, start)) < (last := min(each.end, end)):
            yield each._replace(start=first, end=last)


def _likeliest_start(location: SampleLocation, whole: Sequence[Slice]) -> int:
    """Where the measuring threads had least of the CPU."""
    held_up = [each.blame is not None and each.blame.kind != "own" for each in whole]
    starts = [each.start for each in whole]
    sums = [0, *accumulate((each.end - each.start) * held for each, held in zip(whole, held_up, strict=True))]

    def lost_until(time: int) -> int:
        number = bisect_right(starts, time) - 1
        if number < 0:
            return time - starts[0]
        return sums[number] + (min(time, whole[number].end) - starts[number]) * held_up[number]

    first, last = location.earliest, location.earliest + location.slack
    edges = [last, first, *(time - shift for time in starts for shift in (0, location.length))]
    return max(
        (edge for edge in edges if first <= edge <= last),
        key=lambda edge: lost_until(edge + location.length) - lost_until(edge),
    )


def _causes(inside: Sequence[Slice]) -> tuple[Cause, ...]:
    totals: Counter[tuple[Kind, str]] = Counter()
    for each in inside:
        assert each.blame is not None
        totals[each.blame.kind, each.blame.phrase] += each.end - each.start
    return tuple(Cause(kind=kind, phrase=text, microseconds=n) for (kind, text), n in totals.most_common())


def _doubt(causes: Sequence[Cause], inside: Sequence[Slice], slack: int) -> str:
    """The first cause is sure if it stays first however the doubtful time is counted."""
    first, *others = causes
    own = [(s.end - s.start, s.blame) for s in inside if s.blame and s.blame.phrase == first.phrase]
    doubts: Counter[str] = Counter()
    for length, blame in own:
        if blame.doubt:
            doubts[blame.doubt] += length
    length, blame = max(own)
    if length > blame.longest_silence and not blame.doubt:
        doubts[f"the trace is silent for {length / 1000:.3g} ms, so perhaps {TAKEN_AWAY}"] = length
    sure, rival = first.microseconds - doubts.total(), max((c.microseconds for c in others), default=0)
    if doubts and sure <= max(rival, doubts.total()):
        return doubts.most_common(1)[0][0]
    unattributed = sum(cause.microseconds for cause in others if cause.kind == "unattributed")
    rival = max((cause.microseconds for cause in others if cause.kind != "unattributed"), default=0)
    if unattributed and sure <= rival + unattributed:
        return UNATTRIBUTED.doubt
    if slack and sure - slack <= rival + unattributed + slack:
        return f"the trace places the sample only to within {slack} us"
    return ""


def _lanes(slices: Sequence[Slice], origin: int) -> tuple[Lane, ...]:
    """Bars that a picture could not tell apart are joined, which keeps the report small."""
    times: Counter[str] = Counter()
    for each in slices:
        times[each.activity] += each.end - each.start
    named = [label for label, _ in times.most_common(_MOST_LANES)]
    finest = (slices[-1].end - slices[0].start) // _BARS_ACROSS
    bars: dict[str, dict[Kind | None, list[list[int]]]] = defaultdict(lambda: defaultdict(list))
    for each in slices:
        alike = bars[each.activity if each.activity in named else "others"][each.blame and each.blame.kind]
        if alike and each.start - alike[-1][1] <= finest:
            alike[-1][1] = each.end
        else:
            alike.append([each.start, each.end])
    return tuple(
        Lane(
            label=label,
            bars=tuple(
                (kind, start - origin, end - start)
                for kind, alike in bars[label].items()
                for start, end in alike
            ),
        )
        for label in (*named, "others")
        if label in bars
    )
