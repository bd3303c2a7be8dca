"""Brings the checkout and its build to a commit, and back to where they were."""

import time
from collections.abc import Callable
from pathlib import Path

from hilbench.bisection import processes
from hilbench.bisection.progress import Progress
from hilbench.bisection.repository import Repository
from hilbench.errors import InputError


class Checkout:
    def __init__(
        self,
        repository: Repository,
        progress: Progress,
        folder: Path,
        build: str | None,
        say: Callable[[str], None],
    ) -> None:
        """Raises InputError if moving it could lose work."""
        self._repository, self._progress, self._folder = repository, progress, folder
        self._build, self._say = build, say
        self._built: str | None = None
        if progress.home is not None and repository.head() in (progress.home, *progress.visited):
            repository.end_bisecting()  # a killed bisection left it so
            self._go_home()
        if progress.is_build_stale:
            say("warning: an earlier bisection left another commit's build here; build again before you test")
        if repository.is_bisecting:
            raise InputError("a `git bisect` is under way here; end it with `git bisect reset`")
        if changed := repository.changed_files():
            raise InputError(f"{', '.join(changed[:5])}: uncommitted changes; commit or stash them first")
        progress.home, progress.visited = None, []

    def enter(self) -> None:
        self._progress.home = self._repository.head()
        self._progress.save(self._folder)

    def move_to(self, commit: str) -> str:
        """Empty, or why the commit does not build."""
        if commit == self._built:
            return ""
        self._built = None
        self._progress.visited = [*self._progress.visited[-1:], commit]
        self._progress.is_build_stale |= self._build is not None
        self._progress.save(self._folder)
        self._check_out(commit)
        problem = self._run_build()
        self._built = None if problem else commit
        return problem

    def restore(self) -> None:
        """The build too, or the next test would measure another commit's program."""
        home = self._go_home()
        if self._progress.is_build_stale and self._build is not None:
            self._say(f"building {home} again; until that is done, the build is another commit's")
            if problem := self._run_build():
                self._say(f"warning: {home} is not built, because {problem}")
            else:
                self._progress.is_build_stale = False
                self._progress.save(self._folder)

    def _go_home(self) -> str:
        home = self._progress.home
        assert home is not None
        if self._repository.head() != home:
            self._check_out(home)
        self._progress.home, self._progress.visited = None, []
        self._progress.save(self._folder)
        return home

    def _check_out(self, name: str) -> None:
        if changed := self._repository.changed_files():
            patch = self._folder / f"changes-{time.time_ns()}.patch"
            self._repository.move_changes_to(patch)
            self._say(f"something changed {', '.join(changed[:5])}; that is undone, and kept in {patch}")
        self._repository.check_out(name)

    def _run_build(self) -> str:
        if self._build is None:
            return ""
        return processes.build(self._build, self._folder / "build.log")
