"""Puts a FiqGuard on each console that a target logs in on, whoever writes to it."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from hilbench.link import transfer
from hilbench.link.fiq_guard import FIQ, FiqGuard
from hilbench.link.labgrid_types import LabgridConsole, LabgridShell, LabgridTarget
from hilbench.target import links
from hilbench.target.labgrid_internals import filter_console, replace_upload


def guard_consoles(target: LabgridTarget) -> None:
    """A second call changes nothing."""
    for shell in filter(links.is_shell, target.drivers):
        console = shell.console
        filter_console(console, FiqGuard(partial(_write, console), partial(_is_in_boot_loader, target)))
        replace_upload(shell, partial(_upload, shell))


def _write(console: LabgridConsole, data: bytes) -> None:
    console.write(data)


def _is_in_boot_loader(target: LabgridTarget) -> bool:
    return any(isinstance(each, links.BOOT_LOADERS) and links.is_active(each) for each in target.drivers)


def _upload(shell: LabgridShell, by_xmodem: Callable[[bytes, str], None], data: bytes, remote: str) -> None:
    """labgrid's own `put` sends a file as it is, and every ARM kernel holds those letters."""
    if FIQ not in data:
        return by_xmodem(data, remote)
    with tempfile.TemporaryDirectory() as folder:
        local = Path(folder, "upload")
        local.write_bytes(data)
        return transfer.upload(links.make_link(shell, None), local, remote)
