"""A path's latency and drops, whole and hop by hop."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from statistics import median

from hilbench.measurement.confidence import nearest_rank
from hilbench.measurement.flow.blame import milliseconds
from hilbench.measurement.flow.model import Journey, Leg, Loss, Part, PathFlow
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.ros2.tracing.figures import Figures
from hilbench.workloads.ros2.tracing.following import Followed, Hop, Route, latency_of

_RANKS = {"best": "0", "median": "0.5", "p90": "0.9", "p99": "0.99", "p99.9": "0.999", "worst": "1"}


def add_path(figures: Figures, name: str, topics: Sequence[str], followed: Followed) -> PathFlow:
    routes, ends = sorted(followed.routes, key=latency_of), followed.dead_ends
    dropped, path = sum(ends.values()), f"path[{name}]"
    nothing = f"nothing on {topics[-1]} came of any of the {dropped} messages on {topics[0]}"
    figures.times(f"{path}.latency", [*map(latency_of, routes)], nothing)
    figures.values[f"{path}.sent"] = Quantity(value=dropped + len(routes))
    figures.values[f"{path}.dropped"] = Quantity(value=dropped)
    figures.share(f"{path}.dropped.share", dropped, dropped + len(routes))
    for position, topic in enumerate(topics[:-1]):
        hops, hop = [route[position] for route in routes], f"{path}.hop[{topic}]"
        _add_hop(figures, hop, hops, nothing)
        here = sum(count for end, count in ends.items() if end.position == position)
        figures.values[f"{hop}.dropped"] = Quantity(value=here)
        figures.notes += [note for link in followed.links[position] for note in link.describe()]
        figures.notes += _restamping(routes, position)
    losses = (
        Loss(
            topic=end.link.intake.topic, node=end.link.intake.node.name, was_taken=end.was_taken, count=count
        )
        for end, count in ends.items()
    )
    return PathFlow(name=name, topics=tuple(topics), journeys=tuple(_journeys(routes)), losses=tuple(losses))


def _add_hop(figures: Figures, name: str, hops: list[Hop], nothing: str) -> None:
    figures.times(f"{name}.latency", [out.time - got.message.time for got, out in hops], nothing)
    figures.times(f"{name}.delivery", [got.start - got.message.time for got, _ in hops], nothing)
    figures.times(f"{name}.processing", [out.time - got.start for got, out in hops], nothing)
    parts = [_parts(hop) for hop in hops]
    if not all("transport" in each for each in parts):
        parts = []
        nothing = f"this RMW does not tell when a message arrived; limit {name}.delivery, which has both"
    for part in ("transport", "waiting"):
        figures.times(f"{name}.{part}", [each[part] for each in parts], nothing)


def _parts(hop: Hop) -> dict[Part, int]:
    got, out = hop
    if got.received is None:
        return {"transport and waiting": got.start - got.message.time, "processing": out.time - got.start}
    return {
        "transport": got.received - got.message.time,
        "waiting": got.start - got.received,
        "processing": out.time - got.start,
    }


def _legs(route: Route) -> Iterator[tuple[tuple[str, str, Part], int]]:
    for hop in route:
        for part, time in _parts(hop).items():
            yield (hop[0].subscription.topic, hop[0].subscription.node.name, part), time


def _journey(label: str, routes: Sequence[Route]) -> Journey:
    totals: dict[tuple[str, str, Part], int] = {}
    for route in routes:
        for key, time in _legs(route):
            totals[key] = totals.get(key, 0) + time
    legs = (
        Leg(topic=topic, node=node, part=part, microseconds=round(total / len(routes) / 1000, 1))
        for (topic, node, part), total in totals.items()
    )
    return Journey(label=label, legs=tuple(legs))


def _journeys(routes: Sequence[Route]) -> Iterator[Journey]:
    """The routes are in the order of their latency."""
    if not routes:
        return
    for label, quantile in _RANKS.items():
        rank = nearest_rank(Fraction(quantile), len(routes))
        if rank < len(routes) or not label.startswith("p"):
            yield _journey(label, [routes[rank - 1]])
    yield _journey("mean", routes)


def _restamping(routes: Sequence[Route], position: int) -> Iterator[str]:
    hops = [route[position] for route in routes]
    fresh = [route for route in routes if route[position][0].start <= route[position][1].stamp]
    if 2 * len(fresh) <= len(hops):
        return
    got, out = fresh[0][position]
    by_stamps = median(route[position][1].time - route[position][1].stamp for route in fresh)
    by_trace = median(latency_of(route[: position + 1]) for route in fresh)
    yield (
        f"Warning: header stamps contradict the trace: {got.subscription.node.name} re-stamps"
        f" {out.publisher.topic}. By its stamps a message there is {milliseconds(by_stamps / 1000)} old,"
        f" and by the trace {milliseconds(by_trace / 1000)}, since {fresh[0][0][0].subscription.topic}."
    )
