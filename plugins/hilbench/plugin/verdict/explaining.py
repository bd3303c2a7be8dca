"""--hil-explain: a broken latency limit gets a second pass, which looks for the cause."""

from collections.abc import Sequence

from hilbench.budget.explanation import Explanation
from hilbench.budget.judgement import Finding, Judgement
from hilbench.errors import HilbenchError
from hilbench.experiment.policy import Policy
from hilbench.experiment.second_pass import limits_lateness
from hilbench.measurement.record import Record
from hilbench.plugin import deadline, state
from hilbench.plugin.verdict.tracker import VerdictTracker
from hilbench.report.judged_test import EXPLAIN_HINT
from hilbench.workloads.plan import Plan


class _PassPolicy(Policy):
    def __init__(self, tracker: VerdictTracker) -> None:
        self.test = tracker.item.nodeid
        self._config = tracker.item.config

    def approve(self, plan: Plan, name: str | None) -> None:
        deadline.require_time(self._config, plan.seconds)


def explained(tracker: VerdictTracker, record: Record, judgement: Judgement) -> Judgement:
    """The same verdict, whatever becomes of the second pass."""
    if record.id not in tracker.conditions:
        return judgement
    broken = [each for each in judgement.findings if each.label == "fail" and limits_lateness(each)]
    if not broken:
        return judgement
    is_asked = tracker.item.config.getoption("hil_explain")
    explanation = _second_pass(tracker, record, broken) if is_asked else Explanation(lines=(EXPLAIN_HINT,))
    return judgement.model_copy(update={"explanation": explanation})


def _second_pass(tracker: VerdictTracker, record: Record, broken: Sequence[Finding]) -> Explanation:
    runner = state.lab(tracker.item.config).runner
    try:
        with tracker.step("Look for the cause in a second pass"), runner.unrecorded():
            conditions = tracker.conditions[record.id]
            explanation, output = runner.explain(conditions, record, broken, _PassPolicy(tracker))
            tracker.keep_trace(output)
            return explanation
    except KeyboardInterrupt:
        tracker.item.session.shouldstop = "interrupted"
        why = "it was interrupted"
    except Exception as error:
        why = "; ".join(str(error).splitlines()) if isinstance(error, HilbenchError) else repr(error)
    return Explanation(lines=(f"the second pass found no cause: {why}",))
