"""`hilbench init`: writes the starter project."""

import os
import shlex
from pathlib import Path

import click

from hilbench.errors import InputError
from hilbench.payloads import payload

_PLACE_FILE = "places/virtual.yaml"
_ESSENTIALS = (_PLACE_FILE, "tests/test_latency.py", "tests/budgets.yaml")
# A new pytest.ini would hide the settings in any of these.
_PYTEST_SETTINGS = (
    "pytest.toml",
    ".pytest.toml",
    "pytest.ini",
    ".pytest.ini",
    "pyproject.toml",
    "tox.ini",
    "setup.cfg",
)


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default=".")
def init(folder: Path) -> None:
    """Writes a small working project into FOLDER: a place file, a test and a budget.

    FOLDER is the current one by default. No file is ever overwritten.
    """
    try:
        for path, content in _missing_files(folder).items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(content)
            click.echo(f"wrote {path}")
    except OSError as error:
        raise InputError(f"cannot write {error.filename}: {error.strerror}; name another folder") from None
    enter = "" if folder == Path() else f"cd {shlex.quote(str(folder))} && "
    click.echo(f"\nRun it on a virtual board:\n  {enter}pytest --lg-env {_PLACE_FILE}")
    click.echo("Or on your own:\n  pytest --hil-ssh USER@HOST")


def _missing_files(folder: Path) -> dict[Path, bytes]:
    sources = {name: name for name in _ESSENTIALS}
    if not any((folder / name).exists() for name in _PYTEST_SETTINGS):
        sources["pytest.ini"] = "pytest.ini"
    if not os.path.lexists(folder / ".gitignore"):
        sources[".gitignore"] = "gitignore"
    files = {folder / name: payload(f"starter/{source}").read_bytes() for name, source in sources.items()}
    present = [path for path in files if os.path.lexists(path)]
    if others := [str(path) for path in present if not path.is_file() or path.read_bytes() != files[path]]:
        raise InputError(
            f"nothing was written, since that would replace {', '.join(others)}; name another folder"
        )
    return {path: content for path, content in files.items() if path not in present}
