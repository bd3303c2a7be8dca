"""Reads a program's output as it comes, window by window, and keeps only the figures."""

import json
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import TypeVar

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.own.tally import FigureTally
from hilbench.measurement.text import blocks_of
from hilbench.workloads.formats import google_benchmark
from hilbench.workloads.formats.terminal import clean
from hilbench.workloads.program import output

_T = TypeVar("_T")
_LONGEST_MATCH = 4096
_LONGEST_UNFINISHED = 64 * 2**20
# As objects, lines and matches take many times the memory of their text, so only so many exist at once.
_BATCH = 50_000
_PIECE = 2**20


class OutputStream:
    """It finds what would be found in the whole output at once."""

    def __init__(
        self, read: str | None, patterns: Sequence[str], new_tally: Callable[[], FigureTally]
    ) -> None:
        self.tally = new_tally()
        self._read = read
        self._new_tally = new_tally
        self._unmatched = {re.compile(pattern, re.MULTILINE): "\n" for pattern in patterns}
        """What follows each pattern's last match, after one character that tells ^ where a line begins."""
        self._open_line = b""
        self._open_json = ""
        self._has_text = False
        self._documents = 0
        self._report: Measurement | None = None

    @property
    def has_json(self) -> bool:
        return self._documents > 0

    def feed(self, data: bytes, *, is_last: bool) -> None:
        if len(self._open_line) + len(self._open_json) > _LONGEST_UNFINISHED:
            raise InvalidMeasurement(
                f"one line or JSON document is longer than the limit of {_LONGEST_UNFINISHED // 2**20} MiB;"
                " have the program print a line for each sample"
            )
        data = self._open_line + data
        end = len(data) if is_last else max(data.rfind(b"\n"), data.rfind(b"\r", 0, -2)) + 1
        self._open_line = data[end:]
        text = "".join(map(clean, blocks_of([data[:end]])))
        if self._unmatched:
            self._match(text, is_last)
            return
        if self._read != "lines":
            text = self._take_json(text, is_last)
        if self._read != "json" and not self._documents:
            for piece in _pieces(text):
                self.tally.add(output.from_lines(piece))

    def measurement(self, tool: str) -> Measurement:
        return self._report or self.tally.measurement(tool)

    def _match(self, text: str, is_last: bool) -> None:
        for pattern, earlier in self._unmatched.items():
            whole = earlier + text
            # A match that reaches the end may go on in the next window.
            matches = (each for each in pattern.finditer(whole, 1) if is_last or each.end() < len(whole))
            start = max(1, len(whole) - _LONGEST_MATCH)
            for batch in _batches(matches):
                self.tally.add(output.from_matches(batch))
                start = max(start, batch[-1].end())
            self._unmatched[pattern] = whole[start - 1 :]

    def _take_json(self, text: str, is_last: bool) -> str:
        """Returns the text that it is done with."""
        text = self._open_json + text
        if is_last:
            end = len(text)
        else:
            end = 0 if not self._has_text and _may_be_one_list(text) else output.end_of_whole_json(text)
        text, self._open_json = text[:end], text[end:]
        found = output.json_in(text, is_whole_output=is_last and not self._has_text)
        self._has_text |= bool(text.strip())
        for documents in _batches(found):
            if not self._documents:
                self.tally = self._new_tally()  # what looked like figures before was only its log
            self._documents += len(documents)
            is_report = self._documents == 1 and google_benchmark.is_report(documents[0])
            units = self.tally.units
            self._report = google_benchmark.measurement_of(documents[0], units) if is_report else None
            self.tally.add(output.from_json(documents))
        return text


def _batches(items: Iterable[_T]) -> Iterator[list[_T]]:
    rest = iter(items)
    return iter(lambda: list(islice(rest, _BATCH)), [])


def _pieces(text: str) -> Iterator[str]:
    """Runs of whole lines."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        yield text[start:end]
        start = end


def _may_be_one_list(text: str) -> bool:
    if not text.lstrip().startswith("["):
        return False
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        return not text[error.pos :].strip()
    except RecursionError:
        return False
    return True
