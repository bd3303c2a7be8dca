"""Surveys the tests once they are collected, and remembers how long each took."""

import os
import sys
from collections.abc import Generator
from contextlib import suppress

import pytest

from hilbench.plugin import state
from hilbench.plugin.schedule import run_estimate
from hilbench.plugin.schedule.assignment import ASSIGNER, BRING_UP_SECONDS, SingleProcessAssigner
from hilbench.plugin.schedule.durations import RememberedDurations
from hilbench.plugin.schedule.survey import SURVEY, take_survey

_PHASES = pytest.StashKey[list[pytest.TestReport]]()


class Planner:
    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._is_worker = hasattr(config, "workerinput")
        self._memory = RememberedDurations(config)
        self._indexes: dict[pytest.Item, int] = {}
        self._is_mid_line = True
        self._terminal: int | None = None
        with suppress(OSError, ValueError):  # capturing is off now, and will be on during the tests
            self._terminal = os.dup(sys.stdout.fileno())

    def print(self, text: str) -> None:
        start, self._is_mid_line = "\n" if self._is_mid_line else "", False
        line = f"{start}{text if text.startswith('hilbench') else f'hilbench: {text}'}\n"
        with suppress(OSError):
            os.write(self._terminal or 1, line.encode(errors="replace"))

    @pytest.hookimpl(wrapper=True)
    def pytest_collection_finish(self, session: pytest.Session) -> Generator[None, None, None]:
        """Under xdist the workers take the survey, and the controller announces it."""
        config, survey = self._config, None
        self._indexes = {item: index for index, item in enumerate(session.items)}
        try:
            survey = None if self._is_worker else take_survey(session)
        except pytest.UsageError:
            if not config.option.collectonly:
                raise
        yield
        if survey is not None:
            config.stash[ASSIGNER] = SingleProcessAssigner(session, survey)
        if survey is not None and state.IS_BISECTING not in config.stash:
            workers = len(getattr(config.option, "tx", ())) if config.option.collectonly else 1
            run_estimate.announce(config, survey, [item.nodeid for item in session.items], workers or 1)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(
        self, item: pytest.Item
    ) -> Generator[None, pytest.TestReport, pytest.TestReport]:
        report = yield
        tags, index = getattr(report, "hilbench", None), self._indexes.get(item)
        if tags is None or index is None:
            return report
        tracker = item.stash.get(state.TRACKER, None)
        tags["order"] = index
        if tracker and tracker.board and tracker.board.virtual:
            tags["virtual_pool"] = tracker.board.name
        phases = item.stash.setdefault(_PHASES, [])
        phases.append(report)
        if report.when == "teardown":
            del item.stash[_PHASES]
            survey = self._config.stash.get(SURVEY, None)
            if survey and len(phases) == 3 and all(phase.passed for phase in phases):
                seconds = sum(phase.duration for phase in phases) - item.stash.get(BRING_UP_SECONDS, 0.0)
                tags["duration"] = survey.declared.get(index), max(seconds, 0.0)
        return report

    def pytest_runtest_logstart(self) -> None:
        self._is_mid_line = True

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        self._is_mid_line = True
        if (duration := getattr(report, "hilbench", {}).get("duration")) and not self._is_worker:
            self._memory.note(report.nodeid, *duration)

    def pytest_sessionfinish(self) -> None:
        self._memory.save()

    def pytest_unconfigure(self) -> None:
        terminal, self._terminal = self._terminal, None
        if terminal is not None:
            os.close(terminal)
