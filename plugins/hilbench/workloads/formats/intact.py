"""Guards against output that was split by a kernel message, or that covers less than the run."""

import re
from collections.abc import Iterable, Iterator

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Check
from hilbench.workloads.formats.hints import Hints
from hilbench.workloads.formats.terminal import KERNEL_MESSAGE

COMPLETE = "complete"

_LONGEST_ROW = 4096
_PROMPT = re.compile(r"(?:[^\s\d].*)?[#$] ?")


def unsplit(lines: Iterable[str]) -> Iterator[str]:
    """Blanks the kernel messages that have a line to themselves, and refuses those that break into one."""
    for number, line in enumerate(lines, 1):
        message = KERNEL_MESSAGE.search(line) if "]" in line else None
        if message is None:
            yield line
            continue
        before = line[: message.start()]
        if before.strip() and not _PROMPT.fullmatch(before):
            raise InvalidMeasurement(
                f"line {number}: a kernel message splits the output after {before[-40:].strip()!r}; "
                "write to a file on the board, or silence the console with dmesg -n 1"
            )
        yield "\n"


class Lines:
    """Passes lines on. Afterwards, `cut` says whether they ended in the middle of one."""

    def __init__(self, lines: Iterable[str]) -> None:
        self._lines = lines
        self.cut = False

    def __iter__(self) -> Iterator[str]:
        line = "\n"
        for line in self._lines:
            yield line
        self.cut = not line.endswith("\n") and not _PROMPT.fullmatch(line)


def rows_of(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """The stripped lines that are neither blank nor comments, with their numbers."""
    for number, line in enumerate(lines, 1):
        if len(line) > _LONGEST_ROW:
            raise InvalidMeasurement(f"line {number}: over the limit of {_LONGEST_ROW} characters for a row")
        if (text := line.strip()) and not text.startswith("#"):
            yield number, text


class UnreadableLine(InvalidMeasurement):
    """The line alone does not show whether it is damaged, or in a layout that the reader does not know."""

    def __init__(self, number: int, text: str, what: str) -> None:
        shown = " ".join(text.split())[:160]
        super().__init__(f"line {number}: {what} is not in a form that hilbench reads: {shown!r}")
        self.number = number


def lasted(seconds: float | None, hints: Hints, slack: float = 0) -> list[Check]:
    """Holds what an output covers to the duration that the user gave, if any."""
    if hints.duration is None:
        return []
    if seconds is None:
        detail = f"the output does not show how long the run lasted, so it cannot prove {hints.duration}"
        return [Check(name=COMPLETE, passed=False, detail=detail)]
    return [covers(seconds, hints.duration.to("s"), slack, COMPLETE)]


def covers(seconds: float, wanted: float, slack: float, name: str) -> Check:
    passed = seconds + slack >= wanted
    detail = f"the output covers {seconds:.6g} s of {wanted:.6g} s"
    fault = f"the run or its output was cut short: {detail}"
    return Check(name=name, passed=passed, detail=detail if passed else fault)
