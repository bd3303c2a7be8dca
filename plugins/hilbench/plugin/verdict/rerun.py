"""The command that runs one test again, as this run did."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

# They choose among tests, spread them over workers, or would overwrite this run's outputs.
_DROPPED_WITH_VALUE = {
    *("-k", "-m", "--deselect", "--ignore", "--ignore-glob", "--lfnf", "--last-failed-no-failures"),
    *("-n", "--numprocesses", "--maxprocesses", "--dist", "--tx"),
    *("--alluredir", "--junitxml", "--junit-xml", "--hil-markdown", "--hil-invalid-status", "--hil-deadline"),
    *("--hil-reports", "--hil-bencher", "--hil-commit", "--hil-ci-link"),
}
_DROPPED = {
    *("--lf", "--last-failed", "--ff", "--failed-first", "--sw", "--stepwise"),
    *("--clean-alluredir", "--hil-flame-graph", "--pyargs", "--"),
}


def command(item: pytest.Item) -> str:
    """For the folder where this run started. Options of other plugins and of conftest files stay."""
    config = item.config
    words = list(_options(config))
    if (place := os.environ.get("LG_ENV")) and not any(word.startswith("--lg-env") for word in words):
        words += ["--lg-env", place]
    path = os.path.relpath(item.path, config.invocation_params.dir)
    names = [node.name for node in item.listchain() if node is item or isinstance(node, pytest.Class)]
    return shlex.join([*_program(config.invocation_params.dir), "::".join([path, *names]), *words])


def _program(here: Path) -> list[str]:
    """A project's own environment is named, since the reader's shell need not have it on PATH."""
    is_script = Path(sys.argv[0]).name == "pytest"
    path = here / (sys.argv[0] if is_script else sys.executable)
    if path.is_relative_to(here) and path.parent != here:
        name = str(path.relative_to(here))
    else:
        name = path.name if shutil.which(path.name) == str(path) else str(path)
    return [name] if is_script else [name, "-m", "pytest"]


def _options(config: pytest.Config) -> Iterator[str]:
    words = list(map(str, reversed(config.invocation_params.args)))
    # From the end, since the same word may also be an earlier option's value.
    for path in map(str, config.getoption("file_or_dir") or ()):
        if path in words:
            words.remove(path)
    while words:
        word = words.pop()
        name = word.partition("=")[0] if word.startswith("--") else word[:2]
        if name in _DROPPED_WITH_VALUE:
            del words[len(words) - (word == name) :]
        elif word not in _DROPPED:
            yield word
