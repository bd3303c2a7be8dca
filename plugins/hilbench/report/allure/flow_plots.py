"""The graph of traced nodes, and where a path's messages spent their time."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import Any

from hilbench.measurement.flow.blame import milliseconds
from hilbench.measurement.flow.model import Flow, Journey, PathFlow, Receiver
from hilbench.measurement.record import Record
from hilbench.report.plots import COLOURS, board_of, new_figure, plain, png

HEADINGS = ("topic", "from", "rate", "to", "taken", "dropped", "transport")
_MOST_BOXES = 60
_PART_COLOURS = {
    "transport": "#1565c0",
    "waiting": "#ef8f00",
    "transport and waiting": "#6a1b9a",
    "processing": "#2e7d32",
}
_INCHES_PER_LETTER = 0.075

_Box = tuple[str, str]
"""`node` or `topic`, and the name."""
_Arrow = tuple[_Box, _Box, Receiver | None]


def rows(flow: Flow) -> Iterator[tuple[str, ...]]:
    for topic in flow.topics:
        head = topic.name, ", ".join(topic.publishers), f"{topic.rate:.4g} Hz"
        for each in topic.receivers:
            yield (*head, each.node, str(each.taken), str(each.dropped), each.transport)
        if not topic.receivers:
            yield (*head, "no traced node", "", "", "")


def graph(record: Record, flow: Flow) -> bytes | None:
    """Data flows down. Of a graph that is too large to read, only the paths are drawn."""
    on_path = {topic for path in flow.paths for topic in path.topics}
    arrows = _arrows(flow, {topic.name for topic in flow.topics})
    if sum(map(len, _layers(arrows))) > _MOST_BOXES:
        arrows = _arrows(flow, on_path)
    if not (layers := _layers(arrows)):
        return None
    step = max(2.0, _INCHES_PER_LETTER * max(len(name) for layer in layers for _, name in layer) + 0.5)
    width, height = max(8, step * max(map(len, layers))), 0.9 * len(layers) + 0.5
    figure = new_figure(width, height)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-width / 2, width / 2), ylim=(height - 0.9, -0.9))
    axes.axis("off")
    axes.text(0, -0.65, _title(record, "graph"), ha="center", va="center", fontsize=12)
    rates, drawn = {topic.name: f"\n{topic.rate:.4g} Hz" for topic in flow.topics}, {}
    for row, layer in enumerate(layers):
        for column, (kind, name) in enumerate(layer):
            style = {"boxstyle": "round,pad=0.5", "facecolor": "#e3f2fd", "edgecolor": "#1565c0"}
            if kind == "topic":
                style = {"boxstyle": "square,pad=0.4", "facecolor": "white", "edgecolor": "#616161"}
            drawn[kind, name] = axes.text(
                (column - (len(layer) - 1) / 2) * step,
                0.9 * row,
                plain(name + (rates[name] if kind == "topic" else "")),
                bbox=style,
                fontweight="bold" if kind == "topic" and name in on_path else "normal",
                ha="center",
                va="center",
                fontsize=8,
            )
    for source, target, receiver in arrows:
        _draw_arrow(axes, drawn[source], drawn[target], receiver)
    return png(figure)


def _arrows(flow: Flow, shown: set[str]) -> list[_Arrow]:
    arrows: list[_Arrow] = []
    for topic in (topic for topic in flow.topics if topic.name in shown):
        arrows += [(("node", node), ("topic", topic.name), None) for node in topic.publishers]
        arrows += [(("topic", topic.name), ("node", each.node), each) for each in topic.receivers]
    return arrows


def _layers(arrows: Sequence[_Arrow]) -> list[list[_Box]]:
    """By the distance from a node without inputs. A loop that has none begins at its first node."""
    targets = {target for _, target, _ in arrows}
    sources = [*dict.fromkeys(source for source, _, _ in arrows)]
    depths: dict[_Box, int] = {}
    for root in sorted(sources, key=lambda box: box in targets):
        waiting = deque([(root, 0)])
        while waiting:
            box, depth = waiting.popleft()
            if box not in depths:
                depths[box] = depth
                waiting += [(target, depth + 1) for source, target, _ in arrows if source == box]
    return [[box for box in depths if depths[box] == row] for row in sorted(set(depths.values()))]


def _draw_arrow(axes: Any, source: Any, target: Any, receiver: Receiver | None) -> None:
    (x0, y0), (x1, y1) = source.get_position(), target.get_position()
    colour = COLOURS["fail"] if receiver and receiver.dropped else "#616161"
    bend = 0 if 0 < y1 - y0 < 1 else 0.3
    style = {"arrowstyle": "-|>", "color": colour, "connectionstyle": f"arc3,rad={bend}"}
    style |= {"patchA": source.get_bbox_patch(), "patchB": target.get_bbox_patch()}
    axes.annotate("", (x1, y1), (x0, y0), arrowprops=style, zorder=4)
    if receiver:
        along = 0.5 if bend else 0.58
        x = x0 + along * (x1 - x0) - bend * (y1 - y0) / 2
        y = y0 + along * (y1 - y0) + bend * (x1 - x0) / 2
        label = f"{receiver.transport}, {receiver.dropped} dropped"
        backing = {"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.85}
        axes.text(x, y, label, color=colour, fontsize=7, ha="center", va="center", bbox=backing, zorder=5)


def waterfall(record: Record, path: PathFlow) -> bytes | None:
    journeys = [journey for journey in path.journeys if journey.label in ("median", "worst")]
    if not journeys:
        return None
    legs = [len(journey.legs) for journey in journeys]
    figure = new_figure(8, 1.2 + 0.45 * len(journeys) + 0.25 * sum(legs), layout="constrained")
    figure.suptitle(_title(record, f"the path {path.name}"))
    plots = figure.subplots(len(journeys), sharex=True, squeeze=False, height_ratios=legs)[:, 0]
    for axes, journey in zip(plots, journeys, strict=True):
        _draw_journey(axes, journey)
    plots[-1].set_xlim(0, max(1.18 * journeys[-1].microseconds / 1000, 0.001))
    plots[-1].set_xlabel(plain(f"ms since it was published on {path.topics[0]}"))
    return png(figure)


def _draw_journey(axes: Any, journey: Journey) -> None:
    start, names = 0.0, []
    for row, leg in enumerate(journey.legs):
        length, colour = leg.microseconds / 1000, _PART_COLOURS[leg.part]
        axes.barh(row, length, left=start, color=colour, edgecolor=colour)
        start += length
        axes.text(start, row, f" {milliseconds(leg.microseconds)}", va="center", fontsize=8)
        names.append(plain(f"{leg.topic if leg.part.startswith('transport') else leg.node}: {leg.part}"))
    axes.set_yticks(range(len(names)), names, fontsize=8)
    axes.invert_yaxis()
    axes.grid(axis="x", alpha=0.25)
    axes.set_title(f"{journey.label} message: {milliseconds(journey.microseconds)}", loc="left", fontsize=10)


def _title(record: Record, subject: str) -> str:
    invalid = ", INVALID" if record.measurement.faults else ""
    return plain(f"{record.name or record.measurement.tool} on {board_of(record)}: {subject}{invalid}")
