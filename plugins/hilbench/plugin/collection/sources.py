"""Tells the history where a test is written, in terms that pytest's root folder does not change."""

import os
from pathlib import Path

import pytest

from hilbench.history.renames import Source
from hilbench.history.subject import without_parameters
from hilbench.plugin.collection import selection
from hilbench.plugin.project import project_folder

_FILES = pytest.StashKey[dict[str, set[Path]]]()


def source_of(item: pytest.Item) -> Source:
    project = project_folder(item.config)
    namesakes = _files_by_function(item.session).get(_function(item), set()) - {item.path}
    return Source(
        project=str(project),
        file=os.path.relpath(item.path, project),
        name=without_parameters(item.nodeid, _turn(item)).partition("::")[2],
        namesakes=tuple(os.path.relpath(path, project) for path in sorted(namesakes)),
    )


def _turn(item: pytest.Item) -> list[str]:
    """pytest-repeat's part of the test's id, such as `2-5`."""
    step = selection.parameters(item).get(selection.REPEAT_PARAMETER)
    if step is None:
        return []
    marker = item.get_closest_marker("repeat")
    return [f"{step + 1}-{int(marker.args[0]) if marker else item.config.option.count}"]


def _files_by_function(session: pytest.Session) -> dict[str, set[Path]]:
    if _FILES not in session.stash:
        session.stash[_FILES] = {}
        for item in filter(selection.is_board_test, session.items):
            session.stash[_FILES].setdefault(_function(item), set()).add(item.path)
    return session.stash[_FILES]


def _function(item: pytest.Item) -> str:
    return item.nodeid.partition("::")[2].partition("[")[0]
