"""Reports, as invalid, the tests for which no worker is left to speak."""

from typing import Any, Literal

import pytest

from hilbench.lab.schedule.dispatcher import Order
from hilbench.lab.schedule.shares import Task
from hilbench.plugin import allure_internals, state
from hilbench.plugin.reporting.late_reports import page_label
from hilbench.report import junit
from hilbench.report.judged_test import JudgedTest, without_board


class LostTests:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._phases: dict[Any, dict[str, pytest.TestReport]] = {}
        self._virtual_pools: set[str | None] = set()
        self.stop_reason: str | None = None
        """Set once the controller stops the workers itself."""

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        node = getattr(report, "node", None)
        self._virtual_pools.add(getattr(report, "hilbench", {}).get("virtual_pool"))
        if report.when == "setup":
            self._phases[node] = {}
        self._phases.setdefault(node, {})[report.when] = report

    def cut_off(self, node: Any, nodeid: str, order: Order) -> None:
        """It is never run again: it may have broken its budget before its worker died."""
        phases = {when: r for when, r in self._phases.pop(node, {}).items() if r.nodeid == nodeid}
        if "teardown" in phases and all(r.passed or r.failed or r.skipped for r in phases.values()):
            return
        where = f" on {order.slot}" if order.slot else ""
        earlier = "".join(f"; before that: {_error_message(each)}" for each in phases.values() if each.failed)
        what = "crashed" if self.stop_reason is None else f"was {self.stop_reason}"
        cause = f"the worker {node.gateway.id} {what} while it ran this test{where}{earlier}"
        self._report(node, nodeid, order.task, cause, list(phases.values()))

    def never_ran(self, nodeid: str, task: Task) -> None:
        cause = "not run: no worker was left after the crashes (see --max-worker-restart)"
        self._report(None, nodeid, task, cause, [])

    def _report(
        self, node: Any, nodeid: str, task: Task, cause: str, earlier: list[pytest.TestReport]
    ) -> None:
        has_ended = any(each.failed or (each.passed and each.when == "call") for each in earlier)
        path, _, rest = nodeid.partition("::")
        function, bracket, ids = rest.partition("[")
        name = function.rpartition("::")[2] + bracket + ids
        extras: dict[str, Any] = {}
        if task.slots:
            judged = self._judged_test(nodeid, rest, task, cause)
            tags = {"unplaced": False, "order": task.index, "account": judged.model_dump_json()}
            extras = {"hilbench": tags, "user_properties": junit.properties(judged)}

        def log(when: Literal["call", "teardown"], is_failure: bool, **more: Any) -> None:
            outcome: Literal["failed", "passed"] = "failed" if is_failure else "passed"
            text = f"InvalidMeasurement: {cause}" if is_failure else None
            report = pytest.TestReport(nodeid, (path, None, rest), {}, outcome, text, when, **more)
            if node is not None:
                report.__dict__["node"] = node
            self._config.hook.pytest_runtest_logreport(report=report)

        if not has_ended:
            log("call", is_failure=True)
        log("teardown", is_failure=has_ended, **extras)
        if task.slots and allure_internals.results_folder(self._config):
            allure_internals.report_broken(nodeid, name, cause, page_label(self._config, nodeid))

    def _judged_test(self, nodeid: str, name: str, task: Task, cause: str) -> JudgedTest:
        pool = state.targets(self._config)[task.slots[0]].pool
        return JudgedTest(
            test=without_board(name, pool),
            nodeid=nodeid,
            board=pool,
            verdict="invalid",
            cause=cause,
            virtual=pool in self._virtual_pools,
            folder=str((self._config.rootpath / nodeid.partition("::")[0]).parent),
            measure_only=self._config.getoption("hil_measure_only"),
        )


def _error_message(report: pytest.TestReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    return str(crash.message if crash else report.longreprtext).strip()
