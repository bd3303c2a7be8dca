"""--hil-bencher: the run's figures in a file for `bencher run --file`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from hilbench.plugin import state
from hilbench.plugin.options import only_lists

if TYPE_CHECKING:
    from hilbench.plugin.reported_test import ReportedTest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("hilbench reports").addoption(
        "--hil-bencher", metavar="FILE", help="write each figure that has a limit there, in Bencher's format"
    )


def pytest_configure(config: pytest.Config) -> None:
    is_wanted = (
        config.option.hil_bencher and not only_lists(config) and state.IS_BISECTING not in config.stash
    )
    if is_wanted and not hasattr(config, "workerinput"):
        path = config.invocation_params.dir / Path(config.option.hil_bencher).expanduser()
        try:
            config.pluginmanager.register(BencherFile(path), "hilbench-bencher")
        except OSError as error:
            raise pytest.UsageError(f"cannot write {path}: {error.strerror}; name another file") from None


class BencherFile:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._benchmarks: dict[str, object] = {}
        path.parent.mkdir(parents=True, exist_ok=True)
        self._write()  # an earlier run's figures must not stay

    def pytest_hilbench_result(self, result: "ReportedTest") -> None:
        from hilbench.report.bencher import benchmarks

        self._benchmarks.update(benchmarks(result))

    pytest_hilbench_measure_only = pytest_hilbench_result

    def pytest_terminal_summary(self, terminalreporter: "pytest.TerminalReporter") -> None:
        try:
            self._write()
        except OSError as error:
            terminalreporter.line(f"hilbench: {self._path} could not be written: {error.strerror}", red=True)

    def _write(self) -> None:
        self._path.write_text(json.dumps(self._benchmarks, indent=1), encoding="utf-8")
