"""One `hilbench bisect`, from taking the board to putting the checkout back."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from hilbench.bisection import processes
from hilbench.bisection.checkout import Checkout
from hilbench.bisection.exchange import RunRequest, Sample
from hilbench.bisection.progress import Progress, locked
from hilbench.bisection.repository import Repository
from hilbench.bisection.search import CommitSearch, Culprit
from hilbench.errors import BoardFault, InvalidMeasurement
from hilbench.history.wording import with_unit
from hilbench.text import count

_TRIES = 3


@dataclass(frozen=True)
class Bisection:
    good: str
    bad: str
    arguments: Sequence[str]
    build: str | None
    metric: str | None
    most_runs: int
    say: Callable[[str], None]

    def run(self, repository: Repository, *, afresh: bool) -> Culprit:
        """Raises InvalidMeasurement if no commit can be named. After a BoardFault, it can be resumed."""
        folder = repository.git_folder / "hilbench-bisect"
        with locked(folder), ExitStack() as stack:
            progress = Progress.load(folder)
            checkout = Checkout(repository, progress, folder, self.build, self.say)
            good, bad = repository.commit(self.good), repository.commit(self.bad)
            repository.require_range(good, bad)
            command = repr((good, bad, self.build, self.metric, self.arguments, Path.cwd()))
            digest = hashlib.sha256(command.encode(errors="backslashreplace")).hexdigest()
            if afresh or digest != progress.command:
                progress.command, progress.runs, progress.board = digest, {}, None
            elif made := sum(map(len, progress.runs.values())):
                self.say(f"resuming after {count(made, 'run')}; --afresh forgets them")
            checkout.enter()
            stack.callback(checkout.restore)
            holder = stack.enter_context(processes.holding(self.arguments, progress.board))
            progress.board = holder.board
            self.say(f"holding {holder.board.place}")
            runs = _SavedRuns(self, progress, folder, checkout, holder)
            try:
                culprit = CommitSearch(repository, runs, self.most_runs, self.say).find(good, bad)
            except InvalidMeasurement as error:
                if isinstance(error, BoardFault):
                    raise BoardFault(f"{error}; the same command resumes the bisection") from None
                progress.runs = {}
                raise
            progress.runs = {}
            return culprit


@dataclass(frozen=True)
class _SavedRuns:
    bisection: Bisection
    progress: Progress
    folder: Path
    checkout: Checkout
    holder: processes.Holder

    def run(self, commit: str, number: int, only: Sample | None) -> Sequence[Sample] | str:
        made = self.progress.runs.get(commit, [])
        if number < len(made):
            return made[number]
        found = self.checkout.move_to(commit) or self._measure(only)
        self.progress.runs[commit] = [*made, found]
        self.progress.save(self.folder)
        self.bisection.say(f"  {commit[:10]}: {found if isinstance(found, str) else _figures(found, only)}")
        return found

    def _measure(self, only: Sample | None) -> tuple[Sample, ...] | str:
        test, metric = (only.test, only.metric) if only else (None, self.bisection.metric)
        request = RunRequest(task="measure", board=self.holder.board, test=test, metric=metric)
        for _ in range(_TRIES):
            answer = processes.measure(self.bisection.arguments, request, self.folder / "pytest.log")
            self.holder.confirm()
            if not answer.problem:
                return answer.samples
        if answer.lab_fault:  # no fault of the commit's
            raise BoardFault(answer.problem)
        return answer.problem


def _figures(samples: Sequence[Sample], only: Sample | None) -> str:
    shown = [each for each in samples if only is None or each.key == only.key]
    return ", ".join(f"{each.metric} {with_unit(each.value, each.unit)}" for each in shown[:4])
