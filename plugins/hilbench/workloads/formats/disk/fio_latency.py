"""Turns fio's times into series. By default, fio keeps percentiles for the completion alone."""

import math
from collections.abc import Sequence

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Histogram, Latency, Series
from hilbench.measurement.measurement import Measurement, Range
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.disk.fio_run import Times, Transfer

_LAST_BIN = 16 * 10**9
"""fio counts all that is slower in one bin, at about 17 s."""
_BIN_ERROR = 0.02
_SLIGHT_SUBMISSION = 0.25


def with_latency(measurement: Measurement, name: str, transfers: Sequence[Transfer]) -> Measurement:
    """From submission to completion, with one series for each transfer."""
    totals = [total for each in transfers if (total := _total(each))]
    if len(totals) < len(transfers):
        why = "fio did not time each request; leave out gtod_reduce and disable_lat"
        return measurement.replace(unavailable=measurement.unavailable | {name: why})
    series = [
        series_of(total, _distributed(each, total), each.count)
        for each, total in zip(transfers, totals, strict=True)
    ]
    return with_series(measurement, name, series, [total.error for total in totals])


def with_series(
    measurement: Measurement, name: str, series: Sequence[Series], errors: Sequence[int]
) -> Measurement:
    """`errors` say how far each one's true maximum may lie from its printed one."""
    ranges = dict(measurement.ranges)
    subjects = {name: range(len(series))}
    if name == "latency":
        subjects |= {f"latency[{n}]": range(n, n + 1) for n in range(len(series))}
    for subject, members in subjects.items():
        if any(errors[n] for n in members):
            low, high = (max(series[n].max + sign * errors[n] for n in members) for sign in (-1, 1))
            ranges[f"{subject}.max"] = _rounded(low, high)
            if name == "latency":
                least = min(series[n].min for n in members)
                ranges[subject.replace("latency", "jitter") + ".max"] = _rounded(low - least, high - least)
    latency = Latency(unit="ns", series=tuple(series))
    if name == "latency":
        return measurement.replace(latency=latency, ranges=ranges)
    return measurement.replace(distributions=measurement.distributions | {name: latency}, ranges=ranges)


def percentile_notes(transfers: Sequence[Transfer]) -> list[str]:
    of_completion = [each for each in transfers if _has_ranks(each, "clat") and not _has_ranks(each, "lat")]
    remedy = "run fio with --lat_percentiles=1"
    if any(_submission_matters(each) for each in of_completion):
        return [
            "latency has no percentiles, since fio's leave out a long submission; limit clat.p99,"
            f" or {remedy}"
        ]
    if any("slat" in each.times for each in of_completion):
        return [f"percentiles and shares are of the completion, and leave out the submission; {remedy}"]
    return []


def series_of(summary: Times, ranks: Times | None, count: int) -> Series:
    if not summary.min <= summary.mean + 1000 <= summary.max + summary.error + 2000:
        raise InvalidMeasurement("a mean latency lies outside its minimum and maximum: the output is damaged")
    series = Series(count=summary.count or count, min=summary.min, mean=summary.mean, max=summary.max)
    if ranks is None:
        return series
    most = summary.max + summary.error
    printed = [time for _, time in sorted(ranks.percentiles.items())]
    # A table may be rounded up to whole milliseconds.
    ceiling = most * (1 + _BIN_ERROR) + (10**6 if most > 10**7 else 2000)
    if printed != sorted(printed) or max([*printed, *ranks.bins], default=0) > ceiling:
        raise InvalidMeasurement("the percentiles fall, or exceed the maximum: the output is damaged")
    if ranks.bins and sum(ranks.bins.values()) == (ranks.count or series.count):
        counts = {time: n for time, n in sorted(ranks.bins.items()) if time < _LAST_BIN}
        beyond = sum(ranks.bins.values()) - sum(counts.values())
        histogram = Histogram(counts=counts, overflows=beyond, buckets=_LAST_BIN if beyond else None)
        return series.model_copy(update={"histogram": histogram, "count": sum(ranks.bins.values())})
    return series.model_copy(update={"groups": _groups(ranks, series.count, most)})


def _groups(ranks: Times, count: int, most: int) -> tuple[tuple[int, int, int], ...]:
    """A percentile is one sample. The samples between two percentiles lie between their values."""
    groups, done, low = [], 0, ranks.min
    for percent, time in sorted(ranks.percentiles.items()):
        rank = math.ceil(percent * count / 100)
        if done < rank <= count and time < _LAST_BIN:
            groups += [(min(low, time), time, rank - done - 1), (time, time, 1)]
            done, low = rank, time
    groups.append((low, max(low, most), count - done))
    return tuple(group for group in groups if group[2]) if done else ()


def _total(transfer: Transfer) -> Times | None:
    """Without a separate submission, the completion is all that there is."""
    return transfer.times.get("lat") or (None if "slat" in transfer.times else transfer.times.get("clat"))


def _has_ranks(transfer: Transfer, name: str) -> bool:
    return name in transfer.times and bool(transfer.times[name].percentiles or transfer.times[name].bins)


def _submission_matters(transfer: Transfer) -> bool:
    total = _total(transfer)
    return (
        total is not None
        and transfer.times["clat"].mean < (1 - _SLIGHT_SUBMISSION) * total.mean
        and ("slat" in transfer.times)
    )


def _distributed(transfer: Transfer, total: Times) -> Times | None:
    if _has_ranks(transfer, "lat"):
        return total
    return (
        transfer.times["clat"] if _has_ranks(transfer, "clat") and not _submission_matters(transfer) else None
    )


def _rounded(low: float, high: float) -> Range:
    ends = (Quantity(value=max(end, 0), unit="ns") for end in (low, high))
    return Range(low=next(ends), high=next(ends), reason="fio's text drops the last digits; use its JSON")
