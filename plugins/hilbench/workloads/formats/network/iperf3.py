"""iperf3: what arrived at the receiver."""

import math
import re
from collections.abc import Iterable, Sequence
from statistics import fmean

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement, Timeline
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.hints import Hints
from hilbench.workloads.formats.intact import covers, lasted, unsplit
from hilbench.workloads.formats.network.iperf3_json import read_json
from hilbench.workloads.formats.network.iperf3_run import Datagrams, Iperf3Flow, Iperf3Run
from hilbench.workloads.formats.network.iperf3_text import read_text
from hilbench.workloads.formats.shapes import sniff_json

_TEXT = re.compile(r"Connecting to host|Accepted connection from|\[ ID\]")
_SLACK = 0.25
_MOST_POINTS = 240
# A few datagrams are always under way when a test ends.
_IN_FLIGHT_SHARE = 0.02
_IN_FLIGHT_SECONDS = 0.2

_Figures = tuple[dict[str, Quantity], dict[str, str]]


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    run = read_run(lines)
    values, unavailable = _figures(run.flow)
    if run.reverse:
        back, missing = _figures(run.reverse)
        values |= {f"reverse.{name}": value for name, value in back.items()}
        unavailable |= {f"reverse.{name}": reason for name, reason in missing.items()}
    values["elapsed"] = Quantity(value=run.flow.seconds, unit="s")
    if run.cpu is not None:
        values["cpu"] = Quantity(value=run.cpu, unit="%")
    notes = []
    if run.flow.estimated:
        notes.append("this iperf3 has no receiver's rate for UDP; throughput is the sender's, less the loss")
    if run.flow.datagrams and run.flow.datagrams.unaccounted:
        notes.append(f"the last {run.flow.datagrams.unaccounted} datagrams count as neither arrived nor lost")
    return Measurement(
        tool="iperf3",
        values=values,
        unavailable=unavailable,
        timelines=(timeline("throughput", run.intervals),) if len(run.intervals) > 1 else (),
        checks=(*ran_to_the_end(run), *lasted(run.flow.seconds, hints, _SLACK)),
        notes=tuple(notes),
    )


def read_run(lines: Iterable[str]) -> Iperf3Run:
    first, lines = sniff_json(unsplit(lines), _TEXT)
    run = read_json(lines, streamed='"event"' in first[:20]) if first else read_text(lines)
    if not run.flow.received or run.flow.seconds < 1e-3:
        raise InvalidMeasurement(
            f"the receiver reports no data or no time: {run.flow.received:g} bit/s in {run.flow.seconds:g} s"
        )
    return run


def ran_to_the_end(run: Iperf3Run) -> list[Check]:
    return [covers(run.flow.seconds, run.asked_seconds, _SLACK, "test length")] if run.asked_seconds else []


def timeline(name: str, intervals: Sequence[tuple[float, float]]) -> Timeline:
    """Neighbouring intervals are averaged, so that a run of any length makes a small record."""
    step = math.ceil(len(intervals) / _MOST_POINTS) or 1
    groups = [intervals[start : start + step] for start in range(0, len(intervals), step)]
    points = [(round(group[-1][0], 2), round(fmean(rate for _, rate in group) / 1e6, 3)) for group in groups]
    return Timeline(name=name, unit="Mbit/s", points=tuple(points))


def _figures(flow: Iperf3Flow) -> _Figures:
    rates = {"throughput": flow.received, **{f"throughput[{n}]": rate for n, rate in enumerate(flow.streams)}}
    if flow.sent is not None:
        rates["throughput.sent"] = flow.sent
    values = {name: Quantity(value=rate, unit="bit/s") for name, rate in rates.items()}
    if flow.datagrams:
        counts, unavailable = _datagram_figures(flow.datagrams, flow.seconds)
        return values | counts, unavailable
    unavailable = {"lost": "TCP sends again what it loses; limit retransmits"}
    if flow.retransmits is None:
        unavailable["retransmits"] = "the sender's count is not in this output"
    else:
        values["retransmits"] = Quantity(value=flow.retransmits)
    return values, unavailable


def _datagram_figures(datagrams: Datagrams, seconds: float) -> _Figures:
    arrived = datagrams.sent - datagrams.lost - datagrams.unaccounted
    if arrived <= 0 or seconds < 1e-3:
        raise InvalidMeasurement("the receiver reports no datagram at all")
    values = {
        "packets": Quantity(value=datagrams.sent),
        "rate": Quantity(value=round(arrived / seconds, 6), unit="Hz"),
        "udp.jitter": Quantity(value=datagrams.jitter_ms, unit="ms"),
    }
    if datagrams.unaccounted > max(2, min(_IN_FLIGHT_SHARE, _IN_FLIGHT_SECONDS / seconds) * datagrams.sent):
        reason = f"the last {datagrams.unaccounted} datagrams never arrived, and iperf3 leaves them out"
        return values, dict.fromkeys(["lost", "lost.share"], reason)
    values["lost"] = Quantity(value=datagrams.lost)
    values["lost.share"] = Quantity(value=100 * datagrams.lost / datagrams.sent, unit="%")
    return values, {}
