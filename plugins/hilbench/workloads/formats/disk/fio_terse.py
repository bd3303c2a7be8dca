"""fio's terse output, versions 2 to 5: one line of fields for each job, in whole microseconds."""

import re
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.formats.disk.fio_run import DIRECTIONS, MIXED, FioJob, Times, Transfer
from hilbench.workloads.formats.intact import UnreadableLine

START = re.compile(r"[345];fio-|2;[^;]*;\d+;\d+;\d+;")

_WHOLE, _REAL = r"\d{1,19}", r"\d{1,19}\.\d{1,9}"
_TIMES = rf"(?:;{_WHOLE}){{2}}(?:;{_REAL}){{2}}"
_HEAD = re.compile(rf"(?:([345]);fio-[^;]*|2);([^;]*);({_WHOLE});({_WHOLE})")
_TRANSFER = (
    rf"(?:;{_WHOLE}){{4}}(?:{_TIMES}){{2}}(?:;(?:0|{_REAL})%={_WHOLE}){{20}}{_TIMES}"
    rf"(?:;{_WHOLE}){{2}};{_REAL}%(?:;{_REAL}){{2}}"
)
_SAMPLE_COUNTS = rf";{_WHOLE}{_TIMES};{_WHOLE}"
_TAIL = re.compile(rf"(?:;{_REAL}%){{2}}(?:;{_WHOLE}){{3}}(?:;{_REAL}%){{29}}(?:;|$)")
_SHARE_FIELD = 38
_MOST_SHARES = 150


def read_terse(lines: Iterable[str]) -> list[FioJob]:
    jobs: list[FioJob] = []
    shares: Counter[tuple[int, str]] = Counter()
    for number, line in enumerate(lines, 1):
        if not START.match(text := line.strip()):
            continue
        job, transfers = _split(number, text)
        for direction, fields in transfers.items():
            if int(fields[0]) and int(fields[3]):
                job.transfers.append(_transfer(direction, fields))
                # Only their shares of the bandwidth tell a job's copies from its repeated reports.
                is_repeat = any((job.name, job.group) == (other.name, other.group) for other in jobs)
                shares[job.group, direction] += round(float(fields[_SHARE_FIELD][:-1])) or 100
                if is_repeat and shares[job.group, direction] > _MOST_SHARES:
                    raise InvalidMeasurement(
                        f"line {number}: this looks like a second run or report of the job {job.name};"
                        " save each run in a file of its own, without --status-interval,"
                        " and with --group_reporting"
                    )
        jobs.append(job)
    return jobs


def _split(number: int, text: str) -> tuple[FioJob, dict[str, list[str]]]:
    if (head := _HEAD.match(text)) is None:
        raise UnreadableLine(number, text, "fio's terse line")
    block = re.compile(_TRANSFER + (_SAMPLE_COUNTS if head[1] == "5" else ""))
    blocks, at = [], head.end()
    while found := block.match(text, at):
        blocks.append(found[0].split(";")[1:])
        at = found.end()
    if not blocks or not _TAIL.match(text, at):
        raise UnreadableLine(number, text, "fio's terse line")
    # Version 3 has no trims. A further block repeats the others, mixed.
    names = (MIXED,) if len(blocks) == 1 else DIRECTIONS[: 2 if head[1] == "3" else 3]
    job = FioJob(head[2], int(head[3]), f"error {head[4]}" if int(head[4]) else "", has_count=False)
    return job, dict(zip(names, blocks, strict=False))


def _transfer(direction: str, fields: list[str]) -> Transfer:
    kibibytes, speed, iops, milliseconds = map(int, fields[:4])
    worked_out = 1000 * kibibytes / milliseconds
    # Early versions print kB/s here.
    bytes_per_second = 1024 * (speed if abs(speed - worked_out) <= worked_out / 100 else worked_out)
    times = {
        name: Times(1000 * int(fields[at]), 1000 * float(fields[at + 2]), 1000 * int(fields[at + 1]))
        for name, at in (("slat", 4), ("clat", 8), ("lat", 32))
        if float(fields[at + 2])
    }
    printed = (each.split("%=") for each in fields[12:32])
    percentiles = {Fraction(percent): 1000 * int(time) for percent, time in printed if Fraction(percent)}
    if "clat" in times:
        times["clat"].percentiles = percentiles
    count = max(round(iops * milliseconds / 1000), 1)
    return Transfer(direction, milliseconds, iops, bytes_per_second, count, times)
