"""Measurements side by side, as a table and as a plot."""

import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from hilbench.errors import InputError
from hilbench.measurement.metrics import latency_readings
from hilbench.measurement.quantity import Dimension, Quantity, parse_quantity
from hilbench.measurement.record import Record
from hilbench.measurement.span import Span
from hilbench.measurement.units import UNITS
from hilbench.report import plots
from hilbench.report.rows import number

_LATENCIES = ("latency.min", "latency.p50", "latency.mean", "latency.p99", "latency.max")
_VALUES = ("cpu", "rss.max", "threads", "throughput", "lost")
_UNITS = {**dict.fromkeys(_LATENCIES, "us"), "cpu": "%", "rss.max": "MiB", "throughput": "Mbit/s"}
_LONGEST_LABEL = 40
_FEWEST_FOR_P99 = 100  # samples; of fewer, it is the maximum


@dataclass(frozen=True)
class ComparedRecord:
    label: str
    figures: dict[str, Span]
    """In the units of `_UNITS`."""
    board: str
    size: Quantity | None
    """Of the messages, where the workload has such a setting."""

    def middle(self, metric: str) -> float | None:
        span = self.figures.get(metric)
        return None if span is None else float(span.low + span.high) / 2


class SideBySide:
    """False unless there are at least two measurements with figures to compare."""

    def __init__(self, entries: Sequence[ComparedRecord]) -> None:
        self._entries = entries
        self._metrics = [m for m in (*_LATENCIES, *_VALUES) if any(m in e.figures for e in self._entries)]

    def __bool__(self) -> bool:
        return sum(bool(entry.figures) for entry in self._entries) > 1

    def table(self) -> tuple[list[str], list[list[str]]]:
        """Headings and rows. The mean latency and the CPU are also given as multiples of the first row's."""
        rows = [[e.label, *(self._cell(e, metric) for metric in self._metrics)] for e in self._entries]
        return ["measurement", *map(_heading, self._metrics)], rows

    def plot(self) -> bytes | None:
        """Latency, or else throughput, beside CPU."""
        main = "latency.max" if "latency.max" in self._metrics else "throughput"
        metrics = [metric for metric in (main, "cpu") if metric in self._metrics]
        if not metrics:
            return None
        figure = plots.new_figure(9, 1.8 + 0.42 * len(self._entries), layout="constrained")
        widths = [2 if metric == "latency.max" else 1 for metric in metrics]
        panels = figure.subplots(1, len(metrics), sharey=True, squeeze=False, width_ratios=widths)[0]
        for axes, metric in zip(panels, metrics, strict=True):
            axes.grid(axis="x", alpha=0.25)
            axes.set_axisbelow(True)
            if metric == "latency.max":
                self._draw_latency(axes)
                figure.legend(loc="outside lower center", ncols=4, fontsize=9, frameon=False)
            else:
                self._draw_bars(axes, metric)
        labels = [_shortened(entry.label) for entry in self._entries]
        panels[0].set_yticks(range(len(labels)), labels, parse_math=False)
        panels[0].set_ylim(len(labels) - 0.4, -0.7)
        figure.suptitle(f"Comparison on {boards_of(self._entries)}", parse_math=False)
        return plots.png(figure)

    def _cell(self, entry: ComparedRecord, metric: str) -> str:
        span, first = entry.figures.get(metric), self._entries[0].middle(metric)
        if span is None:
            return "-"
        text = number(span.low) if span.is_exact else f"{number(span.low)} to {number(span.high)}"
        if metric in ("latency.mean", "cpu") and first and entry is not self._entries[0]:
            text += f" (×{number(float(span.low) / first)})"
        return text

    def _points(self, metric: str) -> list[tuple[float, int]]:
        return [
            (x, row) for row, entry in enumerate(self._entries) if (x := entry.middle(metric)) is not None
        ]

    def _draw_latency(self, axes: Any) -> None:
        from matplotlib.ticker import LogLocator

        ranges = [
            (row, least, most)
            for row, entry in enumerate(self._entries)
            if (least := entry.middle("latency.min")) is not None and (most := entry.middle("latency.max"))
        ]
        if ranges:
            axes.hlines(*zip(*ranges, strict=True), color="#9db7d1", linewidth=5, label="min to max")
        for statistic, marker, colour in ("p50", "o", "#1f4e79"), ("mean", "D", "#ef8f00"), ("p99", "|", "k"):
            if points := self._points(f"latency.{statistic}"):
                axes.plot(*zip(*points, strict=True), marker, color=colour, label=statistic)
        for mean, row in self._points("latency.mean"):
            axes.annotate(number(mean), (mean, row), (0, 6), textcoords="offset points", ha="center", size=8)
        shown = [x for metric in _LATENCIES for x, _ in self._points(metric) if x > 0]
        if shown and max(shown) > 10 * min(shown):
            axes.set_xscale("log")
            axes.set_xlim(min(shown) * 0.7, max(shown) * 1.4)
            axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if max(shown) < 1000 * min(shown) else (1,)))
            axes.minorticks_off()
        axes.xaxis.set_major_formatter(lambda value, _: number(value))
        axes.set_xlabel("latency, us")

    def _draw_bars(self, axes: Any, metric: str) -> None:
        values, rows = zip(*self._points(metric), strict=True)
        bars = axes.barh(rows, values, height=0.5, color="#5b8c5a")
        axes.bar_label(bars, [number(value) for value in values], padding=3, fontsize=9)
        axes.set_xlim(0, max(values) * 1.2 or 1)
        axes.set_xlabel("cpu, % of one core" if metric == "cpu" else _heading(metric))


def boards_of(entries: Sequence[ComparedRecord]) -> str:
    return ", ".join(dict.fromkeys(entry.board for entry in entries))


def entry_of(record: Record, label: str) -> ComparedRecord:
    measurement = record.measurement
    figures = {metric.name: reading.span for metric, reading in latency_readings(measurement)}
    if figures.get("latency.count", Span.at(0)).low < _FEWEST_FOR_P99:
        figures.pop("latency.p99", None)
    for name, value in measurement.values.items():
        # A user's workload may give one of these names to something else.
        if value.dimension is UNITS[_UNITS.get(name, "")][0]:
            figures[name] = Span.at(value.exact)
    label += " (unproven)" if plots.is_unproven(record) else ""
    label += " (recorded by the test)" if record.is_recorded else ""
    return ComparedRecord(
        f"{label} (INVALID)" if measurement.faults else label,
        {
            name: figures[name].times(1 / Fraction(UNITS[_UNITS.get(name, "")][1]))
            for name in (*_LATENCIES, *_VALUES)
            if name in figures
        },
        plots.board_of(record),
        None if measurement.faults else _size(record),
    )


def _size(record: Record) -> Quantity | None:
    variant = record.settings.get("variant")
    settings = variant if isinstance(variant, dict) else record.settings
    with suppress(InputError):
        return parse_quantity(str(settings.get("size")), Dimension.SIZE)
    return None


def _heading(metric: str) -> str:
    return f"{metric}, {_UNITS[metric]}" if metric in _UNITS else metric


def _shortened(label: str) -> str:
    """Two lines. What is longer still loses its middle, because a warning comes last."""
    lines = textwrap.wrap(label, _LONGEST_LABEL)
    return "\n".join(lines) if len(lines) <= 2 else f"{lines[0]}\n…{label[-_LONGEST_LABEL:]}"
