"""The proof of zero-copy, and the likely cause where messages were copied.

A message was not copied if its address, looked up in /proc/self/maps at both ends, is the same offset in
the same shared file. That an end can loan, and that a segment is mapped, both also hold while it copies.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from hilbench.measurement.measurement import Check
from hilbench.workloads.ros2.middleware import DISABLE_LOANS, MIB, QOS_FROM_XML, is_fast_dds
from hilbench.workloads.ros2.probe.report import End, Places, ProbeReport
from hilbench.workloads.ros2.stage import Stage
from hilbench.workloads.ros2.variant import CYCLONE


@dataclass(frozen=True)
class ProbeLeg:
    """The messages that went from one process to one subscription."""

    sender: ProbeReport
    receiver: ProbeReport
    end: End
    places: Places
    received: int


def legs(reports: Mapping[str, ProbeReport]) -> list[ProbeLeg]:
    source = next(report for report in reports.values() if report.publisher)
    echo = next((report for report in reports.values() if report.echo), None)
    found = [
        ProbeLeg(echo or source, report, end, end.zero_copy, end.received)
        for report in reports.values()
        for end in report.subscribers
    ]
    if echo and echo.echo:
        found.insert(0, ProbeLeg(source, echo, echo.echo.inward, echo.echo.zero_copy, echo.echo.received))
    return found


def uncopied(stage: Stage, leg: ProbeLeg) -> int:
    if stage.variant.transport == "intra-process":
        return max(leg.places.same_address or 0, leg.places.proven)
    return leg.places.proven


def check(stage: Stage, all_legs: Sequence[ProbeLeg]) -> Check:
    received = sum(leg.received for leg in all_legs)
    proven = sum(uncopied(stage, leg) for leg in all_legs)
    if proven == received and all(leg.received for leg in all_legs):
        shared = all(leg.places.proven == leg.received for leg in all_legs)
        where = "place in shared memory" if shared else "address"
        detail = (
            f"Zero-copy is proven: all {received} messages were read at the {where} where they were written"
        )
        return Check(name="zero-copy", passed=True, detail=detail)
    causes = dict.fromkeys(
        cause for leg in all_legs if uncopied(stage, leg) < leg.received for cause in _causes(stage, leg)
    )
    likely = (
        "; and ".join(causes) or "the two ends read different places, so the middleware copies in between"
    )
    detail = f"zero-copy was asked for, but {received - proven} of {received} messages were copied: {likely}"
    return Check(name="zero-copy", passed=False, detail=detail)


def _causes(stage: Stage, leg: ProbeLeg) -> Iterator[str]:
    if not leg.places.sender_can_loan:
        yield _why_no_loans(stage, leg)
        return
    if not leg.places.sender_loaned:
        yield "the publisher used the copying API; it must borrow a loaned message"
        return
    if not leg.end.can_loan:
        is_set = leg.receiver.process.environment.get(DISABLE_LOANS) == "0"
        yield "the subscriber's RMW refuses to loan" if is_set else f"the subscriber lacks {DISABLE_LOANS}=0"
    if stage.variant.transport == "intra-process" or not is_fast_dds(stage.rmw):
        return
    ends = {"publisher": leg.sender, "subscriber": leg.receiver}
    lacking = [name for name, report in ends.items() if report.process.environment.get(QOS_FROM_XML) != "1"]
    for name in lacking:
        yield f"the {name} lacks {QOS_FROM_XML}=1, so data sharing is off"
    if not lacking and (leg.places.sender_private or (leg.end.can_loan and leg.places.receiver_private)):
        yield _why_no_sharing(leg)


def _why_no_loans(stage: Stage, leg: ProbeLeg) -> str:
    if leg.sender.settings.unbounded:
        return "a message type of variable size cannot be loaned; use one of fixed size"
    if leg.sender.process.environment.get(DISABLE_LOANS) == "1":
        return f"the publisher has {DISABLE_LOANS}=1"
    if stage.rmw == CYCLONE:
        if stage.variant.transport == "intra-process":
            return "Cyclone DDS loans only through shared memory; use transport='loaned'"
        return "Cyclone DDS has shared memory turned off in CYCLONEDDS_URI, or was built without it"
    if is_fast_dds(stage.rmw) and stage.distro != "foxy":
        return (
            f"Fast DDS offers no loans; on Humble it needs {QOS_FROM_XML}=1 and data sharing in its profile"
        )
    return f"{stage.rmw} on {stage.distro} cannot loan messages; use another RMW or a later distribution"


def _why_no_sharing(leg: ProbeLeg) -> str:
    needed = (leg.end.qos.depth + 1) * leg.sender.settings.size
    free = leg.sender.process.shm_free_bytes
    if leg.places.sender_private and free is not None and free < needed:
        return (
            f"/dev/shm is too small: the publisher needs {needed // MIB + 1} MiB and {free // MIB} MiB were"
            " free; enlarge it, or lower the depth"
        )
    return "Fast DDS's profile turns data sharing off, or /dev/shm was full when the publisher started"
