"""Turns masking on for a run that has a place. Other runs are left alone."""

import pytest

from hilbench.plugin.options import has_place


@pytest.hookimpl(tryfirst=True)  # before anything copies the place file's settings
def pytest_sessionstart(session: pytest.Session) -> None:
    config = session.config
    if has_place(config):
        from labgrid.pytestplugin.hooks import LABGRID_ENV_KEY

        from hilbench.plugin.reporting.masking import Masking

        config.pluginmanager.register(
            Masking(config, config.stash.get(LABGRID_ENV_KEY, None)), "hilbench-masking"
        )
