"""Apex.AI's performance_test, from 1.0 to 2.3, and the RDK's fork of it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from statistics import fmean
from typing import ClassVar, Literal

from pydantic import model_validator
from typing_extensions import Self

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.base import Needs
from hilbench.workloads.formats import Hints, read_output
from hilbench.workloads.formats.json_document import find_json
from hilbench.workloads.formats.perf_test_log import PerfTestRow, read_log
from hilbench.workloads.formats.shapes import Figure, Shape, shaped
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.ros2 import proof
from hilbench.workloads.ros2.base import RosWorkload
from hilbench.workloads.ros2.pace import Share, kept_pace
from hilbench.workloads.ros2.perf_test.flags import LOG, PerfTestFlags, array_of
from hilbench.workloads.ros2.perf_test.silence import every_second
from hilbench.workloads.ros2.process_monitor import sightings
from hilbench.workloads.ros2.ros import Ros
from hilbench.workloads.ros2.stage import RosJob, Stage
from hilbench.workloads.ros2.tracing import zero_copy
from hilbench.workloads.ros2.tracing.collector import MOST_EVENTS, Collector
from hilbench.workloads.ros2.variant import Variant
from hilbench.workloads.settings import Duration, whole
from hilbench.workloads.site import Site, Tool
from hilbench.workloads.usage import percent, without

_PUBLISHED = {"size": "4 MiB", "rate": "100 Hz", "reliability": "reliable", "depth": 10, "subscribers": 1}
_COMMUNICATORS = {
    "single": "rclcpp-single-threaded-executor",
    "static": "rclcpp-static-single-threaded-executor",
}
_CANNOT_LOAN = "RMW implementation does not support zero copy"
# perf_test opens its log once it has a node, and may create its publisher only when it first publishes.
_ONCE_RUNNING = f'until ls ../*/{LOG} >/dev/null 2>&1; do sleep 1; done; sleep 1; exec "$@"'


class _SentRow(PerfTestRow):
    num_samples_sent: Figure


class _Log(Shape):
    analysis_results: list[_SentRow]


@dataclass(frozen=True)
class _PerfTestPlan(Plan):
    collector: Collector | str = field(kw_only=True)
    """Of the tracer that proves zero-copy, or why there is none."""


class PerfTest(RosWorkload):
    """Measures one topic with `perf_test`, from the package performance_test."""

    tool: ClassVar[str] = "perf_test"

    variant: Variant = Variant()
    """The middleware settings. By default as in the RDK's manual: 4 MiB at 100 Hz, reliable, depth 10."""
    duration: Duration = "30 s"
    """How long the measured part of the run lasts."""
    warm_up: Duration = "2 s"
    """How long messages flow before they count."""
    processes: Literal[1, 2] = 1
    """With 2, the publisher has a process of its own."""
    least_rate: Share = "90 %"
    """The run is invalid if the publisher sends less than this share of the variant's rate."""

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        self.variant.require_only(*_PUBLISHED, "executor", by="PerfTest")
        if self.variant.transport == "intra-process":
            raise InputError("perf_test has no intra-process transport; measure that with Pipeline")
        if (self.variant.executor or "single") not in _COMMUNICATORS:
            raise InputError(f"perf_test's executor is {' or '.join(_COMMUNICATORS)}")
        if whole(self.duration, "s") < 2:
            raise InputError("duration must be at least 2 s: perf_test reports once a second")
        whole(self.warm_up, "s")
        whole(self._variant.rate or "", "Hz")
        return self

    @property
    def _variant(self) -> Variant:
        return self.variant.but(**_PUBLISHED | self.variant.model_dump(exclude_none=True))

    @property
    def _runtime(self) -> int:
        return whole(self.warm_up, "s") + whole(self.duration, "s")

    def arguments(self, tool: Tool, domain: int, messages: Sequence[str] = ()) -> dict[str, list[str]]:
        """The command line of each process, by its job's name."""
        dialect, variant = PerfTestFlags(tool), self._variant
        common = [
            tool.path,
            *dialect.communicator(_COMMUNICATORS[variant.executor or "single"]),
            *dialect.message(array_of(variant.bytes or 0), messages),
            *("--rate", str(whole(variant.rate or "", "Hz"))),
            *dialect.qos(reliable=variant.reliability == "reliable", depth=variant.depth or 0),
            *dialect.domain(domain),
            *(dialect.loans() if variant.transport == "loaned" else ()),
            *("--ignore", str(whole(self.warm_up, "s"))),
            *dialect.log(),
        ]
        subscribers, runtime = str(variant.subscribers), ["--max-runtime", str(self._runtime)]
        if self.processes == 1:
            return {"perf_test": [*common, *runtime, "-p", "1", "-s", subscribers]}
        longer = ["--max-runtime", str(self._runtime + 1)]
        return {
            "subscriber": [*common, *runtime, "-p", "0", "-s", subscribers, "--expected-num-pubs", "1"],
            "publisher": [*common, *longer, "-p", "1", "-s", "0", "--expected-num-subs", subscribers],
        }

    def plan(self, board: Site, needs: Needs) -> Plan:
        ros = Ros.of(board)
        path = ros.executable("performance_test", "perf_test")
        usage = ros.run([path, "--help"], check=False)
        tool, messages = Tool(path, usage.stdout + usage.stderr), []
        if PerfTestFlags(tool).lists_messages_apart:
            messages = ros.run([path, "--msg-list"], check=False).stdout.split()
        commands = self.arguments(tool, ros.domain, messages)
        collector = Collector.deploy(ros, required=False) if self.variant.transport == "loaned" else ""
        stage = ros.stage(self._variant, processes=self.processes)
        services = list(stage.services)
        if isinstance(collector, Collector):
            stage = collector.preloading(stage)
            services.append(collector.job(MOST_EVENTS))
        jobs = [stage.job(name, argv, outputs=[LOG], under_test=True) for name, argv in commands.items()]
        return _PerfTestPlan(
            [*services, _late_monitor(stage, jobs), *jobs], self._runtime, collector=collector
        )

    def evaluate(self, outcome: Outcome) -> Measurement:
        asked = [job for job in outcome.plan.jobs if isinstance(job, RosJob)]
        receiver, sender = outcome.jobs[asked[0].name], outcome.jobs[asked[-1].name]
        for job in (sender, receiver):
            # It exits with 0 even so.
            if _CANNOT_LOAN in job.text("stderr") or not job.files.get(LOG):
                raise InvalidMeasurement(
                    f"perf_test measured nothing: {self.explain(job) or job.last_words()}"
                )
        hints = Hints(duration=Quantity(value=self._runtime, unit="s"))
        measurement = read_output(self.tool, receiver.files[LOG], hints)
        rows = shaped(_Log, find_json(sender.text(LOG).splitlines(True)), "perf_test's log").analysis_results
        if len(rows) < 2:
            raise InvalidMeasurement(f"perf_test's log has {len(rows)} rows of results; raise duration")
        if sender is not receiver:
            measurement = _with_publisher(measurement, rows)
        # Each second's rate is cut down to a whole number.
        sent = fmean(row.num_samples_sent + 1 if row.num_samples_sent else 0 for row in rows)
        rate = whole(self._variant.rate or "", "Hz")
        measurement = measurement.with_checks(
            kept_pace("the publisher", min(sent, rate), rate, self.least_rate),
            every_second(read_log(receiver.text(LOG).splitlines(True)), rate),
            *proof.confirm(outcome, transport=self.variant.transport != "loaned"),
            *proof.signs_of_copying(asked[0].stage, {seen.job: [seen] for seen in sightings(outcome)}),
        )
        return self._with_zero_copy(measurement, outcome)

    def _with_zero_copy(self, measurement: Measurement, outcome: Outcome) -> Measurement:
        assert isinstance(outcome.plan, _PerfTestPlan)
        collector = outcome.plan.collector
        if not isinstance(collector, Collector):
            return proof.without_proof(measurement, self.variant, collector)
        trace = collector.read(outcome)
        proofs = zero_copy.proofs_in(trace)
        gaps = [*trace.flaws, *(["the run has more messages than a trace holds"] if trace.full_since else [])]
        if gaps and not any(each.copied for each in proofs.values()):
            return proof.without_proof(measurement, self.variant, gaps[0])
        if (total := sum(each.total for each in proofs.values())) and not any(
            e.unseen for e in proofs.values()
        ):
            share = percent(sum(each.proven for each in proofs.values()), total)
            measurement = measurement.replace(values=measurement.values | {"zero_copy.share": share})
        return zero_copy.with_verdict(measurement, self.variant, proofs, proofs.keys())

    def explain(self, job: JobOutcome) -> str | None:
        if _CANNOT_LOAN in job.text("stderr"):
            return "this RMW cannot loan these messages, or the variant's env keeps it from doing so"
        if "only makes sense for interprocess" in job.text("stderr"):
            return "this release of perf_test has zero-copy only between processes; set processes=2"
        return super().explain(job)


def _late_monitor(stage: Stage, jobs: list[RosJob]) -> Job:
    monitor = stage.process_monitor(*jobs)
    return replace(monitor, argv=["sh", "-c", _ONCE_RUNNING, monitor.name, *monitor.argv], ready=None)


def _with_publisher(measurement: Measurement, rows: list[_SentRow]) -> Measurement:
    first, last = rows[0], rows[-1]
    used = last.user_ns + last.system_ns - first.user_ns - first.system_ns
    publisher = {
        "cpu": percent(used, max(last.time_ns - first.time_ns, 1)),
        "rss.max": Quantity(value=int(last.rss_kib), unit="KiB"),
    }
    values = dict(measurement.values)
    for name in publisher.keys() & values.keys():
        values[f"process[subscriber].{name}"] = values[name]
        values[f"process[publisher].{name}"] = theirs = publisher[name]
        values[name] = Quantity(value=round(values[name].value + theirs.value, 3), unit=theirs.unit)
    counts = [name for name in values if name.startswith(("cpu.time.", "faults.", "switches."))]
    return without(measurement.replace(values=values), counts, "it is given only with processes=1")
