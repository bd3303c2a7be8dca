"""Command-line options, markers and hooks."""

import os
from pathlib import Path

import pytest

from hilbench.errors import InputError
from hilbench.plugin import hookspecs

LENGTHS = ("smoke", "nightly", "soak")
_ONLY_LISTING = ("collectonly", "help", "markers", "showfixtures", "show_fixtures_per_test", "setupplan")
_DESK_ONLY = ("--hil-key", "--hil-user", "--hil-baud", "--hil-model", "--hil-feature")
_MARKERS = (
    "hil_duration(length=None, smoke=, nightly=, soak=): how long the test measures, as in '10 min'",
    "hil_needs(*features, hint=None): skip on each board whose place does not claim all of these features",
    "hil_systems(*names): run once on each of these systems of a board, or on all that it lists",
    "hil_tune(governor=, boost=, idle_states=, irq_affinity=, sysctls=): tune the board for this test",
)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hilbench", "hardware-in-the-loop performance tests")
    group.addoption(
        "--hil-board",
        action="append",
        default=[],
        metavar="NAME",
        help="run board tests only on this target or pool of the --lg-env file; may be repeated",
    )
    group.addoption(
        "--hil-length",
        choices=LENGTHS,
        default="smoke",
        help="how long experiments run: seconds (smoke, the default), minutes, or their published length",
    )
    group.addoption(
        "--hil-deadline",
        metavar="WHEN",
        help="refuse a run that is expected to end later than this: a length ('8 h') or a local time (06:30)",
    )
    group.addoption(
        "--hil-measure-only",
        action="store_true",
        help="print the figures without judging them; an invalid measurement still fails",
    )
    group.addoption(
        "--hil-system",
        action="append",
        default=[],
        metavar="NAME",
        help="run board tests on this system of the place file, such as a candidate kernel; may be repeated",
    )
    group.addoption(
        "--hil-explain",
        action="store_true",
        help="after a broken latency limit, measure again with the kernel tracing, and name the cause of"
        " the spike; the verdict stays as it is",
    )
    group.addoption("--hil-reboot", action="store_true", help="allow reboots where the place forbids them")
    desk = parser.getgroup("hilbench desk", "a board on the desk, without a place file")
    desk.addoption(
        "--hil-ssh",
        metavar="USER@HOST[:PORT]",
        help="its SSH login, or a name in ~/.ssh/config; a password comes from HILBENCH_PASSWORD or a prompt",
    )
    desk.addoption("--hil-key", metavar="FILE", help="the private key of that login (default: as for ssh)")
    desk.addoption("--hil-serial", metavar="DEVICE", help="its serial console")
    desk.addoption(
        "--hil-user", metavar="NAME", help="who logs in on that console (default: the SSH user, or root)"
    )
    desk.addoption(
        "--hil-baud", type=int, metavar="N", help="its baud rate (default: the model's, or 115200)"
    )
    desk.addoption("--hil-model", metavar="NAME", help="its model (default: from its device tree)")
    desk.addoption(
        "--hil-feature",
        action="append",
        default=[],
        metavar="NAME",
        help="a feature that it has; may be repeated",
    )


def place_file(config: pytest.Config) -> str | None:
    return config.getoption("lg_env", None) or os.environ.get("LG_ENV") or None


def has_desk_board(config: pytest.Config) -> bool:
    return bool(config.option.hil_ssh or config.option.hil_serial)


def has_place(config: pytest.Config) -> bool:
    """Known before collection, and without loading labgrid."""
    return bool(place_file(config)) or has_desk_board(config)


def only_lists(config: pytest.Config) -> bool:
    """No test is going to run."""
    return any(config.getoption(name, False) for name in _ONLY_LISTING)


def is_step_summary(path: Path) -> bool:
    """GitHub's file may already hold what else the step wrote."""
    return path == Path(os.environ.get("GITHUB_STEP_SUMMARY", "")).absolute()


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    for marker in _MARKERS:
        config.addinivalue_line("markers", marker)
    if path := place_file(config):
        from hilbench.lab.config.environment import require_readable

        try:
            require_readable(path)
        except InputError as error:  # labgrid would report it as a crash of pytest
            raise pytest.UsageError(str(error)) from None
    if config.getoption("lg_env", None) and has_desk_board(config):
        raise pytest.UsageError(
            "give either a place file (--lg-env) or a desk board (--hil-ssh, --hil-serial)"
        )
    if path and not has_desk_board(config):
        for name in (name for name in _DESK_ONLY if config.getoption(name)):
            raise pytest.UsageError(f"{name} describes a desk board; with a place file, set it in {path}")
