"""Checks of one thread's figures against each other."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Series

UNSET_MIN = 1_000_000
"""Where the minimum starts. In nanoseconds, every sample can lie above it."""

Whole = Annotated[int, Field(gt=-(2**64), lt=2**64)]
Figure = Whole | Annotated[float, Field(gt=-1e20, lt=1e20)]
Tally = Annotated[int, Field(ge=0, lt=2**64)]


class Fields(BaseModel):
    """Part of a JSON document. Other keys come and go with the version."""

    model_config = ConfigDict(strict=True, defer_build=True)


_F = TypeVar("_F", bound=Fields)


def threads_of(document: dict[str, Any], fields: type[_F]) -> list[_F]:
    threads = document.get("thread")
    if not isinstance(threads, dict) or not threads:
        raise InvalidMeasurement("the JSON has no results under the key 'thread'")
    names = [str(index) for index in range(len(threads))]
    if set(threads) != set(names) or document.get("num_threads", len(threads)) != len(threads):
        raise InvalidMeasurement("the JSON's threads do not match its num_threads")
    if document.get("return_code", 0) != 0:
        raise InvalidMeasurement("the JSON's return_code says that the run failed")
    try:
        return [fields.model_validate(threads[name]) for name in names]
    except ValidationError as error:
        problem = error.errors()[0]
        key = ".".join(str(part) for part in problem["loc"] if "constrained" not in str(part))[:80]
        raise InvalidMeasurement(f"a thread in the JSON has no usable {key!r}: {problem['msg']}") from None


def verify(index: int, series: Series) -> None:
    if series.count <= 0:
        raise InvalidMeasurement(f"thread {index} took no samples, so its figures mean nothing")
    if series.min < 0:
        raise InvalidMeasurement(f"thread {index} has a negative minimum, {series.min}, which is no latency")
    mean = series.min if series.mean is None else series.mean
    if series.min > series.max or not series.min - 1 <= mean <= series.max + 1:
        raise contradiction(
            index, f"min {series.min}, mean {series.mean} and max {series.max} are out of order"
        )


def verify_buckets(index: int, series: Series) -> None:
    """For a histogram whose bucket k holds the samples equal to k."""
    verify(index, series)
    if (histogram := series.histogram) is None:
        return
    counts, overflows = histogram.counts, histogram.overflows
    top = max(counts, default=-1)
    if overflows < 0:
        raise contradiction(index, f"its buckets hold more than its {series.count} samples")
    if counts and min(counts) != series.min:
        raise contradiction(index, f"its lowest bucket is {min(counts)}, but its minimum {series.min}")
    if series.max < histogram.end if overflows else series.max != top:
        raise contradiction(
            index, f"its highest bucket is {top}, with {overflows} overflows, but its maximum {series.max}"
        )


def mean_fits(series: Series, slack: float) -> bool:
    """Whether its buckets can give a mean that is within `slack` of the one that it states."""
    if (histogram := series.histogram) is None:
        return True
    overflows = histogram.overflows
    inside = sum(value * count for value, count in histogram.counts.items())
    least = inside + (series.max + (overflows - 1) * histogram.end if overflows else 0)
    low, high = total_latency(series)
    return max(least - high, low - inside - overflows * series.max) <= slack * series.count


def total_latency(series: Series) -> tuple[float, float]:
    """Bounds on the sum of all samples, from a mean that was truncated or rounded to two places."""
    mean = series.mean or 0
    return (mean - 0.01) * series.count, (mean + (1 if series.mean_truncated else 0.01)) * series.count


def continues(earlier: Sequence[Series], later: Sequence[Series]) -> bool:
    """Whether both can be totals of one run."""
    return len(earlier) <= len(later) and all(
        old.count <= new.count and old.max <= new.max for old, new in zip(earlier, later, strict=False)
    )


def either(text: list[Series], document: list[Series]) -> list[Series]:
    """For a log with both forms. The text has more settings; the JSON is written later."""
    if not continues(text, document):
        raise InvalidMeasurement("the text shows more than the JSON; save each run in a file of its own")

    def outline(series: list[Series]) -> list[tuple[object, ...]]:
        return [(one.count, one.max, one.histogram is None) for one in series]

    return text if outline(text) == outline(document) else document


def contradiction(index: int, what: str) -> InvalidMeasurement:
    return InvalidMeasurement(f"the figures of thread {index} contradict each other: {what}")
