"""The lab at a glance: each limit on each board, with its trend, headroom and last change, worst first."""

import math
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import NamedTuple

from hilbench.history.regression.trend import Trend
from hilbench.history.wording import when
from hilbench.report.judged_test import JudgedTest
from hilbench.report.past import Past
from hilbench.report.rows import Row, finding_row, regression_row, rows
from hilbench.report.trend_plot import step
from hilbench.text import count

_HEADINGS = ("verdict", "test", "board", "metric", "value", "limit", "headroom", "trend", "last change")
_WORST_FIRST = ("fail", "invalid", "waived", "pass")
_MOST_ROWS = 500
_WIDTH, _HEIGHT, _MARGIN = 100, 20, 3


class OverviewLine(NamedTuple):
    rank: tuple[int, float]
    html: str


def overview_lines(judged: JudgedTest, past: Past) -> Iterator[OverviewLine]:
    shown = set()
    for record in judged.records:
        for judgement in judged.judgements_of(record):
            regressed = {drift.metric: drift for drift in judgement.regressions}
            for finding in judgement.findings:
                row = finding_row(record, judgement, finding)
                if finding.verdict == "pass" and (drift := regressed.get(finding.metric)):
                    row = regression_row(record, drift)
                shown.add(row.verdict)
                yield _line(judged, row, finding.headroom, past.trend(record, finding.metric))
    if judged.label in _WORST_FIRST and judged.label not in shown:
        yield _line(judged, rows(judged)[-1]._replace(verdict=judged.label), None, None)


def overview_table(lines: Iterable[OverviewLine]) -> str:
    ordered = sorted(lines, key=lambda line: line.rank)
    if not ordered:
        return ""
    body = "".join(line.html for line in ordered[:_MOST_ROWS])
    head = "".join(f"<th>{heading}</th>" for heading in _HEADINGS)
    cut = f"; the first {_MOST_ROWS} of {count(len(ordered), 'row')}" if len(ordered) > _MOST_ROWS else ""
    return (
        f"<details open><summary>Each limit on each board, worst first{cut}</summary>"
        f"<table><tr>{head}</tr>{body}</table></details>"
    )


def _line(judged: JudgedTest, row: Row, headroom: float | None, trend: Trend | None) -> OverviewLine:
    texts = (judged.test, judged.where, row.metric, row.value, row.limit, row.headroom)
    cells = [*map(escape, texts), _sparkline(trend) if trend else "-", escape(_last_change(trend))]
    html = f'<tr><td class="{row.verdict}">{row.verdict}</td>{"".join(f"<td>{c}</td>" for c in cells)}</tr>'
    return OverviewLine((_WORST_FIRST.index(row.verdict), math.inf if headroom is None else headroom), html)


def _last_change(trend: Trend | None) -> str:
    if trend is None:
        return "-"
    if not trend.changes:
        return f"none in {count(len(trend.points), 'run')}"
    run = trend.points[trend.changes[-1].index].run
    return f"{step(trend.changes[-1])} at {run.revision or when(run.started)}"


def _sparkline(trend: Trend) -> str:
    places = _places([point.value for point in trend.points])
    line = " ".join(f"{x:.0f},{y:.0f}" for x, y in places)
    return (
        f'<svg width="{_WIDTH}" height="{_HEIGHT}" role="img" aria-label="{count(len(places), "run")}">'
        f'<polyline points="{line}" fill="none" stroke="#1f4e79" stroke-width="1.5"/>'
        f'<circle cx="{places[-1][0]:.0f}" cy="{places[-1][1]:.0f}" r="2.5" fill="#1f4e79"/></svg>'
    )


def _places(values: Sequence[float]) -> list[tuple[float, float]]:
    """The scale includes zero, so that noise does not look like a step."""
    low, high = min(0, *values), max(0, *values)
    across, up = (_WIDTH - 2 * _MARGIN) / max(len(values) - 1, 1), (_HEIGHT - 2 * _MARGIN) / (high - low or 1)
    return [
        (_MARGIN + index * across, _HEIGHT - _MARGIN - (value - low) * up)
        for index, value in enumerate(values)
    ]
