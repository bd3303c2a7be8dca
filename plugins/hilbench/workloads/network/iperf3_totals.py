"""Adds up the receivers of an `Iperf3` run, beside what the cores did meanwhile."""

from collections.abc import Sequence

from hilbench.measurement.measurement import Measurement, Timeline
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.network.iperf3 import timeline
from hilbench.workloads.formats.network.iperf3_run import Iperf3Run
from hilbench.workloads.network.bottleneck import Cores, likely_bottleneck
from hilbench.workloads.network.traffic import counted_traffic
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.usage import core_usage

# How much longer than one receiver's test the window may be, for the rates to count as simultaneous.
_STAGGER_SECONDS = 1.5
_STAGGER_SHARE = 0.02


def totals(
    runs: Sequence[Iperf3Run], outcome: Outcome, link: float | None, paced: float | None
) -> Measurement:
    """`link` is the speed of the board's interface and `paced` the total asked for, in bit/s."""
    rates = [run.flow.received for run in runs]
    total, notes = sum(rates), []
    longest, window = max(run.flow.seconds for run in runs), outcome.window.seconds
    if len(runs) > 1 and window - longest > max(_STAGGER_SECONDS, _STAGGER_SHARE * longest):
        total = sum(run.flow.received * run.flow.seconds for run in runs) / window
        notes.append(f"the receivers did not all run at once, so the total is over the whole {window:.1f} s")
    values = _throughputs(total, rates)
    timelines = _timelines(runs)
    if outcome.plan.snapshot_every:
        traffic = counted_traffic(outcome, len(runs))
        timelines = traffic.timelines
        notes += traffic.notes
    if all(run.cpu is not None for run in runs):
        values["cpu"] = Quantity(value=round(sum(run.cpu or 0 for run in runs), 2), unit="%")
    values |= _retransmits(runs)
    cores = core_usage(outcome.window)
    values |= _core_values(cores)
    if paced and total >= 0.95 * paced:
        cause = "none: the streams reached the bitrate that was set"
    else:
        machines = {"the board": cores} | {f"the peer {n}": core_usage(w) for n, w in outcome.peers.items()}
        share = values.get("retransmits.share")
        cause = likely_bottleneck(total, link, machines, share.value if share else None)
    reasons = {
        "lost": "TCP sends again what it loses; limit retransmits",
        **dict.fromkeys(["retransmits", "retransmits.share"], "the peer's iperf3 does not count them"),
    }
    return Measurement(
        tool="iperf3",
        values=values,
        unavailable={name: reason for name, reason in reasons.items() if name not in values},
        timelines=timelines,
        notes=(f"likely bottleneck: {cause}", *notes),
    )


def totals_so_far(outcome: Outcome, receivers: int) -> Measurement:
    """iperf3 reports only as it ends, so these are the kernel's counts."""
    traffic = counted_traffic(outcome, receivers)
    values = {} if traffic.total is None else _throughputs(traffic.total, traffic.each)
    return Measurement(
        tool="iperf3",
        values=values | _core_values(core_usage(outcome.window)),
        timelines=traffic.timelines,
        notes=traffic.notes,
    )


def _throughputs(total: float, rates: Sequence[float]) -> dict[str, Quantity]:
    named = {"throughput": total, **({"throughput.slowest": min(rates)} if rates else {})}
    named |= {f"throughput[{number}]": rate for number, rate in enumerate(rates)}
    return {name: Quantity(value=round(rate / 1e6, 6), unit="Mbit/s") for name, rate in named.items()}


def _retransmits(runs: Sequence[Iperf3Run]) -> dict[str, Quantity]:
    if any(run.flow.retransmits is None for run in runs):
        return {}
    count = sum(run.flow.retransmits or 0 for run in runs)
    values = {"retransmits": Quantity(value=count)}
    if all(run.segment for run in runs):
        # Counting full segments makes the share err on the high side.
        segments = sum(run.flow.received * run.flow.seconds / 8 / (run.segment or 1) for run in runs)
        values["retransmits.share"] = Quantity(value=100 * count / (segments + count), unit="%")
    return values


def _core_values(cores: Cores) -> dict[str, Quantity]:
    kinds = ("user", "system", "softirq", "busy")
    shares = {f"core[{number}].{kind}": core[kind] for number, core in cores.items() for kind in kinds}
    if cores:
        shares |= {f"core.{kind}.max": max(core[kind] for core in cores.values()) for kind in kinds[2:]}
    return {name: Quantity(value=share, unit="%") for name, share in shares.items()}


def _timelines(runs: Sequence[Iperf3Run]) -> tuple[Timeline, ...]:
    # A receiver may have one more interval than another, a moment long.
    steps = zip(*(run.intervals for run in runs), strict=False)
    total = [(step[0][0], sum(rate for _, rate in step)) for step in steps]
    each = [timeline(f"throughput[{number}]", run.intervals[: len(total)]) for number, run in enumerate(runs)]
    return (timeline("throughput", total), *(each if len(runs) > 1 else ())) if total else ()
