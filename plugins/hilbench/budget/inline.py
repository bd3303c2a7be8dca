"""Limits in a test's code replace its entry in the budget file. This finds what is lost by that."""

from collections.abc import Sequence
from dataclasses import dataclass

from hilbench.budget.files import Entry
from hilbench.budget.limit import Limit
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.reading import is_known


@dataclass(frozen=True)
class InlineCheck:
    measurement: Measurement
    entry: Entry
    """The one that would have applied."""
    limits: Sequence[Limit]
    bound: bool

    def warning(self, *, entry_is_used: bool) -> str | None:
        """An entry that the test uses for another measurement may be meant for that one's metrics."""
        metrics = {limit.metric.name for limit in self.limits}
        hidden = [
            str(limit)
            for limit in self.entry.limits
            if not any(_implies(own, limit) for own in self.limits)
            and (
                limit.metric.name in metrics
                or (not entry_is_used and is_known(self.measurement, limit.metric))
            )
        ]
        if not entry_is_used:
            made = {check.name for check in self.measurement.checks}
            hidden += [f"require: {name}" for name in self.entry.require if name not in made]
            hidden += ["bound: true"] if self.entry.bound and not self.bound else []
        if not hidden:
            return None
        return (
            f"{self.limits[0].origin}: these limits hide the stricter entry {self.entry.origin}"
            f" ({', '.join(hidden)}); call budget.check without limits too, or remove the entry"
        )


def _implies(own: Limit, other: Limit) -> bool:
    if own.metric.name != other.metric.name:
        return False
    if not (isinstance(own.target, Quantity) and isinstance(other.target, Quantity)):
        return str(own) == str(other)
    if own.operator != "==" and own.operator[0] != other.operator[0]:
        return False
    if own.target.exact == other.target.exact:
        return "=" in other.operator or "=" not in own.operator
    return other.operator[0] == ("<" if own.target.exact < other.target.exact else ">")
