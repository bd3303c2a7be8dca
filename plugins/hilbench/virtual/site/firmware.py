"""The files that make a virtual board log in, boot and name its kernel as a place file expects."""

import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hilbench.board.switching.copies import leading_copies, sources
from hilbench.errors import InputError
from hilbench.payloads import payload
from hilbench.target.models import BoardModel
from hilbench.target.systems import System
from hilbench.virtual import host
from hilbench.virtual.vendors.images import BOOT_FILE, BootLoader, VendorImage

_JAILHOUSE = "/sys/devices/jailhouse/enabled"
_SECONDS_TO_STOP_AUTOBOOT = 2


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
    described: Sequence[System],
    uboot: Mapping[str, Any] | None,
    model: BoardModel,
    image: VendorImage | None = None,
) -> dict[str, str]:
    """The first system is the one that boots unless another is chosen. All run on the host's kernel."""
    if not described and uboot is None:
        return {}
    waits = uboot is not None or any(system.uboot for system in described)
    uboot = uboot or {}
    become = {str(number): _marks(system, image) for number, system in enumerate(described)}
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
    loader = _boot_loader(uboot, model, image)
    wait = _SECONDS_TO_STOP_AUTOBOOT if waits else 0.01
    variables = {
        "prompt": loader.prompt,
        "banner": loader.banner,
        "key": "" if loader.key == "\n" else loader.key[0],
        "early_wait": "" if loader.has_delay else wait,
        "boot_wait": wait if loader.has_delay else "",
        "menu": loader.menu,
    }
    firmware = "".join(f"{name}={shlex.quote(str(value))}\n" for name, value in variables.items())
    pretended = {command: f"{effect}; exit" for command, effect in effects.items()}
    files = {
        "/etc/bootloader": payload("virtual/bootloader.sh").read_text(),
        "/.board/firmware": f"{firmware}system_booted_by() {{\n{_case('$1', entries, ending=True)}}}\n",
        "/.board/become": f"#!/bin/sh\n{_making_needed_files(described, image)}{_case('$1', become)}",
        "/opt/board/bin/uname": payload("virtual/vendors/uname.sh").read_text(),
        "/opt/board/bin/sh": f'#!/bin/sh\n{_case("$2", pretended)}exec /bin/sh "$@"\n',
    }
    if any(system.expect.jailhouse for system in described):
        files[_JAILHOUSE] = "0\n"
    if any(system.expect.command_line for system in described):
        files["/proc/cmdline"] = "\n"
    return files


def _boot_loader(uboot: Mapping[str, Any], model: BoardModel, image: VendorImage | None) -> BootLoader:
    """The maker's, but for what the place file says of it."""
    usual = BootLoader(prompt=text_matching(model.uboot_prompt or "=> "), key=model.uboot_key or "\n")
    loader = image.boot_loader if image and image.boot_loader else usual
    return replace(
        loader,
        prompt=text_matching(uboot["prompt"]) if uboot.get("prompt") else loader.prompt,
        banner=text_matching(uboot["autoboot"]) if "autoboot" in uboot else loader.banner,
        key=uboot.get("interrupt") or loader.key,
        has_delay=loader.has_delay or not model.uboot_zero_delay,
    )


def _making_needed_files(described: Sequence[System], image: VendorImage | None) -> str:
    """A maker's /boot gains only what `needs` names. `commands` never run, so one text will do for all."""
    is_boot_known = image is not None and image.boot_files is not None
    copied = (path for system in described for path in sources(leading_copies(system.commands)))
    paths = [path for path in copied if not (is_boot_known and path.startswith("/boot/"))]
    paths += [path for system in described for path in system.needs]
    return (
        f"for file in {shlex.join(paths)}; do\n"
        f'    [ -e "$file" ] || {{ mkdir -p "${{file%/*}}/" && printf {shlex.quote(BOOT_FILE)} >"$file"; }}\n'
        "done\n"
    )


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


def _marks(system: System, image: VendorImage | None) -> str:
    expect = system.expect
    usual = "*" if image is None else image.realtime_release if expect.realtime else image.release
    release = (expect.release or usual).replace("*", "0-simulated").replace("?", "0")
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
