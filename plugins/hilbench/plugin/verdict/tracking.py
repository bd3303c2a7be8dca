"""Gives each test its tracker, without loading the tracker's heavy imports into every run."""

from typing import TYPE_CHECKING, cast

import pytest

from hilbench.plugin import state

if TYPE_CHECKING:
    from hilbench.plugin.verdict.tracker import VerdictTracker


def find(item: pytest.Item) -> "VerdictTracker | None":
    return cast("VerdictTracker | None", state.tracker(item))


def tracker(item: pytest.Item) -> "VerdictTracker":
    """Made on first use. It outlives a rerun of the test, so that trying again never turns red into green."""
    from hilbench.plugin.verdict.tracker import VerdictTracker

    found = item.stash[state.TRACKER] = find(item) or VerdictTracker(item)
    return found
