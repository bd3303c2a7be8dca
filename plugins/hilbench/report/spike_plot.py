"""Who had the CPU during a spike, and in the milliseconds before it."""

from hilbench.budget.explanation import Kind, Spike
from hilbench.measurement.record import Record
from hilbench.report.plots import COLOURS, plain, render, titled_axes

HEADINGS = ("time", "share", "cause")
_STYLES: dict[Kind | None, tuple[str, str]] = {
    None: ("before the spike", "#b0bec5"),
    "task": ("behind another task", COLOURS["fail"]),
    "interrupt": ("in an interrupt", "#ef8f00"),
    "softirq": ("in a softirq", "#c0a000"),
    "throttling": ("RT throttling", "#6a1b9a"),
    "late timer": ("the timer was late", "#1565c0"),
    "idle": ("waiting on an idle CPU", "#00838f"),
    "blocked": ("blocked or stopped", "#6d4c41"),
    "own": ("the measuring thread", COLOURS["pass"]),
    "unattributed": ("cannot be attributed", "#424242"),
}
_MOST_ROWS = 12


def plot(record: Record, spike: Spike) -> bytes:
    figure, axes = titled_axes(record, f"spike of {spike.spell(spike.microseconds)} on CPU {spike.cpu}")
    axes.axvspan(0, spike.microseconds / 1000, color=COLOURS["fail"], alpha=0.08, label="the late sample")
    for kind, (label, colour) in _STYLES.items():
        bars = [
            (row, *bar[1:]) for row, lane in enumerate(spike.lanes) for bar in lane.bars if bar[0] == kind
        ]
        if bars:
            lanes, starts, lengths = zip(*bars, strict=True)
            widths, lefts = ([time / 1000 for time in times] for times in (lengths, starts))
            # The edge keeps a bar of a few microseconds in sight.
            axes.barh(lanes, widths, 0.6, lefts, color=colour, edgecolor=colour, linewidth=0.5, label=label)
    labels = [plain(lane.label.replace(" (pid", "\n(pid")) for lane in spike.lanes]
    axes.set_yticks(range(len(labels)), labels, fontsize=7)
    axes.invert_yaxis()
    axes.use_sticky_edges = False
    axes.set_xlabel("time since the sample began, ms")
    return render(figure, axes, left=0.24)


def rows(spike: Spike) -> list[tuple[str, str, str]]:
    return [
        (f"{cause.microseconds:,} us", f"{100 * cause.microseconds / spike.microseconds:.1f} %", cause.phrase)
        for cause in spike.causes[:_MOST_ROWS]
    ]
