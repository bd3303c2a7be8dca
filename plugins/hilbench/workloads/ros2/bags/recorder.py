"""`ros2 bag record` beside a workload, to learn what recording costs."""

import shlex
from collections.abc import Mapping
from typing import Annotated

import yaml
from pydantic import Field

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement, Unobserved
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats.shapes import Shape, Tally, shaped
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.ros2.bags.playing import TopicName
from hilbench.workloads.ros2.pace import Share, kept_pace
from hilbench.workloads.ros2.ros import Ros
from hilbench.workloads.ros2.stage import RosJob, Stage
from hilbench.workloads.settings import Settings
from hilbench.workloads.usage import process_usage

RECORDER_JOB = "recorder"
RECORDED = "all recorded"
# The bag lies in a scratch folder, which is removed unread.
_RECORD = (
    'trap : INT; "$@" --output bag >&2 </dev/null;'
    ' [ -f bag/metadata.yaml ] && cat bag/metadata.yaml && echo && echo "kibibytes: $(du -sk bag | cut -f 1)"'
)
_EDGE_SECONDS = 0.5
"""The recorder subscribes to one topic after another."""


class _Name(Shape):
    name: str


class _Recorded(Shape):
    topic_metadata: _Name
    message_count: Tally


class _Length(Shape):
    nanoseconds: Tally


class _Information(Shape):
    duration: _Length
    topics_with_message_count: list[_Recorded]


class _Metadata(Shape):
    rosbag2_bagfile_information: _Information
    kibibytes: Tally


class Recorder(Settings):
    """Runs `ros2 bag record` during the window, and measures its cost. The bag is removed afterwards."""

    topics: tuple[TopicName, ...] = Field(min_length=1)
    """The topics to record."""
    storage: Annotated[str, Field(pattern=r"^\w+$")] | None = None
    """`mcap` or `sqlite3`. By default, the ROS distribution decides."""
    folder: Annotated[str, Field(pattern=r"^/")] | None = None
    """A folder on the disk that the robot records to. By default, the board's work folder."""
    arguments: tuple[str, ...] = ()
    """More options of `ros2 bag record`, such as those for compression."""
    least_rate: Share = "95 %"
    """The run is invalid if the bag has less than this share of a topic's messages."""

    def job(self, ros: Ros, stage: Stage) -> RosJob:
        """It belongs after the jobs that wait for the topics to flow."""
        if "ros2bag" not in ros.installation.packages:
            raise InvalidMeasurement(f"{ros.site.name} has no `ros2 bag`; install rosbag2 there")
        storage = ["--storage", self.storage] if self.storage else []
        signs = [shlex.quote(f"Subscribed to topic '{topic}'") for topic in self.topics]
        return stage.job(
            RECORDER_JOB,
            ["sh", "-c", _RECORD, "record", "ros2", "bag", "record", *self.topics, *storage, *self.arguments],
            env={"LD_PRELOAD": None},
            background=True,
            scratch=self.folder or ros.site.workdir,
            ready=" && ".join(f"grep -qF {sign} stderr" for sign in signs),
            ready_timeout=60,
            stop_signal="INT",
            keeps_placement=False,
        )

    def added_to(self, measurement: Measurement, outcome: Outcome, rates: Mapping[str, float]) -> Measurement:
        """`rates` are those of the topics that were measured, in Hz."""
        job = outcome.jobs[RECORDER_JOB]
        metadata = _read_metadata(job)
        bag = metadata.rosbag2_bagfile_information
        counts = {each.topic_metadata.name: each.message_count for each in bag.topics_with_message_count}
        # A recorder that stopped early has a short bag at the full rate.
        seconds = max(bag.duration.nanoseconds / 1e9, outcome.plan.seconds)
        usage = process_usage(outcome.window, job.processes)
        values = {
            f"recorder.{name}": usage.values[name] for name in ("cpu", "rss.max") if name in usage.values
        }
        values["recorder.rate"] = Quantity(value=round(sum(counts.values()) / seconds, 3), unit="Hz")
        values["recorder.throughput"] = Quantity(value=round(metadata.kibibytes / seconds, 1), unit="KiB/s")
        return measurement.replace(values=measurement.values | values).with_checks(
            *(self._complete(name, counts.get(name, 0), seconds, rates.get(name)) for name in self.topics)
        )

    def _complete(self, topic: str, count: int, seconds: float, rate: float | None) -> Check | Unobserved:
        if not count:
            return Check(name=RECORDED, passed=False, detail=f"the recorder wrote no message of {topic}")
        if not rate:
            detail = f"whether the recorder dropped messages of {topic} is not known; watch that topic too"
            return Unobserved(name=RECORDED, detail=detail)
        cause = (
            "the recorder dropped messages, so it looks cheaper than it is; record less, or to a faster disk"
        )
        excused = min((_EDGE_SECONDS + 1 / rate) / seconds, 1)
        pace = kept_pace(f"the bag's {topic}", count / seconds, rate, self.least_rate, cause, excused=excused)
        return pace.model_copy(update={"name": RECORDED})


def _read_metadata(job: JobOutcome) -> _Metadata:
    try:
        document = yaml.safe_load(job.text())
    except yaml.YAMLError:
        document = None
    if not document:
        raise InvalidMeasurement(
            f"the recorder did not finish its bag within 5 s of the window's end; is its disk full, or too"
            f" slow? It said: {job.last_words()}"
        )
    return shaped(_Metadata, document, "the recorded bag's metadata.yaml")
