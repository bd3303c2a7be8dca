"""Lets go of a test's records once it is reported. pytest keeps every item until the run ends."""

from collections.abc import Generator

import pytest

from hilbench.plugin import state


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    """A rerun plugin tries again within this call, so it still meets the first ending."""
    try:
        return (yield)
    finally:
        if state.TRACKER in item.stash:
            del item.stash[state.TRACKER]
