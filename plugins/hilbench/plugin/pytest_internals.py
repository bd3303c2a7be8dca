"""All that hilbench uses of pytest and pluggy beyond their public API. Each part has a test of its own."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import pytest

REPORT_MODULES = ("_pytest._code.", "_pytest.reports")
"""Their objects hold a report's text."""


def fixture_definitions(node: pytest.Item, name: str) -> Sequence[Any]:
    """Those of that name that a test can see, the nearest last. Each has `func`, `argname` and `argnames`."""
    info = getattr(node, "_fixtureinfo", None)
    return () if info is None else info.name2fixturedefs.get(name, ())


def parameter_sets(metafunc: pytest.Metafunc) -> list[Mapping[str, object]]:
    """One for each variant of the test so far."""
    return [call.params for call in metafunc._calls]


def tear_down_for(session: pytest.Session, item: pytest.Item | None) -> None:
    """Ends the fixtures that were kept for a next test, and that this one does not share."""
    session._setupstate.teardown_exact(item)


def count_in_last_line(config: pytest.Config, kind: str, reports: Sequence[pytest.TestReport]) -> None:
    """pytest's last line counts each kind of report, and is not green if it has a kind of ours."""
    if reporter := config.pluginmanager.get_plugin("terminalreporter"):
        reporter._add_stats(kind, reports)


def guard_hook(implementation: Any, guard: Callable[..., object]) -> None:
    """Has pluggy call `guard(function, *arguments)` in place of one plugin's hook function.

    A hook wrapper could catch an error too, but only after it had cut the hook's other plugins off.
    """
    implementation.function = partial(guard, implementation.function)


def file_writers(config: pytest.Config) -> Iterator[tuple[str, Any]]:
    """pytest's hook implementations that write files at the end of a run, each with what it writes."""
    for writer in config.hook.pytest_sessionfinish.get_hookimpls():
        if junit := getattr(writer.plugin, "logfile", None):
            yield f"the JUnit file {junit}", writer
        elif writer.plugin_name in ("lfplugin", "nfplugin"):
            yield "pytest's cache", writer
