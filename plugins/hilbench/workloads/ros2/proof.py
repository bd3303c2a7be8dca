"""Whether a variant took effect, from what a process reports or from its mappings."""

import re
from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath

from hilbench.measurement.catalogue import UNPROVEN
from hilbench.measurement.measurement import Check, Measurement
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.ros2.middleware import DISABLE_LOANS, QOS_FROM_XML, is_fast_dds, segment_size
from hilbench.workloads.ros2.process_monitor import Sighting, sightings
from hilbench.workloads.ros2.stage import RosJob, Stage
from hilbench.workloads.ros2.variant import CONFIGURATIONS, CYCLONE, Variant

_EXECUTORS = {
    "single": "SingleThreadedExecutor",
    "multi": "MultiThreadedExecutor",
    "static": "StaticSingleThreadedExecutor",
    "events": "EventsExecutor",
}


def confirm(outcome: Outcome, *names: str, transport: bool = True) -> list[Check]:
    """RMW, allocator and transport of every ROS process of the named jobs, or of all RosJobs."""
    checks = []
    seen = sightings(outcome)
    for job in outcome.plan.jobs:
        if not isinstance(job, RosJob) or (names and job.name not in names):
            continue
        processes = [sighting for sighting in seen if sighting.job == job.name]
        if not processes:
            detail = (
                f"no process of {job.name} was seen with an RMW loaded, so its variant is unconfirmed;"
                " check that it starts a ROS 2 node, and that it runs for at least 2 s"
            )
            checks.append(Check(name="RMW", passed=False, detail=detail))
        for process in processes:
            who = f"{process.name} (pid {process.pid})"
            checks.append(rmw_check(job.stage, " and ".join(sorted(process.rmws)), who))
            checks += allocator_checks(job.stage.variant, process.allocators, who)
            checks += _configuration_checks(job.stage, process, who) if transport else []
        if transport and processes:
            checks += transport_checks(job.stage, [process.mappings for process in processes], job.name)
    return checks


def _configuration_checks(stage: Stage, process: Sighting, who: str) -> Iterator[Check]:
    """A launch file can give its nodes another file, and mappings do not show every setting."""
    if stage.rmw == CYCLONE and not stage.variant.transport and "CYCLONEDDS_URI" not in stage.variant.env:
        # That file only makes room for more processes.
        return
    for variable in stage.variables.keys() & CONFIGURATIONS:
        passed = process.configuration.get(variable) == stage.variables[variable]
        detail = f"{who} had the variant's {variable}"
        if not passed:
            detail = f"{who} did not have the variant's {variable}; stop what starts it from changing that"
        yield Check(name="configuration", passed=passed, detail=detail)


def rmw_check(stage: Stage, actual: str | None, who: str) -> Check:
    if actual == stage.rmw:
        return Check(name="RMW", passed=True, detail=f"{who} ran on {actual}")
    detail = (
        f"{who} ran on {actual or 'no RMW'}, not {stage.rmw}: it is linked to that RMW, or something"
        " changes its RMW_IMPLEMENTATION"
    )
    return Check(name="RMW", passed=False, detail=detail)


def allocator_checks(variant: Variant, libraries: Collection[str], who: str) -> list[Check]:
    """`libraries`: the one that the process's `malloc` is in, or the allocators that it has mapped."""
    if variant.allocator is None:
        return []
    actual = {_stem(path) for path in libraries} or {"libc"}
    wanted = _stem(variant.preload or "libc")
    passed = actual == {wanted}
    detail = f"{who} allocated with {' and '.join(sorted(actual))}"
    if not passed and variant.preload and wanted not in actual:
        detail += f", not {wanted}: the loader skips a preload that is missing; install {variant.preload}"
    elif not passed:
        detail += f", not {wanted} alone: the program brings an allocator of its own"
    return [Check(name="allocator", passed=passed, detail=detail)]


def _stem(library: str) -> str:
    return re.sub(r"(-[\d.]+)?\.so.*", "", PurePosixPath(library).name)


def executor_checks(variant: Variant, actual: str, threads: int | None, who: str) -> list[Check]:
    """`actual` is the executor's class, as the process itself names it."""
    if variant.executor is None:
        return []
    wanted = _EXECUTORS[variant.executor] + (f" with {variant.threads} threads" if variant.threads else "")
    found = re.split(r"::|\.", actual)[-1] + (f" with {threads} threads" if variant.threads else "")
    detail = f"{who} ran a {found}" + ("" if found == wanted else f", not a {wanted}")
    return [Check(name="executor", passed=found == wanted, detail=detail)]


def transport_checks(stage: Stage, processes: Collection[Mapping[str, int]], who: str) -> list[Check]:
    """Whether the transport's configuration was loaded. It does not show zero-copy."""
    transport = stage.variant.transport
    if transport not in ("loaned", "shm", "udp"):
        return []
    if is_fast_dds(stage.rmw):
        pattern, least = r"/dev/shm/fast(rtps|dds)_[0-9a-f]+", segment_size(stage.variant)
        pattern += "|/dev/shm/fast_datasharing_.*" if transport == "udp" else ""
    elif stage.rmw == CYCLONE:
        pattern, least = r"/dev/shm/iceoryx_mgmt", 1
    elif transport == "loaned":
        return []
    else:
        detail = f"hilbench cannot choose the transport of {stage.rmw}; leave it out, and configure it by env"
        return [Check(name="transport", passed=False, detail=detail)]
    largest = max(
        (n for files in processes for path, n in files.items() if re.fullmatch(pattern, path)), default=0
    )
    passed = largest == 0 if transport == "udp" else largest >= least
    detail = f"{who} mapped {'a' if largest else 'no'} shared-memory segment of the middleware's"
    if not passed:
        detail = (
            f"{who} did not use the transport '{transport}': it mapped"
            f" {f'a shared-memory segment of {largest} B' if largest else 'no shared-memory segment'}."
            " Something replaces the middleware's configuration file, or /dev/shm is full"
        )
    return [Check(name="transport", passed=passed, detail=detail)]


def loopback_check(sent: int, payload: int, *, excused: bool) -> Check:
    """Cyclone DDS keeps its segment mapped while it sends a topic whose QoS does not suit that over UDP."""
    passed = sent < payload / 2 or excused
    detail = f"loopback carried {sent} B for {payload} B of messages"
    cause = "" if passed else ", so Cyclone DDS fell back to UDP; check its QoS and CYCLONEDDS_URI"
    return Check(name="shared memory", passed=passed, detail=detail + cause)


def expects_loans(stage: Stage) -> bool:
    # On Foxy, the RDK has a mechanism of its own.
    return stage.variant.transport == "loaned" and stage.distro >= "humble"


def signs_of_copying(stage: Stage, groups: Mapping[str, Collection[Sighting]]) -> list[Check]:
    """What disproves zero-copy, which no opt-in excuses. In each group, some process must be able to loan."""
    if not expects_loans(stage):
        return []
    causes = []
    if stage.variables.get(DISABLE_LOANS) != "0":
        causes.append(f"the subscriber takes no loans without {DISABLE_LOANS}=0")
    segment = "/dev/shm/fast_datasharing_" if is_fast_dds(stage.rmw) else "/dev/shm/"
    setting = f"{QOS_FROM_XML}=1" if is_fast_dds(stage.rmw) else "it has shared memory turned on"
    causes += [
        f"{who} mapped no shared memory for loans; see that the messages have a fixed size, that the"
        f" middleware's configuration is not replaced, that {setting}, and that /dev/shm has room"
        for who, processes in groups.items()
        if not any(path.startswith(segment) for process in processes for path in process.mappings)
    ]
    return [
        Check(name="zero-copy", passed=False, detail=f"zero-copy copied: {cause}") for cause in causes[:1]
    ]


def without_proof(measurement: Measurement, variant: Variant, why: str) -> Measurement:
    """For a workload that cannot tell whether messages were copied. `why` says what keeps it from telling."""
    if variant.transport not in ("loaned", "intra-process"):
        return measurement
    if variant.unproven:
        return measurement.replace(unproven=True).with_notes(f"{UNPROVEN}, which the test accepts: {why}.")
    detail = (
        f"zero-copy can be neither proven nor disproven: {why}. Measure with Probe, or accept that with"
        " Variant(unproven=True) and hold the result to a relative budget against the copy"
    )
    return measurement.with_checks(Check(name="zero-copy", passed=False, detail=detail))
