"""All that hilbench reads or replaces of labgrid's private parts, for want of a public way."""

import asyncio
import atexit
import os
import select
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from labgrid.driver import ExecutionError, ShellDriver, SSHDriver
from labgrid.driver.consoleexpectmixin import ConsoleExpectMixin
from labgrid.logging import StepLogger
from labgrid.resource.remote import RemotePlaceManager

from hilbench.link.fiq_guard import FiqGuard
from hilbench.link.labgrid_types import LabgridConsole, LabgridDriver, LabgridTarget
from hilbench.target.ssh_faults import ECHO_PROBE, refusal

_ECHO_WITHIN = 3

# Its input closes when we are killed. The connection would stay for as long as the board's job, and more.
_AFTER_US = 'read -r _; "$0" -F none -o "ControlPath=$1" -O exit board; rm -f "$1"; rmdir "${1%/*}"'


class OwnLoginShellDriver(ShellDriver):  # type: ignore[misc]
    """A ShellDriver whose subclass logs in."""

    def log_in(self) -> None:
        raise NotImplementedError

    def _await_login(self) -> None:
        self.log_in()
        self._check_prompt()


class OwnMasterSSHDriver(SSHDriver):  # type: ignore[misc]
    """An SSHDriver whose subclass starts the control connection."""

    @property
    def openssh_major_version(self) -> int:
        return int(self._ssh_version[0])

    def start_master(self, timeout: int) -> str:
        """Sets `process` and `tmpdir`, and returns the control socket's path."""
        raise NotImplementedError

    def _start_own_master_once(self, timeout: int) -> str:
        return self.start_master(timeout)

    def _start_keepalive(self) -> None:
        _start_keepalive(self)


def initialise_again(instance: object, *arguments: object, **settings: object) -> None:
    """A target and its drivers keep all their state in their own attributes."""
    vars(instance).clear()
    type(instance).__init__(instance, *arguments, **settings)


def cancel_cleanup_at_exit(target: LabgridTarget) -> None:
    atexit.unregister(target._atexit_cleanup)  # type: ignore[attr-defined]


def serve_remote_places(session: object, loop: asyncio.AbstractEventLoop) -> Callable[[], None]:
    """Has each RemotePlace ask `session` for its place and resources. Returns what undoes that."""
    manager = RemotePlaceManager.get()
    before = {"session": manager.session, "loop": manager.loop}
    # A loop that is already running also spares each of labgrid's polls a sleep of 0.1 s.
    manager.session, manager.loop = session, loop
    return partial(vars(manager).update, before)


def forget_remote_resources(target: LabgridTarget) -> None:
    """labgrid would poll the resources of every target that was ever built."""
    manager = RemotePlaceManager.get()
    manager.resources = [each for each in manager.resources if each.target is not target]
    manager.unmanaged_resources = [each for each in manager.unmanaged_resources if each.target is not target]


def prepare_serial_logger(console: LabgridConsole) -> None:
    """labgrid's own logger trips over a console that is written to before it has said anything."""
    if StepLogger._serial_logger is not None:
        StepLogger._serial_logger.bufs.setdefault(console, b"")


@contextmanager
def expecting_from(console: LabgridConsole, read: Callable[[LabgridConsole, float], bytes]) -> Iterator[None]:
    """The console's `expect` sees only what `read` gives within a timeout."""
    reader = getattr(console, "_expect", None)
    if reader is None:
        yield
        return
    reader.read_nonblocking = lambda size=1, timeout=-1: read(
        console, 1 if timeout is None or timeout < 0 else timeout
    )
    try:
        yield
    finally:
        del reader.read_nonblocking


def filter_console(console: Any, guard: FiqGuard) -> None:
    """Below labgrid's log, which so shows a password in the form that `mask` knows."""
    if "_write" in vars(console) or not isinstance(console, ConsoleExpectMixin):
        return
    write, write_piece, read = console.write, console._write, console._read

    def announcing(data: bytes) -> object:
        guard.announce(data)
        return write(data)

    def sending(piece: bytes) -> object:
        safe = guard.to_send(piece)
        if safe == piece:
            return write_piece(piece)
        step = console.txchunk if console.txdelay else len(safe)
        for start in range(0, len(safe), step):
            time.sleep(console.txdelay if start else 0)
            write_piece(safe[start : start + step])
        return len(piece)

    def hearing(*arguments: object, **options: object) -> object:
        data = read(*arguments, **options)
        guard.heard(data or b"")
        return data

    vars(console).update(write=announcing, _write=sending, _read=hearing)


def replace_upload(shell: Any, upload: Callable[[Callable[[bytes, str], None], bytes, str], None]) -> None:
    """For `put`, `put_bytes` and `run_script`. `upload` gets the driver's own way, the data and the path."""
    shell._put_bytes = partial(upload, partial(type(shell)._put_bytes, shell))


def mend_ssh(driver: SSHDriver) -> None:
    """Replaces how this one driver starts and ends its control connection."""
    driver._start_own_master = partial(_start_master, driver)
    driver._cleanup_own_master = partial(_end_master, driver)
    driver._start_keepalive = partial(_start_keepalive, driver)


def has_ssh_closed(driver: LabgridDriver | None) -> bool:
    keepalive = getattr(driver, "_keepalive", None)
    return keepalive is not None and keepalive.poll() is not None


def has_keepalive_echoed(driver: SSHDriver) -> bool:
    """Then a command gets all of its input."""
    return bool(getattr(driver, "_has_echoed", False))


def kill_keepalive(driver: SSHDriver) -> None:
    """At deactivation, labgrid would wait a minute for it to hear from the board."""
    driver._keepalive.kill()


def ssh_program(driver: LabgridDriver) -> str:
    return driver.target.env.config.get_tool("ssh") if driver.target.env else "ssh"


def _start_keepalive(driver: SSHDriver) -> None:
    # Without its master, a client would look for the board at port 22, whatever its port.
    driver.ssh_prefix += ["-o", "ProxyCommand=false"]
    # In a session of its own, it survives Ctrl-C, so that clean-up can still use the driver.
    driver._keepalive = keepalive = subprocess.Popen(
        [ssh_program(driver), *driver.ssh_prefix, driver.networkservice.address, "cat"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        start_new_session=True,
    )
    assert keepalive.stdin
    assert keepalive.stdout
    # Dropbear 2022.83 closes a channel that is still opening when another channel's command ends.
    with suppress(BrokenPipeError):
        os.write(keepalive.stdin.fileno(), ECHO_PROBE)
    heard, deadline = b"", time.monotonic() + min(driver.connection_timeout, _ECHO_WITHIN)
    while ECHO_PROBE not in heard and (rest := deadline - time.monotonic()) > 0:
        if select.select([keepalive.stdout], [], [], rest)[0]:
            if not (more := os.read(keepalive.stdout.fileno(), 4096)):
                break
            heard += more
    driver._has_echoed = ECHO_PROBE in heard


def _start_master(driver: SSHDriver) -> str:
    """labgrid's own last try may have no timeout, and each failed one leaves a folder."""
    deadline = time.monotonic() + driver.connection_timeout
    while True:
        try:
            control = str(driver._start_own_master_once(max(1, round(deadline - time.monotonic()))))
            break
        except BaseException as error:
            _abandon(driver)
            # Another try would meet the same refusal, and many of them can lock an account.
            if fault := refusal(b"\n".join(getattr(error, "stdout", None) or ()).decode(errors="replace")):
                raise fault from None
            if not isinstance(error, ExecutionError) or deadline - time.monotonic() < 1:
                raise
        time.sleep(0.3)
    driver._watcher = subprocess.Popen(
        ["sh", "-c", _AFTER_US, ssh_program(driver), control.replace("%", "%%")],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    return control


def _end_master(driver: SSHDriver) -> None:
    driver._watcher.kill()
    driver._watcher.communicate()
    type(driver)._cleanup_own_master(driver)


def _abandon(driver: SSHDriver) -> None:
    if hasattr(driver, "process"):
        driver.process.kill()
        driver.process.wait()
        driver.process.stdout.close()
        shutil.rmtree(driver.tmpdir, ignore_errors=True)
