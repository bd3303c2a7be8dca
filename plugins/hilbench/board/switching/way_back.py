"""Before a switch of system: whether the board could be brought back, as far as that can be seen."""

import re
import shlex
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath

from hilbench.board.board import Board
from hilbench.board.switching.copies import Copy, leading_copies, sources
from hilbench.errors import BoardFault, InvalidMeasurement
from hilbench.target import uboot
from hilbench.target.drivers import root_cause
from hilbench.target.systems import DriverCall, System

# only_copy DESTINATION NAME FILE...: whether none of the files, and none beside it, has the same content.
_ONLY_COPY = """\
only_copy() {
    file=$1; [ ! -d "$file" ] || file=${file%/}/$2; shift 2
    [ -f "$file" ] || return
    size=$(wc -c <"$file") sum=$(md5sum <"$file")
    for other in "$@" "${file%/*}"/*; do
        [ -f "$other" ] && ! [ "$other" -ef "$file" ] && [ "$(wc -c <"$other")" = "$size" ] &&
            [ "$(md5sum <"$other")" = "$sum" ] && return 1
    done
    return 0
}
"""


class SwitchRefused(InvalidMeasurement):
    """The switch was not begun, so there is nothing to go back from."""


def check(board: Board, name: str, *, before_install: bool = False) -> None:
    """Raises SwitchRefused. The way back is the system's `fallback`, or else the default system."""
    systems = board.settings.systems
    system = systems[name]
    back = system.fallback or board.settings.system_names[0]
    changes_files = before_install or system.commands is not None
    if changes_files and back != name and systems[back].uboot is not None:
        _require_uboot(board, back)
    for other in dict.fromkeys([back, board.settings.system_names[0]]):
        if other != name:
            _require_spared(system, other, systems[other])
    tests = dict(_file_tests(systems, name, back, before_install=before_install))
    if not tests:
        return
    try:
        if changes_files:
            board.prepare()
        elif not board.connection.is_up:
            return
        script = "".join(f"{test} && echo {number}\n" for number, test in enumerate(tests))
        found = board.run(f"{_ONLY_COPY}{script}true", timeout=600).stdout.split()
    except BoardFault:
        # U-Boot or a flasher may be just what a dead board needs.
        if before_install or system.uboot is not None:
            return
        raise
    if found:
        raise SwitchRefused("; ".join(list(tests.values())[int(number)] for number in found))


def _file_tests(
    systems: Mapping[str, System], name: str, back: str, *, before_install: bool
) -> Iterator[tuple[str, str]]:
    """Shell text that succeeds where something is wrong, and what to say then."""
    system, copies = systems[name], leading_copies(systems[name].commands)
    for path in () if before_install else _files(system):
        yield f"[ ! -e {shlex.quote(path)} ]", f"it needs {path}, which the board lacks"
    for path in _files(systems[back]) if back != name else ():
        # Otherwise the switch itself may make it.
        if not any(path in command for command in system.commands or ()):
            yield (
                f"! [ -e {shlex.quote(path)} ]",
                f"the way back to {back} needs {path}, which the board lacks",
            )
    kept = [copy.source for each in systems.values() for copy in leading_copies(each.commands)]
    # What yesterday's candidate left there is not worth keeping.
    spent = {
        c.destination for each in systems.values() if each.install for c in leading_copies(each.commands)
    }
    for number, copy in enumerate(() if before_install else copies):
        is_saved = any(copy.destination in (each.source, each.destination) for each in copies[:number])
        if copy.overwrites and not is_saved and copy.destination not in spent:
            yield (
                _destroys(copy, kept),
                f"its commands would overwrite {copy.destination}, of which the board has no other copy; save"
                " one beside it, or choose the system in U-Boot",
            )


def _files(system: System) -> list[str]:
    return [*system.needs, *sources(leading_copies(system.commands))]


def _destroys(copy: Copy, kept: list[str]) -> str:
    test = shlex.join(["only_copy", copy.destination, copy.source.rpartition("/")[2], *kept])
    return f"[ ! -L {shlex.quote(copy.destination)} ] && {test}" if copy.replaces_a_link else test


def _require_uboot(board: Board, back: str) -> None:
    target = board.target
    try:
        uboot.driver_for(target, board.model)
    except Exception as error:  # labgrid has several for a driver that cannot be bound
        raise SwitchRefused(
            f"the way back to {back} leads through U-Boot, which cannot be used: {root_cause(error)}"
        ) from None


def _require_spared(system: System, back: str, way_back: System) -> None:
    """A spare copy is of no use to a way back that boots the file where it lies."""
    restoring = " ".join(way_back.commands or ())
    booted = {
        path
        for path in (*way_back.needs, *_named_in_uboot(way_back))
        if path not in re.split(r"[\s;&>'\"]+", restoring)
    }
    calls = (step for step in system.install if isinstance(step, DriverCall) and step.call == "put")
    puts = [Copy(str(step.args[0]), str(step.args[1])) for step in calls if len(step.args) > 1]
    for what, copies, needed in (
        ("install step", puts, {*booted, *sources(leading_copies(way_back.commands))}),
        ("commands", leading_copies(system.commands), booted),
    ):
        for copy in (each for each in copies if each.overwrites):
            destination = PurePosixPath(copy.destination)
            for path in needed & {str(destination), str(destination / PurePosixPath(copy.source).name)}:
                raise SwitchRefused(
                    f"its {what} would overwrite {path}, which the way back to {back} needs;"
                    " give the file another name"
                )


def _named_in_uboot(system: System) -> list[str]:
    """U-Boot's paths begin at the root or at /boot, whichever its partition holds."""
    words = " ".join(system.uboot).replace(";", " ").split() if isinstance(system.uboot, list) else []
    return [word if word.startswith("/boot/") else f"/boot/{word.lstrip('/')}" for word in words]
