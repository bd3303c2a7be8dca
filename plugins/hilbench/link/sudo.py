"""Root's rights for a login that is not root's."""

import secrets
import shlex
from typing import BinaryIO

from hilbench.errors import BoardFault
from hilbench.link.heartbeats import OnBeat
from hilbench.link.protocol import PRELUDE, Link, Reply

_PROMPT = "hilbench-password:"


class SudoLink:
    """Runs every script through sudo. The password is never an argument, and so in no process list."""

    answers = None

    def __init__(self, link: Link, password: str | None) -> None:
        self.wrapped = link
        self._password = password
        self.kind = link.kind
        if password is not None and link.answers is not None:
            link.answers[_PROMPT.encode()] = f"{password}\n".encode()

    def run(self, script: str, timeout: float) -> Reply:
        return self.wrapped.run(self._as_root(script), timeout)

    def query(self, script: str, timeout: float) -> Reply:
        return self.wrapped.query(self._as_root(script), timeout)

    def listen(self, script: str, silence: float, on_beat: OnBeat) -> Reply:
        return self.wrapped.listen(self._as_root(script), silence, on_beat)

    def write(self, source: BinaryIO, path: str) -> None:
        staged = f"/tmp/hilbench-{secrets.token_hex(8)}"
        self.wrapped.run(f"umask 077; set -C; : >{staged}", 60)
        try:
            self.wrapped.write(source, staged)
            reply = self.run(f"cat {staged} >{shlex.quote(path)}", 600)
        finally:
            self.wrapped.run(f"rm -f {staged}", 60)
        if reply.status != 0:
            raise BoardFault(f"cannot write {path}: {reply.complaint}")

    def close(self) -> None:
        self.wrapped.close()

    def _as_root(self, script: str) -> str:
        text = shlex.quote(f"{PRELUDE}(\n{script}\n) </dev/null")
        if self._password is None:
            return f"printf '%s\\n' {text} | sudo -n sh"
        if self.wrapped.answers is not None:
            return f"printf '%s\\n' {text} | sudo -k -p {_PROMPT} sh"
        # If sudo does not ask, the password must not reach the shell as a command.
        skip = "while read -r line && [ \"$line\" != '#' ]; do :; done; exec sh"
        feed = _printing(self._password, f"'#' {text}")
        return f"{feed} | sudo -k -S -p '' sh -c {shlex.quote(skip)}"


def elevate(link: Link, password: str | None, *, required: bool) -> tuple[Link, str | None]:
    """A link with root's rights if they can be had, or else the same one and the reason."""
    probe = link.query(
        '[ "$(id -u)" = 0 ] && exit; command -v sudo || exit 10; sudo -k -n true && exit 11; exit 12', 20
    )
    if probe.status == 0:
        return link, None
    if probe.status == 11:
        return SudoLink(link, None), None
    if probe.status == 10:
        reason = "the login is not root and there is no sudo; log in as root"
    elif password is None:
        reason = "sudo wants a password; set the option 'sudo_password', or allow this user NOPASSWD"
    elif _accepts(link, password):
        return SudoLink(link, password), None
    else:
        reason = (
            "sudo refused the password or the user; check the option 'sudo_password' and the sudoers file"
        )
    if required:
        raise BoardFault(reason)
    return link, reason


def _printing(password: str, more_lines: str = "") -> str:
    """The variable's name tells `mask` that even a common word is a password here."""
    return f"""(sudo_password={shlex.quote(password)}; printf '%s\\n' "$sudo_password" {more_lines})"""


def _accepts(link: Link, password: str) -> bool:
    """Tries it once: repeated failures can lock an account."""
    if link.answers is None:
        return link.run(f"{_printing(password)} | sudo -k -S -p '' true", 30).status == 0
    link.answers[_PROMPT.encode()] = f"{password}\n".encode()
    # End of input makes sudo give up, instead of holding the console for another try.
    link.answers[b"try again"] = b"\x04"
    try:
        return link.run(f"LC_ALL=C sudo -k -p {_PROMPT} true", 30).status == 0
    finally:
        link.answers.clear()
