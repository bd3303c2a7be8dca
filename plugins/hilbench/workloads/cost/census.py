"""The descendants that snapshots miss: zombies, late children, and the faults of those that have ended.

Reads the output of `fixtures/cost/family.sh census`.
"""

import re
from dataclasses import dataclass

from hilbench.errors import InvalidMeasurement

_TICKS = 100
_SIGCHLD = 1 << 16
_UPTIME = re.compile(r"^(\d+\.\d+) \d+\.\d+$", re.MULTILINE)
_STAT = re.compile(r"^(\d+) \((.*)\) (\S(?: -?\d+){31,})$", re.MULTILINE)


@dataclass(frozen=True)
class Census:
    seconds: float
    cpu_time: float
    minor_faults: int
    major_faults: int
    children_ended: bool
    members: frozenset[int]
    """At the end."""
    discarding: tuple[str, ...]
    """Processes that ignore SIGCHLD: the kernel drops their children's figures."""


def read_census(text: str) -> Census:
    parts = _UPTIME.split(text)
    if len(parts) != 5 or float(parts[3]) <= float(parts[1]):
        raise InvalidMeasurement("the list of the measured processes did not come back whole")
    # Numbered as in proc(5), where the first field after the state is the fourth.
    before, after = (
        {
            (int(pid), name): dict(enumerate(map(int, rest.split()[1:]), 4))
            for pid, name, rest in _STAT.findall(part)
        }
        for part in parts[2::2]
    )

    def growth(*fields: int) -> int:
        first, last = (sum(stat[n] for stat in each.values() for n in fields) for each in (before, after))
        return last - first

    return Census(
        seconds=float(parts[3]) - float(parts[1]),
        cpu_time=growth(14, 15, 16, 17) / _TICKS,
        minor_faults=growth(10, 11),
        major_faults=growth(12, 13),
        children_ended=growth(11) > 0,
        members=frozenset(pid for pid, _ in after),
        discarding=tuple(
            sorted({name for (_, name), stat in (before | after).items() if stat[33] & _SIGCHLD})
        ),
    )
