"""What surrounds the nodes that a test starts: running nodes, a played bag, a recorder and parameters."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hilbench.measurement.measurement import Measurement
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.plan import Job
from hilbench.workloads.ros2.bags.playing import ON_SCHEDULE, Bag, Playback, TopicUses
from hilbench.workloads.ros2.bags.recorder import Recorder
from hilbench.workloads.ros2.own_nodes import parameters
from hilbench.workloads.ros2.own_nodes.first_message import with_first_messages
from hilbench.workloads.ros2.own_nodes.placement import with_placement
from hilbench.workloads.ros2.own_nodes.running import Running, RunningNodes
from hilbench.workloads.ros2.own_nodes.starts import LaunchFile, Node
from hilbench.workloads.ros2.own_nodes.topics import ObserverReport
from hilbench.workloads.ros2.process_monitor import Sighting
from hilbench.workloads.ros2.ros import Ros
from hilbench.workloads.ros2.stage import Stage


@dataclass(frozen=True)
class Surroundings:
    starts: Mapping[str, Node | LaunchFile]
    running: RunningNodes
    playback: Playback | None
    recorder: Recorder | None
    given: Sequence[parameters.GivenParameters]

    @classmethod
    def prepare(
        cls,
        ros: Ros,
        starts: Mapping[str, Node | LaunchFile],
        running: Running | None,
        bag: Bag | None,
        recorder: Recorder | None,
        seconds: int,
    ) -> "Surroundings":
        given = parameters.given_parameters(starts, others=running is not None)
        found = running.find(ros) if running else RunningNodes()
        return cls(starts, found, bag.load(ros, seconds) if bag else None, recorder, given)

    @property
    def processes(self) -> int:
        """How many ROS 2 processes it adds."""
        return sum(map(bool, (self.playback, self.recorder, self.given)))

    def before_nodes(self, ros: Ros, stage: Stage, gate: str, timeout: float) -> list[Job]:
        return [self.playback.job(ros, stage, gate, timeout)] if self.playback else []

    def before_observer(self, ros: Ros, stage: Stage, timeout: float) -> list[Job]:
        asking = parameters.asking_job(ros, stage) if self.given else []
        return [*asking, *([self.playback.awaiting_job(timeout)] if self.playback else [])]

    def after_observer(self, ros: Ros, stage: Stage) -> list[Job]:
        return [self.recorder.job(ros, stage)] if self.recorder else []

    def added_to(
        self,
        measurement: Measurement,
        outcome: Outcome,
        report: ObserverReport | None,
        theirs: Sequence[Sighting],
    ) -> Measurement:
        """Raises InvalidMeasurement for a late player, so that no node is blamed for its late messages."""
        graph = report.graph if report else None
        self.running.require_present(outcome.window)
        if self.playback:
            assert report is not None
            assert graph is not None  # the player is of the same build as the observer
            watched = [seen.name for seen in report.topics]
            uses = TopicUses(graph.subscribed_by(theirs), graph.published_by(theirs), watched)
            measurement = self.playback.added_to(measurement, outcome, uses)
            if any(check.name == ON_SCHEDULE and not check.passed for check in measurement.checks):
                measurement.require_valid()
        if self.recorder:
            measurement = self.recorder.added_to(measurement, outcome, self._rates(measurement, outcome))
        for name, start in self.starts.items():
            if isinstance(start, Node):
                measurement = with_placement(measurement, start, outcome.jobs[name], outcome.window)
        if self.given:
            measurement = parameters.with_parameters(measurement, outcome, self.given, graph, theirs)
        if report and report.topics:
            started = [p for name in self.starts for p in outcome.jobs[name].processes(outcome.window.before)]
            measurement = with_first_messages(measurement, report, started, self._why_no_first_message)
        return measurement

    @property
    def _why_no_first_message(self) -> str | None:
        if self.running.processes:
            return "some nodes were running before the test; start all of them in the test"
        if self.playback and not self.playback.bag.during_warm_up:
            return "the nodes got no input until the window opened; play the Bag during_warm_up"
        return None

    def _rates(self, measurement: Measurement, outcome: Outcome) -> dict[str, float]:
        rates = {}
        for topic in self.recorder.topics if self.recorder else ():
            if (played := measurement.values.get(f"topic[{topic}].played")) is not None:
                rates[topic] = played.value / outcome.plan.seconds
            elif (rate := measurement.values.get(f"topic[{topic}].rate")) is not None:
                rates[topic] = rate.to("Hz")
        return rates
