"""What surrounds the figures in a log: the command, messages, a ^C, a JSON document."""

import io
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.text import BlockLines
from hilbench.workloads.formats.json_document import START, take_json
from hilbench.workloads.formats.rt.command import Command, echoed_command, find_command
from hilbench.workloads.formats.rt.messages import MESSAGE, diagnose
from hilbench.workloads.formats.terminal import KERNEL_MESSAGE

_BREAK = re.compile(r"# Break (?:thread|value):")
_NOT_A_NUMBER = re.compile(r'("avg": *)-?nan')
_UNESCAPED_COMMAND = re.compile(r'\s*"cmdline:": ".*["\\].*",\s*$')
_NO_INTERRUPT = re.compile(r"[#$] \^C\s*$|^\s*# .*[a-z] \^C")
"""At an empty prompt, or in a comment."""
_REMARKS = 20


def damaged(
    number: int, line: str, sign: str = "", *, after_kernel_message: bool = False
) -> InvalidMeasurement:
    quoted = repr(line.strip()[:120]) + (f" ({sign})" if sign else "")
    if not line.endswith("\n"):
        return InvalidMeasurement(
            f"line {number}: the output is truncated in mid-line, at {quoted}; save the whole of it, "
            "with its final newline"
        )
    if after_kernel_message or KERNEL_MESSAGE.search(line):
        return InvalidMeasurement(
            f"line {number}: figures are split by a kernel message: {quoted}; "
            "have the tool write to a file, not to the console"
        )
    return InvalidMeasurement(
        f"line {number}: this is not a whole line of figures, as the tool prints it here: {quoted}; "
        "save the tool's output to a file, unchanged"
    )


def second_run(number: int) -> InvalidMeasurement:
    return InvalidMeasurement(f"line {number}: a second run begins; save each run in a file of its own")


class Log:
    """Yields the numbered lines that are not blank. A reader hands back those that it has no use for."""

    def __init__(self, tool: str, lines: Iterable[str]) -> None:
        self.shortcut: Callable[[str], Iterable[tuple[int, int]]] = lambda block: ()
        """A reader may set it, to give the spans of a block of lines that it can do without."""
        self.tool = tool
        self.command = Command()
        self.document: dict[str, Any] | None = None
        self.broke = False
        """The tool says that a latency passed its -b limit."""
        self.last_figure = 0
        """The reader keeps this at the number of the last line that held figures."""
        self.last_kernel_message = 0
        self.remarks: list[str] = []
        self._continued = ""
        """The lines so far of a command that goes on after a backslash."""
        self._interrupt: int | None = None
        self._first_words = ""
        self._unescaped_command = False
        self._in_document = False
        self._lines = self._numbered(lines.blocks) if isinstance(lines, BlockLines) else enumerate(lines, 1)

    def __iter__(self) -> Iterator[tuple[int, str]]:
        for number, line in self._lines:
            if "^C" in line or "\x03" in line:
                line = self._without_interrupt(number, line.replace("\x03", "^C"))
            if line.strip():
                yield number, line

    def other(self, number: int, line: str) -> None:
        text = line.strip()[:4096]
        self._first_words = self._first_words or text
        joined = (self._continued + text)[:4096]
        self._continued = joined[:-1] if joined.endswith("\\") else ""
        if KERNEL_MESSAGE.match(text):
            self.last_kernel_message = number
        if START.match(line):
            self._take_document(number, line)
        elif _BREAK.search(text):
            self.broke = True
        elif MESSAGE.search(text) or text.startswith("defaulting realtime priority"):
            self.remarks = [*self.remarks, text][-_REMARKS:]
        elif not self.last_figure and (command := echoed_command(joined)) and command.options:
            self.command = command if command.tool == self.tool else Command()
            self._interrupt = None
            self.remarks.clear()

    @property
    def interrupt(self) -> int | None:
        """The line of a ^C that ended this run, and not a later command."""
        return self._interrupt if self._interrupt and self._interrupt <= self.last_figure + 1 else None

    @property
    def complaint(self) -> str | None:
        return diagnose(self.tool, "\n".join(self.remarks))

    def no_figures(self) -> InvalidMeasurement:
        if self.complaint:
            return InvalidMeasurement(self.complaint)
        if not self._first_words:
            return InvalidMeasurement(f"the output is empty; see how {self.tool} ended, and its stderr")
        return InvalidMeasurement(
            f"there are no {self.tool} results in this output, which begins {self._first_words[:80]!r}"
        )

    def _numbered(self, blocks: Iterable[str]) -> Iterator[tuple[int, str]]:
        number = 1
        for block in blocks:
            done = 0
            for start, end in chain(self.shortcut(block), [(len(block), len(block))]):
                yield from enumerate(io.StringIO(block[done:start]), number)
                number += block.count("\n", done, start)
                done = start if self._in_document else end
                number += block.count("\n", start, done)

    def _without_interrupt(self, number: int, line: str) -> str:
        if self._interrupt is None and not _NO_INTERRUPT.search(line):
            self._interrupt = number
        return line.replace("^C", "")

    def _json_line(self, line: str) -> str:
        self._unescaped_command |= _UNESCAPED_COMMAND.match(line) is not None
        # A thread without samples has -nan for its mean, which is not JSON.
        return _NOT_A_NUMBER.sub(r"\g<1>0", line)

    def _take_document(self, number: int, line: str) -> None:
        if self.document is not None:
            raise second_run(number)
        rest = ((at, self._json_line(text)) for at, text in self._lines)
        self._in_document = True
        try:
            self.document = take_json(number, self._json_line(line), rest)
        except InvalidMeasurement as error:
            if self._unescaped_command:
                raise InvalidMeasurement(
                    f"{error}; {self.tool} copies its command line unescaped, so keep quotes and "
                    "backslashes out of it"
                ) from None
            raise
        self._in_document = False
        command = find_command(str(self.document.get("cmdline:", "")))
        if command and command.tool != self.tool:
            raise InvalidMeasurement(f"line {number}: this is the output of {command.tool}, not {self.tool}")
        self.command = command or self.command
