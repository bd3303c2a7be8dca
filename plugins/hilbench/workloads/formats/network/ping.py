"""ping, from iputils, BusyBox, inetutils, toybox or BSD: a line for each reply, then statistics.

iputils translates its words, so the lines are recognised by their shape.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from decimal import Decimal

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Histogram, Latency, Series
from hilbench.measurement.measurement import Check, Measurement, Range, Timeline
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.hints import Hints
from hilbench.workloads.formats.intact import COMPLETE, UnreadableLine, lasted, unsplit

_TIME = r"(\d{1,9}(?:[.,]\d{1,3})?)"
_MS = r" ?(?:ms|毫秒|ミリ秒|мс|მწმ|mts)(?!\w)"
_START = re.compile(r"(?:PING6?|Ping) ?\S* ?\(.*\d")
_REPLY = re.compile(r"\d+ \D.*[ :](?:icmp_)?[sr]eq=\d+")
_REPLY_TIME = re.compile(rf" \w+={_TIME}{_MS}(.*)")
_NOT_COUNTED = re.compile(r"\((?!DIFFERENT ADDRESS).*!\)")
_HEADING = re.compile(r"--- .*ping.* ---", re.IGNORECASE)
_ENGLISH_COUNTS = re.compile(r"\d+ packets transmitted")
_COUNTS = re.compile(r"\D*(\d{1,12})\D+(\d{1,12})(\D.*?)(?<![\d.])(-?\d{1,12}(?:[.,]\d+)?(?:e-\d+)?) ?%(.*)")
_EXTRA = re.compile(r"(\d{1,12}) (duplicates|errors|corrupted)")
_TIMES = re.compile(rf"[^=]+/[^=]+/[^=]+= {_TIME}/{_TIME}/{_TIME}(?:/[^ /]+)?{_MS}")
_COMMAND = re.compile(r"(?:^|[#$%>] )(?:sudo )?(?:busybox |toybox )?(?:/\S*/)?ping[46]?((?: [^\s|;&<>]+)+)")
_REFUSED = {
    " is alive!": "this BusyBox ping prints no times; build it with FEATURE_FANCY_PING, or use iputils",
    "time of day goes back": "the clock was set during the run, so its times are wrong; measure again",
    "forged packets": "more replies came than requests were sent; ping one host",
    "Reply from ": "this is the ping of Windows, which hilbench does not read",
    '"transmitted"': "ping's JSON is not read; leave out -j",
}
_REFUSAL = re.compile("|".join(_REFUSED))
_LONGEST_LINE = 1000
_MOST_POINTS = 500
_MILLISECOND = 1000


@dataclass
class _PingLog:
    """Times are in microseconds."""

    replies: Counter[int] = field(default_factory=Counter)
    slowest: list[int] = field(default_factory=list)
    """Of each `stride` replies in turn."""
    stride: int = 1
    timed: int = 0
    has_decimals: bool = False
    sent: int | None = None
    received: int = 0
    extras: dict[str, int] = field(default_factory=dict)
    seconds: float | None = None
    times: tuple[int, ...] = ()
    """The least, the mean and the most."""
    step: int = 1
    """What the last digit of `times` stands for."""
    options: str | None = None
    complaint: str = ""

    def add(self, printed: str) -> None:
        time = _microseconds(printed)
        self.replies[time] += 1
        self.has_decimals |= not printed.isdigit()
        if self.timed % self.stride:
            self.slowest[-1] = max(self.slowest[-1], time)
        else:
            if len(self.slowest) == _MOST_POINTS:
                self.slowest = [*map(max, self.slowest[::2], self.slowest[1::2])]
                self.stride *= 2
            self.slowest.append(time)
        self.timed += 1

    def option(self, letter: str) -> float | None:
        given = re.search(rf" -[46AaDdfnOqUv]*{letter} ?(\d*\.?\d+)(?: |$)", self.options or "")
        return float(given[1]) if given else None


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    hints.agree("ms")
    log = _parse(lines)
    sent, lost = log.sent or 0, (log.sent or 0) - log.received
    counts = {"sent": sent, "received": log.received, "lost": lost, **log.extras}
    values = {name: Quantity(value=count) for name, count in counts.items() if name != "corrupted"}
    values["lost.share"] = Quantity(value=100 * lost / sent, unit="%")
    if log.seconds is not None:
        values["elapsed"] = Quantity(value=log.seconds, unit="s")
    notes = (
        [f"{lost} of {sent} requests got no reply, and are in no latency figure; limit lost"] if lost else []
    )
    if log.extras.get("duplicates"):
        notes.append("ping counts duplicate replies in its minimum, mean and maximum")
    measurement = Measurement(tool="ping", values=values, notes=tuple(notes))
    return _with_times(measurement, log, _interval(log, hints)).with_checks(*_completeness(log, hints))


def _microseconds(printed: str) -> int:
    return int(Decimal(printed.replace(",", ".")) * _MILLISECOND)


def _parse(lines: Iterable[str]) -> _PingLog:
    log, has_begun, previous = _PingLog(), False, ""
    for number, line in enumerate(unsplit(lines), 1):
        if not (text := " ".join(line[:_LONGEST_LINE].replace("^C", "").split())):
            continue
        if refused := _REFUSAL.search(text):
            raise InvalidMeasurement(f"line {number}: {_REFUSED[refused[0]]}")
        is_reply = _REPLY.match(text)
        is_counts = _HEADING.search(previous) or _ENGLISH_COUNTS.match(text)
        is_start = _START.match(text)
        if (is_start and has_begun) or ((is_reply or is_counts) and log.sent is not None):
            raise InvalidMeasurement(f"line {number}: a second run begins; save each in a file of its own")
        has_begun |= bool(is_start or is_reply or is_counts)
        if is_counts:
            _take_counts(log, number, text)
        elif not is_reply:
            _take_other(log, number, text, has_begun)
        elif (timed := _REPLY_TIME.search(text)) and not _NOT_COUNTED.search(timed[2]):
            log.add(timed[1])
        previous = text
    if log.sent is None:
        raise InvalidMeasurement(_why_no_statistics(log, has_begun))
    return log


def _take_other(log: _PingLog, number: int, text: str, has_begun: bool) -> None:
    if log.sent is not None and not log.times and re.match(r"(?:rtt|round-trip) [^=]+/", text):
        if (times := _TIMES.match(text)) is None:
            raise UnreadableLine(number, text, "the line of times")
        log.times = tuple(map(_microseconds, times.groups()))
        log.step = _MILLISECOND // 10 ** len(times[3].replace(",", ".").partition(".")[2])
    elif re.match(r"(?:ping[46]?|connect): ", text):
        log.complaint = text
    elif not has_begun and (command := _COMMAND.search(text)):
        log.options = command[1]


def _why_no_statistics(log: _PingLog, has_begun: bool) -> str:
    if log.complaint:
        return f"ping ended without statistics, and says: {log.complaint}"
    if has_begun:
        return (
            "the statistics are missing, so the loss is unknown: ping was killed, or the output is truncated;"
            " end ping with -c, -w or SIGINT"
        )
    return "there is no output of ping here"


def _take_counts(log: _PingLog, number: int, text: str) -> None:
    if text.startswith("0 packets transmitted"):
        raise InvalidMeasurement(f"line {number}: ping sent nothing. {log.complaint}".strip())
    if (counts := _COUNTS.match(text)) is None:
        raise UnreadableLine(number, text, "the line of counts")
    sent, received, loss = int(counts[1]), int(counts[2]), float(counts[4].replace(",", "."))
    if not sent or received > sent or abs(100 * (sent - received) / sent - loss) >= 1:
        raise InvalidMeasurement(f"line {number}: the counts do not fit the share that was lost: {text!r}")
    log.sent, log.received = sent, received
    named = {name: int(count) for count, name in _EXTRA.findall(counts[3])}
    if _ENGLISH_COUNTS.match(text) or not re.search(r"\d", counts[3]):
        log.extras = {"duplicates": 0} | named
    if elapsed := re.search(rf"(\d{{1,12}}){_MS}", counts[5]):
        log.seconds = int(elapsed[1]) / 1000


def _with_times(measurement: Measurement, log: _PingLog, interval: float | None) -> Measurement:
    is_whole = bool(log.replies) and log.timed == log.received
    if log.timed > log.received and log.extras.get("duplicates") == 0:
        raise InvalidMeasurement(
            f"there are {log.timed} replies, but the statistics count {log.received}; "
            "if the file holds two runs, save each in a file of its own"
        )
    if log.step == _MILLISECOND and not log.has_decimals and is_whole:
        return _with_whole_milliseconds(measurement, log)
    # toybox before 0.8.3 prints 0/0/MEAN.
    if not log.times or (log.step == _MILLISECOND and not log.times[0]):
        if log.replies:
            raise InvalidMeasurement("the statistics lack their line of times: the output is truncated")
        why = "ping printed no times; they need a size of 16 bytes or more, and the statistics' last line"
        return measurement.replace(unavailable={"latency": why if log.received else "no reply came"})
    _require_agreement(log, is_whole)
    least, mean, most = log.times
    histogram = Histogram(counts=dict(sorted(log.replies.items()))) if is_whole else None
    series = Series(count=log.received, min=least, mean=mean, max=most, histogram=histogram)
    measurement = measurement.replace(latency=Latency(unit="us", series=(series,)))
    if log.step > 1:
        measurement = measurement.replace(ranges=_ranges(series, log.step))
    if not is_whole:
        shown = f"the output shows {log.timed} replies and counts {log.received}"
        return measurement.with_notes(f"{shown}, so it has no percentiles; save every line, without -q or -f")
    if log.received != log.sent or not (interval := _spacing(log, interval)):
        return measurement
    points = tuple((round(n * log.stride * interval, 3), time) for n, time in enumerate(log.slowest))
    return measurement.replace(timelines=(Timeline(name="latency.max", unit="us", points=points),))


def _require_agreement(log: _PingLog, is_whole: bool) -> None:
    """A reply's line may have only three digits, cut off or rounded."""
    least, mean, most = log.times
    slack = max(log.step, most / 100)
    fits = least <= mean + 1 <= most + 2 and all(
        least - slack <= time <= most + slack for time in log.replies
    )
    if is_whole and log.extras.get("duplicates") == 0:
        average = sum(time * count for time, count in log.replies.items()) / log.timed
        fits &= max(log.replies) >= most - slack and abs(average - mean) <= 2 * log.step + mean / 100
    if not fits:
        raise InvalidMeasurement(
            "the times in the statistics contradict each other or the replies: "
            "the output is damaged, or holds parts of two runs"
        )


def _with_whole_milliseconds(measurement: Measurement, log: _PingLog) -> Measurement:
    """toybox subtracts two clock readings that lack their decimals."""
    times = sorted(log.replies.items())
    series = Series(
        count=log.received,
        min=times[0][0],
        mean=sum(time * count for time, count in times) / log.received,
        max=times[-1][0],
        groups=tuple((max(time - _MILLISECOND, 0), time + _MILLISECOND, count) for time, count in times),
    )
    latency = Latency(unit="us", series=(series,))
    return measurement.replace(latency=latency, ranges=_ranges(series, _MILLISECOND))


def _ranges(series: Series, step: int) -> dict[str, Range]:
    reason = f"this ping prints steps of {step / _MILLISECOND:g} ms; use that of iputils or a recent BusyBox"

    def around(time: float, error: int) -> Range:
        low, high = (Quantity(value=max(time + sign * error, 0), unit="us") for sign in (-1, 1))
        return Range(low=low, high=high, reason=reason)

    figures = {"min": series.min, "mean": series.mean or 0, "max": series.max}
    return {
        f"{subject}.{name}": around(time, step)
        for subject in ("latency", "latency[0]")
        for name, time in figures.items()
    } | dict.fromkeys(("jitter.max", "jitter[0].max"), around(series.max - series.min, 2 * step))


def _interval(log: _PingLog, hints: Hints) -> float | None:
    if hints.interval is not None:
        return hints.interval.to("s")
    if log.options is None or re.search(r" -\w*[Af]", log.options):
        return None
    return log.option("i") or (None if " -i" in log.options or "--interval" in log.options else 1)


def _spacing(log: _PingLog, interval: float | None) -> float | None:
    """iputils often takes longer over each request than it was told to."""
    return log.seconds / (log.sent - 1) if log.seconds and log.sent and log.sent > 1 else interval


def _completeness(log: _PingLog, hints: Hints) -> list[Check]:
    sent, asked = log.sent or 0, log.option("c")
    if asked and sent < asked and log.option("w") is None:
        detail = f"the run was cut short: ping sent {sent} of the {asked:.0f} requests in its command"
        return [Check(name=COMPLETE, passed=False, detail=detail)]
    spacing = _spacing(log, _interval(log, hints))
    if spacing is None and hints.duration is not None:
        detail = (
            f"this ping does not print how long it ran, so it cannot prove {hints.duration}; give --interval"
        )
        return [Check(name=COMPLETE, passed=False, detail=detail)]
    seconds = sent * (spacing or 0)
    return lasted(seconds, hints, slack=seconds / 100)
