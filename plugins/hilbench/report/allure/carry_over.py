"""Allure's own history, kept as it stood after each of the last runs.

Allure counts every build as a run. Each build therefore starts from what the run before it left.
"""

import hashlib
import json
import re
import shutil
from pathlib import Path

from hilbench.report.allure.results import results_in

_KEPT = 5
_NAME = re.compile(r"\d{16}-[0-9a-f]{12}")


class CarryOver:
    def __init__(self, folder: Path, results: Path) -> None:
        self._folder = folder
        stops = {result.path.name: int(result.fields.get("stop", 0)) for result in results_in(results)}
        digest = hashlib.sha256(json.dumps(sorted(stops)).encode()).hexdigest()[:12]
        self._run = f"{max(stops.values(), default=0):016d}-{digest}"

    def restore(self, history: Path) -> None:
        earlier = [path for path in _saved(self._folder) if path.name < self._run and _is_whole(path)]
        if earlier:
            shutil.copytree(earlier[-1], history)
        else:
            history.mkdir()

    def save(self, history: Path) -> None:
        draft, final = self._folder / f"draft-{self._run}", self._folder / self._run
        shutil.copytree(history, draft, dirs_exist_ok=True)
        shutil.rmtree(final, ignore_errors=True)
        draft.rename(final)
        for path in _saved(self._folder)[:-_KEPT]:
            shutil.rmtree(path)


def folder_for(trends: Path, generation: int, boards: set[str]) -> Path:
    """Runs on virtual boards alone have their own. One in which no board came up follows the latest."""
    real, virtual = trends / f"allure-{generation}", trends / f"allure-{generation}-virtual"
    if boards:
        return real if "real" in boards else virtual
    return max(real, virtual, key=lambda folder: [path.name for path in _saved(folder)[-1:]])


def _saved(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if _NAME.fullmatch(path.name))


def _is_whole(saved: Path) -> bool:
    """A CI cache may come back cut short, which would otherwise break every later build."""
    try:
        for path in saved.iterdir():
            data = path.read_bytes()
            for document in data.splitlines() if path.suffix == ".jsonl" else [data]:
                json.loads(document)
    except (OSError, ValueError):
        return False
    return True
