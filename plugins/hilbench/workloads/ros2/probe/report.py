"""The `report.json` of one process of the probe. Times are in nanoseconds."""

from pydantic import Field, PositiveInt

from hilbench.measurement.latency import Series
from hilbench.workloads.formats.shapes import Shape
from hilbench.workloads.ros2.run_report import NetworkUsage, ReportedProcess, RunReport


class _Process(ReportedProcess):
    shm_free_bytes: int | None
    environment: dict[str, str]


class _Usage(NetworkUsage):
    threads: int | None
    datagrams_sent: int | None


class Qos(Shape):
    reliability: str
    history: str
    depth: int


class Mapping(Shape):
    path: str
    bytes: int


class End(Shape):
    """A publisher or a subscription."""

    qos: Qos
    can_loan: bool
    mapping: str | None
    """Where its last message lay."""
    shared_mappings: list[Mapping]


class PublisherEnd(End):
    elapsed_ns: PositiveInt
    planned: PositiveInt
    sent: int
    missed_periods: int
    refused: int
    subscribers: int


class Places(Shape):
    """Counts of messages, by where sender and receiver had them."""

    proven: int
    sender_private: int
    receiver_private: int
    different_place: int
    same_address: int | None
    sender_can_loan: bool
    sender_loaned: bool


class Subscriber(End):
    received: int
    out_of_order: int
    foreign: int
    latency_ns: Series | None
    zero_copy: Places
    longest_silence_ns: int | None = None


class Echo(Shape):
    received: int
    zero_copy: Places
    inward: End = Field(alias="in")
    out: End


class MessageSettings(Shape):
    size: int
    unbounded: bool


class ProbeReport(RunReport):
    process: _Process
    window: _Usage
    settings: MessageSettings
    publisher: PublisherEnd | None = None
    subscribers: list[Subscriber] = []
    echo: Echo | None = None

    @property
    def ends(self) -> list[End]:
        echoing = (self.echo.inward, self.echo.out) if self.echo else ()
        return [*filter(None, [self.publisher]), *self.subscribers, *echoing]
