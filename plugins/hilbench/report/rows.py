"""A judged test as table rows: one for each limit, or for each headline figure where nothing was judged."""

import math
from collections.abc import Iterator
from fractions import Fraction
from operator import itemgetter
from typing import NamedTuple

from hilbench.budget.judgement import WAIVED, Drift, Finding, Judgement
from hilbench.measurement.metrics import all_metrics
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.record import Record
from hilbench.measurement.scaling import suited
from hilbench.report.judged_test import JudgedTest, titled

_NONE = "-"


class Row(NamedTuple):
    metric: str
    value: str
    limit: str
    headroom: str
    verdict: str
    origin: str = ""


def rows(judged: JudgedTest) -> list[Row]:
    found = [row for record in judged.records for row in _rows(judged, record)]
    if judged.label not in {row.verdict for row in found}:
        found.append(Row(_NONE, _NONE, _NONE, _NONE, judged.label))
    return found


def tightest_row(judged: JudgedTest) -> tuple[float, Row]:
    """The limit with the least headroom, and that headroom."""
    ranked = [
        (_rank(finding), finding_row(record, judgement, finding))
        for record in judged.records
        for judgement in judged.judgements_of(record)
        for finding in judgement.findings
    ]
    return min(ranked, key=itemgetter(0), default=(math.inf, Row(_NONE, _NONE, _NONE, _NONE, judged.label)))


def _rank(finding: Finding) -> float:
    """A limit with == never has headroom, and would hide the others."""
    return math.inf if finding.headroom is None or finding.condition.startswith("==") else finding.headroom


def finding_row(record: Record, judgement: Judgement, finding: Finding) -> Row:
    limit = finding.condition + (" (fall-back)" if judgement.fallback else "")
    metric, value = titled(record, finding.metric), finding.shown or _NONE
    return Row(metric, value, limit, _headroom(finding.headroom), finding.label, finding.origin)


def _rows(judged: JudgedTest, record: Record) -> Iterator[Row]:
    for judgement in judged.judgements_of(record):
        yield from (finding_row(record, judgement, finding) for finding in judgement.findings)
        yield from (regression_row(record, drift) for drift in judgement.regressions)
    if judged.measure_only and not record.measurement.faults:
        for name, quantity in all_metrics(record.measurement).items():
            if "[" not in name:
                yield Row(titled(record, name), str(suited(quantity)), _NONE, _NONE, "measure-only")


def number(value: float | Fraction) -> str:
    return f"{float(value):,.0f}" if abs(float(value)) >= 100 else f"{float(value):.3g}"


def rounded(quantity: Quantity) -> str:
    shown = suited(quantity)
    return f"{number(shown.value)} {shown.unit}".strip()


def regression_row(record: Record, drift: Drift) -> Row:
    limit, headroom = "its history", None
    if drift.threshold is not None:
        edge = drift.threshold.to(drift.value.unit)
        limit = f"{'<' if drift.value.value > edge else '>'} {rounded(drift.threshold)} (history)"
        headroom = -abs(drift.value.value / edge - 1) if edge else None
    return Row(
        titled(record, drift.metric),
        rounded(drift.value),
        limit,
        _headroom(headroom),
        WAIVED if drift.waived else "fail",
        f"{drift.runs} earlier runs",
    )


def _headroom(headroom: float | None) -> str:
    if headroom is None:
        return _NONE
    if headroom >= 10:  # only a lower limit can be cleared so far
        return f"{headroom + 1:,.0f} x"
    percent = headroom * 100
    return f"{percent:,.0f} %" if abs(percent) >= 100 or percent == 0 else f"{percent:.3g} %"
