"""A stand-in lab from the outside: starting it, running commands in it, injecting faults, ending it."""

import json
import os
import secrets
import socket
import struct
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from typing_extensions import Self

from hilbench.errors import BoardFault, InputError
from hilbench.payloads import payload
from hilbench.virtual import host
from hilbench.virtual.site import folders

NAME_VARIABLE = "HILBENCH_VIRTUAL_LAB"
FAULTS = {
    "cut_power": "The board loses power, and its outlet says so.",
    "hang": "Its kernel hangs: all is silent until the power is cycled.",
    "reboot": "It resets without warning.",
    "drop_ssh": "Its SSH connections end; new ones are accepted.",
    "unplug": "Its Ethernet cable is pulled.",
    "plug_in": "The cable is put back.",
    "noise": "Kernel messages land in the middle of its console's output.",
    "break_boot": "From its next power-on, it panics at boot.",
    "mend_boot": "From its next power-on, it boots again.",
}
# These name the real lab, or a way to it.
_FOREIGN = ("LG_PROXY", "LG_TOKEN", "LG_PLACE")
# In a user's namespace the host's root is nobody, and ssh refuses to include nobody's files.
_AS_MYSELF = """\
[ ! -d /etc/ssh/ssh_config.d ] || mount -n -t tmpfs none /etc/ssh/ssh_config.d
exec unshare --map-user={} --map-group={} -- "$@"
"""


class VirtualLab:
    def __init__(self, name: str) -> None:
        """Finds a lab that is up."""
        self.name = name
        self.folder = folders.folder_of(name)
        self._process: subprocess.Popen[str] | None = None
        folders.sweep(self.folder.parent)
        description = self._ask("describe")
        self.file = Path(description["file"])
        self.coordinator: str = description["coordinator"]
        self.addresses: dict[str, str] = description["addresses"]
        """Each place's board, on the lab's network."""
        self.places = list(self.addresses)
        self.key = Path(description["key"])
        """It logs root in on every board."""
        self.lacks: list[str] = description["lacks"]
        """The features that the file claims and this host cannot give."""
        self.left_out: list[str] = description["left_out"]
        """The targets for which nothing stands in."""

    @classmethod
    def start(
        cls, file: str | Path | None, *, boards: int = 2, name: str | None = None, detached: bool = False
    ) -> Self:
        """`boards` is the size of each pool; without a file, the lab is one pool.

        Unless it is detached, the lab ends with this process, however that ends.
        """
        host.require_programs(ser2net="ser2net")
        folder = folders.folder_of(name or f"run-{secrets.token_hex(4)}")
        namespaces = ["unshare", *host.user_namespace(), "--net", "--pid", "--mount-proc", "--kill-child"]
        arguments = json.dumps([file and str(Path(file).absolute()), boards, detached])
        server = [sys.executable, "-m", "hilbench.virtual.site.server", str(folder), arguments]
        lock = folders.claim(folder)
        try:
            process = subprocess.Popen(
                ["sh", payload("virtual/site.sh"), folder, *namespaces, *server],
                env={key: value for key, value in os.environ.items() if not _is_foreign(key)},
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
                pass_fds=[lock],
                start_new_session=True,
            )
        finally:
            os.close(lock)
        try:
            _await_ready(process)
            lab = cls(folder.name)
        except BaseException:
            process.communicate()
            raise
        lab._process = process
        return lab

    @property
    def enter(self) -> list[str]:
        """The prefix that runs a command in the lab's network, from which nothing else can be reached."""
        variables = {
            "LG_COORDINATOR": self.coordinator,
            NAME_VARIABLE: self.name,
            "HILBENCH_VIRTUAL_LACKS": ",".join(self.lacks),
        }
        if self.file.parent == self.folder:
            # Not LG_ENV, with which labgrid-client would know only the places that the file names.
            variables["PYTEST_ADDOPTS"] = f"{os.environ.get('PYTEST_ADDOPTS', '')} --lg-env={self.file}"
        environment = ["env", *(f"--unset={key}" for key in os.environ if _is_foreign(key))]
        environment += [f"{key}={value}" for key, value in variables.items()]
        if os.environ.get(NAME_VARIABLE) == self.name:
            return environment
        myself = ["unshare", "--mount", "sh", "-c", _AS_MYSELF.format(os.geteuid(), os.getegid()), "sh"]
        return [*host.enter_network_of(self.pid), *([] if host.is_root() else myself), *environment]

    def inject(self, place: str, fault: str) -> None:
        if fault not in FAULTS:
            raise InputError(f"there is no fault {fault!r}; choose from {', '.join(FAULTS)}")
        self._ask(fault, place)

    def kill(self, place: str, program: str) -> bool:
        """Sends SIGKILL to the board's processes of that one-word name. Returns whether there were any."""
        return bool(self._ask(f"kill {program.split()[0]}", place))

    def processes(self, place: str) -> list[str]:
        """Their command lines, seen from outside the board."""
        return list(self._ask("processes", place))

    def down(self) -> None:
        """Returns when nothing of the lab is left."""
        with suppress(InputError):
            self._exchange("down", None)
        folders.await_end(self.folder)
        if self._process is not None:
            self._process.communicate()
            self._process = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.down()

    def _ask(self, request: str, place: str | None = None) -> Any:
        if place is not None and place not in self.places:
            raise InputError(f"the virtual lab has no place {place!r}; it has {', '.join(self.places)}")
        reply = json.loads(self._exchange(request, place) or '{"error": "the virtual lab has ended"}')
        if "error" in reply:
            raise BoardFault(reply["error"])
        return reply["answer"]

    def _exchange(self, request: str, place: str | None) -> str:
        with socket.socket(socket.AF_UNIX) as control:
            try:
                control.connect(str(self.folder / "control"))
            except OSError:
                raise InputError(
                    f"no virtual lab named {self.name!r} is up; start one with `hilbench virtual up`"
                ) from None
            self.pid = struct.unpack("3i", control.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]
            control.sendall(json.dumps([request, place]).encode() + b"\n")
            with control.makefile() as stream:
                return stream.read()


def _is_foreign(variable: str) -> bool:
    return variable in _FOREIGN or variable.lower().endswith("_proxy")


def _await_ready(process: "subprocess.Popen[str]") -> None:
    output = ""
    for line in process.stdout or ():
        if line == "ready\n":
            return
        if line.startswith("failed ["):
            is_input, message = json.loads(line.removeprefix("failed "))
            raise InputError(message) if is_input else BoardFault(message)
        output += line
    raise host.start_failure("the virtual lab", output)
