"""The tables of a test's page that say what was measured on what, and why to believe it."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from hilbench.history.regression.onset import onset_of, suspects
from hilbench.history.regression.trend import Trend
from hilbench.history.wording import when
from hilbench.measurement.record import Fingerprint, Record
from hilbench.report.judged_test import titled
from hilbench.report.rows import number
from hilbench.report.trend_plot import step
from hilbench.report.unobserved import WORD

_LAST_RUNS = 6
_NAMES = {
    "name": "board",
    "os": "system",
    "command_line": "kernel command line",
    "realtime": "PREEMPT_RT",
    "frequencies_khz": "frequencies, kHz",
    "temperatures_celsius": "temperatures, °C",
}


def fingerprint(records: Sequence[Record]) -> list[tuple[str, str]]:
    """A fact that differs among a test's measurements is given for each."""
    found: dict[str, dict[str, list[str]]] = {}
    for count, record in enumerate(records, 1):
        peers = [("peer", f"{_board(peer)}, kernel {peer.kernel}") for peer in record.peers]
        for name, value in (*_facts(record.board), *peers):
            found.setdefault(name, {}).setdefault(value, []).append(record.name or f"#{count}")
    return [
        (name, value if len(values) == 1 else f"{value} ({', '.join(owners)})")
        for name, values in found.items()
        for value, owners in values.items()
    ]


def checks(records: Sequence[Record]) -> list[tuple[str, str, str]]:
    """Each that failed, each that could not be made, and then one example of each that passed."""
    failed, passed = [], dict[str, tuple[str, str, str]]()
    unobserved = dict.fromkeys(check for record in records for check in record.measurement.unobserved)
    for record in records:
        for check in record.measurement.checks:
            if not check.passed:
                failed.append(("invalid", check.name, titled(record, check.detail)))
            elif all(check.name != each.name for each in unobserved):
                passed.setdefault(check.name, ("pass", check.name, titled(record, check.detail)))
    return [*failed, *((WORD, check.name, check.detail) for check in unobserved), *passed.values()]


def trend_row(record: Record, trend: Trend, folder: Path) -> tuple[str, str, str, str]:
    values = " → ".join(number(point.value) for point in trend.points[-_LAST_RUNS:])
    changes = "; ".join(f"{step(change)} {_cause(trend, change.index, folder)}" for change in trend.changes)
    return titled(record, trend.metric), str(len(trend.points)), f"{values} {trend.unit}", changes or "none"


def _cause(trend: Trend, index: int, folder: Path) -> str:
    run = trend.points[index].run
    before = [point.run for point in trend.points[:index] if point.verdict != "invalid"]
    seen, several = f"at {run.revision or when(run.started)}", suspects(onset_of(before[-1], run, 1, folder))
    return f"{seen}, with {several}" if several else seen


def _board(board: Fingerprint) -> str:
    return f"{board.name} (virtual)" if board.virtual else board.name


def _facts(board: Fingerprint) -> Iterator[tuple[str, str]]:
    facts = board.model_dump(exclude={"virtual"})
    facts |= {"name": _board(board), "memory": board.memory and f"{number(board.memory / 2**20)} MiB"}
    for name, value in facts.items():
        if value or value is False:
            yield _NAMES.get(name, name.replace("_", " ")), _text(value)


def _text(value: object, between: str = ", ") -> str:
    if isinstance(value, Mapping):
        return "; ".join(f"{key}: {_text(inner, ' to ')}" for key, inner in value.items())
    if isinstance(value, tuple):
        return between.join(map(str, value))
    return ("yes" if value else "no") if isinstance(value, bool) else str(value)
