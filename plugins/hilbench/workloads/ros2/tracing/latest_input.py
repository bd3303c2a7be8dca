"""The rule for a node that keeps its latest input, and the signs that a node does something else."""

from bisect import bisect_left, bisect_right
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise

from hilbench.workloads.ros2.tracing.drops import Intake
from hilbench.workloads.ros2.tracing.trace import Callback, Delivery, Message

_NEVER = 2**63


class LatestInput:
    """For the outputs of one node on one topic."""

    def __init__(self, intake: Intake, outputs: Sequence[Message], callbacks: Iterable[Callback]) -> None:
        self._topic = intake.topic
        self._ready = sorted(intake.deliveries, key=_ready_at)
        self._ready_times = [*map(_ready_at, self._ready)]
        self._first_with_stamp = {each.message.stamp: each for each in reversed(intake.deliveries)}
        self._asks = 2 * sum(bool(d.callback and d.callback.has_asked) for d in self._ready) > len(
            self._ready
        )
        self._outputs = Counter(output.callback for output in outputs if output.callback)
        owners = {callback.owner for callback in self._outputs} - {None}
        runs: dict[object, list[Callback]] = defaultdict(list)
        for callback in sorted((c for c in callbacks if c.owner in owners), key=lambda each: each.start):
            runs[callback.owner].append(callback)
        self._previous = {later: earlier for each in runs.values() for earlier, later in pairwise(each)}
        self._idle = {
            owner: [run.start for run in each if run not in self._outputs] for owner, each in runs.items()
        }

    def before(self, output: Message) -> Delivery | None:
        """An input whose callback overlaps the output's may not have been used, so it does not count."""
        index = bisect_right(self._ready_times, output.callback.start if output.callback else output.time)
        latest = self._ready[index - 1] if index else None
        polled = self._ready[index : bisect_right(self._ready_times, output.time)]
        own = [each for each in polled if each.callback is None and each.thread == output.thread]
        return own[-1] if own else latest

    def doubt(self, latest: Delivery, output: Message) -> str | None:
        """How the output was published, if that suggests that it came of an older input."""
        if output.is_deferred:
            return "from a task or for a service's response"
        if self._asks:
            return f"after the callback of {self._topic} has called a service"
        if (callback := output.callback) is None:
            return None
        idle = self._idle.get(callback.owner, [])
        if bisect_left(idle, _ready_at(latest)) < bisect_left(idle, callback.start):
            return "from a callback that first lets its input wait, as for another thread's result"
        if self._outputs[callback] > 1 and self._inputs_since_last_run(callback) > 1:
            return "several times in one callback, as from a queue"
        stamp = callback.delivery.message.stamp if callback.delivery else 0
        if stamp and stamp != latest.message.stamp and self._has_older(stamp, latest):
            return "for another input with the stamp of an older one, as a synchronizer does"
        return None

    def _inputs_since_last_run(self, callback: Callback) -> int:
        since = self._previous[callback].start if callback in self._previous else 0
        return bisect_right(self._ready_times, callback.start) - bisect_right(self._ready_times, since)

    def _has_older(self, stamp: int, latest: Delivery) -> bool:
        return stamp in self._first_with_stamp and self._first_with_stamp[stamp].start < latest.start


def _ready_at(delivery: Delivery) -> int:
    return delivery.taken if delivery.callback is None else delivery.callback.end or _NEVER
