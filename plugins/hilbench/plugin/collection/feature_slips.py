"""Features that are nearly real ones. Such a slip would skip tests in silence."""

import re
import string
from collections.abc import Collection, Mapping
from pathlib import Path

import pytest

from hilbench.budget.slips import meant_by
from hilbench.lab.config.targets import FEATURES, TargetConfig
from hilbench.plugin import slips, state
from hilbench.plugin.options import has_desk_board, place_file


def warn_of_slips(
    config: pytest.Config, needed: Mapping[str, pytest.Item], systems: Mapping[object, pytest.Item]
) -> None:
    """Takes the features and the systems that tests ask for, each with one such test.

    A feature is real if hilbench knows it, or if a test needs it and a target has it.
    """
    targets = state.targets(config)
    present = {feature for target in targets.values() for feature in target.features}
    real = FEATURES | (needed.keys() & present)
    for feature in sorted(needed.keys() - real):
        if meant := _meant_by(feature, real | present):
            source = f" ({_in_target(config, meant)})" if meant in present - real else ""
            problem = f"no place has the feature {feature!r}; did you mean {meant!r}{source}?"
            slips.warn(config, f"{_in_test(needed[feature], feature)}: {problem}")
    for feature in sorted(present - real):
        if meant := _meant_by(feature, real):
            problem = f"no test of this run needs the feature {feature!r}; did you mean {meant!r}?"
            slips.warn(config, f"{_in_target(config, feature)}: {problem}")
    _warn_of_systems(config, systems, targets)


def _meant_by(feature: str, real: Collection[str]) -> str | None:
    numbered = (name for name in FEATURES if name.rstrip(string.digits) == feature)  # ros for ros2
    return meant_by(feature, real) or next(numbered, None)


def _warn_of_systems(
    config: pytest.Config, named: Mapping[object, pytest.Item], targets: Mapping[str, TargetConfig]
) -> None:
    listed = {name for target in targets.values() for name in target.settings.system_names}
    for system, item in named.items():
        if isinstance(system, str) and system not in listed and (meant := meant_by(system, listed)):
            slips.warn(
                config,
                f"{_in_test(item, system)}: no place has the system {system!r}; did you mean {meant!r}?",
            )


def _in_test(item: pytest.Item, word: str) -> str:
    return slips.mention(item.path, slips.quoted(word)) or slips.origin_of(item)


def _in_target(config: pytest.Config, feature: str) -> str:
    if has_desk_board(config):
        return "--hil-feature"
    path = Path(place_file(config) or "")
    return slips.mention(path, rf"(?<![\w-]){re.escape(feature)}(?![\w:-])") or str(path)
