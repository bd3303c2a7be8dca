"""Plots of a record, as PNG."""

import io
import math
from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hilbench.budget.judgement import Finding
from hilbench.budget.limit import parse_limit
from hilbench.history.figures import bounds
from hilbench.measurement.catalogue import UNPROVEN
from hilbench.measurement.latency import Histogram, Latency
from hilbench.measurement.measurement import Timeline
from hilbench.measurement.names import parse_metric
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.record import RECORDED, Record
from hilbench.measurement.units import is_convertible

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = {"pass": "#2e7d32", "fail": "#c62828", "invalid": "#ef8f00"}
FARTHEST_LIMIT = 4
"""Times the highest figure. A limit beyond that would flatten the curve, and is drawn at the edge."""
_DASHES = ("--", ":", "-.")
_WIDEST_LINEAR_SPAN = 30
_LONGEST_LEGEND = 16
_MOST_HISTOGRAMS = 6
_MOST_BARS = 80


def histograms(record: Record, findings: Sequence[Finding]) -> dict[str, bytes | None]:
    """Of the latency and of the named distributions. If those are many, the ones with a limit come first."""
    limited = {parse_metric(finding.metric).of for finding in findings}
    names = sorted(record.measurement.distributions, key=lambda name: name not in limited)[:_MOST_HISTOGRAMS]
    return {f"{name or 'latency'} histogram": histogram(record, findings, name) for name in (None, *names)}


def histogram(record: Record, findings: Sequence[Finding], name: str | None = None) -> bytes | None:
    """Counts are logarithmic, so that a single late sample shows beside a million prompt ones."""
    latency = record.measurement.latency if name is None else record.measurement.distributions[name]
    subject = name or "latency"
    if latency is None or not any(s.histogram and s.count and not s.excluded for s in latency.series):
        return None
    figure, axes = titled_axes(record, f"{subject} histogram")
    extent = _draw_distributions(axes, latency, plain(subject))
    marked = [(finding, mark) for finding in findings if (mark := _mark(finding, name, latency.unit))]
    for number, (finding, mark) in enumerate(marked):
        extent.append(mark.to(latency.unit))
        style = _DASHES[number % len(_DASHES)]
        label = plain(f"{finding.limit} ({finding.verdict})")
        axes.axvline(extent[-1], color=COLOURS[finding.verdict], linestyle=style, label=label)
    axes.set_yscale("log")
    axes.set_ylim(0.5, max(axes.get_ylim()[1], 12))
    lowest = min((edge for edge in extent if edge > 0), default=1)
    if min(extent) >= 0 and max(extent) > _WIDEST_LINEAR_SPAN * lowest:
        axes.set_xscale("log")
        axes.set_xlim(lowest * 0.7, max(extent) * 1.5)
    axes.minorticks_off()  # they take longer to draw than all the rest
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(lambda value, _: f"{value:,.10g}")
    axes.set_xlabel(plain(f"{subject}, {latency.unit}".removesuffix(", ")))
    axes.set_ylabel("samples")
    return render(figure, axes)


def timelines(record: Record, findings: Sequence[Finding]) -> dict[str, bytes]:
    """One plot for each unit."""
    by_unit: dict[str, list[Timeline]] = {}
    for timeline in record.measurement.timelines:
        if timeline.points:
            by_unit.setdefault(timeline.unit, []).append(timeline)
    plots = {}
    for unit, lines in by_unit.items():
        title = f"{lines[0].name.partition('[')[0]} over time"
        figure, axes = titled_axes(record, title)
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
        plots[title] = render(figure, axes)
    return plots


def is_unproven(record: Record) -> bool:
    return any(note.startswith(UNPROVEN) for note in record.measurement.notes)


def board_of(record: Record) -> str:
    return (record.board.place or record.board.name) + (" (virtual board)" if record.board.virtual else "")


def source_of(record: Record) -> str:
    """A title's last line."""
    return f"\n{RECORDED}" if record.is_recorded else ""


def new_figure(width: float, height: float, **settings: Any) -> "Figure":
    from matplotlib.figure import Figure  # it takes a second, which a run that ends in a hurry lacks

    return Figure(figsize=(width, height), **settings)


def png(figure: "Figure") -> bytes:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=100, bbox_inches="tight")  # or long labels are cut off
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


def _mark(finding: Finding, name: str | None, unit: str) -> Quantity | None:
    """Where a limit lies on the axis of that distribution, if it is about that one."""
    limit = parse_limit(finding.limit, finding.origin)
    mark = finding.latency_mark
    if mark is None and name is not None and limit.metric.statistic != "count":
        mark = limit.metric.threshold or (limit.target if isinstance(limit.target, Quantity) else None)
    return mark if mark and limit.metric.of == name and is_convertible(mark.unit, unit) else None


def _bars(histogram: Histogram) -> tuple[list[float], list[int]]:
    """Each bar's place and height. Exact samples mostly differ, so neighbours share a bar."""
    buckets = sorted(histogram.counts.items())
    if not histogram.exact:
        return [(bucket + 0.5) * histogram.width for bucket, _ in buckets], [count for _, count in buckets]
    values = [bucket * histogram.width for bucket, _ in buckets]
    is_wide = values[0] > 0 and values[-1] > _WIDEST_LINEAR_SPAN * values[0]
    places = list(map(math.log, values)) if is_wide else values
    step = (places[-1] - places[0]) / _MOST_BARS or 1
    bars: Counter[float] = Counter()
    for place, (_, count) in zip(places, buckets, strict=True):
        bars[places[0] + round((place - places[0]) / step) * step] += count
    return [math.exp(place) if is_wide else place for place in bars], list(bars.values())


def _draw_distributions(axes: Any, latency: Latency, subject: str) -> list[float]:
    """Returns the ends of what was drawn."""
    extent: list[float] = []
    for number, series in enumerate(latency.series):
        if series.histogram is None or series.excluded or not series.count:
            continue
        middles, counts = _bars(series.histogram)
        name = f"{subject}[{number}]" if len(latency.series) > 1 else subject
        colour = f"C{number % 10}"
        label = f"{name}: {series.count:,} samples, max {series.max:,.10g} {latency.unit}"
        axes.vlines(middles, 0.5, counts, color=colour, alpha=0.45)
        axes.plot(middles, counts, ".", color=colour, markersize=4, label=label)
        if series.histogram.overflows:
            beyond = f"{name}: {series.histogram.overflows:,} beyond the histogram, drawn at the max"
            axes.plot([series.max], [series.histogram.overflows], ">", color=colour, label=beyond)
        extent += [*middles[:1], series.min, series.max]
    return extent


def titled_axes(record: Record, subject: str) -> tuple["Figure", Any]:
    figure = new_figure(8, 4.2)
    axes = figure.subplots()
    invalid = ", INVALID" if record.measurement.faults else ""
    unproven = f"\n{UNPROVEN}" if is_unproven(record) else ""
    name = record.name or record.measurement.tool
    axes.set_title(plain(f"{name} on {board_of(record)}: {subject}{invalid}{unproven}{source_of(record)}"))
    axes.grid(alpha=0.25)
    return figure, axes


def render(figure: "Figure", axes: Any, left: float = 0.13) -> bytes:
    handles, labels = axes.get_legend_handles_labels()
    shown = slice(-_LONGEST_LEGEND, None)
    figure.legend(handles[shown], labels[shown], loc="lower center", ncols=2, fontsize=8, frameon=False)
    # Fixed margins, in inches: a layout engine would draw everything twice.
    below = 0.7 + 0.19 * math.ceil(len(labels[shown]) / 2)
    above = 0.2 + 0.2 * len(axes.get_title().splitlines())
    figure.set_figheight(height := above + 3 + below)
    figure.subplots_adjust(left=left, right=0.96, top=1 - above / height, bottom=below / height)
    return png(figure)


def plain(text: str) -> str:
    """Between dollar signs, matplotlib would read a formula."""
    return text.replace("$", r"\$")
