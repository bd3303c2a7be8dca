"""Holds the probe's reports against each axis of the variant."""

import math
from collections.abc import Iterator, Mapping

from hilbench.measurement.measurement import Check, Unobserved
from hilbench.workloads.ros2 import proof
from hilbench.workloads.ros2.pace import kept_pace, never_silent
from hilbench.workloads.ros2.probe import zero_copy
from hilbench.workloads.ros2.probe.report import ProbeReport, PublisherEnd
from hilbench.workloads.ros2.stage import Stage
from hilbench.workloads.ros2.variant import CYCLONE, Variant
from hilbench.workloads.settings import amount, whole


def checks(
    stages: Mapping[str, Stage], reports: Mapping[str, ProbeReport], least_rate: str
) -> Iterator[Check | Unobserved]:
    """Both mappings are by job. The stages' variant has its size, QoS and subscribers filled in."""
    for name, report in reports.items():
        stage, who = stages[name], f"the {name}"
        yield proof.rmw_check(stage, report.process.rmw, who)
        yield from proof.allocator_checks(stage.variant, [report.process.malloc or "unknown"], who)
        mapped = [{each.path: each.bytes for each in end.shared_mappings} for end in report.ends]
        yield from proof.transport_checks(stage, mapped, who)
        yield _qos(stage.variant, report, who)
    name, source = next((name, report) for name, report in reports.items() if report.publisher)
    assert source.publisher
    stage = stages[name]
    yield _rate(stage.variant, source.publisher, least_rate)
    period = 1 / amount(str(stage.variant.rate), "Hz")
    for number, end in enumerate(end for report in reports.values() for end in report.subscribers):
        yield never_silent(f"subscriber {number}", end.longest_silence_ns, period)
    yield _delivery(stage.variant, source.publisher, reports)
    if stage.variant.transport in ("loaned", "intra-process"):
        yield zero_copy.check(stage, zero_copy.legs(reports))
    yield from _traffic(stage, source, reports)


def _qos(variant: Variant, report: ProbeReport, who: str) -> Check:
    wanted = f"{variant.reliability}, keep-last {variant.depth}"
    found = {f"{e.qos.reliability}, {e.qos.history} {e.qos.depth}".replace("_", "-") for e in report.ends}
    detail = f"{who} had the QoS {' and '.join(sorted(found))}"
    if found != {wanted}:
        detail += f", not {wanted}: a profile or the RMW overrides it"
    return Check(name="QoS", passed=found == {wanted}, detail=detail)


def _rate(variant: Variant, publisher: PublisherEnd, least_rate: str) -> Check:
    nominal = amount(str(variant.rate), "Hz")
    refusals = f"the middleware refused {publisher.refused}; lower the rate or the size"
    cause = refusals if publisher.refused > publisher.missed_periods else None
    return kept_pace(
        "the publisher", nominal * (publisher.sent / publisher.planned), nominal, least_rate, cause
    )


def _delivery(variant: Variant, publisher: PublisherEnd, reports: Mapping[str, ProbeReport]) -> Check:
    subscribers = [end for report in reports.values() for end in report.subscribers]
    served = sum(end.latency_ns is not None for end in subscribers)
    if any(end.foreign for end in subscribers) or publisher.subscribers != variant.subscribers:
        problem = "another run shares the probe's topic; stop it"
    elif served != variant.subscribers:
        problem = (
            f"only {served} of {variant.subscribers} subscribers received anything in the window; lower the"
            " size or the rate, or choose a transport"
        )
    else:
        return Check(name="subscribers", passed=True, detail=f"{served} received messages")
    return Check(name="subscribers", passed=False, detail=problem)


def _traffic(stage: Stage, source: ProbeReport, reports: Mapping[str, ProbeReport]) -> Iterator[Check]:
    """The kernel's counters, where mappings alone do not show which way the messages went."""
    variant, window = stage.variant, source.window
    all_legs = zero_copy.legs(reports)
    messages = max(leg.received for leg in all_legs)
    payload = messages * source.settings.size
    if variant.transport == "udp":
        sent = sum(interface.tx_bytes for interface in window.network.values())
        detail = f"the board sent {sent} B over its interfaces for {payload} B of messages"
        # The publisher counts only until its last message, and some may go out after that.
        passed = sent >= payload / 2
        cause = "" if passed else ", so they did not go over UDP; something replaces the configuration"
        yield Check(name="UDP", passed=passed, detail=detail + cause)
    if variant.transport == "shm" and stage.rmw == CYCLONE:
        is_too_small_to_see = payload < window.background_bytes and all(
            leg.places.sender_can_loan for leg in all_legs
        )
        yield proof.loopback_check(window.loopback_bytes, payload, excused=is_too_small_to_see)
    if variant.fragment:
        least = messages * math.ceil(source.settings.size / whole(variant.fragment, "B"))
        passed = (window.datagrams_sent or 0) >= 0.75 * least
        detail = f"{messages} messages went in {window.datagrams_sent} datagrams"
        cause = f"; fragments of {variant.fragment} need {least}, so the middleware ignored that setting"
        yield Check(name="fragment", passed=passed, detail=detail if passed else detail + cause)
