"""Mends how labgrid's SSHDriver starts its control connection, on one instance."""

import os
import select
import shutil
import subprocess
import time
from contextlib import suppress
from functools import partial
from typing import Any

from labgrid.driver import ExecutionError

# Its input closes when we are killed. The connection would stay for as long as the board's job, and more.
_AFTER_US = 'read -r _; "$0" -F none -o "ControlPath=$1" -O exit board; rm -f "$1"; rmdir "${1%/*}"'


def mend(driver: Any) -> None:
    driver._start_own_master = partial(_start_master, driver)
    driver._cleanup_own_master = partial(_end_master, driver)
    driver._start_keepalive = partial(start_keepalive, driver)


def has_closed(driver: Any) -> bool:
    keepalive = getattr(driver, "_keepalive", None)
    return keepalive is not None and keepalive.poll() is not None


def start_keepalive(driver: Any) -> None:
    # Without its master, a client would look for the board at port 22, whatever its port.
    driver.ssh_prefix += ["-o", "ProxyCommand=false"]
    # In a session of its own, it survives Ctrl-C, so that clean-up can still use the driver.
    driver._keepalive = keepalive = subprocess.Popen(
        [driver._ssh, *driver.ssh_prefix, driver.networkservice.address, "cat"],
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
        os.write(keepalive.stdin.fileno(), b"\n")
    if select.select([keepalive.stdout], [], [], driver.connection_timeout)[0]:
        os.read(keepalive.stdout.fileno(), 1)


def _start_master(driver: Any) -> str:
    """labgrid's own last try may have no timeout, and each failed one leaves a folder."""
    deadline = time.monotonic() + driver.connection_timeout
    while True:
        try:
            control = str(driver._start_own_master_once(max(1, round(deadline - time.monotonic()))))
            break
        except BaseException as error:
            _abandon(driver)
            if not isinstance(error, ExecutionError) or deadline - time.monotonic() < 1:
                raise
        time.sleep(0.3)
    driver._watcher = subprocess.Popen(
        ["sh", "-c", _AFTER_US, driver._ssh, control.replace("%", "%%")],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    return control


def _end_master(driver: Any) -> None:
    driver._watcher.kill()
    driver._watcher.communicate()
    type(driver)._cleanup_own_master(driver)


def _abandon(driver: Any) -> None:
    if hasattr(driver, "process"):
        driver.process.kill()
        driver.process.wait()
        driver.process.stdout.close()
        shutil.rmtree(driver.tmpdir, ignore_errors=True)
