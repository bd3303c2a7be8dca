"""Finds the frames of a live display that need not be read line by line.

In a steady stretch, every frame is whole and has the same threads, and no total falls.
A reader that takes only its first and its last frame ends in the same state as one that takes them all.
"""

import re
from collections.abc import Callable, Iterator

_FRAME_START = "\nT: 0 "
_LONGEST_STRETCH = 2**16
_FEWEST_FRAMES = 3
# Stricter than the patterns for single lines: whatever is in doubt is left to those.
_ROW = (
    r"(T:[ 0-9][0-9]{1,3} \( *[0-9]{1,10}\) P: *[0-9]{1,3} (?:I:[0-9]{1,12} )?)C: *([0-9]{1,20})"
    r" Min: *-?[0-9]{1,20} Act: *-?[0-9]{1,20} Avg: *-?[0-9]{1,20} Max:(?=[ 0-9]{7}[0-9]) *([0-9]{1,20})"
    r"(?: SMI: *[0-9]+)?\n"
)
_HEADINGS = {
    "cyclictest": r"policy: [a-z/]+: loadavg: [ 0-9./]+",
    "signaltest": r"[0-9]+\.[0-9]{2} [0-9]+\.[0-9]{2} [0-9]+\.[0-9]{2} [0-9]+/[ 0-9]+",
}


class SteadyStretches:
    def __init__(self, tool: str, vouches: Callable[[str], bool]) -> None:
        """`vouches` says whether a stretch's last row tells all that the rows before it could."""
        self._row_and_gap = re.compile(rf"{_ROW}(?:{_HEADINGS[tool]}\n *\n|)")
        self._vouches = vouches

    def middles(self, block: str) -> Iterator[tuple[int, int]]:
        """Where the frames between the first and the last of each stretch begin and end, in whole lines."""
        start = block.find(_FRAME_START) + 1
        while start:
            end = block.rfind(_FRAME_START, start, start + _LONGEST_STRETCH) + 1
            if end and self._is_steady(block[start:end]):
                yield block.find(_FRAME_START, start) + 1, block.rfind(_FRAME_START, start, end) + 1
            start = end or block.find(_FRAME_START, start) + 1

    def _is_steady(self, text: str) -> bool:
        parts = self._row_and_gap.split(text)
        names, counts, maxima = parts[1::4], parts[2::4], parts[3::4]
        if any(parts[::4]):  # what stands between the rows
            return False
        frames = names.count(names[0])
        threads = len(names) // frames
        if frames < _FEWEST_FRAMES or names != names[:threads] * frames:
            return False
        return self._vouches(text[text.rindex("T:") :].partition("\n")[0]) and all(
            names[thread].startswith(f"T:{thread:2} ")
            and _never_fall(counts[thread::threads])
            and _never_fall(maxima[thread::threads])
            for thread in range(threads)
        )


def _never_fall(figures: list[str]) -> bool:
    if figures.count(figures[0]) == len(figures):
        return True
    numbers = list(map(int, figures))
    return numbers == sorted(numbers)
