"""What a test's options and budget entries ask of its measurements before they run."""

from hilbench.budget.files import Entry
from hilbench.budget.limit import Limit
from hilbench.budget.preflight import preflight, reach
from hilbench.errors import InputError
from hilbench.experiment.maxima import is_maximum
from hilbench.experiment.policy import Policy
from hilbench.plugin import deadline, slips
from hilbench.plugin.collection.budget_entries import find_entry
from hilbench.plugin.collection.selection import qualified_name
from hilbench.plugin.verdict.tracker import VerdictTracker
from hilbench.workloads.base import Needs
from hilbench.workloads.plan import Plan


class BudgetPolicy(Policy):
    def __init__(self, tracker: VerdictTracker) -> None:
        self.test = tracker.item.nodeid
        self.window = tracker.item.config.getoption("hil_window")
        self._tracker = tracker

    def needs(self, name: str | None) -> Needs:
        entry = self._entry(name)
        return Needs(reach=reach([*entry.limits, *entry.limits_in_force]) if entry else None)

    def approve(self, plan: Plan, name: str | None) -> None:
        self.require_time(plan.seconds)
        if entry := self._entry(name):
            preflight(
                entry.limits,
                samples=plan.samples,
                seconds=plan.seconds,
                distribution=plan.distribution,
                bound=entry.bound,
            )

    def require_time(self, seconds: float) -> None:
        deadline.require_time(self._tracker.item.config, seconds)

    def maxima(self, name: str | None, own: Limit | None) -> list[Limit]:
        is_asked = self._tracker.item.config.getoption("hil_stop_on_max")
        entry = self._entry(name) if is_asked else None
        found = [*super().maxima(name, own), *filter(is_maximum, entry.limits_in_force if entry else ())]
        if is_asked and (self._tracker.measure_only or not found):
            self._warn_of_no_maximum(name, entry)
        return [] if self._tracker.measure_only else found

    def _warn_of_no_maximum(self, name: str | None, entry: Entry | None) -> None:
        subject = qualified_name(self._tracker.item) + (f", {name}" if name else "")
        remedy = (
            "--hil-measure-only applies no limits"
            if self._tracker.measure_only
            else "limit latency.max or jitter.max in budgets.yaml, or pass stop_on to board.measure"
        )
        origin = entry.origin if entry else slips.origin_of(self._tracker.item)
        self._tracker.warnings.append(
            f"{origin}: --hil-stop-on-max has no limit to stop {subject} at; {remedy}"
        )

    def _entry(self, name: str | None) -> Entry | None:
        return None if self._tracker.measure_only else self.entry(name)

    def entry(self, name: str | None) -> Entry | None:
        if self._tracker.board is None:
            return None
        self._tracker.measurement_names.add(name)
        try:
            return find_entry(self._tracker.item, self._tracker.board, name, self._tracker.warnings)
        except InputError as error:
            self._tracker.errors.append(error)
            raise
