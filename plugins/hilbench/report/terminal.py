"""The table at the end of a run."""

from collections.abc import Iterator
from operator import itemgetter

from hilbench.history.wording import printable
from hilbench.report import unobserved
from hilbench.report.judged_test import JudgedTest
from hilbench.report.rows import rows
from hilbench.text import columns

_HEADINGS = ("test", "board", "metric", "value", "limit", "headroom", "verdict")


class Table:
    """Keeps text only, so that a long run's records need not stay in memory."""

    def __init__(self) -> None:
        self._rows: list[tuple[int, tuple[str, ...]]] = []
        self._footnotes: list[tuple[int, tuple[str, str]]] = []
        self._caveats: dict[str, dict[str, None]] = {}
        self._unobserved = unobserved.UnobservedChecks()

    def __bool__(self) -> bool:
        return bool(self._rows)

    def add(self, judged: JudgedTest, order: int = 0) -> None:
        """Tests are listed by `order`, and then as they came."""
        board = judged.board or "-"
        self._rows += [(order, (judged.test, board, *row[:5])) for row in rows(judged)]
        subject = f"{judged.test} on {board}"
        self._footnotes += [
            (order, (f"{subject}: {line}", judged.label)) for line in judged.cause.splitlines()
        ]
        self._footnotes += [(order, (f"{subject}: {note}", "")) for note in judged.notes]
        for caveat in judged.caveats:
            self._caveats.setdefault(caveat, {})[board] = None
        self._unobserved.add(judged)

    def lines(self) -> Iterator[tuple[str, str]]:
        """Each line, with the verdict that should colour it."""
        table = [_HEADINGS, *(row for _, row in sorted(self._rows, key=itemgetter(0)))]
        lines = [(line, row[-1]) for line, row in zip(columns(table), table, strict=True)]
        notes = [note for _, note in sorted(self._footnotes, key=itemgetter(0))]
        notes += [(f"{unobserved.WORD}: {line}", "") for line in self._unobserved.lines()]
        notes += [(f"{', '.join(sorted(boards))}: {caveat}", "") for caveat, boards in self._caveats.items()]
        if notes:
            lines += [("", ""), *notes]
        for text, verdict in lines:
            yield printable(text), verdict
