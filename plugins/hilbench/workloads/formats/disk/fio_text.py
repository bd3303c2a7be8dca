"""fio's normal output, from version 2 on. Each line has a unit of its own, and large figures lose digits."""

import re
from collections.abc import Iterable
from fractions import Fraction

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.formats.disk.fio_run import DIRECTIONS, MIXED, FioJob, Times, Transfer
from hilbench.workloads.formats.intact import UnreadableLine

JOB = re.compile(r"(.*): \(groupid=(\d{1,9}), jobs=\d+\): err= ?(\d+)(?: (\(.*\)))?: pid=")
ALL_CLIENTS = "All clients"

_NUMBER = r"\d{1,19}(?:\.\d{1,19})?"
_SCALED = rf"{_NUMBER} ?(?:[kKMGTP]i?)?"
_TRANSFER = re.compile(r"(read|write|trim|mixed) ?: (?:IOPS|io)=")
_RATES = (
    re.compile(
        rf"IOPS=(?P<iops>{_SCALED}), BW=(?P<bw>{_SCALED})(?P<unit>B|bit)/s"
        rf" \((?P<again>{_SCALED})(?:B|bit)/s\).*/(?P<ms>\d+)msec\)"
    ),
    re.compile(rf"bw=(?P<bw>{_SCALED})(?P<unit>B|bit)/s, iops=(?P<iops>{_SCALED}), runt= ?(?P<ms>\d+)msec"),
)
_TIMES = re.compile(r"(slat|clat|lat|sync) \(([num])sec\): min=")
_FIGURES = re.compile(rf"({_SCALED}), max= ?({_SCALED}), avg= ?({_NUMBER}), stdev= ?\S+")
_TABLE = re.compile(r"(slat|clat|lat|sync) percentiles \(([num])sec\):")
_CELL = rf"({_NUMBER})th=\[ ?(\d{{1,19}})\]"
_ROW = re.compile(rf"\|(?: ?{_CELL},?)+")
_ISSUED = re.compile(
    r"issued[^:]*: total=(?:r=)?(\d+)[,/](?:w=)?(\d+)(?:[,/](?:d=)?(\d+))?(?:,(\d+))?,? short"
)
_TOTAL = re.compile(rf"(READ|WRITE|TRIM|MIXED): .*?io=({_SCALED})B.*msec")
_NANOSECONDS = {"n": 1, "u": 10**3, "m": 10**6}
_POWERS = {"": 0, "K": 1, "M": 2, "G": 3, "T": 4, "P": 5}


def read_text(lines: Iterable[str]) -> list[FioJob]:
    reader = _TextReader()
    for number, line in enumerate(lines, 1):
        reader.take(number, " ".join(line[:1000].split()).replace(" ,", ","))
    return reader.finish()


def _scaled(printed: str, base: int = 1000) -> tuple[Fraction, Fraction]:
    """The figure, and how far rounding may have moved it. Before version 3, K may be 1024."""
    digits, prefix, binary = re.findall(r"([\d.]+) ?([A-Za-z]?)(i?)", printed)[0]
    scale = (1024 if binary else base) ** _POWERS[prefix.upper()]
    # Those versions also drop the zeros that follow the point.
    decimals = 0 if prefix == "K" and not binary else len(digits.partition(".")[2])
    return Fraction(digits) * scale, Fraction(scale if prefix else 0, 10**decimals)


def _with_carry(figure: float, step: float, estimate: float) -> float:
    """Up to version 3.25, fio prints 11.96 as 11.0. Another figure of the same report shows that."""
    carried = figure + 10 * step
    return carried if step and figure % (10 * step) == 0 and abs(estimate - carried) <= 2 * step else figure


class _TextReader:
    def __init__(self) -> None:
        self._jobs: list[FioJob] = []
        self._table: tuple[dict[Fraction, int], int] | None = None
        self._group: int | None = None
        """Whose totals are being read, after the last job."""
        self._totals: dict[tuple[int, str], Fraction] = {}
        self._base = 1000

    def take(self, number: int, text: str) -> None:
        if head := JOB.match(text):
            if self._group is not None:
                raise InvalidMeasurement(
                    f"line {number}: a second report begins; save each run in a file of its own,"
                    " without --status-interval"
                )
            error = f"error {head[3]} {head[4] or ''}".strip() if int(head[3]) else ""
            self._jobs.append(FioJob(head[1], int(head[2]), error))
        elif group := re.match(r"Run status group (\d{1,9}) ", text):
            self._group = int(group[1])
        elif self._group is not None:
            if total := _TOTAL.match(text):
                self._totals[self._group, total[1].lower()] = _scaled(total[2], self._base)[0]
        elif self._jobs:
            self._take_figures(self._jobs[-1], number, text)

    def finish(self) -> list[FioJob]:
        if any(job.error for job in self._jobs):
            return self._jobs
        moved: dict[tuple[int, str], float] = {}
        for job in (job for job in self._jobs if job.name != ALL_CLIENTS):
            for each in job.transfers:
                if not each.count or (job.group, each.direction) not in self._totals:
                    raise InvalidMeasurement(
                        f"the report of the job {job.name} is truncated;"
                        " save it up to the lines of 'Run status'"
                    )
                size = each.bytes_per_second * each.milliseconds / 1000
                moved[job.group, each.direction] = moved.get((job.group, each.direction), 0) + size
        is_remote = any(job.name == ALL_CLIENTS for job in self._jobs)
        for (group, direction), total in self._totals.items():
            if direction != MIXED and not is_remote and moved.get((group, direction), 0) < 0.95 * total:
                raise InvalidMeasurement(
                    f"the jobs' {direction}s do not add up to those of group {group}: a report is missing"
                )
        return self._jobs

    def _take_figures(self, job: FioJob, number: int, text: str) -> None:
        if text.startswith("|") and self._table is not None:
            if not _ROW.fullmatch(text):
                raise UnreadableLine(number, text, "the row of percentiles")
            percentiles, scale = self._table
            percentiles |= {Fraction(p): int(time) * scale for p, time in re.findall(_CELL, text)}
        elif "percentiles" in text:
            table = _TABLE.fullmatch(text)
            times = table and self._times(job, table[1])
            self._table = (times.percentiles, _NANOSECONDS[table[2]]) if table and times else None
        elif start := _TRANSFER.match(text):
            job.transfers.append(self._transfer(start[1], number, text))
        elif start := _TIMES.match(text):
            self._take_times(job, start, number, text)
        elif issued := _ISSUED.match(text):
            *counts, syncs = (int(count or 0) for count in issued.groups())
            by_direction = dict(zip(DIRECTIONS, counts, strict=True)) | {MIXED: sum(counts)}
            for each in job.transfers:
                each.count = by_direction[each.direction]
                estimate = 1000 * each.count / (each.milliseconds or 1)
                each.iops = _with_carry(each.iops, 2 * each.iops_error, estimate)
            if job.sync:
                job.sync.count = syncs
        elif (errors := re.match(r"errors ?: total=([1-9]\d*)", text)) and not job.error:
            job.error = f"{errors[1]} errors"

    @staticmethod
    def _times(job: FioJob, name: str) -> Times | None:
        return job.sync if name == "sync" else job.transfers[-1].times.get(name) if job.transfers else None

    def _transfer(self, direction: str, number: int, text: str) -> Transfer:
        new, old = (pattern.search(text) for pattern in _RATES)
        if (rates := new or old) is None:
            raise UnreadableLine(number, text, f"the line of {direction}s")
        self._base = 1000 if new else 1024
        iops, iops_step = _scaled(rates["iops"])
        speed, step = map(float, _scaled(rates["bw"], self._base))
        if new:
            speed = _with_carry(speed, step, float(_scaled(new["again"])[0]))
        rounding, per_byte = 2 if new else 1, 8 if rates["unit"] == "bit" else 1
        return Transfer(
            direction,
            int(rates["ms"]),
            float(iops),
            speed / per_byte,
            iops_error=float(iops_step / rounding),
            bytes_error=step / rounding / per_byte,
        )

    def _take_times(self, job: FioJob, start: re.Match[str], number: int, text: str) -> None:
        figures = _FIGURES.fullmatch(text[start.end() :].strip())
        if figures is None or self._times(job, start[1]) or not (job.transfers or start[1] == "sync"):
            raise UnreadableLine(number, text, "the line of latencies")
        scale = _NANOSECONDS[start[2]]
        most, step = _scaled(figures[2])
        may_lack_carry = figures[2].endswith(".0k")
        error = int((10 * step if may_lack_carry else step or 1) * scale)
        times = Times(
            int(_scaled(figures[1])[0] * scale),
            float(Fraction(figures[3]) * scale),
            int(most * scale),
            error if error > _NANOSECONDS["u"] else 0,
        )
        if start[1] == "sync":
            job.sync = times
        else:
            job.transfers[-1].times[start[1]] = times
