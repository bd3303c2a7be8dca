"""The tracer's part in a run of a team's nodes."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Annotated

from pydantic import AfterValidator, Field

from hilbench.errors import InputError
from hilbench.measurement.measurement import Check, Measurement, Unobserved
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.plan import Job
from hilbench.workloads.ros2 import proof
from hilbench.workloads.ros2.own_nodes.graph import Graph
from hilbench.workloads.ros2.own_nodes.topics import ObserverReport, TopicName
from hilbench.workloads.ros2.process_monitor import Sighting
from hilbench.workloads.ros2.ros import Ros
from hilbench.workloads.ros2.stage import Stage
from hilbench.workloads.ros2.tracing import collector, watched, zero_copy
from hilbench.workloads.ros2.tracing.collector import Collector
from hilbench.workloads.ros2.tracing.findings import Findings, Paths, not_attached
from hilbench.workloads.ros2.tracing.trace import Trace, TraceWindow
from hilbench.workloads.settings import amount, whole

TRACED = "nodes traced"
_WINDOW_JOB = "trace-window"
_UNASKED_EVENTS = 250_000
"""A trace that the test did not ask for stays small, and may cover only the start of a long run."""
_OURS = ("hilbench_", "_NODE_NAME_UNKNOWN_")


def _distinct(topics: tuple[str, ...]) -> tuple[str, ...]:
    if len(topics) < 2 or len(set(topics)) < len(topics):
        raise InputError(
            "a path is two or more different topics, in the order in which a message passes them"
        )
    return topics


PathName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
PathTopics = Annotated[tuple[TopicName, ...], AfterValidator(_distinct)]


@dataclass(frozen=True)
class Tracing:
    collector: Collector | str
    """Or why there is none."""
    is_asked: bool
    """The test wants the trace's own figures."""
    paths: Paths
    seconds: int
    follow_for: float
    timeout: float | None
    """For the paths to carry messages. None if they begin to only with the window."""

    @classmethod
    def prepare(
        cls, ros: Ros, paths: Paths, trace: bool | None, duration: str, follow_for: str, timeout: str | None
    ) -> "Tracing":
        """Deploys the tracer, so it must come before `ros.stage`."""
        is_asked = bool(paths or trace)
        found: Collector | str = "the test sets trace=False, or starts no node"
        if trace is not False:
            found = Collector.deploy(ros, required=is_asked)
        wait = amount(timeout, "s") if timeout else None
        return cls(found, is_asked, paths, whole(duration, "s"), amount(follow_for, "s"), wait)

    def preloading(self, stage: Stage) -> Stage:
        if not isinstance(self.collector, Collector):
            return stage
        return self.collector.preloading(stage, [topics[-1] for topics in self.paths.values()])

    @property
    def tail(self) -> float:
        """Seconds for which the nodes run on after the window."""
        return self.follow_for if self.is_asked else 0

    def before_nodes(self) -> list[Job]:
        if not isinstance(self.collector, Collector):
            return []
        flags = ["--fail-when-full"] if self.is_asked else []
        if self.timeout is not None:
            flags += ["--timeout", f"{self.timeout:.3f}"]
            for topics in self.paths.values():
                flags += [word for topic in topics for word in ("--published", topic)]
                flags += [word for topic in topics[:-1] for word in ("--taken", topic)]
        return [self.collector.job(collector.MOST_EVENTS if self.is_asked else _UNASKED_EVENTS, flags)]

    def after_nodes(self, absent: str) -> list[Job]:
        """Waits until the paths carry messages. Otherwise it makes the file `absent`, to skip the window."""
        if not self.paths or self.timeout is None:
            return []
        ready = f"[ -e ../*/flowing ] || {{ [ -e ../*/stalled ] && : >{shlex.quote(absent)}; }}"
        argv, timeout = ["sleep", str(2**31 - 1)], round(self.timeout) + 30
        return [Job("paths", argv, background=True, ready=ready, ready_timeout=timeout, auxiliary=True)]

    def measuring(self, absent: str) -> list[Job]:
        if not isinstance(self.collector, Collector):
            return []
        program = f"{self.collector.program.rpartition('/')[0]}/window"
        script = f'[ -e {shlex.quote(absent)} ] || exec "$@"'
        return [Job(_WINDOW_JOB, ["sh", "-c", script, "sh", program, f"{self.seconds + self.tail:.3f}"])]

    def stalled_topics(self, outcome: Outcome) -> dict[str, str]:
        """Those for which the paths waited in vain, each with what was missing."""
        if not self.paths or "stalled" not in outcome.jobs[collector.JOB].text().split():
            return {}
        assert isinstance(self.collector, Collector)
        trace, wait = self.collector.read(outcome), f"within {self.timeout:g} s"
        stalled = {}
        for name, topics in self.paths.items():
            for topic in topics:
                if not trace.messages_on(topic):
                    seen = ", ".join(trace.topics) or "none"
                    why = f"no traced node published {topic} {wait}; check its name, and that nothing"
                    why += f" replaces its node's LD_PRELOAD. Topics seen: {seen}"
                elif topic != topics[-1] and not any(s.deliveries for s in trace.subscriptions_to(topic)):
                    why = f"no traced node took a message from {topic} {wait}"
                else:
                    continue
                stalled[topic] = f"the path {name} is not whole: {'; '.join(trace.flaws) or why}"
                break
        first = next(iter(self.paths.values()))[0]
        return stalled or {first: f"the paths did not carry messages {wait}; raise timeout"}

    def added_to(
        self,
        measurement: Measurement,
        outcome: Outcome,
        stage: Stage,
        report: ObserverReport | None,
        processes: Collection[Sighting],
    ) -> Measurement:
        if not isinstance(self.collector, Collector):
            return self._without_trace(measurement, stage, report, self.collector)
        start, horizon = map(int, outcome.jobs[_WINDOW_JOB].text().split())
        window = TraceWindow(start, start + self.seconds * 10**9, horizon, round(self.follow_for * 1e9))
        trace = self.collector.read(outcome, since=start)
        untraced = _untraced(trace, report.graph if report else None, processes)
        topics = [seen.name for seen in report.topics] if report else []
        if trace.flaws:
            measurement = Findings(trace, window, untraced).added_to(measurement, self.paths)
            lost = ["lost", *(f"topic[{topic}].lost" for topic in topics)]
            measurement = watched.without(measurement, lost if topics else [], trace.flaws[0])
            return self._without_trace(measurement, stage, report, trace.flaws[0])
        if trace.full_since is not None and trace.full_since < horizon:
            return self._with_start_only(measurement, stage, report, Findings(trace, window, untraced))
        findings = Findings(trace, window, untraced)
        measurement = self._with_watched(findings.added_to(measurement, self.paths), topics, findings)
        measurement = measurement.replace(values=measurement.values | self.collector.cost(outcome, window))
        names = ", ".join(sorted({node.name for node in trace.nodes}))
        check: Check | Unobserved = Check(
            name=TRACED, passed=True, detail=f"the tracer lost no event of {names}"
        )
        if untraced or not names:
            check = Unobserved(name=TRACED, detail=not_attached(", ".join(untraced) or "any node"))
        return _with_zero_copy(measurement.with_checks(check), stage, report, findings)

    def _with_watched(
        self, measurement: Measurement, topics: Sequence[str], findings: Findings
    ) -> Measurement:
        assert measurement.flow is not None
        measurement = watched.with_drops(measurement, topics, list(measurement.flow.topics))
        # A path gives the true latency of its topics, and warns of their stamps.
        followed = {topic for path in self.paths.values() for topic in path}
        timed = [
            topic
            for topic in topics
            if topic not in followed and f"topic[{topic}].latency" not in measurement.unavailable
        ]
        return watched.without_restamped(measurement, timed, findings.trace, findings.window)

    def _with_start_only(
        self, measurement: Measurement, stage: Stage, report: ObserverReport | None, findings: Findings
    ) -> Measurement:
        """What a part of the run shows can spoil a figure, but gives none."""
        trace, whole = findings.trace, findings.window
        assert trace.full_since is not None
        end = min(whole.end, max(trace.full_since - whole.patience, whole.start + 1))
        findings = replace(findings, window=replace(whole, end=end, horizon=trace.full_since))
        flow = findings.added_to(measurement, {}).flow
        topics = [seen.name for seen in report.topics] if report else []
        measurement = self._with_watched(measurement.replace(flow=flow), topics, findings).replace(flow=None)
        if proof.expects_loans(stage):
            # Only a copy breaks a check here. The missing proof is judged below, for the whole run.
            lenient = replace(stage, variant=stage.variant.but(unproven=True))
            checks = _with_zero_copy(Measurement(tool=measurement.tool), lenient, report, findings).checks
            measurement = measurement.with_checks(*(check for check in checks if not check.passed))
        why = f"the trace was full after {(end - whole.start) / 1e9:.0f} s; set trace=True for a longer one"
        return self._without_trace(measurement, stage, report, why)

    def _without_trace(
        self, measurement: Measurement, stage: Stage, report: ObserverReport | None, why: str
    ) -> Measurement:
        if report and report.topics:
            detail = f"drops at the nodes' subscriptions, and nodes that re-stamp, may go unseen: {why}"
            measurement = measurement.with_checks(Unobserved(name=TRACED, detail=detail))
        return proof.without_proof(measurement, stage.variant, why)


def _untraced(trace: Trace, graph: Graph | None, processes: Collection[Sighting]) -> dict[str, set[str]]:
    if graph is None:
        return {}
    traced, theirs = {node.name for node in trace.nodes}, graph.under_test(processes)
    topics = set(trace.topics)
    untraced: dict[str, set[str]] = {}
    for end in (*graph.publishers, *graph.subscriptions):
        is_involved = end.owner in theirs or (end in graph.publishers and end.topic in topics)
        if is_involved and end.node not in traced and not end.name.startswith(_OURS):
            untraced.setdefault(end.node, set()).update([end.topic] if end in graph.publishers else [])
    return untraced


def _with_zero_copy(
    measurement: Measurement, stage: Stage, report: ObserverReport | None, findings: Findings
) -> Measurement:
    if not proof.expects_loans(stage):
        return proof.without_proof(
            measurement, stage.variant, "the tracer cannot see this way of sharing memory"
        )
    proofs = zero_copy.proofs_in(findings.trace, findings.window)
    sizes = {seen.name: seen.message_size for seen in report.topics} if report else {}
    required = zero_copy.meant_for_loans(findings.trace, proofs, sizes, stage.variant.bytes)
    if findings.untraced and not any(proofs[topic].copied for topic in required & proofs.keys()):
        return proof.without_proof(measurement, stage.variant, not_attached(", ".join(findings.untraced)))
    return zero_copy.with_verdict(measurement, stage.variant, proofs, required)
