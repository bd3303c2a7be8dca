"""The names of metrics, parsed."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from hilbench.errors import InputError
from hilbench.measurement.catalogue import COMMON, PERCENTILES, STATISTICS, VALUES, some_tool_gives
from hilbench.measurement.quantity import Dimension, Quantity, parse_quantity
from hilbench.measurement.spelling import nearest, plain, suggest

_OTHER_WORDS = {"avg": "mean", "average": "mean", "median": "p50", "samples": "count", "worst": "max"}
_INDEX = r"(?:\[([0-9]{1,6})\])?"
_SHARE = re.compile(rf"share ?\( ?latency ?{_INDEX} ?([<>] ?=?) ?([^()]*?) ?\)")
_STATISTIC = re.compile(rf"(latency|jitter){_INDEX}(?:\.(.*))?")
_PERCENTILE = re.compile(r"p([0-9]{1,9}(?:\.[0-9]{1,12})?)")
_NAME = re.compile(r"[^\W\d][\w./-]*(?:\[[^\[\]]+\][\w./-]*)*")
_NAMED_SHARE = re.compile(r"share ?\( ?([^<>()]+?) ?([<>] ?=?) ?([^()]*?) ?\)")
_NAMED_STATISTIC = re.compile(rf"(.+)\.({'|'.join(STATISTICS)}|{_PERCENTILE.pattern})")
_CHANGE = re.compile(r"change ?\( ?(.*?) ?\)")
_BY_TOPIC = re.compile(r"^(share ?\( ?)?(latency|jitter) ?\[(/[^\[\]]*)\]")


@dataclass(frozen=True)
class Metric:
    name: str
    """Tidied."""
    statistic: str | None = None
    """One of STATISTICS, or jitter, percentile or share. None for any other name."""
    series: int | None = None
    quantile: Fraction | None = None
    threshold: Quantity | None = None
    side: str = ">="
    """Which samples a share counts, relative to its threshold."""
    of: str | None = None
    """The distribution that it is read from, unless a value has the whole name. None for `latency`."""
    changed: "Metric | None" = None
    """The metric within `change(...)`."""

    @property
    def dimension(self) -> Dimension | None:
        """None where only the measurement can tell."""
        if self.changed:
            return Dimension.RATIO
        if self.statistic is None or (self.of and self.statistic != "share"):
            return VALUES.get(self.name)
        return {"share": Dimension.RATIO, "count": Dimension.COUNT}.get(self.statistic, Dimension.TIME)

    @property
    def is_of_latency(self) -> bool:
        """Whether it is read from the measurement's own `latency`."""
        return self.statistic is not None and self.of is None

    @property
    def needs_distribution(self) -> bool:
        return self.statistic in ("share", "percentile")


@lru_cache(maxsize=1024)
def parse_metric(text: str) -> Metric:
    """Raises InputError for a name that no measurement can have."""
    name = _BY_TOPIC.sub(r"\1topic[\3].\2", plain(text))
    if match := _CHANGE.fullmatch(name):
        return _change(match[1])
    if match := _STATISTIC.fullmatch(name):
        return _statistic(name, match[1], None if match[2] is None else int(match[2]), match[3] or "")
    if "(" in name.partition("[")[0]:
        return _share(name)
    if not _NAME.fullmatch(name) or _is_slip(name):
        raise unknown_metric(name)
    return _named_statistic(name)


def _change(inner: str) -> Metric:
    if not inner or _CHANGE.fullmatch(inner):
        raise InputError("change(...) takes one metric, as in change(latency.mean)")
    changed = parse_metric(inner)
    return Metric(f"change({changed.name})", changed=changed)


def _named_statistic(name: str) -> Metric:
    match = _NAMED_STATISTIC.fullmatch(name)
    if match and match[3] is None:
        return Metric(name, match[2], of=match[1])
    if match and 0 < (quantile := Fraction(match[3]) / 100) < 1:
        return Metric(name, "percentile", quantile=quantile, of=match[1])
    return Metric(name)


def may_be_negative(name: str) -> bool:
    """Whether a metric can be in any unit: a growth, or a user's own figure such as an offset."""
    is_ours = _STATISTIC.fullmatch(name) or name.startswith("share(") or some_tool_gives(name)
    return name.endswith(".growth") or not is_ours


def unknown_metric(name: str, others: Iterable[str] = ()) -> InputError:
    known = [*dict.fromkeys([*COMMON, *others])]
    if index := re.search(r"\[[0-9]+\]", name):
        known += [f"latency{index[0]}.{statistic}" for statistic in (*STATISTICS, *PERCENTILES)]
    meant = re.sub(r"[a-z]+$", lambda word: _OTHER_WORDS.get(word[0], word[0]), name.lower())
    if f"latency.{meant}" in known:
        meant = f"latency.{meant}"
    return InputError(f"there is no metric {name!r}; {suggest(meant, known)}")


def _is_slip(name: str) -> bool:
    """Whether a name is too near one of ours to be a workload's own."""
    head = re.split(r"[.\[]", name)[0]
    meant = nearest(head, ("latency", "jitter", "throughput"), cutoff=0.83)
    if head == "latency" and "[" in name:
        return True
    return meant is not None and meant not in head


def _subject(family: str, series: int | None) -> str:
    return family if series is None else f"{family}[{series}]"


def _share(name: str) -> Metric:
    match = _SHARE.fullmatch(name)
    if match is None:
        return _named_share(name)
    series, side = None if match[1] is None else int(match[1]), match[2].replace(" ", "")
    threshold = parse_quantity(match[3], Dimension.TIME)
    tidied = f"share({_subject('latency', series)} {side} {threshold.in_full})"
    return Metric(tidied, "share", series, threshold=threshold, side=side)


def _named_share(name: str) -> Metric:
    match = _NAMED_SHARE.fullmatch(name)
    of = match[1] if match else ""
    if not match or not _NAME.fullmatch(of) or of in VALUES or _STATISTIC.fullmatch(of) or _is_slip(of):
        is_change = nearest(name.partition("(")[0].strip(), ["change"])
        form = "a change as change(latency.mean)" if is_change else "a share as share(latency >= 70 us)"
        raise InputError(f"there is no metric {name!r}; write {form}")
    side, threshold = match[2].replace(" ", ""), parse_quantity(match[3], signed=may_be_negative(f"{of}.max"))
    return Metric(f"share({of} {side} {threshold.in_full})", "share", threshold=threshold, side=side, of=of)


def _statistic(name: str, family: str, series: int | None, statistic: str) -> Metric:
    tidied = f"{_subject(family, series)}.{statistic}"
    if family == "jitter":
        if statistic == "max":
            return Metric(tidied, "jitter", series)
    elif statistic in STATISTICS:
        return Metric(tidied, statistic, series)
    elif match := _PERCENTILE.fullmatch(statistic):
        quantile = Fraction(match[1]) / 100
        if not 0 < quantile < 1:
            raise InputError(
                f"there is no metric {name!r}; a percentile lies between 0 and 100, as in latency.p99.9, "
                "and the ends are latency.min and latency.max"
            )
        return Metric(tidied, "percentile", series, quantile=quantile)
    raise unknown_metric(name)
