"""Where a run's reports go."""

from contextlib import closing, suppress
from pathlib import Path

import pytest

from hilbench.plugin import allure_internals, state
from hilbench.plugin.options import has_place, is_step_summary, only_lists

_WHERE = "on boards, leave fresh Allure results and summary.md in this folder, for `hilbench report`"


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hilbench reports", "reports and CI")
    group.addoption("--hil-reports", metavar="FOLDER", help=_WHERE)
    parser.addini("hil_reports", _WHERE)
    group.addoption(
        "--hil-markdown",
        metavar="FILE",
        help="write a Markdown summary there, as for a merge request; $GITHUB_STEP_SUMMARY is appended to",
    )
    group.addoption(
        "--hil-invalid-status",
        type=int,
        metavar="N",
        help="exit with N (6 to 125) instead of 1 if every failure is invalid and none is a crash of the"
        " software under test, so that CI can retry those",
    )


@pytest.hookimpl(tryfirst=True)  # before Allure opens its folder
def pytest_configure(config: pytest.Config) -> None:
    option = config.option
    if option.hil_invalid_status is not None and not 6 <= option.hil_invalid_status <= 125:
        raise pytest.UsageError(
            "--hil-invalid-status takes 6 to 125, such as 75; pytest or the shell uses the rest"
        )
    if only_lists(config) or state.IS_BISECTING in config.stash:
        return
    summaries: list[Path] = []
    # Such a folder may go straight to Allure, and never to `hilbench report`.
    has_alluredir = bool(allure_internals.results_folder(config))
    if (worker := getattr(config, "workerinput", None)) is not None:
        # A worker that starts late, as after a crash, would wipe what the others wrote.
        allure_internals.write_to(config, worker.get("hilbench_results"))
    else:
        try:
            summaries = _prepare(config)
        except OSError as error:
            raise pytest.UsageError(
                f"cannot write reports to {error.filename}: {error.strerror}; name another place"
            ) from None
    if summaries or allure_internals.results_folder(config):
        from hilbench.plugin.reporting.late_reports import LateReports

        reports = LateReports(config, summaries, draws_plots=has_alluredir)
        config.pluginmanager.register(reports, "hilbench-reports")


def _prepare(config: pytest.Config) -> list[Path]:
    """Takes the folder for Allure's results, and returns the files that get the Markdown summary."""
    option, here = config.option, config.invocation_params.dir
    summaries = []
    if option.hil_markdown:
        summaries.append(here / Path(option.hil_markdown).expanduser())
        summaries[0].parent.mkdir(parents=True, exist_ok=True)
        # A path that cannot be written shows now, and an earlier run's verdict does not stay.
        summaries[0].open("a" if is_step_summary(summaries[0]) else "w").close()
    if not has_place(config) or not allure_internals.is_loaded(config):
        return summaries
    from hilbench.report.allure import folder

    if results := allure_internals.results_folder(config):
        _lock_named_folder(config, here / results)
    elif named := option.hil_reports or config.getini("hil_reports"):
        base = here if option.hil_reports or not config.inipath else config.inipath.parent
        lock = folder.take_empty(base / Path(named).expanduser())
        config.add_cleanup(lock.close)
        allure_internals.write_to(config, str(lock.folder))
        summaries.append(folder.summary_of(lock.folder))
    return list(dict.fromkeys(summaries))


def _lock_named_folder(config: pytest.Config, results: Path) -> None:
    from hilbench.report.allure import folder

    results.mkdir(parents=True, exist_ok=True)
    if allure_internals.wipes_folder(config):
        try:
            with closing(folder.FolderLock(results, alone=True)):
                folder.empty(results)
        except BlockingIOError:
            raise pytest.UsageError(
                f"--clean-alluredir would wipe {results}, which another run is using; name another folder"
            ) from None
        # Allure would remove the folder, and the lock with it.
        allure_internals.write_to(config, allure_internals.results_folder(config))
    with suppress(BlockingIOError):
        config.add_cleanup(folder.FolderLock(results, alone=False).close)
