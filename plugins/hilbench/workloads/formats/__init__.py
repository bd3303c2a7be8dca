"""Readers: a tool's output in, a measurement out.

A reader is `read(lines, hints) -> Measurement`. Its lines keep their "\\n" and are free of terminal escapes
and timestamps. It raises InvalidMeasurement("line 12: cause") where there are no believable figures, and
returns a failed Check where the figures parse but cannot be trusted. Given a duration, it adds a Check
named `COMPLETE`; without that Check, completeness counts as not observed. Other packages add readers
through the entry point group `hilbench.formats`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from difflib import get_close_matches
from importlib.metadata import EntryPoint, entry_points
from pathlib import Path

from pydantic import ValidationError

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement, Unobserved
from hilbench.measurement.text import blocks_of, lines_of, read_blocks
from hilbench.workloads.formats.hints import Hints
from hilbench.workloads.formats.intact import COMPLETE, UnreadableLine
from hilbench.workloads.formats.terminal import clean, unquoted, without_source, without_uptime

__all__ = ["COMPLETE", "Hints", "Reader", "read_file", "read_output", "tools"]

Reader = Callable[[Iterable[str], Hints], Measurement]

_GROUP = "hilbench.formats"
_BUILT_IN = {
    "cyclictest": "rt.cyclictest",
    "fio": "disk.fio",
    "google-benchmark": "google_benchmark",
    "iperf3": "network.iperf3",
    "mpstat": "mpstat",
    "oslat": "rt.oslat",
    "perf": "perf",
    "perf_test": "perf_test",
    "ping": "network.ping",
    "pmqtest": "rt.pairs:read_pmqtest",
    "ptsematest": "rt.pairs:read_ptsematest",
    "ros2": "ros2",
    "rtla": "rt.rtla",
    "sar": "sar",
    "signaltest": "rt.signaltest",
    "sigwaittest": "rt.pairs:read_sigwaittest",
    "stress": "stress",
    "svsematest": "rt.pairs:read_svsematest",
}
_OWN_CLOCK = {"mpstat", "sar"}


def tools() -> list[str]:
    return sorted({*_BUILT_IN, *entry_points(group=_GROUP).names})


def read_file(tool: str, path: Path, hints: Hints | None = None) -> Measurement:
    """Streams a saved output. Errors begin with the file, and the line where there is one."""
    try:
        return _read(tool, read_blocks(Path(path)), hints or Hints())
    except InvalidMeasurement as error:
        located = re.match(r"line (\d+: .*)", str(error), re.DOTALL)
        raise InvalidMeasurement(f"{path}:{located[1]}" if located else f"{path}: {error}") from None


def read_output(tool: str, data: bytes, hints: Hints | None = None) -> Measurement:
    return _read(tool, blocks_of([data]), hints or Hints())


class _CleanBlocks:
    def __init__(self, tool: str, blocks: Iterable[str]) -> None:
        self._tool = tool
        self._blocks = blocks
        self.unended_line: int | None = None
        """The number of the last line, once it has been read, if it has no newline."""

    def __iter__(self) -> Iterator[str]:
        # In the output of another package's tool, a quote mark or a name may be part of the format.
        built_in = self._tool in _BUILT_IN
        lines = 0
        for block in without_uptime(map(unquoted, self._blocks) if built_in else self._blocks):
            text = clean(block, own_clock=self._tool in _OWN_CLOCK)
            lines += text.count("\n")
            self.unended_line = None if text.endswith("\n") else lines + 1
            yield unquoted(without_source(text)) if built_in else text


def _read(tool: str, blocks: Iterable[str], hints: Hints) -> Measurement:
    read = _reader(tool)
    cleaned = _CleanBlocks(tool, blocks)
    try:
        measurement = read(lines_of(cleaned), hints)
    except ValidationError as error:
        problem = error.errors()[0]
        raise InvalidMeasurement(f"the {tool} reader found an unusable figure: {problem['msg']}") from None
    except UnreadableLine as error:
        if error.number == cleaned.unended_line:
            raise InvalidMeasurement(f"{error}; the file ends in mid-line here, as if truncated") from None
        raise
    if not (measurement.latency or measurement.values or measurement.ranges or measurement.faults):
        detail = f"the {tool} reader found no samples and no other figures in this output"
        measurement = measurement.with_checks(Check(name="samples", passed=False, detail=detail))
    if COMPLETE in [each.name for each in measurement.checks] + [
        each.name for each in measurement.unobserved
    ]:
        return measurement
    reason = (
        "no duration was given (--duration), and a run that is stopped early prints the same as a whole one"
        if hints.duration is None
        else f"--duration {hints.duration} was not enforced, since the {tool} reader returned no check "
        f"named {COMPLETE!r}"
    )
    return measurement.with_checks(
        Unobserved(name=COMPLETE, detail=f"could not check completeness: {reason}")
    )


def _reader(tool: str) -> Reader:
    if tool in _BUILT_IN:
        entry = EntryPoint(tool, f"{__name__}.{_BUILT_IN[tool]}", _GROUP)
    elif tool in (added := entry_points(group=_GROUP)).names:
        entry = added[tool]
    else:
        known = get_close_matches(tool, tools(), n=1) or tools()
        raise InputError(f"there is no reader for the tool {tool!r}; use {', '.join(known)}")
    try:
        found = entry.load()
    except (ImportError, AttributeError) as error:
        raise InputError(f"the reader for {tool}, {entry.value}, cannot be loaded: {error}") from error
    reader: Reader = getattr(found, "read", found)
    return reader
