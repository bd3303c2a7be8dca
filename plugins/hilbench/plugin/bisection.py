"""pytest's half of `hilbench bisect`, which loads it with -p: hold a board, or measure on the held one."""

import os
import select
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

from hilbench.bisection.exchange import ANSWER, REQUEST, VARIABLE, HeldBoard, RunAnswer, RunRequest, Sample
from hilbench.errors import InputError, InvalidMeasurement
from hilbench.history.figures import figures, worse_side
from hilbench.lab.ownership.conflicts import Loan
from hilbench.measurement.model import Model
from hilbench.plugin import allure_internals, state
from hilbench.plugin.collection import selection
from hilbench.plugin.reported_test import ReportedTest

_LOOK_SECONDS = 2


@pytest.hookimpl(tryfirst=True)
def pytest_cmdline_main(config: pytest.Config) -> None:
    """These runs leave the history and the last run's reports as they were."""
    folder, option = Path(os.environ[VARIABLE]), config.option
    request = RunRequest.model_validate_json((folder / REQUEST).read_bytes())
    option.hil_no_history, option.xmlpath = True, None
    option.hil_regressions = option.hil_require_baseline = False
    allure_internals.write_to(config, None)
    config.stash[state.IS_BISECTING] = True
    if request.board is not None:
        option.hil_board = [request.board.target]
        config.stash[state.LOAN] = Loan(request.board.owner, request.board.target, request.board.place)
    config.pluginmanager.register(_Holder(folder) if request.task == "hold" else _Collector(folder, request))


class _Holder:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session: pytest.Session) -> bool:
        if session.testsfailed:
            raise pytest.UsageError("the tests cannot be collected")
        pools = list(dict.fromkeys(filter(None, map(selection.driven_pool, session.items))))
        if len(pools) != 1:
            choice = f"choose one of {', '.join(pools)} with --hil-board" if pools else "none is selected"
            raise pytest.UsageError(f"a bisection needs tests on one board; {choice}")
        target, lab = selection.slot_names(session.config, pools[0])[0], state.lab(session.config)
        try:
            place = lab.lend(target)
            owner = state.lock_options(session.config).owner.name
            _answer(self._folder, HeldBoard(target=target, place=place, owner=owner))
            while not select.select([sys.stdin], [], [], _LOOK_SECONDS)[0]:
                lab.confirm()
        except (InputError, InvalidMeasurement) as error:
            pytest.exit(str(error), pytest.ExitCode.TESTS_FAILED)
        return True


class _Collector:
    def __init__(self, folder: Path, request: RunRequest) -> None:
        self._folder, self._request = folder, request
        self._answer = RunAnswer()

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        items[:] = [item for item in items if self._request.test in (None, item.nodeid)]

    def pytest_hilbench_result(self, result: ReportedTest) -> None:
        assert self._request.board is not None
        held = self._request.board.place
        if result.verdict == "invalid":
            update: dict[str, object] = {"problem": result.cause, "lab_fault": result.lab_fault}
        elif places := {record.board.place or record.board.name for record in result.records} - {held}:
            update = {"problem": f"the test ran on {min(places)}, not on {held}", "lab_fault": True}
        else:
            update = {"samples": (*self._answer.samples, *self._samples(result))}
        self._answer = self._answer.model_copy(update=update)

    pytest_hilbench_measure_only = pytest_hilbench_result

    def pytest_sessionfinish(self) -> None:
        _answer(self._folder, self._answer)

    def _samples(self, result: ReportedTest) -> Iterator[Sample]:
        wanted = self._request.metric
        for number, record in enumerate(result.records, 1):
            for figure in figures(record, result.judgements):
                if figure.metric == wanted or (wanted is None and figure.verdict):
                    yield Sample(
                        test=result.nodeid,
                        measurement=record.name or (f"#{number}" if number > 1 else ""),
                        metric=figure.metric,
                        value=figure.value,
                        unit=figure.unit,
                        worse=worse_side(figure.metric, figure.floor, figure.ceiling),
                        failed=figure.verdict == "fail",
                    )


def _answer(folder: Path, answer: Model) -> None:
    draft = folder / "draft"
    draft.write_text(answer.model_dump_json(), encoding="utf-8")
    draft.replace(folder / ANSWER)
