"""The user's git checkout, and `git bisect` in it."""

import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from hilbench.errors import InputError

Mark = Literal["good", "bad", "skip"]


class Repository:
    def __init__(self, folder: Path) -> None:
        self._folder = self._start = folder
        self._folder = Path(self._git("rev-parse", "--show-toplevel"))
        self.git_folder = Path(self._git("rev-parse", "--absolute-git-dir"))

    def commit(self, name: str) -> str:
        try:
            return self._git("rev-parse", "--verify", "--end-of-options", f"{name}^{{commit}}")
        except InputError:
            raise InputError(
                f"git knows no commit {name!r} here; a shallow clone needs `git fetch`"
            ) from None

    def describe(self, commit: str) -> str:
        return self._git("log", "-1", "--no-show-signature", "--format=%h %s", commit, "--")

    def parents(self, commit: str) -> list[str]:
        return self._git("rev-parse", f"{commit}^@").split()

    def require_range(self, good: str, bad: str) -> None:
        if good == bad or self._git("rev-list", "-1", good, f"^{bad}", "--"):
            raise InputError(
                f"GOOD must come before BAD, and {good[:10]} is no ancestor of {bad[:10]};"
                " swap them, or take GOOD from `git merge-base`"
            )

    def head(self) -> str:
        """The branch, or else the commit."""
        return self._git("branch", "--show-current") or self.commit("HEAD")

    def changed_files(self) -> list[str]:
        return self._git("diff", "--name-only", "--ignore-submodules=untracked", "HEAD", "--").splitlines()

    def move_changes_to(self, patch: Path) -> None:
        self._git("diff", "--binary", "--no-color", "--no-ext-diff", f"--output={patch}", "HEAD", "--")
        self._git("reset", "--quiet", "--hard")

    def check_out(self, name: str) -> None:
        # git spares the folder that it runs in, which an old commit may lack.
        self._git(
            "-C",
            str(self._start),
            "checkout",
            "-q",
            "--recurse-submodules",
            "--no-overwrite-ignore",
            name,
            "--",
        )

    @property
    def is_bisecting(self) -> bool:
        return (self.git_folder / "BISECT_START").exists()

    def end_bisecting(self) -> None:
        if self.is_bisecting:
            self._git("bisect", "reset")

    def bisect(self, good: str, bad: str, mark_of: Callable[[str], Mark]) -> list[str]:
        """The first bad commit. After it come the skipped commits that may be the first instead."""
        goods, skipped = [good], set[str]()
        try:
            self._git("bisect", "start", "--no-checkout", bad, good, "--")
            while True:
                left = self._git("rev-list", bad, "--not", *goods, "--").split()
                if set(left) - skipped == {bad}:
                    return left
                commit = self.commit("BISECT_HEAD")
                mark = mark_of(commit)
                # 2 says that only skipped commits are left.
                self._git("bisect", mark, commit, also_fine=2)
                if mark == "bad":
                    bad = commit
                elif mark == "good":
                    goods.append(commit)
                else:
                    skipped.add(commit)
        finally:
            self.end_bisecting()

    def _git(self, *arguments: str, also_fine: int = 0) -> str:
        try:
            # In a session of its own, so that Ctrl-C at the terminal does not leave half a checkout.
            process = subprocess.Popen(
                ["git", *arguments],
                cwd=self._folder,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                errors="surrogateescape",
                start_new_session=True,
            )
        except OSError as error:
            raise InputError(f"git cannot be started: {error.strerror}; install it") from None
        try:
            output, errors = process.communicate()
        except KeyboardInterrupt:
            process.communicate()
            raise
        if process.returncode not in (0, also_fine):
            raise InputError(f"git failed in {self._folder}: {errors.strip()}")
        return output.strip()
