"""A run's judged tests, which wait on disk until the last test has ended and the reports are made."""

import hashlib
import json
import os
import shutil
from pathlib import Path

from hilbench.report.allure.results import results_in

LABEL = "hilbench.unfinished"
"""The label of an Allure result whose page is still to be made. Its value is `PendingPages.ticket`."""
LACKS_LABEL = "hilbench.lacks"
"""That of a test which was skipped for features that its board lacks. Its value says which."""

_PREFIX = "hilbench-backlog-"
_FACTS = "facts.json"
_NEARBY = "history_from_results"


class PendingPages:
    def __init__(self, results: Path, run: str) -> None:
        self.results, self._run = results, run
        self.folder = results / f"{_PREFIX}{run}"

    @classmethod
    def left_in(cls, results: Path) -> list["PendingPages"]:
        """Those of runs that were killed, or that left their plots to `hilbench report`."""
        return [cls(results, path.name.removeprefix(_PREFIX)) for path in sorted(results.glob(f"{_PREFIX}*"))]

    def open(self) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)

    def close(self) -> None:
        shutil.rmtree(self.folder, ignore_errors=True)

    @property
    def facts(self) -> dict[str, str]:
        """The run's commit, branch, link and history, as far as they are known."""
        path = self.folder / _FACTS
        return dict(json.loads(path.read_bytes())) if path.exists() else {}

    @property
    def history(self) -> str | None:
        """Its path. It may have moved together with the results, as in a CI job's artifacts."""
        facts = self.facts
        if (path := facts.get("history")) and not Path(path).exists() and _NEARBY in facts:
            moved = self.results.resolve() / facts[_NEARBY]
            return str(moved.resolve()) if moved.exists() else path
        return path

    def describe(self, **facts: str) -> None:
        if history := facts.get("history"):
            facts[_NEARBY] = os.path.relpath(Path(history).resolve(), self.results.resolve())
        self._write(_FACTS, json.dumps(facts))

    def ticket(self, nodeid: str) -> str:
        return f"{self._run}-{hashlib.sha256(nodeid.encode(errors='replace')).hexdigest()[:24]}"

    def add(self, nodeid: str, order: int, judged: str) -> None:
        """The text is empty for a test that ended without a verdict."""
        self._write(self.ticket(nodeid), f"{order}\n{judged}")

    def read(self, ticket: str) -> str:
        return (self.folder / ticket).read_text(encoding="utf-8").partition("\n")[2]

    def tickets(self) -> list[str]:
        """Of the tests that ended, in the order of their collection."""

        def order(path: Path) -> int:
            with path.open("rb") as file:
                return int(file.readline())

        return [path.name for path in sorted(self.folder.glob(f"{self._run}-*"), key=order)]

    def settle(self) -> dict[str, list[Path]]:
        """Closes the results that get no page, and returns the files of the others by ticket."""
        unfinished: dict[str, list[Path]] = {}
        for result in results_in(self.results):
            ticket = result.label(LABEL) or ""
            if not ticket.startswith(f"{self._run}-"):
                continue
            if not (self.folder / ticket).exists():
                # Allure would show the passed set-up of an interrupted test as a pass.
                result.set_status(
                    "broken", "Invalid measurement: the run was interrupted before this test ended"
                )
            elif self.read(ticket):
                unfinished.setdefault(ticket, []).append(result.path)
                continue
            result.drop_label(LABEL)
            result.save()
        return unfinished

    def _write(self, name: str, text: str) -> None:
        self.open()
        draft = self.folder / "draft"
        draft.write_text(text, encoding="utf-8")
        draft.replace(self.folder / name)
