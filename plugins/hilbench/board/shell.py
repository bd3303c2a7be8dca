"""What the journal, the tuner and the tool bundle need of the board that owns them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from hilbench.link.protocol import Link
from hilbench.measurement.record import Fingerprint
from hilbench.target.access import Access
from hilbench.workloads.site import Completed


class BoardShell(Protocol):
    name: str
    workdir: str
    options: Mapping[str, object]
    access: Access
    fingerprint: Fingerprint

    @property
    def link(self) -> Link: ...

    @property
    def scripts(self) -> str: ...

    @property
    def privilege_advice(self) -> str: ...

    def script(self, name: str, *arguments: str) -> str: ...

    def run(self, command: str | Sequence[str], *, timeout: float = 60, check: bool = True) -> Completed: ...

    def put(self, local: str | Path, remote: str) -> None: ...

    def survey(self) -> None: ...
