"""Turns a labgrid target's command drivers into links."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import TypeGuard

from labgrid.binding import BindingState
from labgrid.driver import BareboxDriver, SerialDriver, ShellDriver, SSHDriver, UBootDriver
from labgrid.protocol import CommandProtocol, ConsoleProtocol
from labgrid.resource import NetworkSerialPort, NetworkService, SerialPort

from hilbench.errors import BoardFault, InputError
from hilbench.link.console import read_for_login
from hilbench.link.labgrid_types import (
    LabgridCommands,
    LabgridConsole,
    LabgridDriver,
    LabgridShell,
    LabgridTarget,
)
from hilbench.link.process_link import ProcessLink
from hilbench.link.protocol import Link
from hilbench.link.terminal import ConsoleTerminal, DriverTerminal, Terminal
from hilbench.link.text_blocks import Unwritable
from hilbench.link.text_link import TextLink
from hilbench.target.labgrid_internals import (
    expecting_from,
    has_keepalive_echoed,
    kill_keepalive,
    mend_ssh,
    ssh_program,
)
from hilbench.target.ssh_faults import refusal, require_input_to_arrive

BOOT_LOADERS = (BareboxDriver, UBootDriver)


def is_active(driver: LabgridDriver) -> bool:
    return driver.state is BindingState.active


def is_shell(driver: LabgridDriver | None) -> TypeGuard[LabgridShell]:
    return isinstance(driver, ShellDriver)


def ssh_user(driver: SSHDriver) -> str:
    return str(driver.username or driver.networkservice.username)


def command_drivers(target: LabgridTarget) -> list[LabgridCommands]:
    """Those that can reach a shell, fastest first."""
    drivers: list[LabgridCommands] = [
        d for d in target.drivers if isinstance(d, CommandProtocol) and not isinstance(d, BOOT_LOADERS)
    ]
    if not drivers and any(isinstance(resource, NetworkService) for resource in target.resources):
        drivers = [SSHDriver(target, None)]
    return sorted(drivers, key=lambda driver: -driver.get_priority(CommandProtocol))


def link_name(driver: LabgridDriver) -> str:
    if isinstance(driver, SSHDriver):
        return "SSH"
    return "the serial console" if isinstance(driver, ShellDriver) else type(driver).__name__


def activate(driver: LabgridDriver, patience: int | None = None) -> None:
    """Logs in, within the place file's timeout or the one given."""
    if is_active(driver):
        return
    if isinstance(driver, SSHDriver):
        mend_ssh(driver)
    # During a boot, which a login without a limit of ours waits for, kernel messages do show progress.
    reading = (
        expecting_from(driver.console, read_for_login)
        if patience is not None and is_shell(driver)
        else nullcontext()
    )
    with _timeouts(driver, patience), reading:
        driver.target.activate(driver)


def deactivate(driver: LabgridDriver) -> None:
    """Lets go of a driver without waiting for a board that may be dead."""
    if isinstance(driver, SSHDriver) and is_active(driver):
        kill_keepalive(driver)
        with suppress(subprocess.TimeoutExpired):
            subprocess.run([*_ssh(driver, "-O", "exit")], capture_output=True, timeout=5, check=False)
    with suppress(Exception):  # a driver may fail in any way on a lost board
        driver.target.deactivate(driver)


def make_link(driver: LabgridCommands, workdir: str | None, *, hurried: bool = False) -> Link:
    if isinstance(driver, SSHDriver):
        if not has_keepalive_echoed(driver):
            # logind opens its session only now, which is slow on a board that is still booting.
            require_input_to_arrive(_ssh(driver), 20 if hurried else max(20, driver.connection_timeout))
        return ProcessLink(link_name(driver), _ssh(driver), refusal)
    terminal: Terminal = DriverTerminal(driver)
    if is_shell(driver):
        terminal = ConsoleTerminal(driver.console, partial(_log_in_again, driver))
    # The spool belongs to the login, and the work folder may be root's. One name, so that none pile up.
    spool = f"hilbench-line-{getattr(driver, 'username', '')}"
    try:
        return TextLink(link_name(driver), terminal, f"/tmp/{spool}")
    except Unwritable:
        if workdir is None:
            raise
    return TextLink(link_name(driver), terminal, f"{workdir}/{spool}")


def login_command(driver: LabgridCommands, *, has_terminal: bool) -> list[str] | None:
    """What gives a person a shell, if the driver is SSH's."""
    if not isinstance(driver, SSHDriver):
        return None
    return _ssh(driver, "-t") if has_terminal else _ssh(driver)


def console_of(target: LabgridTarget) -> LabgridConsole:
    """The one that the target logs in on, or else its first. It is active."""
    consoles: list[LabgridConsole] = [each.console for each in target.drivers if is_shell(each)]
    consoles += [each for each in target.drivers if isinstance(each, ConsoleProtocol)]
    has_port = any(isinstance(each, SerialPort | NetworkSerialPort) for each in target.resources)
    if not consoles and not has_port:
        raise InputError(
            f"{target.name} has no serial console; give --hil-serial, or add a SerialDriver to the place file"
        )
    try:
        console = consoles[0] if consoles else SerialDriver(target, None)
        target.activate(console)
    except Exception as error:  # each console driver has errors of its own
        raise BoardFault(f"the console of {target.name} cannot be opened: {error}") from error
    return console


def _log_in_again(shell: LabgridShell) -> None:
    """openEuler logs an idle shell out."""
    deactivate(shell)
    shell.console.sendline("")
    activate(shell, shell.login_timeout)


def _ssh(driver: SSHDriver, *options: str) -> list[str]:
    """A client of labgrid's control connection. `SSHDriver.run` can neither stream nor carry bytes."""
    service = driver.networkservice
    # Without its master, the client must fail rather than look for another way.
    fixed = ["-x", "-T", "-o", "ProxyCommand=false", "-p", str(service.port), "-l", ssh_user(driver)]
    return [ssh_program(driver), *driver.ssh_prefix, *fixed, *options, service.address]


@contextmanager
def _timeouts(driver: LabgridDriver, seconds: int | None) -> Iterator[None]:
    names = [name for name in ("connection_timeout", "login_timeout") if seconds and hasattr(driver, name)]
    saved = {name: getattr(driver, name) for name in names}
    for name, value in saved.items():
        setattr(driver, name, type(value)(seconds))
    try:
        yield
    finally:
        for name, value in saved.items():
            setattr(driver, name, value)
