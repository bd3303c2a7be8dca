"""Turns a labgrid target's command drivers into links."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from labgrid.binding import BindingState
from labgrid.driver import BareboxDriver, ShellDriver, SSHDriver, UBootDriver
from labgrid.protocol import CommandProtocol
from labgrid.resource import NetworkService

from hilbench.link import console
from hilbench.link.process_link import ProcessLink
from hilbench.link.protocol import Link
from hilbench.link.terminal import ConsoleTerminal, DriverTerminal, Terminal
from hilbench.link.text_blocks import Unwritable
from hilbench.link.text_link import TextLink
from hilbench.target import ssh_master

BOOT_LOADERS = (BareboxDriver, UBootDriver)


def is_active(driver: Any) -> bool:
    return driver.state is BindingState.active


def command_drivers(target: Any) -> list[Any]:
    """Those that can reach a shell, fastest first."""
    drivers = [
        d for d in target.drivers if isinstance(d, CommandProtocol) and not isinstance(d, BOOT_LOADERS)
    ]
    if not drivers and any(isinstance(resource, NetworkService) for resource in target.resources):
        drivers = [SSHDriver(target, None)]
    return sorted(drivers, key=lambda driver: -driver.get_priority(CommandProtocol))


def link_name(driver: Any) -> str:
    if isinstance(driver, SSHDriver):
        return "SSH"
    return "the serial console" if isinstance(driver, ShellDriver) else type(driver).__name__


def activate(driver: Any, patience: int | None = None) -> None:
    """Logs in, within the place file's timeout or the one given."""
    if is_active(driver):
        return
    if isinstance(driver, SSHDriver):
        ssh_master.mend(driver)
    # During a boot, which a login without a limit of ours waits for, kernel messages do show progress.
    is_chatty = patience is not None and isinstance(driver, ShellDriver)
    with _timeouts(driver, patience), console.ignored(driver.console) if is_chatty else nullcontext():
        driver.target.activate(driver)


def deactivate(driver: Any) -> None:
    """Lets go of a driver without waiting for a board that may be dead."""
    if isinstance(driver, SSHDriver) and is_active(driver):
        # labgrid would wait a minute for its keepalive to hear from the board.
        driver._keepalive.kill()
        with suppress(subprocess.TimeoutExpired):
            subprocess.run([*_ssh(driver, "-O", "exit")], capture_output=True, timeout=5, check=False)
    with suppress(Exception):  # a driver may fail in any way on a lost board
        driver.target.deactivate(driver)


def make_link(driver: Any, workdir: str | None) -> Link:
    if isinstance(driver, SSHDriver):
        return ProcessLink(link_name(driver), _ssh(driver))
    terminal: Terminal = DriverTerminal(driver)
    if isinstance(driver, ShellDriver):
        terminal = ConsoleTerminal(driver.console, partial(_log_in_again, driver))
    # The spool belongs to the login, and the work folder may be root's. One name, so that none pile up.
    spool = f"hilbench-line-{getattr(driver, 'username', '')}"
    try:
        return TextLink(link_name(driver), terminal, f"/tmp/{spool}")
    except Unwritable:
        if workdir is None:
            raise
    return TextLink(link_name(driver), terminal, f"{workdir}/{spool}")


def _log_in_again(shell: Any) -> None:
    """openEuler logs an idle shell out."""
    deactivate(shell)
    shell.console.sendline("")
    activate(shell, shell.login_timeout)


def _ssh(driver: Any, *options: str) -> list[str]:
    """A client of labgrid's control connection. `SSHDriver.run` can neither stream nor carry bytes."""
    service = driver.networkservice
    # Without its master, the client must fail rather than look for another way.
    fixed = ["-x", "-T", "-o", "ProxyCommand=false", "-p", str(service.port), "-l", driver._get_username()]
    return [driver._ssh, *driver.ssh_prefix, *fixed, *options, service.address]


@contextmanager
def _timeouts(driver: Any, seconds: int | None) -> Iterator[None]:
    names = [name for name in ("connection_timeout", "login_timeout") if seconds and hasattr(driver, name)]
    saved = {name: getattr(driver, name) for name in names}
    for name, value in saved.items():
        setattr(driver, name, type(value)(seconds))
    try:
        yield
    finally:
        for name, value in saved.items():
            setattr(driver, name, value)
