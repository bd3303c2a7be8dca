"""Reads a board's facts, and puts the board-side scripts on it."""

import re
import shlex
from dataclasses import dataclass

from hilbench.board import scripts
from hilbench.errors import BoardFault
from hilbench.link.protocol import Link

# openEuler writes PREEMPT_RT, and the RDK X3's older kernel PREEMPT RT.
_REALTIME = re.compile(r"\bPREEMPT[_ ]RT\b")
_DIVIDER = "changing"
_Pairs = list[tuple[str, str]]


@dataclass(frozen=True)
class Facts:
    workdir: str
    is_root: bool
    device_tree: list[str]
    """Its model, then its compatible strings."""
    thermal_files: dict[str, str]
    virtual_advice: str
    """What a virtual board says about getting the right to use SCHED_FIFO."""
    booted_as: str | None
    journal_folders: list[str]
    journal_entries: dict[str, _Pairs]
    """The steps of each change that has not been undone, by the path of its entry."""
    fingerprint: dict[str, object]


class Surveyor:
    def __init__(self, name: str, workdir: str | None) -> None:
        self._name = name
        self._wanted_workdir = workdir or ""
        self._last: Facts | None = None
        self._for_this_boot: _Pairs = []

    def survey(self, link: Link) -> Facts:
        facts = self._read_changing_facts(link, self._last) if self._last else None
        self._last = facts or self._read_all_facts(link)
        return self._last

    def _read_changing_facts(self, link: Link, last: Facts) -> Facts | None:
        """None if the board has rebooted, or lost its scripts, since it was last seen."""
        reply = link.query(
            f'workdir={shlex.quote(last.workdir)}; cd "$workdir/{scripts.folder_name()}" || exit\n'
            f'for script in {" ".join(scripts.sources())}; do [ -s "$script" ] || exit; done; . ./state.sh',
            20,
        )
        pairs = _pairs(reply.stdout)
        if ("boot_id", last.fingerprint["boot_id"]) in pairs and ("workdir", last.workdir) in pairs:
            return _facts([*self._for_this_boot, *pairs])
        return None

    def _read_all_facts(self, link: Link) -> Facts:
        name, sources = self._name, scripts.sources()
        # A power cut can leave files that exist and are empty.
        deployed = (
            f'cd "$workdir/{scripts.folder_name()}" && echo "scripts=$(cat {" ".join(sources)} | md5sum)"'
        )
        steps = (sources["facts.sh"], f"echo {_DIVIDER}", sources["state.sh"], deployed)
        reply = link.query("\n".join((f"set -- {shlex.quote(self._wanted_workdir)}", *steps)), 20)
        pairs = _pairs(reply.stdout)
        found = dict(pairs)
        if missing := _every(pairs, "missing"):
            raise BoardFault(
                f"{name} lacks {', '.join(missing)}; install BusyBox, or coreutils and util-linux"
            )
        if "workdir" not in found:
            raise BoardFault(
                f"{found.get('unusable')} on {name} is not a folder that this login owns and can write;"
                " remove it, or name another in the option 'workdir'"
            )
        if not found.get("boot_id"):
            raise BoardFault(f"{name} has no boot id, so a reboot would go unseen; mount /proc")
        if not found.get("scripts", "").startswith(scripts.digest()):
            _deploy(name, link, found["workdir"])
        self._for_this_boot = pairs[: pairs.index((_DIVIDER, ""))]
        return _facts(pairs)


def _pairs(output: bytes) -> _Pairs:
    return [line.partition("=")[::2] for line in output.decode(errors="replace").splitlines()]


def _every(pairs: _Pairs, key: str) -> list[str]:
    return [value for each, value in pairs if each == key]


def _journal_entries(pairs: _Pairs) -> dict[str, _Pairs]:
    entries: dict[str, _Pairs] = {}
    steps: _Pairs = []
    for key, value in pairs:
        if key == "entry":
            steps = entries[value] = []
        elif key == "step":
            steps.append(value.partition(" ")[::2])
    return entries


def _facts(pairs: _Pairs) -> Facts:
    found = dict(pairs)
    return Facts(
        workdir=found["workdir"],
        is_root=found.get("user_id") == "0",
        device_tree=_every(pairs, "device_tree"),
        thermal_files=dict(line.partition(":")[::2] for line in _every(pairs, "file")),
        virtual_advice=found.get("virtual", ""),
        booted_as=found.get("booted_as"),
        journal_folders=_every(pairs, "journal"),
        journal_entries=_journal_entries(pairs),
        fingerprint={
            **{key: found[key] for key in ("kernel", "machine", "boot_id", "command_line")},
            "virtual": "virtual" in found,
            "realtime": _REALTIME.search(found["kernel"]) is not None,
            "jailhouse": tuple(_every(pairs, "cell") or _every(pairs, "jailhouse")),
            "cpus": tuple(map(int, _every(pairs, "cpu"))),
            "memory": int(found.get("memory", 0)),
        },
    )


def _deploy(name: str, link: Link, workdir: str) -> None:
    folder = shlex.quote(f"{workdir}/{scripts.folder_name()}")
    files = scripts.writing(scripts.sources())
    reply = link.query(f"mkdir -p {folder} && cd {folder} || exit\n{files}", 60)
    if reply.status != 0:
        raise BoardFault(f"cannot write to {workdir} on {name} ({reply.complaint}); is it full?")
