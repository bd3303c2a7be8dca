"""A rosbag2 bag as the input of a team's nodes."""

import shlex
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from pydantic import Field

from hilbench.errors import InputError
from hilbench.measurement.flow.model import Receiver
from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.shapes import Shape, Tally
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.plan import Job
from hilbench.workloads.ros2.bags.tape import Tape, write_tape, yes_no
from hilbench.workloads.ros2.middleware import for_player
from hilbench.workloads.ros2.ros import PROBE, Ros
from hilbench.workloads.ros2.run_report import REPORT, RunReport, read_report
from hilbench.workloads.ros2.stage import RosJob, Stage
from hilbench.workloads.settings import Duration, HostPath, Settings, amount
from hilbench.workloads.site import Site

PLAYER_JOB = "player"
ON_SCHEDULE = "bag on schedule"
TopicName = Annotated[str, Field(pattern=r"^(/[A-Za-z_][A-Za-z0-9_]*)+$")]
_EDGE = 250_000_000
"""Nanoseconds. A bag of 10 s is a little shorter than that, and the window closes a little apart from it."""
_TAIL = 2 * 10**9
"""Nanoseconds. The nodes may be measured for a little longer than the window, and must not idle then."""
_SURELY_TAKEN = 5
"""Of fewer messages, all may have been played as the window closed."""
_KEPT_ON_BOARD = 3
_MANY_PUBLISHERS = ("/tf", "/tf_static", "/diagnostics")


class Bag(Settings):
    """A recording that is played as the input of `Nodes`. Each window gets it from its start."""

    path: HostPath
    """On the host: a rosbag2 folder, or its .mcap or .db3 file."""
    topics: tuple[TopicName, ...] = ()
    """The topics to play; by default, all. Each named topic needs a subscriber among the nodes."""
    rate: float = Field(1, ge=0.001, le=1000)
    """The speed, as a factor: 2 plays the bag twice as fast."""
    loop: bool = False
    """Starts the bag again when it ends."""
    fresh_stamps: bool = False
    """Sets each message's stamp to the moment at which it is published."""
    skip: Duration | None = None
    """Leaves out this much of the bag's start. Latched messages from that part are still played."""
    during_warm_up: bool = True
    """Also plays the bag during the warm-up. Use False if nodes must see each message once."""
    tolerance: Duration = "50 ms"
    """If any message of the window is published later than this, the run is invalid."""

    def load(self, ros: Ros, seconds: int) -> "Playback":
        """Puts as much of it on the board as a window takes."""
        skip, window = round(amount(self.skip, "ns")) if self.skip else 0, seconds * 10**9
        with tempfile.NamedTemporaryFile() as file:
            tape = write_tape(
                self.path, self.topics, file.file, skip=skip, rate=self.rate, most=window + _TAIL
            )
            if not self.loop and tape.lap < window - _EDGE:
                raise InputError(
                    f"{self.path} plays for {tape.lap / 1e9:.3g} s, and the nodes would idle for the rest of"
                    f" the {seconds} s; set loop=True, or shorten the duration"
                )
            if tape.lap < window and not any(track.first < track.last for track in tape.tracks):
                raise InputError(
                    f"{self.path} is too short to loop: it has no topic with two messages, and so no rate"
                )
            file.flush()
            return Playback(self, tape, _put(ros.site, Path(file.name), tape.digest), seconds)


def _put(site: Site, file: Path, digest: str) -> str:
    folder, name = f"{site.workdir}/ros2/bags", f"{digest[:16]}.tape"
    enter = f"mkdir -p {shlex.quote(folder)} && cd {shlex.quote(folder)}"
    if site.run(f"{enter} && [ -e {name} ] && touch {name}", check=False).status:
        site.run(f"{enter} && ls -t | tail -n +{_KEPT_ON_BOARD} | xargs rm -f")
        site.put(file, f"{folder}/draft")
        site.run(f"{enter} && mv draft {name}")
    return f"{folder}/{name}"


class _Played(Shape):
    name: str
    stamped: bool
    sent: Tally
    heard_at_start: Tally
    heard_at_end: Tally


class PlayerReport(RunReport):
    latency_ns: Series | None
    topics: list[_Played]


@dataclass(frozen=True)
class TopicUses:
    """The first two are what the nodes under test do."""

    subscribed: Collection[str]
    published: Collection[str]
    watched: Collection[str]


@dataclass(frozen=True)
class Playback:
    """A bag that is on the board."""

    bag: Bag
    tape: Tape
    file: str
    seconds: int

    def job(self, ros: Ros, stage: Stage, gate: str, timeout: float) -> RosJob:
        """The window opens when the file `gate` appears."""
        argv = [
            ros.executable(PROBE, "player"),
            *(self.file, str(self.tape.largest), f"{self.tape.lap / 1e9:.9f}", gate, str(self.seconds)),
            *map(yes_no, (self.bag.loop, self.bag.fresh_stamps, self.bag.during_warm_up)),
            *self.tape.main_topic_words(),
            f"{timeout:.3f}",
            *(word for track in self.tape.tracks for word in track.words()),
        ]
        needs = for_player(stage.variant, stage.rmw, ros.installation, stage.variables, self.tape.largest)
        env = {
            name: each for name, each in needs.environment(ros.write).items() if name not in stage.variant.env
        }
        return stage.job(
            PLAYER_JOB, argv, env=env, background=True, ready="grep -qx ready stdout", outputs=[REPORT]
        )

    def awaiting_job(self, timeout: float) -> Job:
        """Ready once a node subscribes to the bag, or the player has waited `timeout` seconds for that."""
        return Job(
            "bag-heard",
            ["sleep", str(2**31 - 1)],
            background=True,
            ready="grep -qsx 'player waits no more' ../*/stdout",
            ready_timeout=round(timeout) + 30,
            auxiliary=True,
        )

    def added_to(self, measurement: Measurement, outcome: Outcome, uses: TopicUses) -> Measurement:
        report = read_report(PlayerReport, outcome.jobs[PLAYER_JOB])
        values = {f"player.{name}": value for name, value in report.cost.items()}
        values["player.sent"] = Quantity(value=sum(topic.sent for topic in report.topics))
        values |= {f"topic[{topic.name}].played": Quantity(value=topic.sent) for topic in report.topics}
        distributions = dict(measurement.distributions)
        heard = self._heard(report, uses.subscribed)
        intakes = _intakes(measurement, report) if heard.passed else []
        if report.latency_ns:
            distributions["player.lateness"] = Latency(unit="ns", series=(report.latency_ns,))
        return (
            measurement.replace(values=measurement.values | values, distributions=distributions)
            .with_checks(
                self._on_schedule(report),
                heard,
                self._only_input(uses),
                *_never_taken(intakes),
            )
            .with_notes(*self._notes(report), *_drops(intakes, uses.watched))
        )

    def _on_schedule(self, report: PlayerReport) -> Check:
        worst, tolerance = report.latency_ns.max if report.latency_ns else 0, self.bag.tolerance
        stopped_early = self.seconds * 10**9 - report.window.elapsed_ns > _EDGE + amount(tolerance, "ns")
        problem = ""
        if worst > amount(tolerance, "ns"):
            problem = (
                f"a message was {worst / 1e6:.1f} ms late, where {tolerance} is tolerated. The board lacks"
                " the CPU or the disk speed; lower the Bag's rate, play fewer topics, or raise its tolerance"
            )
        elif stopped_early or not report.latency_ns:
            problem = f"it played for only {report.window.elapsed_ns / 1e9:.2f} s of {self.seconds} s"
        if problem:
            return Check(name=ON_SCHEDULE, passed=False, detail=f"the player fell behind the bag: {problem}")
        return Check(name=ON_SCHEDULE, passed=True, detail=f"no message was over {worst / 1e6:.2f} ms late")

    def _heard(self, report: PlayerReport, heard: Collection[str]) -> Check:
        played = [topic.name for topic in report.topics]
        used = [name for name in played if name in heard]
        unheard = [name for name in self.bag.topics if name not in heard] if used else played
        late = [topic.name for topic in report.topics if topic.heard_at_end > topic.heard_at_start]
        detail = f"the nodes subscribed to {', '.join(used)} of the bag"
        if unheard:
            detail = (
                f"no node subscribes to {', '.join(unheard)} of the bag; the nodes subscribe to"
                f" {', '.join(sorted(heard)) or 'nothing'}. Remap them, or raise warm_up if they start slowly"
            )
        elif late:
            detail = f"a node subscribed to {late[0]} only after the window had opened; raise warm_up"
        return Check(name="bag heard", passed=not unheard and not late, detail=detail)

    def _only_input(self, uses: TopicUses) -> Check:
        """A bag often holds the nodes' outputs too, which would then pass for their work."""
        outputs = [
            name
            for name in (track.name for track in self.tape.tracks)
            if (name in uses.published and (name in uses.watched or name not in _MANY_PUBLISHERS))
            or (name in uses.watched and name not in uses.subscribed)
        ]
        detail = "the bag gave the nodes' inputs alone"
        if outputs:
            detail = (
                f"the bag also played {', '.join(outputs)}, which should come from the nodes; name only their"
                " inputs in the Bag's topics"
            )
        return Check(name="bag is input", passed=not outputs, detail=detail)

    def _notes(self, report: PlayerReport) -> Iterator[str]:
        yield f"the played part of the bag {self.bag.path.name} has the SHA-256 {self.tape.digest}"
        tracks = {track.name: track for track in self.tape.tracks}
        stale = [
            topic.name for topic in report.topics if not topic.stamped and not tracks[topic.name].latched
        ]
        if self.bag.fresh_stamps and stale:
            yield f"{', '.join(stale)} had no leading stamp to renew, so any stamps inside are as recorded"


_Intake = tuple[_Played, Sequence[Receiver]]


def _intakes(measurement: Measurement, report: PlayerReport) -> list[_Intake]:
    """What the traced nodes took of each played topic to which any of them subscribes."""
    flows = measurement.flow.topics if measurement.flow else ()
    receivers = {flow.name: flow.receivers for flow in flows if flow.receivers}
    return [(topic, receivers[topic.name]) for topic in report.topics if topic.name in receivers]


def _never_taken(intakes: Sequence[_Intake]) -> Iterator[Check]:
    """Nodes that get no input idle, and so meet any limit on their cost."""
    for topic, receivers in intakes:
        if topic.sent >= _SURELY_TAKEN and not any(receiver.taken for receiver in receivers):
            detail = (
                f"{' and '.join(receiver.node for receiver in receivers)} took none of the {topic.sent}"
                f" messages that the bag played on {topic.name}: the node hangs, they are lost on the way, or"
                " their type has changed since the recording"
            )
            yield Check(name="bag taken", passed=False, detail=detail)


def _drops(intakes: Sequence[_Intake], watched: Collection[str]) -> Iterator[str]:
    """A watched topic has a warning of its own."""
    for topic, receivers in intakes:
        for receiver in receivers:
            if receiver.dropped and topic.name not in watched:
                yield (
                    f"Warning: {receiver.node} never took {receiver.dropped} of the {topic.sent} messages"
                    f" that the bag played on {topic.name}, so its figures are for less work."
                )
