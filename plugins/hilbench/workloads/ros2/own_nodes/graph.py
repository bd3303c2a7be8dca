"""The publishers and subscriptions that the observer found, and whether they can match."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass

from hilbench.measurement.measurement import Check, Unobserved
from hilbench.workloads.formats.shapes import Shape, Tally
from hilbench.workloads.ros2.process_monitor import Sighting

MATCHED = "subscriptions matched"
_FAST_DDS_VENDOR = b"\x01\x0f"
_OURS = ("hilbench_observer_", "hilbench_player_", "hilbench_parameters_", "rosbag2_recorder")
_SERVICE_TOPICS = ("/parameter_events", "/rosout", "/clock")


class _Qos(Shape):
    reliability: str
    durability: str
    liveliness: str
    deadline_ns: Tally | None
    lease_ns: Tally | None


class Endpoint(Shape):
    topic: str
    type: str
    namespace: str
    name: str
    gid: str
    qos: _Qos

    @property
    def node(self) -> str:
        return f"{self.namespace.rstrip('/')}/{self.name}"

    @property
    def owner(self) -> tuple[str, str]:
        """Two processes may each have a node of one name."""
        return self.gid[:24], self.node

    def is_in(self, process: Sighting) -> bool:
        """Fast DDS puts the low half of the process id in each GID. Other middlewares tell nothing."""
        gid = bytes.fromhex(self.gid)
        return gid.startswith(_FAST_DDS_VENDOR) and int.from_bytes(gid[4:6], "little") == process.pid % 2**16


class Graph(Shape):
    publishers: list[Endpoint]
    subscriptions: list[Endpoint]

    def publishers_of(self, topic: str) -> list[Endpoint]:
        return [publisher for publisher in self.publishers if publisher.topic == topic]

    def inputs_of(self, publisher: Endpoint) -> list[str]:
        """The topics on which its node gets data from other nodes."""
        topics = {
            subscription.topic
            for subscription in self.subscriptions
            if subscription.owner == publisher.owner
            and any(other.owner != publisher.owner for other in self.publishers_of(subscription.topic))
        }
        return sorted(topics - {publisher.topic, *_SERVICE_TOPICS})

    def under_test(self, processes: Collection[Sighting]) -> set[tuple[str, str]]:
        """Where no GID tells its process, those are all the nodes in the test's domain."""
        ends = [end for end in (*self.publishers, *self.subscriptions) if not end.name.startswith(_OURS)]
        theirs = [end for end in ends if any(map(end.is_in, processes))]
        return {end.owner for end in theirs or ends}

    def subscribed_by(self, processes: Collection[Sighting]) -> set[str]:
        """The topics to which the nodes under test subscribe."""
        theirs = self.under_test(processes)
        return {end.topic for end in self.subscriptions if end.owner in theirs} - {"/parameter_events"}

    def published_by(self, processes: Collection[Sighting]) -> set[str]:
        theirs = self.under_test(processes)
        return {end.topic for end in self.publishers if end.owner in theirs}


@dataclass(frozen=True)
class Mismatch:
    subscription: Endpoint
    publisher: Endpoint

    def __str__(self) -> str:
        return (
            f"{self.subscription.node} receives nothing from {self.publisher.node} on {self.publisher.topic}:"
            f" {'; '.join(_conflicts(self.subscription, self.publisher))}. Change one of the two to match"
        )


def mismatches(graph: Graph, processes: Collection[Sighting]) -> Iterator[Mismatch]:
    """A node may offer or ask for a topic in several ways, of which one must fit."""
    theirs = graph.under_test(processes)
    listeners: dict[tuple[tuple[str, str], str], list[Endpoint]] = defaultdict(list)
    for subscription in graph.subscriptions:
        if subscription.owner in theirs:
            listeners[subscription.owner, subscription.topic].append(subscription)
    for (_, topic), subscriptions in listeners.items():
        publishers = {each.owner: each for each in graph.publishers_of(topic)}
        heard = {
            publisher.owner
            for publisher in graph.publishers_of(topic)
            if any(not _conflicts(subscription, publisher) for subscription in subscriptions)
        }
        for owner, publisher in publishers.items():
            if owner not in heard and (owner in theirs or not heard):
                yield Mismatch(subscriptions[0], publisher)


def all_matched(graph: Graph, processes: Collection[Sighting]) -> Check | Unobserved:
    """For a graph without mismatches."""
    if not (nodes := graph.under_test(processes)):
        detail = "the observer found no node under test; leave the nodes' ROS_DOMAIN_ID as hilbench sets it"
        return Unobserved(name=MATCHED, detail=detail)
    names = ", ".join(sorted(name for _, name in nodes))
    return Check(name=MATCHED, passed=True, detail=f"no subscription of {names} conflicts with a publisher")


def _conflicts(subscription: Endpoint, publisher: Endpoint) -> list[str]:
    """DDS's rules: a subscription may not ask for more than the publisher offers."""
    asked, offered = subscription.qos, publisher.qos
    found = []
    if subscription.type != publisher.type:
        found.append(f"it asks for the type {subscription.type}, and the publisher sends {publisher.type}")
    policies = [
        (policy, more, less)
        for policy, more, less in (
            ("reliability", "reliable", "best_effort"),
            ("durability", "transient_local", "volatile"),
            ("liveliness", "manual_by_topic", "automatic"),
        )
        if (getattr(asked, policy), getattr(offered, policy)) == (more, less)
    ]
    policies += [
        (policy, _duration(wanted), _duration(given))
        for policy, wanted, given in (
            ("deadline", asked.deadline_ns, offered.deadline_ns),
            ("liveliness lease duration", asked.lease_ns, offered.lease_ns),
        )
        if (wanted or math.inf) < (given or math.inf)
    ]
    return found + [
        f"its QoS policy {policy} is {more}, and the publisher's is {less}" for policy, more, less in policies
    ]


def _duration(nanoseconds: int | None) -> str:
    return f"{nanoseconds / 1e6:g} ms" if nanoseconds else "infinite"
