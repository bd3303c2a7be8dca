"""Names the hop behind a path's figure."""

from fractions import Fraction

from hilbench.measurement.flow.model import Flow, Journey, Leg, Loss, PathFlow
from hilbench.measurement.names import Metric


def blame(flow: Flow | None, metric: Metric, value: Fraction) -> str:
    """Where the time or the messages went. Empty for another metric. A time's `value` is in seconds."""
    for path in flow.paths if flow else ():
        if metric.name.startswith(f"path[{path.name}].dropped") and path.losses:
            return ", ".join(map(_loss, sorted(path.losses, key=lambda loss: -loss.count)))
        if metric.of == f"path[{path.name}].latency" and metric.statistic != "count" and path.journeys:
            return _longest_leg(path, _journey_behind(path, metric, float(value * 10**6)))
    return ""


def _journey_behind(path: PathFlow, metric: Metric, microseconds: float) -> Journey:
    by_label = {journey.label: journey for journey in path.journeys}
    if metric.statistic in ("mean", "share"):
        return by_label.get("mean" if metric.statistic == "mean" else "worst", by_label["median"])
    real = [journey for journey in path.journeys if journey.label != "mean"]
    preferred = {"max": "worst", "min": "best"}.get(str(metric.statistic))
    return min(real, key=lambda each: (abs(each.microseconds - microseconds), each.label != preferred))


def _longest_leg(path: PathFlow, journey: Journey) -> str:
    leg = max(journey.legs, key=lambda each: each.microseconds)
    whose = "the mean's" if journey.label == "mean" else f"the {journey.label} message's"
    following = path.topics[path.topics.index(leg.topic) + 1]
    return (
        f"the hop from {leg.topic} to {following} took {milliseconds(leg.microseconds)} of {whose}"
        f" {milliseconds(journey.microseconds)}, {_activity(leg)}"
    )


def _activity(leg: Leg) -> str:
    return {
        "processing": f"processing in {leg.node}",
        "waiting": f"waiting for the callback of {leg.node}",
    }.get(leg.part, f"in {leg.part} on the way to {leg.node}")


def _loss(loss: Loss) -> str:
    if loss.was_taken:
        return f"{loss.node} took {loss.count} from {loss.topic} and published nothing for them"
    return f"{loss.count} were dropped at the subscription of {loss.node} to {loss.topic}"


def milliseconds(microseconds: float) -> str:
    return f"{microseconds / 1000:.0f} ms" if microseconds >= 99_950 else f"{microseconds / 1000:.3g} ms"
