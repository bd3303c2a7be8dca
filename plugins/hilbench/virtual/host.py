"""What the virtual lab needs from the machine that it runs on."""

import functools
import os
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from hilbench.errors import BoardFault

PROGRAM_FOLDERS = ("/usr/local/sbin", "/usr/local/bin", "/usr/sbin", "/usr/bin")
ENVIRONMENT = {"PATH": "/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL": "C"}

_PACKAGE_OF = {
    "busybox": "busybox",
    "bwrap": "bubblewrap",
    "dropbear": "dropbear-bin",
    "dropbearkey": "dropbear-bin",
    "ip": "iproute2",
    "mount": "mount",
    "nsenter": "util-linux",
    "ssh": "openssh-client",
    "ssh-keygen": "openssh-client",
    "unshare": "util-linux",
}

_NAMESPACE_REMEDY = (
    "Virtual boards need the right to create namespaces. On Ubuntu 24.04, run "
    "`sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0`; elsewhere, check that the sysctls "
    "user.max_user_namespaces and kernel.unprivileged_userns_clone are not 0; "
    "start a container with --privileged."
)


def is_root() -> bool:
    return os.geteuid() == 0


def find_program(name: str, folders: Sequence[str] = PROGRAM_FOLDERS) -> Path | None:
    found = shutil.which(name, path=os.pathsep.join(folders))
    return Path(found) if found else None


@functools.cache
def has_working(name: str) -> bool:
    program = find_program(name)
    if program and name == "perf":
        # Ubuntu's perf is a wrapper, which is there even without a perf for the running kernel.
        return subprocess.run([program, "--version"], capture_output=True).returncode == 0
    return program is not None


def require_programs(**others: str) -> None:
    """`others` gives the package of each further program."""
    package_of = _PACKAGE_OF | others
    missing = [name for name in package_of if not find_program(name, ("/usr/sbin", "/usr/bin"))]
    if missing:
        packages = " ".join(sorted({package_of[name] for name in missing}))
        raise BoardFault(
            f"virtual boards need {', '.join(missing)} on this host: run `sudo apt-get install {packages}`"
        )


def start_failure(what: str, output: str) -> BoardFault:
    """The error for a part of the lab that did not start, with the remedy where the output shows one."""
    refused = ("not permitted", "permission denied", "unshare failed", "too revealing")
    remedy = f" {_NAMESPACE_REMEDY}" if any(text in output.lower() for text in refused) else ""
    return BoardFault(f"{what} did not start: {output.strip().rstrip('.') or 'no output'}.{remedy}")


def run(*command: str | Path) -> None:
    done = subprocess.run(command, env=ENVIRONMENT, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if done.returncode:
        raise start_failure("the virtual lab", f"{' '.join(map(str, command))}: {done.stderr}")


def user_namespace() -> list[str]:
    """The options of `unshare` for one. Root stays out of it, where it would lose the right to SCHED_FIFO."""
    return [] if is_root() else ["--user", "--map-root-user"]


def enter_network_of(pid: int) -> list[str]:
    """The prefix that runs a command, as the lab's root, in the network namespace of a process of ours."""
    user = [] if is_root() else ["--user", "--preserve-credentials"]
    return ["nsenter", "--target", str(pid), *user, "--net"]


class HelperProcess:
    """A process that answers in lines and ends when its input closes, as it does when we are killed."""

    def __init__(self, what: str, command: Sequence[str | Path], folder: Path | None = None) -> None:
        self._what = what
        # Its own session keeps Ctrl-C, and a kill of our process group, from stopping its clean-up.
        self._process = subprocess.Popen(
            command,
            cwd=folder or "/",
            env=ENVIRONMENT,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        self.pid = self._process.pid
        self.greeting = self._await("ready ")

    def ask(self, serial: int, request: str) -> str:
        """Answers carry the request's serial number, so one that Ctrl-C left unread is passed over."""
        assert self._process.stdin
        try:
            os.write(self._process.stdin.fileno(), f"{serial} {request}\n".encode())
        except BrokenPipeError:
            raise BoardFault(f"{self._what} was killed: build its target again") from None
        return self._await(f"{serial} ")

    def _await(self, prefix: str) -> str:
        output = ""
        for line in self._process.stdout or ():
            if line.startswith(prefix):
                return line.removeprefix(prefix).rstrip("\n")
            output += line
        self._process.wait()
        raise start_failure(self._what, output)

    def close(self) -> None:
        if self._process.stdin and not self._process.stdin.closed:
            # A forked child of ours may hold the pipe open, so say it as well.
            self._process.communicate("quit\n")
