"""`hilbench virtual`: a stand-in for a lab, with labgrid's real coordinator and exporter."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

import click

from hilbench.cli.output import tell
from hilbench.errors import InputError
from hilbench.payloads import payload
from hilbench.target import signals
from hilbench.virtual.site import FAULTS, NAME_VARIABLE, VirtualLab

_DEFAULT_FILE = Path("places/lab.yaml")
_DEFAULT_NAME = "lab"
_POOL_SIZE = 2
_TAKES_A_COMMAND = {"allow_interspersed_args": False}

_name_option = click.option(
    "--name", default=_DEFAULT_NAME, envvar=NAME_VARIABLE, show_default=True, help="Which of your labs."
)


@click.group()
def virtual() -> None:
    """Tries a lab's place file on virtual boards, behind a real coordinator and exporter.

    \b
      hilbench virtual up -- pytest --lg-env places/lab.yaml

    The lab has a network of its own, which leads nowhere else. Only commands that `up` or `run` starts
    are in it. Its records are marked virtual.
    """


@virtual.command(context_settings=_TAKES_A_COMMAND)
@click.option(
    "--lg-env",
    "file",
    type=click.Path(path_type=Path),
    help=f"The place file to simulate. By default, the one that COMMAND names, or {_DEFAULT_FILE}.",
)
@click.option(
    "--boards",
    type=click.IntRange(1, 64),
    help=f"Boards for each target that names tags; {_POOL_SIZE} by default. Without a place file, the lab is"
    " one pool of so many.",
)
@click.option("--detach", "-d", is_flag=True, help="Leave the lab running, until `down`.")
@click.option("--name", help="A name for `run`, `fault` and `down`, if you keep several labs.")
@click.argument("command", nargs=-1)
def up(file: Path | None, boards: int | None, detach: bool, name: str | None, command: Sequence[str]) -> None:
    """Starts a lab, runs COMMAND in it, ends it, and exits with COMMAND's status.

    Without COMMAND it opens a shell in the lab, which lasts until you leave that shell. Where there is no
    terminal for a shell, it acts as with --detach.
    """
    if command and detach:
        raise click.UsageError("--detach takes no command; use `hilbench virtual run` afterwards")
    detach = detach or not (command or sys.stdin.isatty())
    file = file or _file_named_by(command) or (None if boards else _default_file())
    name = name or (None if command else _DEFAULT_NAME)
    lab = VirtualLab.start(file, boards=boards or _POOL_SIZE, name=name, detached=detach)
    if detach:
        which = "" if name == _DEFAULT_NAME else f" --name {name}"
        _describe(lab, file)
        tell(f"Run in it:  hilbench virtual run{which} -- {_pytest(file)}")
        tell(f"End it:     hilbench virtual down{which}")
        return
    with lab:
        _describe(lab, file)
        if not command:
            tell(f"This shell is in the lab. Try `{_pytest(file)}`; `exit` ends the lab.")
        status = signals.run_passing_signals_on([*lab.enter, *(command or _shell())], _environment())
    sys.exit(status)


@virtual.command(context_settings=_TAKES_A_COMMAND)
@_name_option
@click.argument("command", nargs=-1)
def run(name: str, command: Sequence[str]) -> NoReturn:
    """Runs COMMAND, or a shell, in a lab that is up."""
    signals.replace_process([*VirtualLab(name).enter, *(command or _shell())], _environment())


@virtual.command(epilog="\b\n" + "\n".join(f"{kind:<11} {effect}" for kind, effect in FAULTS.items()))
@_name_option
@click.argument("place")
@click.argument("kind", metavar="KIND", type=click.Choice(list(FAULTS)))
def fault(name: str, place: str, kind: str) -> None:
    """Injects a fault into the board of PLACE."""
    VirtualLab(name).inject(place, kind)


@virtual.command()
@_name_option
def down(name: str) -> None:
    """Ends a lab, and returns when nothing of it is left."""
    try:
        lab = VirtualLab(name)
    except InputError:
        return tell(f"No virtual lab named {name!r} is up.")
    return lab.down()


def _file_named_by(command: Sequence[str]) -> Path | None:
    for word, following in zip(command, [*command[1:], ""], strict=False):
        if word.partition("=")[0] == "--lg-env" and (named := word.partition("=")[2] or following):
            return Path(named)
    return None


def _default_file() -> Path:
    if not _DEFAULT_FILE.exists():
        raise InputError(
            f"there is no {_DEFAULT_FILE} here; name a place file with --lg-env, or a pool with --boards"
        )
    return _DEFAULT_FILE


def _describe(lab: VirtualLab, file: Path | None) -> None:
    tell(f"Virtual boards replace those of {file or 'a pool'}: {', '.join(lab.places)}.")
    if lab.lacks:
        tell(f"This host cannot give them {', '.join(lab.lacks)}, so tests that need those are skipped.")
    if lab.left_out:
        tell(
            f"No virtual board replaces {', '.join(lab.left_out)}, which the coordinator does not serve:"
            " network addresses are out of reach, but USB and serial devices are the real ones."
        )


def _environment() -> dict[str, str]:
    """`pytest` is found even if our virtual environment was not activated."""
    ours, path = str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)
    return {**os.environ, "PATH": path if ours in path.split(os.pathsep) else ours + os.pathsep + path}


def _pytest(file: Path | None) -> str:
    return f"pytest --lg-env {file}" if file else "pytest -n auto"


def _shell() -> list[str]:
    shell = os.environ.get("SHELL") or "/bin/sh"
    return [shell, "--rcfile", str(payload("virtual/bashrc.sh"))] if Path(shell).name == "bash" else [shell]
