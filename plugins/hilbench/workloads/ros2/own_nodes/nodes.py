"""A team's own nodes, unmodified, with an observer on their topics."""

import re
from dataclasses import dataclass, field, replace
from typing import ClassVar

from pydantic import Field, model_validator
from typing_extensions import Self

from hilbench.errors import BoardFault, InputError, InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement, Unobserved
from hilbench.workloads.base import Needs
from hilbench.workloads.formats.shapes import Shape
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.ros2 import launch_log, proof
from hilbench.workloads.ros2.bags.playing import Bag
from hilbench.workloads.ros2.bags.recorder import Recorder
from hilbench.workloads.ros2.base import RosWorkload
from hilbench.workloads.ros2.deployment.packages import Package
from hilbench.workloads.ros2.own_nodes import loans
from hilbench.workloads.ros2.own_nodes.blame import Logs, NodeFault, require_no_node_fault
from hilbench.workloads.ros2.own_nodes.chain_warnings import chain_warnings
from hilbench.workloads.ros2.own_nodes.graph import MATCHED, Graph, all_matched
from hilbench.workloads.ros2.own_nodes.running import Running
from hilbench.workloads.ros2.own_nodes.segments import with_overflows
from hilbench.workloads.ros2.own_nodes.starts import LaunchFile, Node
from hilbench.workloads.ros2.own_nodes.surroundings import Surroundings
from hilbench.workloads.ros2.own_nodes.topics import (
    LEAST_RATE,
    ObserverReport,
    Topic,
    failed_by_nodes,
    read_topics,
)
from hilbench.workloads.ros2.own_nodes.traced import PathName, PathTopics, Tracing
from hilbench.workloads.ros2.pace import OLD_BUILD, Share
from hilbench.workloads.ros2.probe.progress import with_progress
from hilbench.workloads.ros2.process_monitor import sightings
from hilbench.workloads.ros2.ros import PROBE, Ros
from hilbench.workloads.ros2.run_report import PROGRESS, REPORT, histogram_flags, read_report
from hilbench.workloads.ros2.stage import RosJob, Stage
from hilbench.workloads.ros2.tracing.collector import TRACER
from hilbench.workloads.ros2.variant import CYCLONE, Variant
from hilbench.workloads.settings import Duration, amount, whole
from hilbench.workloads.site import Site
from hilbench.workloads.snapshot import Process, Snapshot
from hilbench.workloads.usage import process_usage

_MOST_TOPICS = 64
_SNAPSHOTS = 60
# How many processes a launch file starts is not known beforehand.
_PROCESSES_PER_LAUNCH = 4
_GATE = "../gate"
_ABSENT = "../absent"
_WINDOW = (
    f'[ ! -e {_ABSENT} ] || exit 0; : >{_GATE}; sleep "$1";'
    f" while [ -e {_GATE} ]; do sleep 0.05 2>/dev/null || sleep 1; done"
)
_READY = f"grep -qx ready stdout && {{ ! grep -qx absent stdout || : >{_ABSENT}; }}"


@dataclass(frozen=True)
class _NodesPlan(Plan):
    stage: Stage = field(kw_only=True)
    workspaces: tuple[Package, ...] = field(kw_only=True)
    no_observer: str | None = field(kw_only=True)
    """Why there is none."""
    around: Surroundings = field(kw_only=True)
    tracing: Tracing = field(kw_only=True)


class _Ending(Shape):
    """What the observer reports even if it never measured."""

    error: str | None
    absent: str | None = None
    graph: Graph | None = None


class Nodes(RosWorkload):
    """Measures your own ROS 2 nodes: their topics, the paths through them, and their cost.

    Deploy their workspace first with `ros.deploy`, unless they are installed on the board.
    """

    tool: ClassVar[str] = "nodes"

    start: tuple[Node | LaunchFile, ...] = ()
    """The nodes and launch files to start."""
    watch: tuple[Topic, ...] = Field((), max_length=_MOST_TOPICS)
    """The topics whose rate, jitter and latency are measured."""
    variant: Variant = Variant()
    """The middleware settings. Set its `size` to the largest message, to size the shared memory."""
    duration: Duration
    """The length of the window, in whole seconds."""
    warm_up: Duration = "1 s"
    """The time before the window opens, counted from when every watched topic has a publisher."""
    timeout: Duration = "60 s"
    """The longest wait for those publishers."""
    least_rate: Share | None = None
    """The share of its rate that each topic with a `period` must reach. By default, 90 %."""
    running: Running | None = None
    """Nodes that already run on the board, to measure beside those in `start` or in their place."""
    play: Bag | None = None
    """A bag to play as the nodes' input."""
    record: Recorder | None = None
    """A recorder to run beside the nodes."""
    paths: dict[PathName, PathTopics] = {}
    """For each path's name, the topics that a message passes, in order."""
    trace: bool | None = None
    """True requires the tracer, as `paths` does, and False leaves it out. By default it runs if it can."""
    follow_for: Duration = "1 s"
    """With `paths` or `trace=True`, how long the nodes run on to finish what the window began."""

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        self.variant.require_only("size", by="Nodes")
        if not self.start and not self.running:
            raise InputError("start needs at least one Node or LaunchFile, unless the nodes are running")
        if self.running and (self.variant.transport or self.variant.allocator):
            raise InputError("running nodes keep their own transport and allocator; leave those out")
        if self.variant.transport == "intra-process":
            raise InputError(
                "intra-process delivery is chosen by the nodes' code or launch file, not a variant"
            )
        if len({topic.name for topic in self.watch}) < len(self.watch):
            raise InputError("a topic is watched twice; name it once")
        if (self.paths or self.trace) and not self.start:
            raise InputError("the tracer cannot enter nodes that are running; start them in the test")
        if self.paths and self.trace is False:
            raise InputError("paths need the tracer; leave out trace=False")
        whole(self.duration, "s")
        return self

    @property
    def _starts(self) -> dict[str, Node | LaunchFile]:
        """By the name of its job, which is also that of its log."""
        return {
            f"{re.sub(r'[^A-Za-z0-9_]+', '-', start.label).strip('-_') or 'node'}-{number}": start
            for number, start in enumerate(self.start, 1)
        }

    def plan(self, board: Site, needs: Needs) -> Plan:
        ros = Ros.of(board)
        no_observer = self._deploy_observer(ros)
        wait = None if self.play and not self.play.during_warm_up else self.timeout
        trace = self.trace if self.start else False
        tracing = Tracing.prepare(ros, self.paths, trace, self.duration, self.follow_for, wait)
        processes = sum(_PROCESSES_PER_LAUNCH if isinstance(start, LaunchFile) else 1 for start in self.start)
        seconds = whole(self.duration, "s")
        around = Surroundings.prepare(ros, self._starts, self.running, self.play, self.record, seconds)
        processes += around.processes + (no_observer is None)
        stage = ros.stage(around.running.joined(self.variant, ros), processes=processes)
        stage = tracing.preloading(stage)
        jobs: list[Job] = [
            stage.job(
                name,
                start.argv(ros),
                background=True,
                stop_signal="INT",
                under_test=True,
                keeps_placement=False,
            )
            for name, start in self._starts.items()
        ]
        jobs += [*tracing.after_nodes(_ABSENT), *tracing.measuring(_ABSENT)]
        if no_observer is None:
            jobs += [
                *around.before_observer(ros, stage, amount(self.timeout, "s")),
                self._observer(ros, stage, needs),
                *around.after_observer(ros, stage),
                Job("window", ["sh", "-c", _WINDOW, "sh", str(seconds)]),
            ]
        return _NodesPlan(
            [
                *stage.services,
                *tracing.before_nodes(),
                *around.before_nodes(ros, stage, _GATE, amount(self.timeout, "s")),
                *jobs,
                stage.process_monitor(),
            ],
            seconds,
            distribution=bool(self.watch),
            warm_up=amount(self.warm_up, "s") if no_observer else 0,
            snapshot_every=max(seconds // _SNAPSHOTS, 5),
            stage=stage,
            workspaces=tuple(package for package in ros.deployed if package.name not in (PROBE, TRACER)),
            no_observer=no_observer,
            around=around,
            watch=around.running.pids,
            tracing=tracing,
        )

    def _deploy_observer(self, ros: Ros) -> str | None:
        """Returns why it cannot be had. Nodes can do without it if no topic is watched."""
        try:
            ros.deploy(PROBE)
        except InvalidMeasurement as error:
            if self.watch or self.play or self.record or isinstance(error, BoardFault):
                raise
            return str(error)
        return None

    def _observer(self, ros: Ros, stage: Stage, needs: Needs) -> RosJob:
        warm_up, timeout = amount(self.warm_up, "s"), amount(self.timeout, "s")
        argv = [
            ros.executable(PROBE, "observer"),
            *("--gate", _GATE, "--duration", str(whole(self.duration, "s"))),
            *("--warmup", f"{warm_up:.3f}", "--timeout", f"{timeout:.3f}"),
            *histogram_flags(needs),
            *(flag for topic in self.watch for flag in topic.flags()),
        ]
        return stage.job(
            "observer",
            argv,
            env={**stage.loan_variables(), "LD_PRELOAD": None},
            background=True,
            ready=_READY,
            ready_timeout=round(warm_up + timeout) + 30,
            outputs=[REPORT],
            progress=[PROGRESS] if self.watch else [],
        )

    def evaluate(self, outcome: Outcome) -> Measurement:
        plan = outcome.plan
        assert isinstance(plan, _NodesPlan)
        checks = self._launch_checks(outcome)
        theirs = [seen for seen in sightings(outcome) if seen.job in self._starts]
        theirs += plan.around.running.sightings
        logs = Logs({name: outcome.jobs[name] for name in self._starts}, theirs)
        _require_whole_paths(plan, outcome, logs)
        report = None if plan.no_observer else _read_observer(outcome.jobs["observer"], logs)
        measurement = process_usage(
            outcome.window,
            lambda snapshot: [*self._started(outcome, snapshot), *plan.around.running.members(snapshot)],
            tool=self.tool,
        ).with_checks(
            *checks,
            *proof.confirm(outcome, *self._starts),
            *loans.signs_of_copying(plan.stage, theirs, report),
        )
        if report and self.watch:
            measurement = self._with_topics(measurement, plan.stage, report)
        elif _through_roudi(plan.stage):
            detail = "only the observer can tell whether Cyclone DDS kept to shared memory; watch a topic"
            measurement = measurement.with_checks(Check(name="shared memory", passed=False, detail=detail))
        measurement = plan.tracing.added_to(measurement, outcome, plan.stage, report, theirs).with_notes(
            *(each.identity for each in plan.workspaces)
        )
        measurement = plan.around.added_to(measurement, outcome, report, theirs)
        if report is None or report.graph is None:
            detail = f"whether the nodes' subscriptions match is not known: {plan.no_observer or OLD_BUILD}"
            return measurement.with_checks(Unobserved(name=MATCHED, detail=detail))
        measurement = with_overflows(measurement, report.graph, report.fragmented)
        failing = failed_by_nodes(self.watch, report, self.least_rate or LEAST_RATE)
        require_no_node_fault(report.graph, failing, measurement.faults, logs)
        return measurement.with_checks(all_matched(report.graph, theirs))

    def _so_far(self, outcome: Outcome) -> Measurement:
        checks = self._launch_checks(outcome)

        def members(snapshot: Snapshot) -> list[Process]:
            running = [process for process in snapshot.processes if process.id in outcome.plan.watch]
            return [*running, *self._started(outcome, snapshot)]

        usage = process_usage(outcome.window, members, tool=self.tool).with_checks(*checks)
        return with_progress(usage, outcome, [topic.name for topic in self.watch if not topic.latency])

    def _launch_checks(self, outcome: Outcome) -> list[Check]:
        """Raises SoftwareCrash if a launched process died."""
        return [
            launch_log.all_alive(outcome.jobs[name], outcome.window, start.may_finish)
            for name, start in self._starts.items()
            if isinstance(start, LaunchFile)
        ]

    def _started(self, outcome: Outcome, snapshot: Snapshot) -> list[Process]:
        """The processes of the nodes that the test started."""
        return [
            process
            for name, start in self._starts.items()
            for process in _named(outcome.jobs[name], start, snapshot)
        ]

    def _with_topics(self, measurement: Measurement, stage: Stage, report: ObserverReport) -> Measurement:
        seen = read_topics(self.watch, report, self.least_rate or LEAST_RATE)
        checks = [*seen.checks, proof.rmw_check(stage, report.process.rmw, "the observer")]
        if _through_roudi(stage):
            sent, least = report.window.loopback_bytes, min(topic.bytes for topic in report.topics)
            checks.append(proof.loopback_check(sent, least, excused=sent < report.window.background_bytes))
        return (
            measurement.replace(
                latency=seen.latency,
                distributions=measurement.distributions | seen.distributions,
                values=measurement.values | seen.values,
                unavailable=measurement.unavailable | seen.unavailable,
            )
            .with_checks(*checks, *seen.unobserved)
            .with_notes(*seen.notes, *chain_warnings(self.watch, report))
        )


def _through_roudi(stage: Stage) -> bool:
    return stage.rmw == CYCLONE and stage.variant.transport in ("shm", "loaned")


def _require_whole_paths(plan: _NodesPlan, outcome: Outcome, logs: Logs) -> None:
    if stalled := plan.tracing.stalled_topics(outcome):
        ending = None if plan.no_observer else read_report(_Ending, outcome.jobs["observer"], finished=False)
        if ending and ending.graph:
            require_no_node_fault(ending.graph, [*stalled], [*stalled.values()], logs)
        raise NodeFault("\n".join([*stalled.values(), *logs.of([])]))


def _read_observer(job: JobOutcome, logs: Logs) -> ObserverReport:
    ending = read_report(_Ending, job, finished=False)
    if ending.absent and ending.graph:
        require_no_node_fault(ending.graph, [ending.absent], [str(ending.error)], logs)
    return read_report(ObserverReport, job)


def _named(job: JobOutcome, start: Node | LaunchFile, snapshot: Snapshot) -> list[Process]:
    """The kernel cuts names short, and calls every Python node python3."""
    names = {job.session: start.label}
    passing: tuple[str, ...] = ()
    if isinstance(start, LaunchFile):
        names |= {process.pid: process.name for process in launch_log.launched(job)}
        passing = start.may_finish
    named = (
        replace(process, name=names.get(process.id, process.name)) for process in job.processes(snapshot)
    )
    return [process for process in named if process.name not in passing]
