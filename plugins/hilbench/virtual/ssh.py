"""labgrid's SSH driver, led into a virtual board's network namespace."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
import time
from pathlib import Path

import attr
from labgrid import target_factory
from labgrid.driver import ExecutionError
from labgrid.resource import NetworkService

from hilbench.target.labgrid_internals import OwnMasterSSHDriver, ssh_program
from hilbench.target.links import ssh_user
from hilbench.virtual import host


@target_factory.reg_driver
@attr.s(eq=False)
class VirtualSSHDriver(OwnMasterSSHDriver):
    """Only the start of the connection differs from `SSHDriver`."""

    bindings = {"board": "VirtualBoard"}

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self.networkservice = NetworkService(None, None, address="virtual.invalid", username="root")

    def on_activate(self) -> None:
        # Dropbear has no SFTP server, which scp asks for since OpenSSH 9.
        self.explicit_scp_mode = self.openssh_major_version >= 9
        super().on_activate()

    def start_master(self, timeout: int) -> str:
        machine = self.board.machine
        # The lab's folder is removed even if we are killed, and the master ends with the board.
        self.tmpdir = tempfile.mkdtemp(prefix="", dir=machine.folder)
        control = Path(self.tmpdir, "control")
        dial = ["env", f"PATH={host.ENVIRONMENT['PATH']}", *machine.enter, "busybox", "nc", "127.0.0.1", "22"]
        options = {
            "BatchMode": "yes",
            "ConnectTimeout": max(timeout, 1),
            "IdentityAgent": "none",
            "IdentityFile": machine.lab.client_key,
            "LogLevel": "ERROR",
            "ProxyCommand": f"{shlex.join(dial)} 2>{self.tmpdir}/proxy-stderr",
            "ServerAliveInterval": 15,
            "StrictHostKeyChecking": "no",
            "UserKnownHostsFile": "/dev/null",
        }
        command = [ssh_program(self), "-F", "none", "-MN", "-S", str(control), "-l", ssh_user(self)]
        command += [f"-o{name}={value}" for name, value in options.items()]
        self.process = subprocess.Popen(
            [*command, self.networkservice.address],
            env={**os.environ, "SHELL": "/bin/sh"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        deadline = time.monotonic() + timeout + 5
        while not control.exists():
            if self.process.poll() is not None or time.monotonic() > deadline:
                raise self._abandon_master()
            time.sleep(0.01)
        return str(control)

    def _abandon_master(self) -> Exception:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        said = self.process.communicate()[0]
        with contextlib.suppress(FileNotFoundError):
            said = Path(self.tmpdir, "proxy-stderr").read_bytes() or said
        output = said.decode(errors="replace").strip()
        shutil.rmtree(self.tmpdir, ignore_errors=True)
        error: Exception = ExecutionError(f"no SSH connection to {self.target.name}: {output}")
        return error
