"""The graph of traced nodes, and where the messages of each path spent their time."""

from typing import Literal

from hilbench.measurement.model import Model

Part = Literal["transport", "waiting", "transport and waiting", "processing"]


class Receiver(Model):
    """One node's subscription to a topic."""

    node: str
    taken: int
    dropped: int
    transport: str
    """intra-process, zero-copy or copied; or several of them."""
    overdue: int = 0
    """Neither taken nor known to be dropped when the trace ended, by a node that had taken others."""


class TopicFlow(Model):
    name: str
    publishers: tuple[str, ...]
    rate: float
    """In hertz, at the publishers."""
    receivers: tuple[Receiver, ...]


class Leg(Model):
    """One part of one hop."""

    topic: str
    node: str
    """It takes the topic."""
    part: Part
    microseconds: float


class Journey(Model):
    label: str
    """Which message it is: median, worst, p99, ... The `mean` is made of each leg's mean."""
    legs: tuple[Leg, ...]

    @property
    def microseconds(self) -> float:
        return sum(leg.microseconds for leg in self.legs)


class Loss(Model):
    """The first-topic messages that ended in one place."""

    topic: str
    node: str
    was_taken: bool
    """The node took them, and published nothing for them. Otherwise they never left its subscription."""
    count: int


class PathFlow(Model):
    name: str
    topics: tuple[str, ...]
    journeys: tuple[Journey, ...] = ()
    losses: tuple[Loss, ...] = ()


class Flow(Model):
    topics: tuple[TopicFlow, ...] = ()
    paths: tuple[PathFlow, ...] = ()
