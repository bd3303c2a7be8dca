"""Saves each test as it ends, on a thread, so that no board waits for a disk or for another writer."""

import json
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

from hilbench.history.database import HistoryError
from hilbench.history.run import Run
from hilbench.history.store import History


class Writer:
    def __init__(self, path: Path, run: Run) -> None:
        self._path = path
        self._run = run
        self._thread = ThreadPoolExecutor(1, "hilbench-history")
        self._history: History | None = None
        self._unsaved: list[str] = []
        self._lost: list[str] = []
        self._error: Exception | None = None

    def add(
        self, judged: str, context: Mapping[str, str], source: Mapping[str, object] | None = None
    ) -> None:
        added = {"context": context, "source": source}
        self._thread.submit(lambda: self._save(json.dumps(json.loads(judged) | added)))

    def finish(self, complete: bool) -> str:
        """Waits until all is written. Returns what went wrong, if anything."""
        problem = self._thread.submit(self._finish, complete).result()
        self._thread.shutdown()
        return "\n".join([*self._lost, problem]).strip()

    def _save(self, *tests: str) -> None:
        """What cannot be written now is tried again with the next test."""
        self._unsaved += tests
        try:
            self._history = self._history or History(self._path, write=True)
            self._history.save(self._run, *self._unsaved)
        except HistoryError as error:
            self._error = error
        except Exception as error:  # this test's fault, so it must not hold up the others
            self._lost += [f"a test could not be saved: {error!r}"]
            del self._unsaved[len(self._unsaved) - len(tests) :]
        else:
            self._unsaved.clear()

    def _finish(self, complete: bool) -> str:
        self._run = replace(self._run, complete=complete)
        self._save()
        if self._history:
            self._history.close()
        if not self._unsaved:
            return ""
        problem = f"{len(self._unsaved)} of this run's tests could not be saved: {self._error}"
        try:
            spare = Path(tempfile.mkdtemp(prefix="hilbench-"), "history.db")
            with History(spare, write=True) as history:
                history.save(self._run, *self._unsaved)
        except Exception:
            return problem
        return f"{problem}\nThey are kept in another file; add them with: hilbench history merge {spare}"
