"""Plans a run that has a place: its expected length and its deadline."""

import pytest

from hilbench.plugin.options import has_place

pytest_plugins = ["hilbench.plugin.xdist.hooks"]


@pytest.hookimpl(tryfirst=True)
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if config.getoption("hil_deadline") is not None:
        from hilbench.plugin import deadline

        deadline.end(config)
    if not has_place(config):
        return
    from hilbench.plugin.schedule.planner import Planner
    from hilbench.plugin.verdict import exits

    config.pluginmanager.register(exits.Exits(session), exits.NAME)
    config.pluginmanager.register(Planner(config), "hilbench-planner")
