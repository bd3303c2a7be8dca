"""Budget entries that a board's history would meet, with a margin."""

import json
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from typing import Any

import yaml

from hilbench.budget.judgement import Finding, Judgement
from hilbench.history.figures import is_latency, worse_by_unit, worse_side
from hilbench.history.query import Filter, IndexEntry, matching_entries, results_of
from hilbench.history.regression.trend import convert
from hilbench.history.store import History
from hilbench.history.wording import when
from hilbench.measurement.names import parse_metric
from hilbench.measurement.quantity import STORED
from hilbench.measurement.record import RECORDED
from hilbench.measurement.units import is_convertible
from hilbench.text import count, printable

ENOUGH_RUNS = 5
_OPERATORS = {1: "<=", -1: ">="}
_HEADLINES = ("latency.mean", "latency.max", "throughput", "rate", "lost", "cpu", "rss.max")


@dataclass(frozen=True)
class Calibration:
    history: History
    margin: float
    runs: int

    def entries(self, chosen: Filter) -> Iterator[str]:
        """Each as YAML. The boards of a pool share one, since `where` names the pool."""
        groups: dict[tuple[str, str], list[IndexEntry]] = {}
        for entry in matching_entries(self.history, chosen):
            if entry.valid:
                function = entry.subject.test.partition("::")[2].partition("[")[0]
                groups.setdefault((function, _flow(_where(entry))), []).append(entry)
        # The last matching entry applies, so the more particular ones come later.
        for (function, where), entries in sorted(
            groups.items(), key=lambda g: (g[0][0].split("::")[::-1], len(_where(g[1][0])))
        ):
            if all(part.isidentifier() for part in function.split("::")):
                yield self._entry(function, where, _current(entries, self.runs))

    def _entry(self, function: str, where: str, entries: Sequence[IndexEntry]) -> str:
        results = [results_of(self.history, entry.row) for entry in entries]
        judgements = self._judgements(entries[-1])
        findings = [finding for judgement in judgements for finding in judgement.findings]
        kept = [f for f in findings if _is_relative(f) or _is_exact_or_sanity_check(f)]
        sides = {f.metric: results[-1].get(f.metric) for f in findings if f not in kept}
        unlimited = {name: results[-1][name] for name in _unlimited(results[-1])} if not findings else {}
        lines = [
            line for name, last in (sides | unlimited).items() if last for line in self._limits(name, results)
        ]
        lines += [f"    - {_flow(finding.limit)}  # kept as it is" for finding in kept]
        runs = _count_runs(entries)
        span = f"{when(entries[0].run.started)} to {when(entries[-1].run.started)}"
        remark = f"# From {count(runs, 'valid run')}, {span}."
        if runs < ENOUGH_RUNS:
            remark += f" Too little history: measure at least {ENOUGH_RUNS} times."
        if entries[-1].subject.virtual:
            remark += "\n# A virtual board: these figures describe the host, not any hardware."
        if RECORDED in entries[-1].subject.measurement:
            remark += f"\n# These figures were {RECORDED}."
        if not lines:
            return f"# {function}: no limit proposed, as it is not known which way its metrics get worse."
        head = [remark, f"- test: {function}", f"  where: {where}"]
        if required := dict.fromkeys(name for judgement in judgements for name in judgement.require):
            head.append(f"  require: [{', '.join(map(_flow, required))}]")
        return "\n".join([*head, "  limits:", *lines])

    def _judgements(self, entry: IndexEntry) -> list[Judgement]:
        (row,) = self.history.database.rows("SELECT account FROM tests WHERE id = ?", entry.test_row)
        return [
            Judgement.model_validate(judgement, context=STORED)
            for judgement in self.history.database.document(row["account"]).get("judgements", ())
            if judgement.get("records", [])[:1] == [entry.record]
        ]

    def _limits(self, metric: str, results: Sequence[dict[str, Any]]) -> Iterator[str]:
        last = results[-1][metric]
        unit = last["unit"]
        rows = [each[metric] for each in results if metric in each]
        rows = [row for row in rows if is_convertible(row["unit"], unit)]
        usual = [row for row in rows if not row["regressed"] or row["accepted"] is not None] or rows
        values = [convert(row["value"], row["unit"], unit) for row in usual]
        seen = printable(f"# seen {min(values):.6g} to {max(values):.6g} {unit}".strip())
        for side in worse_side(metric, last["floor"], last["ceiling"]) or worse_by_unit(unit):
            worst = max(values) if side > 0 else min(values)
            limit = worst * (1 + self.margin) if side * worst > 0 else worst / (1 + self.margin)
            if metric.startswith("share(") and side > 0:
                # A run must be long enough to show the share: about 3 / p samples.
                counted = f"{parse_metric(metric).of or 'latency'}.count"
                counts = [each[counted]["value"] for each in results if counted in each]
                limit = min(max(limit, 100 * 3 * (1 + self.margin) / min(counts, default=math.inf)), 100)
            rounded = Context(prec=2, rounding=ROUND_CEILING if side > 0 else ROUND_FLOOR)
            figure = f"{rounded.normalize(Decimal(f'{limit:.12g}')):f} {unit}".strip()
            yield f"    - {_flow(f'{metric} {_OPERATORS[side]} {figure}')}  {seen}"


def _count_runs(entries: Sequence[IndexEntry]) -> int:
    """Each of pytest-repeat's turns is one. Older histories tell turns apart by their context."""
    turns = Counter((entry.run.id, entry.context, entry.subject) for entry in entries)
    return len({(run, context, turn) for (run, context, _), times in turns.items() for turn in range(times)})


def _is_relative(finding: Finding) -> bool:
    return bool(finding.baseline or finding.relative or parse_metric(finding.metric).changed)


def _is_exact_or_sanity_check(finding: Finding) -> bool:
    return finding.condition.startswith(("==", ">") if is_latency(finding.metric) else "==")


def _unlimited(results: dict[str, Any]) -> list[str]:
    """For a test without limits so far: the usual metrics, or else all of the workload's own."""
    return [name for name in _HEADLINES if name in results] or [name for name in results if "[" not in name]


def _current(entries: Sequence[IndexEntry], runs: int) -> list[IndexEntry]:
    """Each board's latest runs with its latest settings."""
    boards: dict[tuple[str, str, str], list[IndexEntry]] = {}
    for entry in entries:
        boards.setdefault((entry.subject.place, entry.subject.test, entry.subject.measurement), []).append(
            entry
        )
    current = [
        entry for own in boards.values() for entry in [e for e in own if e.subject == own[-1].subject][-runs:]
    ]
    return sorted(current, key=lambda entry: entry.run.started)


def _where(entry: IndexEntry) -> dict[str, object]:
    subject = entry.subject
    numbered = subject.measurement.removesuffix(f"({RECORDED})").strip()
    name, _, number = numbered.rpartition("#")
    measurement = name.strip() if "#" in numbered and number.isdigit() else numbered
    named = {"os": subject.os, "measurement": measurement}
    saved = dict(json.loads(entry.context))
    context = {name: value for name, value in saved.items() if not name.startswith("__pytest_repeat")}
    return {"board": entry.pool, "virtual": subject.virtual} | {k: v for k, v in named.items() if v} | context


def _flow(value: object) -> str:
    """YAML on one line."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(inner)}" for key, inner in value.items()) + "}"
    needs_quotes = isinstance(value, str) and not (value.isprintable() and value.isascii())
    listed = yaml.safe_dump(
        [value],
        default_flow_style=True,
        default_style='"' if needs_quotes else None,
        allow_unicode=True,
        width=10**6,
    )
    return listed.strip()[1:-1]
