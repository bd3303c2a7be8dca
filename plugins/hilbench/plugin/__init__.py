"""pytest hooks and fixtures. They load into every pytest run, so they import the rest late."""

from hilbench.plugin.collection.selection import (
    pytest_collection_modifyitems,
    pytest_generate_tests,
    pytest_sessionstart,
)
from hilbench.plugin.fixtures.launch_tests import launch_test
from hilbench.plugin.fixtures.measuring import board, budget, hil_length, hil_system
from hilbench.plugin.fixtures.ros import ros
from hilbench.plugin.fixtures.ros2cli import ros2cli
from hilbench.plugin.options import pytest_addhooks, pytest_addoption, pytest_configure
from hilbench.plugin.verdict.hooks import (
    pytest_runtest_call,
    pytest_runtest_makereport,
    pytest_runtest_protocol,
    pytest_runtest_setup,
    pytest_runtest_teardown,
)

# Their hooks have the same names as others here.
pytest_plugins = [
    "hilbench.plugin.fixtures.flame_graphs",
    "hilbench.plugin.reporting.full_disk",
    "hilbench.plugin.reporting.history",
    "hilbench.plugin.fixtures.locking",
    "hilbench.plugin.fixtures.instruments",
    "hilbench.plugin.verdict.long_runs",
    "hilbench.plugin.reporting.results",
    "hilbench.plugin.reporting.summary",
    "hilbench.plugin.reporting.folders",
    "hilbench.plugin.reporting.bencher",
    "hilbench.plugin.schedule.hooks",
    "hilbench.plugin.start_up",
]

__all__ = [
    "board",
    "budget",
    "hil_length",
    "hil_system",
    "launch_test",
    "pytest_addhooks",
    "pytest_addoption",
    "pytest_collection_modifyitems",
    "pytest_configure",
    "pytest_generate_tests",
    "pytest_runtest_call",
    "pytest_runtest_makereport",
    "pytest_runtest_protocol",
    "pytest_runtest_setup",
    "pytest_runtest_teardown",
    "pytest_sessionstart",
    "ros",
    "ros2cli",
]
