"""Finds the name under which a history knows a test, whose file may have been renamed or moved since.

A subject keeps the file name that it began with. The node ids of its runs say which files have used it.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import count, takewhile
from os.path import isfile, normpath
from pathlib import Path
from typing import Any, TypeVar

from hilbench.history.continuation import continued
from hilbench.history.database import Database
from hilbench.history.provenance import renamed_files, repository_root
from hilbench.history.run import Run
from hilbench.history.subject import Subject
from hilbench.measurement.model import Model
from hilbench.measurement.record import Record

_T = TypeVar("_T")
_USES = """
SELECT subjects.test, nodeid, account, commit_id, max(records.started) AS latest FROM subjects
CROSS JOIN records ON subject = subjects.id CROSS JOIN tests ON tests.id = records.test
CROSS JOIN runs ON runs.id = run
WHERE substr(subjects.test, instr(subjects.test, '::') + 2) = ? AND runs.uid != ?
GROUP BY subjects.test, nodeid ORDER BY latest
"""


class Source(Model):
    """Where a test is written, whatever pytest's root folder is."""

    project: str
    file: str
    """Relative to the project."""
    name: str
    """What follows the file in the node id, without pytest-repeat's turn."""
    namesakes: tuple[str, ...] = ()
    """The run's other files that have a test of this name."""

    def path(self, file: str) -> Path:
        return Path(normpath(Path(self.project, file)))


@dataclass(frozen=True)
class _Use:
    """The latest run in which one file used one subject."""

    saved_as: str
    file: Path | None
    """None if it is gone."""
    former: Path
    """Where the file was then."""
    commit: str


def subject_of(
    database: Database | None, run: Run, source: Source, record: Record, siblings: Sequence[Record]
) -> Subject:
    """The run's own rows do not count, so that the gate and the writer agree in any order of tests."""
    name = Subject.of(f"::{source.name}", record).test.removeprefix("::")
    uses = [_use(database, row, source) for row in database.rows(_USES, name, run.id)] if database else []
    subject = Subject.of(f"{_saved_as(source, uses)}::{source.name}", record, siblings)
    return continued(database, run.id, subject, record) if database else subject


def _use(database: Database, row: Any, source: Source) -> _Use:
    path, project = Path(row["nodeid"].partition("::")[0]), Path(source.project)
    former = Path(database.document(row["account"]).get("folder") or path.parent, path.name)
    # A node id is relative to the root folder of its own run, which may have been above ours.
    candidates = [Path(normpath(folder / path)) for folder in (project, *project.parents)]
    if former.is_relative_to(repository_root(project) or project):  # not in another checkout
        candidates.insert(0, former)
    file = next(filter(isfile, candidates), None)
    return _Use(row["test"].partition("::")[0], file, former, row["commit_id"])


def _saved_as(source: Source, uses: Sequence[_Use]) -> str:
    """`uses` are oldest first, so a subject belongs to the existing file that used it last."""
    file = source.path(source.file)
    latest = {use.file: use.saved_as for use in uses if use.file}
    owners = {use.saved_as: use.file for use in uses if use.file and latest[use.file] == use.saved_as}
    if file in latest and owners[latest[file]] == file:
        return latest[file]
    orphans = list({use.saved_as: use for use in uses if use.saved_as not in owners}.values())
    newcomers = {file, *(path for path in map(source.path, source.namesakes) if path not in latest)}
    if predecessor := _predecessor(file, newcomers, orphans, Path(source.project)):
        return predecessor.saved_as
    taken = {use.saved_as for use in uses}
    names = (source.file if number == 1 else f"{source.file} ({number})" for number in count(1))
    return next(name for name in names if name not in taken)


def _predecessor(file: Path, newcomers: set[Path], orphans: Sequence[_Use], project: Path) -> _Use | None:
    """Only if each of the two is the other's best match. No baseline is better than another test's."""
    is_ambiguous = len(orphans) > 1 or len(newcomers) > 1
    renames = {use: renamed_files(project, use.commit) if is_ambiguous else [] for use in orphans}

    def likeness(use: _Use, new: Path) -> tuple[bool, int]:
        is_renamed = any(
            to == new and use.former.parts[-len(old.parts) :] == old.parts for old, to in renames[use]
        )
        ends = zip(reversed(use.former.parts), reversed(new.parts), strict=False)
        return is_renamed, len(list(takewhile(lambda pair: pair[0] == pair[1], ends)))

    best = _only_best(orphans, lambda use: likeness(use, file))
    return best if best and _only_best(newcomers, lambda new: likeness(best, new)) == file else None


def _only_best(choices: Iterable[_T], score: Callable[[_T], tuple[bool, int]]) -> _T | None:
    scores = {choice: score(choice) for choice in choices}
    best = [choice for choice, value in scores.items() if value == max(scores.values())]
    return best[0] if len(best) == 1 else None
