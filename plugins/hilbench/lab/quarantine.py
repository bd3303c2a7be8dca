"""Counts each board's failures in a row, and takes one that has too many out of the run."""

from collections import defaultdict

from hilbench.errors import BoardFault
from hilbench.lab.config.targets import TargetConfig
from hilbench.text import count


class Quarantine:
    def __init__(self) -> None:
        self._boots: defaultdict[str, list[str]] = defaultdict(list)
        self._losses: defaultdict[str, list[str]] = defaultdict(list)

    def failed_to_boot(self, name: str, cause: str) -> None:
        self._boots[name].append(cause)

    def booted(self, name: str) -> None:
        self._boots[name].clear()

    def lost(self, name: str, cause: str) -> None:
        self._losses[name].append(cause)

    def measured(self, name: str) -> None:
        """A board that dies under load boots well every time, so only this clears its losses."""
        self._losses[name].clear()

    def count(self, name: str) -> int:
        return len(self._boots[name]) + len(self._losses[name])

    def is_quarantined(self, target: TargetConfig) -> bool:
        return self.count(target.name) >= target.settings.quarantine_after

    def refuse_if_quarantined(self, target: TargetConfig) -> None:
        if self.is_quarantined(target):
            failures, last = (
                self.count(target.name),
                (self._boots[target.name] or self._losses[target.name])[-1],
            )
            raise BoardFault(
                f"{target.name} is quarantined after {count(failures, 'failure')} in a row: {last}"
            )
