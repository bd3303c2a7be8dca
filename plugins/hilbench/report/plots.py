"""Plots of a record, as PNG."""

import io
import math
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hilbench.budget.judgement import Finding
from hilbench.history.figures import bounds
from hilbench.measurement.catalogue import UNPROVEN
from hilbench.measurement.latency import Latency
from hilbench.measurement.measurement import Timeline
from hilbench.measurement.record import Record

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = {"pass": "#2e7d32", "fail": "#c62828", "invalid": "#ef8f00"}
FARTHEST_LIMIT = 4
"""Times the highest figure. A limit beyond that would flatten the curve, and is drawn at the edge."""
_DASHES = ("--", ":", "-.")
_WIDEST_LINEAR_SPAN = 30
_LONGEST_LEGEND = 16


def histogram(record: Record, findings: Sequence[Finding]) -> bytes | None:
    """Counts are logarithmic, so that a single late sample shows beside a million prompt ones."""
    latency = record.measurement.latency
    if latency is None or not any(s.histogram and s.count and not s.excluded for s in latency.series):
        return None
    figure, axes = _axes(record, "latency histogram")
    extent = _draw_distributions(axes, latency)
    marked = [finding for finding in findings if finding.latency_mark is not None]
    for number, finding in enumerate(marked):
        assert finding.latency_mark is not None
        extent.append(finding.latency_mark.to(latency.unit))
        style = _DASHES[number % len(_DASHES)]
        label = plain(f"{finding.limit} ({finding.verdict})")
        axes.axvline(extent[-1], color=COLOURS[finding.verdict], linestyle=style, label=label)
    axes.set_yscale("log")
    axes.set_ylim(0.5, max(axes.get_ylim()[1], 12))
    lowest = min((edge for edge in extent if edge > 0), default=1)
    if max(extent) > _WIDEST_LINEAR_SPAN * lowest:
        axes.set_xscale("log")
        axes.set_xlim(lowest * 0.7, max(extent) * 1.5)
    axes.minorticks_off()  # they take longer to draw than all the rest
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axes.set_xlabel(f"latency, {latency.unit}")
    axes.set_ylabel("samples")
    return _render(figure, axes)


def timelines(record: Record, findings: Sequence[Finding]) -> dict[str, bytes]:
    """One plot for each unit."""
    by_unit: dict[str, list[Timeline]] = {}
    for timeline in record.measurement.timelines:
        if timeline.points:
            by_unit.setdefault(timeline.unit, []).append(timeline)
    plots = {}
    for unit, lines in by_unit.items():
        title = f"{lines[0].name.partition('[')[0]} over time"
        figure, axes = _axes(record, title)
        end = max(line.points[-1][0] for line in lines)
        scale, time_unit = (3600, "h") if end > 7200 else (60, "min") if end > 600 else (1, "s")
        for line in lines:
            times, values = zip(*line.points, strict=True)
            axes.plot([time / scale for time in times], values, marker=".", label=plain(line.name))
        if any(line.name == "latency.max" for line in lines):
            _draw_worst_case_limits(axes, record, findings, unit)
        axes.set_ylim(bottom=0)
        axes.set_xlabel(f"time, {time_unit}")
        axes.set_ylabel(plain(unit))
        plots[title] = _render(figure, axes)
    return plots


def is_unproven(record: Record) -> bool:
    return any(note.startswith(UNPROVEN) for note in record.measurement.notes)


def board_of(record: Record) -> str:
    return (record.board.place or record.board.name) + (" (virtual board)" if record.board.virtual else "")


def new_figure(width: float, height: float, **settings: Any) -> "Figure":
    from matplotlib.figure import Figure  # it takes a second, which a run that ends in a hurry lacks

    return Figure(figsize=(width, height), **settings)


def png(figure: "Figure") -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100)
    return image.getvalue()


def _draw_worst_case_limits(axes: Any, record: Record, findings: Sequence[Finding], unit: str) -> None:
    latency = record.measurement.latency
    worst = ("latency.max", "jitter.max") if latency and latency.periodic else ("latency.max",)
    highest = float(axes.get_ylim()[1])
    for finding in findings:
        if finding.metric in worst and (limit := min(filter(None, bounds([finding], unit)), default=None)):
            is_far = limit > FARTHEST_LIMIT * highest
            label = plain(f"{finding.limit} ({finding.verdict}{', above the scale' if is_far else ''})")
            height = highest * 1.2 if is_far else limit
            axes.axhline(height, color=COLOURS[finding.verdict], linestyle="--", label=label)


def _draw_distributions(axes: Any, latency: Latency) -> list[float]:
    """Returns the ends of what was drawn."""
    extent: list[float] = []
    for number, series in enumerate(latency.series):
        if series.histogram is None or series.excluded or not series.count:
            continue
        buckets = sorted(series.histogram.counts.items())
        middles = [(bucket + 0.5) * series.histogram.width for bucket, _ in buckets]
        counts = [count for _, count in buckets]
        name = f"latency[{number}]" if len(latency.series) > 1 else "latency"
        colour = f"C{number % 10}"
        label = f"{name}: {series.count:,} samples, max {series.max:,.10g} {latency.unit}"
        axes.vlines(middles, 0.5, counts, color=colour, alpha=0.45)
        axes.plot(middles, counts, ".", color=colour, markersize=4, label=label)
        if series.histogram.overflows:
            beyond = f"{name}: {series.histogram.overflows:,} beyond the histogram, drawn at the max"
            axes.plot([series.max], [series.histogram.overflows], ">", color=colour, label=beyond)
        extent += [*middles[:1], series.min, series.max]
    return extent


def _axes(record: Record, subject: str) -> tuple["Figure", Any]:
    figure = new_figure(8, 4.2)
    axes = figure.subplots()
    invalid = ", INVALID" if record.measurement.faults else ""
    unproven = f"\n{UNPROVEN}" if is_unproven(record) else ""
    name = record.name or record.measurement.tool
    axes.set_title(plain(f"{name} on {board_of(record)}: {subject}{invalid}{unproven}"))
    axes.grid(alpha=0.25)
    return figure, axes


def _render(figure: "Figure", axes: Any) -> bytes:
    handles, labels = axes.get_legend_handles_labels()
    shown = slice(-_LONGEST_LEGEND, None)
    figure.legend(handles[shown], labels[shown], loc="lower center", ncols=2, fontsize=8, frameon=False)
    # Fixed margins, in inches: a layout engine would draw everything twice.
    below = 0.7 + 0.19 * math.ceil(len(labels[shown]) / 2)
    above = 0.2 + 0.2 * len(axes.get_title().splitlines())
    figure.set_figheight(height := above + 3 + below)
    figure.subplots_adjust(left=0.13, right=0.96, top=1 - above / height, bottom=below / height)
    return png(figure)


def plain(text: str) -> str:
    """Between dollar signs, matplotlib would read a formula."""
    return text.replace("$", r"\$")
