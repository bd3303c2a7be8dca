"""What makes two measurements the same one, taken again."""

import hashlib
import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from hilbench.measurement.record import RECORDED, Record
from hilbench.text import escaped, unescaped

KEY = ("experiment", "place", "model", "virtual", "os")


@dataclass(frozen=True)
class Subject:
    """Kernel, image, tuning and tools are left out: they are what changes."""

    experiment: str
    """A digest of the test, the measurement's name, and the settings and loads that it began with."""
    place: str
    model: str
    virtual: bool
    os: str
    test: str
    """The node id without board, system and turn. Its file is the one in which the test's history began."""
    measurement: str

    @classmethod
    def of(cls, nodeid: str, record: Record, siblings: Sequence[Record] = ()) -> "Subject":
        """`siblings` are the test's records. Those that only their order tells apart are numbered."""
        board = record.board
        test = without_parameters(nodeid, (board.name, board.os))
        alike = [other.id for other in siblings if _setup(other) == _setup(record)]
        repeat = alike.index(record.id) if record.id in alike else 0
        measurement = f"{record.name or ''} #{repeat + 1}".strip() if repeat else record.name or ""
        if record.is_recorded:  # so that each view of the history says it
            measurement = f"{measurement} ({RECORDED})".strip()
        return cls(
            experiment=digest(test, measurement, _setup(record)),
            place=board.place or board.name,
            model=board.model or "",
            virtual=board.virtual,
            os=board.os or "",
            test=test,
            measurement=measurement,
        )

    @classmethod
    def from_row(cls, row: Any) -> "Subject":
        texts: dict[str, Any] = {
            name: row[name] for name in (*KEY, "test", "measurement") if name != "virtual"
        }
        return cls(**texts, virtual=bool(row["virtual"]))

    def row(self) -> dict[str, Any]:
        return asdict(self)

    @property
    def board(self) -> str:
        remarks = ", ".join(filter(None, (self.os, "virtual" if self.virtual else "")))
        return f"{self.place} ({remarks})" if remarks else self.place

    @property
    def title(self) -> str:
        name = unescaped(self.test.split("::", 1)[-1])
        return f"{name} {self.measurement}".strip()


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]


def _setup(record: Record) -> list[object]:
    return [record.name, record.workload, _set(record.settings), [_set(load) for load in record.loads]]


def _set(settings: object) -> object:
    """Without what is unset."""
    if isinstance(settings, dict):
        return {name: _set(value) for name, value in settings.items() if value is not None}
    return settings


def without_parameters(nodeid: str, words: Iterable[str | None]) -> str:
    """Takes the last of each word out of the brackets."""
    # xdist's --dist loadgroup appends the group.
    name, parameters = re.sub(r"(?<=\])@[^\]]*$", "", nodeid), ""
    if name.endswith("]") and (start := name.find("[", max(name.find("::"), 0))) >= 0:
        name, parameters = name[:start], f"-{name[start + 1 : -1]}-"
    for word in filter(None, words):
        for spelling in dict.fromkeys((word, escaped(word))):
            before, found, after = parameters.rpartition(f"-{spelling}-")
            parameters = f"{before}-{after}" if found else parameters
    return f"{name}[{parameters[1:-1]}]" if parameters[1:-1] else name
