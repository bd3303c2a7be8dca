"""Why SSH is of no use on a board that is alive, and the remedy. OpenSSH tells its causes only as text."""

import re
import subprocess
from collections.abc import Sequence

from hilbench.errors import BoardFault
from hilbench.link.protocol import LinkRefused

_KEY_SETTING = "--hil-key or the SSHDriver's 'keyfile'"
# The most telling first: a key that cannot be used is followed by a refusal.
_REMEDIES = (
    (
        r"UNPROTECTED PRIVATE KEY|bad permissions",
        "other users can read the key file, so ssh ignores it; run `chmod 600` on the file",
    ),
    (r"Identity file .* not accessible", f"the key file cannot be read; correct {_KEY_SETTING}"),
    (r'Load key "', f"the key file is not a private key that ssh can read; correct {_KEY_SETTING}"),
    (
        r"Too many authentication failures",
        f"the board hung up before ssh had tried the right key; name that key with {_KEY_SETTING}",
    ),
    (
        r"Permission denied(?: \(|, please)",
        f"the board refused the login; check the user and the password, or name a key that the board knows"
        f" with {_KEY_SETTING}. A key with a passphrase needs `ssh-add`",
    ),
    (
        r"[Pp]assword (?:has expired|change required)",
        "the user's password has expired; log in once by hand, and set a new one",
    ),
    (
        r"Unable to negotiate",
        "the board's SSH server and this host's ssh share no algorithm; allow one of the board's in"
        " ~/.ssh/config, as in `HostKeyAlgorithms +ssh-rsa`",
    ),
    (
        r"Session open refused by peer",
        "the board's SSH server allows too few sessions on one connection; set `MaxSessions 10` in its"
        " sshd_config, and restart it",
    ),
    (
        r"Bad configuration option|Bad owner or permissions on",
        "this host's SSH configuration is wrong; correct the file that ssh names",
    ),
)
# A comment, because a start-up file that runs another shell would take it for a command.
ECHO_PROBE = b"#hilbench-echo\n"


def refusal(said: str) -> LinkRefused | None:
    """None if what ssh said may be due to the board's power or cables."""
    for pattern, remedy in _REMEDIES:
        for line in said.splitlines():
            if re.search(pattern, line):
                return LinkRefused(f"{remedy} (ssh said: {line.strip('@ ')[:200]})")
    return None


def require_input_to_arrive(ssh: Sequence[str], seconds: float) -> None:
    """Scripts and files travel on a command's input, so the login's start-up files must not read it."""
    try:
        done = subprocess.run(
            [*ssh, "cat"], input=ECHO_PROBE, capture_output=True, timeout=seconds, check=False
        )
    except subprocess.TimeoutExpired:
        raise BoardFault(f"the login worked, but no command ran within {seconds:g} s") from None
    if ECHO_PROBE in done.stdout:
        return
    said = done.stderr.decode(errors="replace").strip()
    if fault := refusal(said):
        raise fault
    if done.returncode == 255:
        raise BoardFault(f"the connection closed ({said[-200:]})")
    if done.returncode != 0:
        words = said or done.stdout.decode(errors="replace").strip()
        raise LinkRefused(
            f"the login works, but runs no command ({words[-200:] or f'status {done.returncode}'}); check the"
            " user's shell and its start-up files, such as ~/.bashrc"
        )
    raise LinkRefused(
        "a start-up file of the login, such as ~/.bashrc, reads the input that is meant for commands, or"
        " starts another shell; begin that file with `case $- in *i*) ;; *) return ;; esac`"
    )
