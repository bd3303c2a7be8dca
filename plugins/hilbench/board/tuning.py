"""Changes to a board's kernel settings: journalled on the board, read back, and undone."""

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from typing import Annotated, NamedTuple

from pydantic import Field, StringConstraints

from hilbench.board.journal import Journal
from hilbench.board.shell import BoardShell
from hilbench.errors import InputError, InvalidMeasurement
from hilbench.link.protocol import Reply
from hilbench.workloads.settings import Count, Settings

_CPU = "/sys/devices/system/cpu"
_GOVERNORS = f"{_CPU}/cpufreq/policy*/scaling_governor"
_BOOST = f"{_CPU}/cpufreq/boost"
# State 0 only waits for an interrupt, and wakes at once.
_IDLE = f"{_CPU}/cpu[0-9]*/cpuidle/state[1-9]*/disable"
_AFFINITIES = "/proc/irq/[0-9]*/smp_affinity_list"
_OneLine = Annotated[str, StringConstraints(pattern=r"^[^\n]+$")]
_SysctlName = Annotated[str, StringConstraints(pattern=r"^[\w-]+([./][\w-]+)+$")]


class Tuning(Settings):
    governor: Annotated[str, StringConstraints(pattern=r"^[\w-]+$")] | None = None
    boost: bool | None = None
    idle_states: bool | None = None
    """False keeps the CPUs out of their deeper sleep states."""
    irq_affinity: dict[Count | _OneLine, Count | Annotated[list[Count], Field(min_length=1)]] = {}
    """CPUs for each interrupt, by its number or its name in /proc/interrupts."""
    sysctls: dict[_SysctlName, int | _OneLine] = {}


class _Change(NamedTuple):
    path: str
    value: str


class Tuner:
    """It can take its tunings back while another test borrows the board, and make them again."""

    def __init__(self, board: BoardShell, journal: Journal) -> None:
        self._board = board
        self._journal = journal
        self._tunings: list[tuple[Tuning, ExitStack]] = []
        self._other_changes = 0
        self._levels: list[tuple[list[_Change], list[str]]] = []

    @property
    def in_effect(self) -> dict[str, str]:
        """The value that each tuned file should hold now."""
        return {change.path: change.value for changes, _ in self._levels for change in changes}

    @property
    def notes(self) -> list[str]:
        return [*(note for _, notes in self._levels for note in notes), *self._journal.notes]

    @property
    def tunings(self) -> tuple[Tuning, ...]:
        """Those of the open `tuned` blocks, the outermost first."""
        return tuple(tuning for tuning, _ in self._tunings)

    @property
    def depth(self) -> int:
        """How many `tuned` blocks are open."""
        return len(self._tunings)

    @property
    def can_pause(self) -> bool:
        return not self._other_changes

    @contextmanager
    def applied(self, tuning: Tuning) -> Iterator[None]:
        with ExitStack() as stack:
            stack.enter_context(self._in_effect(tuning))
            self._tunings.append((tuning, stack))
            try:
                yield
            finally:
                self._tunings.pop()

    def pause(self) -> None:
        for _, stack in reversed(self._tunings):
            stack.close()

    def resume(self) -> None:
        for tuning, stack in self._tunings:
            stack.enter_context(self._in_effect(tuning))

    @contextmanager
    def _in_effect(self, tuning: Tuning) -> Iterator[None]:
        current = self._read(tuning)
        notes: list[str] = []
        changes = list(self._changes(tuning, current, notes))
        needed = [change for change in changes if not same(current[change.path], change.value)]
        with ExitStack() as stack:
            if needed:
                reply = stack.enter_context(self._journal.setting(current, dict(needed)))
                self._require_taken(reply, needed, current)
            self._levels.append((changes, notes))
            stack.callback(self._levels.pop)
            yield

    @contextmanager
    def journalled(self, undo: str, *, until_reboot: bool) -> Iterator[None]:
        """For any other change: `undo` is one line of shell text that takes it back."""
        if not isinstance(undo, str) or undo.splitlines() != [undo] or not undo.strip():
            raise InputError(f"the text that undoes a change must be one line, not {undo!r}")
        with self._journal.command(undo, until_reboot=until_reboot):
            self._other_changes += 1
            try:
                yield
            finally:
                self._other_changes -= 1

    def _require_taken(self, reply: Reply, changes: Sequence[_Change], current: Mapping[str, str]) -> None:
        now = _values(reply.stdout.decode(errors="replace"))
        for path, value in changes:
            if not same(now.get(path, ""), value):
                offered = current.get(path.replace("scaling_governor", "scaling_available_governors"), "")
                choice = f"; its governors are {offered}" if path.endswith("governor") and offered else ""
                said = reply.stderr.decode(errors="replace").strip().partition("\n")[0]
                raise InvalidMeasurement(
                    f"cannot tune {self._board.name}: {path} reads {now.get(path, current[path])!r}, not"
                    f" {value!r}{f' ({said})' if said else ''}{choice}{self._board.privilege_advice}"
                )

    def _read(self, tuning: Tuning) -> dict[str, str]:
        patterns = [_GOVERNORS, _GOVERNORS.replace("governor", "available_governors"), _BOOST]
        patterns += [_IDLE] if tuning.idle_states is not None else []
        patterns += [_AFFINITIES] if tuning.irq_affinity else []
        patterns += map(_sysctl_path, tuning.sysctls)
        return _values(self._board.run(f"grep -sH '' {' '.join(patterns)}", check=False).stdout)

    def _changes(self, tuning: Tuning, current: Mapping[str, str], notes: list[str]) -> Iterator[_Change]:
        name = self._board.name
        # Where a board lacks the mechanism, the steady setting is the one that it has anyway.
        for setting, ending, value, steady, mechanism in (
            (tuning.governor, "/scaling_governor", tuning.governor, "performance", "frequency governor"),
            (tuning.boost, "/cpufreq/boost", str(int(bool(tuning.boost))), "0", "boost switch"),
            (tuning.idle_states, "/disable", str(int(not tuning.idle_states)), "1", "deeper idle states"),
        ):
            if setting is None:
                continue
            paths = [path for path in current if path.startswith(_CPU) and path.endswith(ending)]
            if not paths and value != steady:
                raise InvalidMeasurement(f"cannot tune {name}: it has no {mechanism}")
            if not paths:
                notes.append(f"{name} has no {mechanism} to set")
            yield from (_Change(path, str(value)) for path in paths)
        wanted = {_sysctl_path(key): (f"sysctl {key}", str(value)) for key, value in tuning.sysctls.items()}
        for key, cpus in tuning.irq_affinity.items():
            for number in self._interrupts(key):
                wanted[f"/proc/irq/{number}/smp_affinity_list"] = (f"interrupt {key}", _cpu_list(cpus))
        for path, (what, value) in wanted.items():
            if path not in current:
                raise InvalidMeasurement(f"cannot tune {name}: it has no {what} ({path})")
            yield _Change(path, value)

    def _interrupts(self, key: int | str) -> list[int]:
        if isinstance(key, int):
            return [key]
        table = self._board.run("cat /proc/interrupts").stdout
        rows = re.findall(r"^ *(\d+):(.*)$", table, re.MULTILINE)
        numbers = [int(number) for number, rest in rows if key in re.split(r"[\s,]+", rest)]
        if not numbers:
            raise InvalidMeasurement(f"cannot tune {self._board.name}: /proc/interrupts names no {key!r}")
        return numbers


def same(first: str, second: str) -> bool:
    """The kernel answers with tabs where it was given spaces."""
    return first.split() == second.split()


def _values(listing: str) -> dict[str, str]:
    return dict(line.partition(":")[::2] for line in listing.splitlines())


def _sysctl_path(name: str) -> str:
    return shlex.quote("/proc/sys/" + (name if "/" in name else name.replace(".", "/")))


def _cpu_list(cpus: int | Sequence[int]) -> str:
    """As the kernel prints it: 0-2,5."""
    chosen = sorted({cpus} if isinstance(cpus, int) else set(cpus))
    starts = [cpu for cpu in chosen if cpu - 1 not in chosen]
    ends = [cpu for cpu in chosen if cpu + 1 not in chosen]
    return ",".join(
        str(low) if low == high else f"{low}-{high}" for low, high in zip(starts, ends, strict=True)
    )
