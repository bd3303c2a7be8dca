"""A desk board's SSH login, from the command line and the user's SSH configuration."""

import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from hilbench.errors import InputError

_DESTINATION = re.compile(
    r"(?:(?P<user>\w[\w.-]*)@)?(?P<place>(?:\[(?P<ip6>[0-9a-fA-F:.]+)\]|(?P<host>\w[\w.-]*))(?::(?P<port>\d{1,5}))?)"
)
_FORMS = "write USER@HOST or USER@HOST:PORT, with an IPv6 address in [ ], or a name from ~/.ssh/config"
_TELLING_SETTINGS = ("user", "hostname", "port", "identityfile", "proxyjump", "proxycommand")
_NEEDS_NO_PASSWORD = '[ "$(id -u)" = 0 ] || ! command -v sudo || sudo -k -n true || exit 77'


@dataclass(frozen=True)
class SshLogin:
    host: str
    """As it was typed, so that ssh applies that name's settings."""
    address: str
    user: str
    port: int
    key: str | None
    place: str
    """What the history calls the board."""

    def needs_password(self) -> bool:
        # labgrid does not check host keys either: a board gets new ones with each image.
        options = (
            "BatchMode=yes",
            "ConnectTimeout=5",
            "RemoteCommand=none",
            "StrictHostKeyChecking=no",
            "UserKnownHostsFile=/dev/null",
        )
        command = ["ssh", *(f"-o{option}" for option in options), *(("-i", self.key) if self.key else ())]
        done = subprocess.run(
            [*command, "-p", str(self.port), "-l", self.user, self.host, _NEEDS_NO_PASSWORD],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            check=False,
        )
        return done.returncode == 77 or b"Permission denied" in done.stderr


def read_login(destination: str, key: str | None) -> SshLogin:
    if shutil.which("ssh") is None:
        raise InputError("--hil-ssh needs the ssh program on this host; install openssh-client")
    match = _DESTINATION.fullmatch(destination)
    if match is None or not 0 < int(match["port"] or 22) < 65536:
        raise InputError(f"--hil-ssh {destination}: {_FORMS}")
    host = match["ip6"] or match["host"]
    settings = _settings(host, *(("-l", match["user"]) if match["user"] else ()))
    if match["user"] is None and settings == _settings(host, "-F", "none"):
        raise InputError(f"--hil-ssh {destination}: your SSH configuration has no such name; {_FORMS}")
    return SshLogin(
        host=host,
        address=settings["hostname"],
        user=settings["user"],
        port=int(match["port"] or settings["port"]),
        key=key and _key_file(key),
        place=match["place"].removesuffix(":22"),
    )


def _settings(host: str, *options: str) -> dict[str, str]:
    """ssh reads its own configuration, and makes no connection."""
    done = subprocess.run(
        ["ssh", "-G", *options, host], stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    if done.returncode != 0:
        said = " ".join(os.fsdecode(done.stderr).split())
        raise InputError(
            f"--hil-ssh: ssh cannot use its configuration; correct the file that it names: {said}"
        )
    pairs = (line.partition(" ")[::2] for line in os.fsdecode(done.stdout).splitlines())
    return {name: value for name, value in pairs if name in _TELLING_SETTINGS}


def _key_file(text: str) -> str:
    # A shell leaves the ~ in `--hil-key=~/key` alone.
    path = Path(text).expanduser().absolute()
    if not path.is_file() or not os.access(path, os.R_OK):
        raise InputError(f"--hil-key {text}: there is no such file, or it cannot be read")
    if path.suffix == ".pub" and path.with_suffix("").is_file():
        raise InputError(f"--hil-key {text}: that is the public key; give {path.with_suffix('')}")
    return str(path)
