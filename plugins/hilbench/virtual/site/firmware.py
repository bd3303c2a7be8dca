"""The files that make a virtual board log in, boot and name its kernel as a place file expects."""

import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from typing import Any

from hilbench.errors import InputError
from hilbench.payloads import payload
from hilbench.target.models import BoardModel
from hilbench.target.systems import System
from hilbench.virtual import host

_JAILHOUSE = "/sys/devices/jailhouse/enabled"
_SECONDS_TO_STOP_AUTOBOOT = 2
_UNAME = """#!/bin/sh
[ "$1" = -srv ] && [ -s /.board/kernel ] || exec /.host/usr/bin/uname "$@"
cat /.board/kernel
"""


def logins(passwords: Mapping[str, str], prompt: str | None) -> dict[str, str]:
    """Each user is root by another name, since an ordinary user's namespace holds only one id."""
    users = {"root": "hilbench", **passwords}
    for user in users:
        if not re.fullmatch(r"\w[\w.-]*", user, re.ASCII):
            raise InputError(f"a virtual board cannot have the user {user!r}")
    accounts = "".join(f"{user}:x:0:0::/root:/etc/init.d/shell.sh\n" for user in users)
    files = {
        "/etc/passwd": accounts + "nobody:x:65534:65534:nobody:/:/bin/false\n",
        "/etc/shadow": "".join(f"{user}:{_hashed(word)}:20000::::::\n" for user, word in users.items()),
        "/.board/ssh-passwords": "",
    }
    return files | ({"/.board/prompt": f"{text_matching(prompt)}\n"} if prompt else {})


def systems(
    described: Sequence[System], uboot: Mapping[str, Any] | None, model: BoardModel
) -> dict[str, str]:
    """The first system is the one that boots unless another is chosen. All run on the host's kernel."""
    if not described and uboot is None:
        return {}
    waits = uboot is not None or any(system.uboot for system in described)
    uboot = uboot or {}
    become = {str(number): _marks(system) for number, system in enumerate(described)}
    effects: dict[str, str] = {}
    entries: dict[str, str] = {}
    for number, system in enumerate(described):
        # Systems may share their first commands; those that tell one apart choose it.
        others = {
            text for other in described if other.commands != system.commands for text in other.commands or ()
        }
        for command in system.commands or ():
            effects.setdefault(command, ":" if command in others else f"echo {number} >/root/.default-system")
        for command in system.after_boot:
            effects[command] = f"echo 1 >{_JAILHOUSE}" if system.expect.jailhouse else ":"
        if isinstance(system.uboot, str):
            entries.setdefault(str(uboot.get("boot_commands", {}).get(system.uboot)), f"echo {number}")
        elif system.uboot:
            entries.setdefault("\n".join(system.uboot), f"echo {number}")
    key = uboot.get("interrupt") or model.uboot_key or "\n"
    variables = {
        "prompt": text_matching(uboot.get("prompt") or model.uboot_prompt or "=> "),
        "banner": text_matching(uboot["autoboot"]) if "autoboot" in uboot else "Hit any key to stop autoboot",
        "key": "" if key == "\n" else key[0],
        "boot_wait": _SECONDS_TO_STOP_AUTOBOOT if waits else 0.01,
    }
    firmware = "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in variables.items())
    pretended = {command: f"{effect}; exit" for command, effect in effects.items()}
    files = {
        "/etc/bootloader": payload("virtual/bootloader.sh").read_text(),
        "/.board/firmware": f"{firmware}system_booted_by() {{\n{_case('$1', entries, ending=True)}}}\n",
        "/.board/become": f"#!/bin/sh\n{_case('$1', become)}",
        "/opt/board/bin/uname": _UNAME,
        "/opt/board/bin/sh": f'#!/bin/sh\n{_case("$2", pretended)}exec /bin/sh "$@"\n',
    }
    if any(system.expect.jailhouse for system in described):
        files[_JAILHOUSE] = "0\n"
    if any(system.expect.command_line for system in described):
        files["/proc/cmdline"] = "\n"
    return files


def text_matching(pattern: str) -> str:
    """Something that a prompt's regular expression accepts."""
    text = re.sub(r"\(\?[a-z]+\)|^\^|(?<!\\)\$$", "", pattern)
    text = re.sub(r"(?<!\\)\((?:\?:)?([^|()]*)[^()]*\)[?*+]?", r"\1", text)
    text = re.sub(r"(?<!\\)(?:\[\^[^]]+\]|\[\\w[^]]*\]|\\[wS]|\.)[*+]\??", "board", text)
    text = re.sub(r"(?<!\\)\[\\?([^]])[^]]*\][?*+]?", r"\1", text)
    text = re.sub(r"\\(.)[?*+]?", lambda match: {"s": " ", "d": "0"}.get(match[1], match[1]), text)
    try:
        for candidate in "root@board:~# ", text, text.partition("|")[0], pattern:
            if re.fullmatch(pattern, candidate):
                return candidate
    except re.error as error:
        raise InputError(f"the prompt {pattern!r} is not a regular expression: {error}") from None
    raise InputError(f"a virtual board cannot work out a prompt that matches {pattern!r}; simplify it")


def _marks(system: System) -> str:
    expect = system.expect
    release = (expect.release or "*").replace("*", "0-simulated").replace("?", "0")
    build = "SMP PREEMPT_RT" if expect.realtime else "SMP"
    kernel = f"Linux {release} #1 {build} (simulated)"
    script = f"echo {shlex.quote(kernel)} >/.board/kernel"
    if expect.command_line:
        script += f"; echo {shlex.quote(expect.command_line)} >/proc/cmdline"
    return script


def _case(word: str, actions: Mapping[str, str], *, ending: bool = False) -> str:
    start = "*" if ending else ""
    arms = (f"{start}{shlex.quote(text)}) {action} ;;\n" for text, action in actions.items())
    return f'case "{word}" in\n{"".join(arms)}esac\n'


def _hashed(password: str) -> str:
    if not password:
        return ""
    command = ["busybox", "mkpasswd", "-m", "sha256", "-P", "0"]
    return subprocess.check_output(command, input=password, env=host.ENVIRONMENT, text=True).strip()
