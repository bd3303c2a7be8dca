"""A measurement's metrics from run to run, with their budgets and change points."""

from collections.abc import Sequence
from typing import Any

from hilbench.history.regression.trend import ChangePoint, Point, Trend
from hilbench.measurement.record import Record
from hilbench.report.judged_test import titled
from hilbench.report.plots import COLOURS, FARTHEST_LIMIT, board_of, new_figure, png, source_of
from hilbench.report.rows import number

_MOST_PANELS = 8
_MOST_TICKS = 7
_LINE, _CHANGE = "#1f4e79", "#6a1b9a"
_PANEL, _GAP, _TOP, _BOTTOM, _TITLE_LINE = 1.9, 0.85, 0.7, 0.55, 0.2  # inches


def plot(record: Record, trends: Sequence[Trend]) -> bytes:
    shown = trends[:_MOST_PANELS]
    top = _TOP + _TITLE_LINE if record.is_recorded else _TOP
    height = top + len(shown) * (_PANEL + _GAP) - _GAP + _BOTTOM
    figure = new_figure(7.5, height)
    margins = {"left": 0.12, "right": 0.98, "top": 1 - top / height, "bottom": _BOTTOM / height}
    panels = figure.subplots(len(shown), squeeze=False, gridspec_kw={**margins, "hspace": _GAP / _PANEL})
    for axes, trend in zip(panels[:, 0], shown, strict=True):
        _draw(axes, trend)
    title = titled(record, f"trend on {board_of(record)}{source_of(record)}")
    figure.suptitle(
        title[0].upper() + title[1:] if not record.name else title, y=1 - 0.1 / height, parse_math=False
    )
    return png(figure)


def step(change: ChangePoint) -> str:
    if not change.before:
        return f"0 → {number(change.after)}"
    percent = (change.after - change.before) / abs(change.before) * 100
    return f"{'+' if percent > 0 else '−'}{number(abs(percent))} %"


def _draw(axes: Any, trend: Trend) -> None:
    points = trend.points
    values = [point.value for point in points]
    axes.set_title(trend.metric, loc="left", fontweight="bold", fontsize=11, parse_math=False, y=1)
    axes.plot(values, "-o", color=_LINE, markersize=5)
    for verdict, marker in ("fail", "o"), ("invalid", "X"):
        if marked := [(x, point.value) for x, point in enumerate(points) if point.verdict == verdict]:
            axes.plot(*zip(*marked, strict=True), marker, color=COLOURS[verdict], markersize=10)
    last = f"{number(values[-1])} {trend.unit}"
    if points[-1].regressed:
        axes.set_title("REGRESSION", loc="right", fontweight="bold", color=COLOURS["fail"], y=1)
    colour = COLOURS["fail"] if points[-1].verdict == "fail" else _LINE
    _write(axes, last, (len(points) - 1, values[-1]), (0, 9), ha="center", color=colour, fontweight="bold")
    top = _draw_budget(axes, trend, max(values))
    floors = [point.floor for point in points if point.floor is not None]
    axes.set_ylim(min(0, *values, *floors) * 1.1, top)
    axes.set_xlim(-0.5, len(points) - 1 + max(0.6, len(points) * 0.1))
    for change in trend.changes:
        axes.axvline(change.index - 0.5, color=_CHANGE, linestyle=":", linewidth=2)
        offset, side = ((-4, 5), "right") if change.index > len(points) / 2 else ((4, 5), "left")
        at = (change.index - 0.5, 0)
        _write(axes, f"change: {step(change)}", at, offset, ha=side, color=_CHANGE, fontweight="bold")
    for x, point in enumerate(points):
        if point.accepted is not None:
            _write(axes, "accepted", (x, point.value), (0, -14), ha="center", color=COLOURS["pass"])
    ticks = range(len(points) - 1, -1, -((len(points) - 1) // _MOST_TICKS + 1))
    axes.set_xticks(ticks, [_name(points[x]) for x in ticks], fontsize=8, parse_math=False)
    axes.locator_params(axis="y", nbins=4)
    axes.yaxis.set_major_formatter(lambda value, _: number(value))
    axes.set_ylabel(trend.unit)
    axes.grid(axis="y", alpha=0.25)


def _draw_budget(axes: Any, trend: Trend, highest: float) -> float:
    """Each limit as it was at the time. Returns the top of the scale."""
    sides = {"<": [point.ceiling for point in trend.points], ">": [point.floor for point in trend.points]}
    limits = [limit for side in sides.values() for limit in side if limit is not None]
    reach = FARTHEST_LIMIT * highest if highest > 0 else max(limits, default=0)
    edge = max([0, highest * 1.3, *(limit for limit in limits if limit <= reach)]) or 1
    for sign, side in sides.items():
        if known := [(x, limit) for x, limit in enumerate(side) if limit is not None]:
            places = [x + half for x, _ in known for half in (-0.5, 0.5)]
            heights = [min(limit, edge) for _, limit in known for _ in range(2)]
            axes.plot(places, heights, "--", color=COLOURS["fail"], linewidth=1.3)
            latest = known[-1][1]
            text = f"budget{': at least' if sign == '>' else ''} {number(latest)} {trend.unit}"
            text += " (↑ above the scale)" if latest > edge else ""
            _write(axes, text, (places[0], heights[-1]), (4, 4), color=COLOURS["fail"])
    return edge * 1.18


def _write(axes: Any, text: str, at: tuple[float, float], offset: tuple[int, int], **style: str) -> None:
    axes.annotate(text, at, offset, textcoords="offset points", fontsize=10, parse_math=False, **style)


def _name(point: Point) -> str:
    return f"{point.run.revision[:14]}\n{point.run.started:%m-%d %H:%M}".strip()
