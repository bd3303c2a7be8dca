"""The stages of each boot, as PNG."""

from collections.abc import Sequence

from hilbench.budget.judgement import Finding
from hilbench.history.figures import bounds
from hilbench.measurement.record import Record
from hilbench.report.plots import COLOURS, FARTHEST_LIMIT, plain, render, titled_axes
from hilbench.workloads.boot.attempt import STAGES

_BARS = {
    **{
        stage: (f"until boot.{stage}", f"C{colour}")
        for stage, colour in zip(STAGES, (7, 9, 0, 4), strict=True)
    },
    "failed": ("until the boot was given up", COLOURS["fail"]),
}


def boot_stages(record: Record, findings: Sequence[Finding]) -> bytes | None:
    """One bar for each boot. None for any other measurement."""
    values = record.measurement.values
    if record.measurement.tool != "boot" or "boot.count" not in values:
        return None
    figure, axes = titled_axes(record, "boot stages")
    boots, longest = range(int(values["boot.count"].value)), 0.0
    ends = dict.fromkeys(boots, 0.0)
    for stage, (label, colour) in _BARS.items():
        times = {n: values[name].to("s") for n in boots if (name := f"boot[{n}].{stage}") in values}
        if times:
            starts = [ends[number] for number in times]
            widths = [max(0, time - ends[number]) for number, time in times.items()]
            axes.barh([*times], widths, left=starts, height=0.6, color=colour, label=label)
            ends |= times
            longest = max(longest, *times.values())
    for finding in findings:
        is_time = finding.metric in values and values[finding.metric].unit == "s"
        if is_time and (limit := min(filter(None, bounds([finding], "s")), default=None)):
            is_far = limit > FARTHEST_LIMIT * longest
            label = plain(f"{finding.limit} ({finding.verdict}{', beyond the scale' if is_far else ''})")
            place = longest * 1.2 if is_far else limit
            axes.axvline(place, color=COLOURS[finding.verdict], linestyle="--", label=label)
    shown = boots[:: -(-len(boots) // 12)]
    axes.set_yticks(shown, [f"boot[{number}]" for number in shown])
    axes.invert_yaxis()
    axes.set_xlabel("time since power-on, s" if record.settings.get("power") else "time since `reboot`, s")
    return render(figure, axes)
