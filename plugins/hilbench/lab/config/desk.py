"""A board on the desk, described by command-line options instead of a place file."""

import getpass
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labgrid import Environment

from hilbench.errors import InputError
from hilbench.link.labgrid_types import LabgridEnvironment
from hilbench.target.login import BoardShellDriver
from hilbench.target.models import GENERIC, load_models
from hilbench.target.passwords import conceal

NAME = "desk"
PASSWORD_VARIABLE = "HILBENCH_PASSWORD"
_DESTINATION = re.compile(
    r"(?P<user>\w[\w.-]*)@(?:\[(?P<ip6>[0-9a-fA-F:.]+)\]|(?P<host>\w[\w.-]*))(?::(?P<port>\d{1,5}))?"
)
_NEEDS_NO_PASSWORD = '[ "$(id -u)" = 0 ] || ! command -v sudo || sudo -k -n true || exit 77'


@dataclass(frozen=True)
class Desk:
    ssh: str | None = None
    """USER@HOST[:PORT]"""
    serial: str | None = None
    """A device."""
    user: str | None = None
    baud: int | None = None
    model: str | None = None
    features: Sequence[str] = ()

    def environment(self, *, may_ask: bool = True) -> LabgridEnvironment:
        """A labgrid environment with one target, which has no power switch and may not be rebooted."""
        service, speed = self._service(), self._speed()
        password = os.environ.get(PASSWORD_VARIABLE) or (self._ask(service) if may_ask else None)
        resources: dict[str, Any] = {}
        drivers: dict[str, Any] = {}
        if service is not None:
            resources["NetworkService"] = {**service, "password": password}
            drivers["SSHDriver"] = {"connection_timeout": 10.0}
        if self.serial is not None:
            user = self.user or (service["username"] if service else "root")
            resources["RawSerialPort"] = {"port": self._device(self.serial), "speed": speed}
            drivers["SerialDriver"] = {}
            drivers[BoardShellDriver.__name__] = {"username": user, "password": password, "login_timeout": 15}
        place = self.ssh.partition("@")[2].removesuffix(":22") if self.ssh else self.serial
        options = {"may_reboot": False, "place": place, **({"model": self.model} if self.model else {})}
        # labgrid reads only files, and the password must not be in one.
        with tempfile.NamedTemporaryFile("w", suffix=".yaml") as empty:
            empty.write("targets: {}")
            empty.flush()
            environment: LabgridEnvironment = Environment(empty.name)
        environment.config_file, environment.config.base = "the command line", str(Path.cwd())
        target = {
            "resources": resources,
            "drivers": drivers,
            "options": options,
            "features": list(self.features),
        }
        environment.config.data["targets"][NAME] = target
        conceal(environment.config.data)
        return environment

    def _service(self) -> dict[str, Any] | None:
        if self.ssh is None:
            return None
        if shutil.which("ssh") is None:
            raise InputError("--hil-ssh needs the ssh program on this host; install openssh-client")
        match = _DESTINATION.fullmatch(self.ssh)
        if match is None or not 0 < int(match["port"] or 22) < 65536:
            raise InputError(
                f"--hil-ssh {self.ssh}: write USER@HOST or USER@HOST:PORT, with an IPv6 address in [ ]"
            )
        return {
            "address": match["ip6"] or match["host"],
            "username": match["user"],
            "port": int(match["port"] or 22),
        }

    def _device(self, path: str) -> str:
        if not Path(path).exists():
            raise InputError(f"--hil-serial {path}: there is no such device; see `ls /dev/serial/by-id`")
        if not os.access(path, os.R_OK | os.W_OK):
            raise InputError(
                f"--hil-serial {path}: permission denied; join the group that owns it, usually dialout"
            )
        return path

    def _speed(self) -> int:
        models = load_models()
        if self.model is not None and self.model not in models:
            raise InputError(f"--hil-model {self.model}: choose from {', '.join(models)}")
        return self.baud or models[self.model or GENERIC].baud

    def _ask(self, service: dict[str, Any] | None) -> str | None:
        """Only at a terminal, and not where a key and sudo's rules are enough."""
        try:
            Path("/dev/tty").open().close()
        except OSError:
            return None
        if self.serial is None and service is not None and not _needs_password(service):
            return None
        try:
            return getpass.getpass(f"Password for {self.ssh or self.serial} (Enter for none): ") or None
        except EOFError:
            raise InputError(f"no password was entered; type it, or set {PASSWORD_VARIABLE}") from None


def _needs_password(service: dict[str, Any]) -> bool:
    # labgrid does not check host keys either: a board gets new ones with each image.
    options = (
        "BatchMode=yes",
        "ConnectTimeout=5",
        "StrictHostKeyChecking=no",
        "UserKnownHostsFile=/dev/null",
    )
    command = [
        "ssh",
        *(f"-o{option}" for option in options),
        "-p",
        str(service["port"]),
        "-l",
        service["username"],
    ]
    done = subprocess.run(
        [*command, service["address"], _NEEDS_NO_PASSWORD],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=False,
    )
    return done.returncode == 77 or b"Permission denied" in done.stderr
