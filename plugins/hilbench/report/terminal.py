"""The summary at the end of a run: what is not green first and in full, then what is green, briefly."""

import re
from collections.abc import Iterable, Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from hilbench.history.wording import FIND_IT
from hilbench.measurement.catalogue import UNPROVEN
from hilbench.measurement.record import RECORDED
from hilbench.report import unobserved
from hilbench.report.judged_test import EXPLAIN_HINT, FALLBACK, JudgedTest, titled
from hilbench.report.rows import Row, rows, tightest_row
from hilbench.text import UNLIMITED, column_widths, columns, count, printable, wrap

Line = tuple[str, str]
"""Its text, and the verdict that should colour it."""

_HEADINGS = ("test", "board", "metric", "value", "limit", "headroom", "verdict")
_FEW = 5
"""So many passed tests show all of their limits."""
_MANY = 12
"""So many show their tightest limit. Of more, only those that are closest to a limit are shown."""
_CLOSEST = 10
_MOST_NAMED = 3
_LONG_ADVICE = 160
"""Characters after a cause's first sentence. More are printed once, however many causes end in them."""
_ALWAYS_SHOWN = re.compile(rf"{UNPROVEN}|{RECORDED}|{FALLBACK}|\bsimulated\b|\bwarning\b", re.IGNORECASE)
"""Notes that change what a pass means. A window or a side of a comparison may be named before them."""


class _Test(NamedTuple):
    order: int
    name: str
    board: str
    label: str
    rows: list[Row]
    tightest: tuple[float, Row]
    cause: tuple[str, ...]
    notes: list[tuple[str, str]]
    """Each with the name of its measurement, or an empty one."""


class Table:
    """Keeps text only, so that a long run's records need not stay in memory."""

    def __init__(self) -> None:
        self._tests: list[_Test] = []
        self._caveats: dict[str, set[str]] = {}
        self._unobserved = unobserved.UnobservedChecks()

    def __bool__(self) -> bool:
        return bool(self._tests)

    def add(self, judged: JudgedTest, order: int = 0) -> None:
        """Tests are listed by `order`, and then as they came."""
        board, lines = judged.board or "-", judged.cause.splitlines()
        cause = tuple(line for line in lines if line != EXPLAIN_HINT)
        notes = [("", EXPLAIN_HINT)] if EXPLAIN_HINT in lines else []
        notes += _notes_of(judged)
        self._tests.append(
            _Test(order, judged.test, board, judged.label, rows(judged), tightest_row(judged), cause, notes)
        )
        for caveat in judged.caveats:
            self._caveats.setdefault(caveat, set()).add(board)
        self._unobserved.add(judged)

    def lines(self, width: int = UNLIMITED, verbose: bool = False) -> Iterator[Line]:
        tests = sorted(self._tests, key=attrgetter("order"))
        passed, measured = ([t for t in tests if t.label == label] for label in ("pass", "measure-only"))
        # What fails the run comes before what is waived.
        not_green = [t for label in ("fail", "invalid", "waived") for t in tests if t.label == label]
        remarks = [f"{unobserved.WORD}: {line}" for line in self._unobserved.lines()]
        remarks += [f"{', '.join(sorted(boards))}: {caveat}" for caveat, boards in self._caveats.items()]
        parts = [
            _table(not_green, width),
            _causes(not_green, width) + _wrapped(_grouped_notes(not_green, name_all=True), width),
            _table(measured, width),
            _passed(passed, width, verbose),
            _wrapped([*_green_notes(measured, passed, verbose), *remarks], width),
        ]
        for number, part in enumerate(filter(None, parts)):
            yield from [("", ""), *part] if number else part


def _notes_of(judged: JudgedTest) -> list[tuple[str, str]]:
    named = {titled(r, note): (r.name or "", note) for r in judged.records for note in r.measurement.notes}
    # Warnings and the regression gate have sections of their own.
    elsewhere = {f"warning: {warning}" for warning in judged.warnings}
    elsewhere |= {drift.message for judgement in judged.judgements for drift in judgement.ungated}
    return [named.get(note, ("", note)) for note in judged.notes if note not in elsewhere]


def _passed(tests: Sequence[_Test], width: int, verbose: bool) -> list[Line]:
    if verbose or len(tests) <= _FEW:
        return _table(tests, width)
    brief = [test._replace(rows=[test.tightest[1]]) for test in tests]
    title = f"{len(tests)} passed; the tightest limit of each (-v shows all):"
    if len(tests) > _MANY:
        brief = sorted(brief, key=lambda test: test.tightest[0])[:_CLOSEST]
        title = f"{len(tests)} passed; the {_CLOSEST} that are closest to a limit (-v shows all):"
    return _wrapped([title], width, "pass") + _table(brief, width)


def _table(tests: Sequence[_Test], width: int) -> list[Line]:
    """Test and board are columns if there is room, and otherwise a line above the test's rows."""
    if not tests:
        return []
    flat = [_HEADINGS, *((test.name, test.board, *row[:5]) for test in tests for row in test.rows)]
    narrow = iter(_rows([row[2:] for row in flat], width, "  "))
    stacked = next(narrow)
    for test in tests:
        stacked += _wrapped([f"{test.name} on {test.board}"], width, test.label)
        stacked += [line for _ in test.rows for line in next(narrow)]
    if column_widths(flat, width) is None:
        return stacked
    return min([line for row in _rows(flat, width) for line in row], stacked, key=len)


def _rows(table: Sequence[Sequence[str]], width: int, indent: str = "") -> list[list[Line]]:
    lines = columns(table, width, indent)
    return [[(line, row[-1]) for line in own.split("\n")] for own, row in zip(lines, table, strict=True)]


def _causes(tests: Sequence[_Test], width: int) -> list[Line]:
    """A board that is down gives all of its tests the same cause."""
    alike: dict[tuple[tuple[str, ...], str], list[tuple[str, str]]] = {}
    for test in tests:
        alike.setdefault((test.cause, test.label), []).append((test.name, test.board))
    lines: list[Line] = []
    advised: dict[str, str] = {}
    for (cause, label), subjects in alike.items():
        who = _named(subjects, name_all=True)
        for line in cause:
            text, find_it, command = line.partition(FIND_IT)
            finding, _, advice = text.partition(". ")
            shown = f"{finding}. The rest is as for {advised[advice]}." if advice in advised else text
            if len(advice) > _LONG_ADVICE:
                advised.setdefault(advice, _named(subjects[:1], name_all=True))
            lines += _wrapped([f"{who}: {shown}{find_it}"], width, label)
            if command:  # not wrapped, so that it can be copied
                lines.append((f" {printable(command)}", label))
    return lines


def _green_notes(measured: Sequence[_Test], passed: Sequence[_Test], verbose: bool) -> list[str]:
    if verbose or len(passed) <= _MANY:
        return _grouped_notes([*measured, *passed], name_all=verbose)
    hidden = {text for test in passed for _, text in test.notes if not _ALWAYS_SHOWN.search(text)}
    brief = [test._replace(notes=[note for note in test.notes if note[1] not in hidden]) for test in passed]
    more = [f"-v shows {count(len(hidden), 'more note')} on the tests that passed"] if hidden else []
    return _grouped_notes([*measured, *brief], name_all=False) + more


def _grouped_notes(tests: Sequence[_Test], name_all: bool) -> list[str]:
    """Each note once, with the tests, boards and measurements that it is about."""
    about: dict[str, dict[tuple[str, str], list[str]]] = {}
    for test in tests:
        for measurement, text in test.notes:
            about.setdefault(text, {}).setdefault((test.name, test.board), []).append(measurement)
    lines = []
    for text, subjects in about.items():
        names = {subject: ", ".join(filter(None, dict.fromkeys(own))) for subject, own in subjects.items()}
        shared, *others = set(names.values())
        labelled = [(f"{test} ({own})" if others and own else test, b) for (test, b), own in names.items()]
        who = _named(labelled, name_all or UNPROVEN in text)
        lines.append(f"{who}: {text}" if others or not shared else f"{who}: {shared}: {text}")
    return lines


def _named(subjects: Iterable[tuple[str, str]], name_all: bool) -> str:
    """As in `test_a, test_b on one, two; test_c on one`."""
    boards_of: dict[str, list[str]] = {}
    for test, board in subjects:
        boards_of.setdefault(test, []).append(board)
    tests_on: dict[str, list[str]] = {}
    for test, boards in boards_of.items():
        tests_on.setdefault(", ".join(dict.fromkeys(boards)), []).append(test)
    return "; ".join(
        f"{', '.join(tests) if name_all or len(tests) <= _MOST_NAMED else count(len(tests), 'test')} on {on}"
        for on, tests in tests_on.items()
    )


def _wrapped(texts: Iterable[str], width: int, label: str = "") -> list[Line]:
    return [(line, label) for text in texts for line in wrap(text, width)]
