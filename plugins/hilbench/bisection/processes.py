"""The programs that a bisection starts: the build, pytest, and a pytest that only holds the board."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from hilbench.bisection.exchange import ANSWER, PLUGIN, REQUEST, VARIABLE, HeldBoard, RunAnswer, RunRequest
from hilbench.errors import BoardFault, InputError

_LINES_SHOWN = 15
_USAGE_ERRORS = (2, 4, 5)


def build(command: str, log: Path) -> str:
    """Empty if it worked, or else the end of its output."""
    with log.open("wb") as output, _started(command, output, shell=True) as process:
        status = process.wait()
    return f"the build exited with {status}:{_end_of(log)}" if status else ""


def measure(arguments: Sequence[str], request: RunRequest, log: Path) -> RunAnswer:
    with log.open("wb") as output, _pytest(arguments, request, output) as (process, answer):
        process.wait()
        found = RunAnswer.model_validate_json(answer.read_bytes()) if answer.exists() else RunAnswer()
    if found.samples or found.problem:
        return found
    wanted = request.metric or "figure that has a limit"
    return RunAnswer(problem=f"no test gave a {wanted}:{_end_of(log)}")


class Holder:
    def __init__(self, process: "subprocess.Popen[bytes]", board: HeldBoard) -> None:
        self._process, self.board = process, board

    def confirm(self) -> None:
        if self._process.poll() is not None:
            raise BoardFault(f"the lock on {self.board.place} was lost")


@contextmanager
def holding(arguments: Sequence[str], board: HeldBoard | None) -> Iterator[Holder]:
    """pytest knows best which board the arguments mean. It lets go when its input ends, as when we die."""
    request = RunRequest(task="hold", board=board and board.model_copy(update={"owner": ""}))
    quiet = [*arguments, "--verbosity=-2", "--no-header", "--capture=no"]
    with _pytest(quiet, request, None, stdin=subprocess.PIPE) as (process, answer):
        while not answer.exists():
            if process.poll() is not None:
                kind = InputError if process.returncode in _USAGE_ERRORS else BoardFault
                raise kind("pytest could not take a board for these arguments; its message is above")
            time.sleep(0.1)
        try:
            yield Holder(process, HeldBoard.model_validate_json(answer.read_bytes()))
        finally:
            process.communicate()


@contextmanager
def _pytest(
    arguments: Sequence[str], request: RunRequest, output: IO[bytes] | None, **options: Any
) -> Iterator[tuple["subprocess.Popen[bytes]", Path]]:
    with TemporaryDirectory(prefix="hilbench-bisect-") as folder:
        Path(folder, REQUEST).write_text(request.model_dump_json(), encoding="utf-8")
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-p",
            PLUGIN,
            *arguments,
            "-n0",
            f"-ocache_dir={folder}/cache",
        ]
        # Python tells stale bytecode by size and second, which two commits of a file may share.
        variables = {**os.environ, VARIABLE: folder, "PYTHONDONTWRITEBYTECODE": "1"}
        with _started(command, output, env=variables, **options) as process:
            yield process, Path(folder, ANSWER)


@contextmanager
def _started(
    command: str | Sequence[str], output: IO[bytes] | None, stdin: int = subprocess.DEVNULL, **options: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """Whoever interrupts us, it is interrupted once, and gets its time to clean up."""
    process = subprocess.Popen(
        command, stdin=stdin, stdout=output or 2, stderr=subprocess.STDOUT, start_new_session=True, **options
    )
    try:
        yield process
    finally:
        if process.poll() is None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGTERM)
        process.wait()


def _end_of(log: Path) -> str:
    lines = log.read_text(errors="replace").splitlines()
    return "".join(f"\n  {line}" for line in lines[-_LINES_SHOWN:])
