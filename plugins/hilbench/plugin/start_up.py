"""Keeps Python's garbage collector off what a run on boards imports, which lives until the run ends."""

import gc
from collections.abc import Generator

import pytest

from hilbench.plugin.options import has_place

_RARELY = 200_000
"""Objects between two collections. Python's own setting would search the new modules hundreds of times."""


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    if has_place(config):
        start_up = StartUp()
        config.add_cleanup(start_up.end)
        config.pluginmanager.register(start_up)


class StartUp:
    """From pytest's configuration to the first test."""

    def __init__(self) -> None:
        self._usual = gc.get_threshold()
        gc.set_threshold(_RARELY)

    @pytest.hookimpl(wrapper=True)
    def pytest_runtestloop(self) -> Generator[None, object, object]:
        gc.freeze()  # or pytest's exit and Python's would each search them again
        self.end()
        return (yield)

    def end(self) -> None:
        gc.set_threshold(*self._usual)
