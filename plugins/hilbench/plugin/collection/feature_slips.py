"""Features that are nearly real ones. Such a slip would skip tests in silence."""

import re
import string
from collections.abc import Collection, Mapping
from pathlib import Path

import pytest

from hilbench.budget.slips import meant_by
from hilbench.lab.config.targets import FEATURES, TargetConfig
from hilbench.plugin import slips, state
from hilbench.plugin.collection import selection
from hilbench.plugin.options import has_desk_board, place_file


def warn_of_slips(config: pytest.Config, tests: Collection[pytest.Item]) -> None:
    """A feature is real if hilbench knows it, or if a test needs it and a place has it."""
    places = state.places(config)
    needed = {feature: item for item in tests for feature in selection.needs(item)}
    claimed = {feature for place in places.values() for feature in place.claims}
    real = FEATURES | (needed.keys() & claimed)
    for feature in sorted(needed.keys() - real):
        if meant := _meant_by(feature, real | claimed):
            source = f" ({_in_place(config, meant)})" if meant in claimed - real else ""
            problem = f"no place has the feature {feature!r}; did you mean {meant!r}{source}?"
            slips.warn(config, f"{_in_test(needed[feature], feature)}: {problem}")
    for feature in sorted(claimed - real):
        if meant := _meant_by(feature, real):
            problem = f"no test of this run needs the feature {feature!r}; did you mean {meant!r}?"
            slips.warn(config, f"{_in_place(config, feature)}: {problem}")
    _warn_of_systems(config, tests, places)


def _meant_by(feature: str, real: Collection[str]) -> str | None:
    numbered = (name for name in FEATURES if name.rstrip(string.digits) == feature)  # ros for ros2
    return meant_by(feature, real) or next(numbered, None)


def _warn_of_systems(
    config: pytest.Config, tests: Collection[pytest.Item], places: Mapping[str, TargetConfig]
) -> None:
    listed = {name for place in places.values() for name in place.settings.system_names}
    named = {selection.parameters(item).get("hil_system"): item for item in tests}
    for system, item in named.items():
        if isinstance(system, str) and system not in listed and (meant := meant_by(system, listed)):
            slips.warn(
                config,
                f"{_in_test(item, system)}: no place has the system {system!r}; did you mean {meant!r}?",
            )


def _in_test(item: pytest.Item, word: str) -> str:
    return slips.mention(item.path, slips.quoted(word)) or slips.origin_of(item)


def _in_place(config: pytest.Config, feature: str) -> str:
    if has_desk_board(config):
        return "--hil-feature"
    path = Path(place_file(config) or "")
    return slips.mention(path, rf"(?<![\w-]){re.escape(feature)}(?![\w:-])") or str(path)
