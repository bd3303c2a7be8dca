"""The program folders of a board that shows only some of the host's programs."""

import subprocess
from pathlib import Path

from hilbench.errors import InputError
from hilbench.virtual import host
from hilbench.virtual.settings import VirtualSettings


def program_folders(settings: VirtualSettings) -> dict[str, dict[str, str]]:
    """For each folder that differs from the host's, its programs' names and where they point."""
    if settings.userland == "host" and not settings.hide:
        return {}
    folders = [
        folder for folder in host.PROGRAM_FOLDERS if Path(folder).is_dir() and not Path(folder).is_symlink()
    ]
    programs: dict[str, dict[str, str]]
    if settings.userland == "busybox":
        programs = {folder: {} for folder in folders} | {"/usr/bin": _busybox_programs(settings.tools)}
    else:
        programs = {
            folder: {program.name: f"/.host{program}" for program in Path(folder).iterdir()}
            for folder in folders
        }
    return {
        folder: {name: target for name, target in links.items() if name not in settings.hide}
        for folder, links in programs.items()
    }


def _busybox_programs(tools: list[str]) -> dict[str, str]:
    applets = subprocess.check_output(["busybox", "--list"], env=host.ENVIRONMENT, text=True).split()
    programs = dict.fromkeys([*applets, "busybox"], "/.host/usr/bin/busybox")
    for tool in tools:
        found = host.find_program(tool)
        if not found:
            raise InputError(f"VirtualBoard lists {tool} under `tools`, but this host lacks it: install it")
        programs[tool] = f"/.host{found}"
    return programs
