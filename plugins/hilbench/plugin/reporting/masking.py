"""Masks passwords on their way to the terminal, the reports and Allure's files."""

import os
import sys
from collections.abc import Callable, Generator
from pathlib import Path
from typing import Any

import pytest

from hilbench.plugin import allure_internals, pytest_internals
from hilbench.target import passwords
from hilbench.target.passwords import MASK, Password, mask

_REPORT_MODULES = (*pytest_internals.REPORT_MODULES, allure_internals.RESULT_MODULE)


class Masking:
    def __init__(self, config: pytest.Config, environment: Any) -> None:
        self._config, self._environment = config, environment
        passwords.conceal({"password": os.environ.get("HILBENCH_PASSWORD")})
        if environment is not None:
            passwords.conceal(environment.config.data)
        streams: list[Any] = (
            [sys.stdout, sys.stderr] if config.getoption("capture") in ("no", "tee-sys") else []
        )
        if config.pluginmanager.has_plugin("terminalreporter"):
            streams.append(config.get_terminal_writer())
        patches = pytest.MonkeyPatch()
        config.add_cleanup(patches.undo)
        for stream in streams:
            patches.setattr(stream, "write", _masking(stream.write))
        if allure_internals.results_folder(config):
            allure_internals.edit_output(config, _masked, _mask_files)
        if (consoles := config.getoption("lg_log", None)) and not hasattr(config, "workerinput"):
            logs = Path(consoles).absolute()
            config.add_cleanup(lambda: _mask_files(*logs.glob("console_*")))

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, object, object]:
        for target in self._environment.targets.values() if self._environment else ():
            passwords.conceal_resources(target)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_runtest_logreport(self, report: pytest.TestReport) -> Generator[None, None, None]:
        """Every output starts from this report, here or in xdist's controller."""
        _mask_report(report)
        return (yield)

    @pytest.hookimpl(wrapper=True, tryfirst=True)
    def pytest_collectreport(self, report: pytest.CollectReport) -> Generator[None, None, None]:
        _mask_report(report)
        return (yield)

    @pytest.hookimpl(tryfirst=True)
    def pytest_assertrepr_compare(self, op: str, left: object, right: object) -> list[str] | None:
        """pytest would show how the two texts differ."""
        is_secret = isinstance(left, Password) or isinstance(right, Password)
        return [f"{_masked(left)!r} {op} {_masked(right)!r}"] if is_secret else None


def _masking(write: Callable[..., object]) -> Callable[..., object]:
    return lambda text, **options: write(mask(text), **options)


def _mask_files(*paths: Path) -> None:
    for path in filter(Path.is_file, paths):
        data = path.read_bytes()
        if (masked := passwords.mask_bytes(data)) != data:
            path.write_bytes(masked)


def _mask_report(report: pytest.TestReport | pytest.CollectReport) -> None:
    fields = vars(report)
    # pytest and xdist find a test by the others.
    for name in fields.keys() - {"nodeid", "location", "keywords", "outcome", "when"}:
        fields[name] = _masked(fields[name])


def _masked(value: Any) -> Any:
    """An object of a report is changed in place."""
    if isinstance(value, str):
        masked = MASK if isinstance(value, Password) else mask(value)
        return value if masked == value else masked
    if type(value) is tuple and [type(each) for each in value] == [str, str]:
        # A name and its value, as of a function's argument: the name can show that it is a password.
        name = mask(value[0])
        return name, mask(f"{name}={value[1]}").removeprefix(f"{name}=")
    if type(value) in (list, tuple):
        return type(value)(map(_masked, value))
    if type(value) is dict:
        return {key: _masked(each) for key, each in value.items()}
    if type(value).__module__.startswith(_REPORT_MODULES) and hasattr(value, "__dict__"):
        vars(value).update(_masked(vars(value)))
    return value
