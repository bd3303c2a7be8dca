"""Who holds a board: a name that is unique to one process of one run, and tells whether it still lives."""

import getpass
import hashlib
import os
import re
import secrets
import socket
from dataclasses import dataclass
from pathlib import Path

_NAME = re.compile(r"([^/]*/[^/]*):hilbench-(\w+)\.([1-9]\d{0,7})\.(\d+)\.(\w+)", re.ASCII)


@dataclass(frozen=True)
class Owner:
    login: str
    """HOST/USER, as labgrid-client calls the same person."""
    run: str
    """The same in all of a run's workers."""
    pid: int
    started: int
    """Clock ticks after boot: a later process may get the same pid."""
    pid_space: str
    """The boot and the namespaces in which those two mean anything. Host names repeat."""

    @classmethod
    def this_process(cls, run: str | None = None) -> "Owner":
        return cls(login(), run or new_run(), os.getpid(), int(_status("self")[19]), _pid_space())

    @classmethod
    def parse(cls, name: str) -> "Owner | None":
        """None for someone who is not a hilbench run."""
        match = _NAME.fullmatch(name)
        return cls(match[1], match[2], int(match[3]), int(match[4]), match[5]) if match else None

    @property
    def name(self) -> str:
        """labgrid-client needs exactly one slash in it."""
        return f"{self.login}:hilbench-{self.run}.{self.pid}.{self.started}.{self.pid_space}"

    def is_alive(self) -> bool | None:
        """None where this host cannot tell. A stopped process is alive."""
        if self.pid_space != _pid_space():
            return None
        try:
            os.getsid(self.pid)
            status = _status(str(self.pid))
        except ProcessLookupError:
            return False
        except OSError:  # /proc may hide other users' processes
            return True
        return int(status[19]) == self.started and status[0] not in "ZX"

    def __str__(self) -> str:
        return f"{self.login} (run {self.run}, pid {self.pid})"


def new_run() -> str:
    return secrets.token_hex(4)


def login() -> str:
    try:
        user = os.environ.get("LG_USERNAME") or getpass.getuser()
    except (KeyError, OSError):  # a container's uid may have no name
        user = str(os.getuid())
    host = os.environ.get("LG_HOSTNAME") or socket.gethostname()
    return f"{host.replace('/', '_')}/{user.replace('/', '_')}"


def describe(name: str) -> str:
    return str(Owner.parse(name) or name)


def is_dead(name: str) -> bool:
    """Only on proof."""
    owner = Owner.parse(name)
    return owner is not None and owner.is_alive() is False


def host_boot_id() -> str:
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()


def namespace(kind: str) -> str:
    path = Path("/proc/self/ns", kind)
    return str(path.readlink()) if path.is_symlink() else ""


def _pid_space() -> str:
    # A /proc that was mounted in another pid namespace would show strangers under our numbers.
    is_own_proc = str(Path("/proc/self").readlink()) == str(os.getpid())
    parts = host_boot_id(), namespace("pid"), namespace("time"), "" if is_own_proc else str(os.getpid())
    return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:10]


def _status(pid: str) -> list[str]:
    """The fields of /proc/PID/stat that follow the command's name."""
    return Path("/proc", pid, "stat").read_bytes().rpartition(b")")[2].decode().split()
