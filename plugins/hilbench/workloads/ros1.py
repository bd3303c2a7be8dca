"""A ROS 1 baseline for the size sweep: roscpp over TCP on loopback, between two processes."""

import hashlib
import math
import secrets
import shlex
from typing import ClassVar

from pydantic import ValidationError, model_validator
from typing_extensions import Self

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.latency import Histogram, Latency, Series
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.payloads import payload
from hilbench.workloads.base import Needs, Workload
from hilbench.workloads.formats.shapes import Shape, Tally
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.ros2.pace import Share, kept_pace, never_silent
from hilbench.workloads.settings import Duration, Frequency, Positive, Size, amount, whole
from hilbench.workloads.site import Site
from hilbench.workloads.usage import percent

_SIZES = range(256, 64 * 2**20 + 1)
# Away from 11311, where a robot's own master listens.
_PORTS = range(11400, 12400)
_LIBRARIES = "-lroscpp -lrosconsole -lroscpp_serialization -lrostime -lcpp_common -pthread"
_PACKAGES = "install Debian's or Ubuntu's g++, libroscpp-dev, libstd-msgs-dev and python3-rosmaster"


class _Ros1Report(Shape):
    count: Tally
    cpu_ns: Tally
    elapsed_ns: Positive
    rss_peak_bytes: Tally
    longest_silence_ns: Tally = 0
    microseconds: dict[int, int] = {}


class Ros1Probe(Workload):
    """Measures one ROS 1 topic as `Probe` does: from just before publishing to the subscriber's callback."""

    tool: ClassVar[str] = "ros1"

    size: Size = "256 B"
    """The size of each message."""
    rate: Frequency = "100 Hz"
    """How often a message is published."""
    depth: Positive = 10
    """The length of the queue at each end."""
    duration: Duration = "5 s"
    """The length of the window."""
    warm_up: Duration = "1 s"
    """How long messages flow before the window opens."""
    least_rate: Share = "95 %"
    """The run is invalid if the publisher sends less than this share of `rate`."""

    @model_validator(mode="after")
    def _can_run(self) -> Self:
        if whole(self.size, "B") not in _SIZES:
            raise InputError(f"the size must be from 256 B to 64 MiB, not {self.size}")
        if amount(self.duration, "s") * amount(self.rate, "Hz") < 1:
            raise InputError(f"{self.duration} is less than one period at {self.rate}")
        return self

    def _periods(self, time: str) -> int:
        return math.ceil(round(amount(time, "s") * amount(self.rate, "Hz"), 6))

    def plan(self, board: Site, needs: Needs) -> Plan:
        if not board.has_tool("rosmaster"):
            raise InvalidMeasurement(f"{board.name} has no rosmaster; {_PACKAGES}")
        program, port, planned = _build(board), secrets.choice(_PORTS), self._periods(self.duration)
        env = {"ROS_MASTER_URI": f"http://127.0.0.1:{port}", "ROS_HOSTNAME": "127.0.0.1", "ROS_HOME": "."}
        master = Job(
            "rosmaster",
            [board.program("rosmaster"), "--core", "-p", str(port)],
            background=True,
            env=env,
            ready=f"grep -q ':{port:04X} 00000000:0000 0A' /proc/net/tcp",
        )
        words = [
            whole(self.size, "B"),
            amount(self.rate, "Hz"),
            self.depth,
            self._periods(self.warm_up),
            planned,
        ]
        ends = [Job(role, [program, role, *map(str, words)], env=env) for role in ("subscriber", "publisher")]
        seconds = amount(self.warm_up, "s") + amount(self.duration, "s")
        return Plan([master, *ends], seconds, samples=[planned], distribution=True)

    def evaluate(self, outcome: Outcome) -> Measurement:
        publisher, subscriber = (_read(outcome.jobs[role]) for role in ("publisher", "subscriber"))
        counts, received, sent = subscriber.microseconds, subscriber.count, publisher.count
        if not counts:
            raise InvalidMeasurement(f"none of the {sent} messages arrived")
        mean = sum(latency * times for latency, times in counts.items()) / received
        series = Series(
            count=received, min=min(counts), mean=mean, max=max(counts), histogram=Histogram(counts=counts)
        )
        hertz, planned = amount(self.rate, "Hz"), self._periods(self.duration)
        rate, ends = received * hertz / planned, (publisher, subscriber)
        values = {
            "rate": Quantity(value=round(rate, 3), unit="Hz"),
            "throughput": Quantity(value=round(rate * whole(self.size, "B") * 8 / 1e6, 6), unit="Mbit/s"),
            "sent": Quantity(value=sent),
            "missed": Quantity(value=planned - sent),
            "lost": Quantity(value=sent - received),
            "lost.share": percent(sent - received, sent),
            "cpu": percent(sum(end.cpu_ns / end.elapsed_ns for end in ends), 1),
            "rss.max": Quantity(value=sum(end.rss_peak_bytes for end in ends) // 1024, unit="KiB"),
        }
        return Measurement(
            tool=self.tool, latency=Latency(unit="us", series=(series,)), values=values
        ).with_checks(
            kept_pace("the publisher", sent * hertz / planned, hertz, self.least_rate),
            never_silent("the subscriber", subscriber.longest_silence_ns, 1 / hertz),
        )


def _build(board: Site) -> str:
    source = payload("ros1/probe.cpp")
    program = f"{board.workdir}/ros1/probe-{hashlib.sha256(source.read_bytes()).hexdigest()[:16]}"
    if board.run(["test", "-x", program], check=False).status:
        board.put(source, f"{program}.cpp")
        path = shlex.quote(program)
        command = f"c++ -std=c++17 -O2 -w -o {path}.part {path}.cpp {_LIBRARIES} && mv {path}.part {path}"
        if (done := board.run(command, timeout=900, check=False)).status:
            said = "\n".join(done.stderr.splitlines()[-10:])
            raise InvalidMeasurement(f"the ROS 1 probe does not build on {board.name}; {_PACKAGES}:\n{said}")
    return program


def _read(job: JobOutcome) -> _Ros1Report:
    """roscpp prints its own remarks to the same stream."""
    lines = [line for line in job.text().splitlines() if line.startswith("{")]
    try:
        return _Ros1Report.model_validate_json(lines[-1] if lines else "")
    except ValidationError:
        raise InvalidMeasurement(f"the {job.job.name} gave no figures: {job.last_words()}") from None
