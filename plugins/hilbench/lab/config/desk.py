"""A board on the desk, described by command-line options instead of a place file."""

import getpass
import os
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from labgrid import Environment

from hilbench.errors import InputError
from hilbench.lab.config.ssh_login import SshLogin, read_login
from hilbench.link.labgrid_types import LabgridEnvironment
from hilbench.target.login import BoardShellDriver
from hilbench.target.models import GENERIC, load_models
from hilbench.target.passwords import conceal

NAME = "desk"
PASSWORD_VARIABLE = "HILBENCH_PASSWORD"


@dataclass(frozen=True)
class Desk:
    ssh: str | None = None
    """[USER@]HOST[:PORT], where HOST may be a name in the user's SSH configuration."""
    serial: str | None = None
    """A device."""
    user: str | None = None
    baud: int | None = None
    model: str | None = None
    features: Sequence[str] = ()
    key: str | None = None
    """A private key's file, for SSH."""

    def environment(self, *, may_ask: bool = True) -> LabgridEnvironment:
        """A labgrid environment with one target, which has no power switch and may not be rebooted."""
        login, speed = self._ssh_login(), self._speed()
        password = os.environ.get(PASSWORD_VARIABLE) or (self._ask(login) if may_ask else None)
        resources: dict[str, Any] = {}
        drivers: dict[str, Any] = {}
        options: dict[str, Any] = {"may_reboot": False, "place": self.serial}
        if login is not None:
            service = {"address": login.host, "username": login.user, "port": login.port}
            resources["NetworkService"] = {**service, "password": password}
            drivers["SSHDriver"] = {"connection_timeout": 10.0, "keyfile": login.key or ""}
            options |= {"place": login.place, "address": login.address}
        if self.model:
            options["model"] = self.model
        if self.serial is not None:
            user = self.user or (login.user if login else "root")
            resources["RawSerialPort"] = {"port": self._device(self.serial), "speed": speed}
            drivers["SerialDriver"] = {}
            drivers[BoardShellDriver.__name__] = {"username": user, "password": password, "login_timeout": 15}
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

    def _ssh_login(self) -> SshLogin | None:
        if self.ssh is None and self.key is not None:
            raise InputError("--hil-key is the key of an SSH login; name that login with --hil-ssh")
        return None if self.ssh is None else read_login(self.ssh, self.key)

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

    def _ask(self, login: SshLogin | None) -> str | None:
        """Only at a terminal, and not where a key and sudo's rules are enough."""
        try:
            Path("/dev/tty").open().close()
        except OSError:
            return None
        if self.serial is None and login is not None and not login.needs_password():
            return None
        try:
            return getpass.getpass(f"Password for {self.ssh or self.serial} (Enter for none): ") or None
        except EOFError:
            raise InputError(f"no password was entered; type it, or set {PASSWORD_VARIABLE}") from None
