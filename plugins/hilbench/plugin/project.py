"""The user's project: its folder, its history file, and the run as the history knows it."""

import os
from dataclasses import replace
from itertools import takewhile
from pathlib import Path
from typing import TYPE_CHECKING

import pytest

if TYPE_CHECKING:
    from hilbench.history.run import Run

_INI_FILES = (
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)
_RUN = pytest.StashKey["Run"]()


def history_path(config: pytest.Config) -> Path:
    from hilbench.history.location import DEFAULT, VARIABLE

    if named := config.getoption("hil_history") or os.environ.get(VARIABLE):
        return config.invocation_params.dir / Path(named).expanduser()
    return project_folder(config) / DEFAULT


def current_run(config: pytest.Config) -> "Run":
    """On xdist's workers, its id is the controller's only if the run is gated."""
    if _RUN not in config.stash:
        from hilbench.history.provenance import describe_run

        option = config.option
        run = describe_run(
            project_folder(config),
            os.environ,
            commit=option.hil_commit,
            branch=option.hil_branch,
            baseline_branch=option.hil_baseline_branch,
            link=option.hil_ci_link,
        )
        config.stash[_RUN] = replace(run, id=getattr(config, "workerinput", {}).get("hilbench_run", run.id))
    return config.stash[_RUN]


def project_folder(config: pytest.Config) -> Path:
    """A place file elsewhere can pull pytest's root out of the project."""
    from hilbench.history.location import DEFAULT

    here = config.invocation_params.dir
    root = config.rootpath if config.inipath and here.is_relative_to(config.rootpath) else None
    if not config.option.inifilename and not config.option.rootdir:
        for folder in takewhile(lambda folder: folder != root, (here, *here.parents)):
            has_ini = any(os.path.lexists(folder / name) for name in _INI_FILES)
            if has_ini and os.path.lexists(folder / DEFAULT):
                return folder
    return root or here
