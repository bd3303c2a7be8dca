"""Commands that run on a board beside a test, and end with it."""

import re
import secrets
import shlex
from collections.abc import Sequence

from hilbench.board.board import Board
from hilbench.errors import InvalidMeasurement
from hilbench.payloads import payload

# `ros2 launch` outlives its processes, and exits with 0 whatever became of them.
_LAUNCHED_DIED = re.compile(r"\[([^\s\[\]]+)-\d+\]: process has died \[pid \d+, (exit code -?\d+)")


class Detached:
    """One command, with all that it starts."""

    def __init__(self, group: "DetachedGroup", title: str) -> None:
        self.title = title
        self.folder = f"{group.folder}/{secrets.token_hex(6)}"
        self._group = group
        self._boot_id = group.board.boot_id
        self._final_output: str | None = None

    def __repr__(self) -> str:
        return f"<`{self.title}` on {self._group.board.name}>"

    @property
    def output(self) -> str:
        """stdout and stderr so far."""
        return self._read("output") if self._final_output is None else self._final_output

    def require_no_failure(self) -> None:
        """Raises InvalidMeasurement if it, or a process that it launched, failed."""
        if self._final_output is not None:
            return
        status = self._read("status").split()[:1]
        if self._has_rebooted():
            raise InvalidMeasurement(
                f"`{self.title}` ended when {self._group.board.name} was rebooted; stop it before the reboot"
            )
        if status not in ([], ["0"]):
            last_words = " / ".join(self.output.strip().splitlines()[-4:])[-500:] or "no output"
            raise InvalidMeasurement(
                f"`{self.title}` on {self._group.board.name} ended with status {status[0]}: {last_words}"
            )

        if death := _LAUNCHED_DIED.search(self.output):
            raise InvalidMeasurement(
                f"under `{self.title}` on {self._group.board.name}, {death[1]} died ({death[2]})"
            )

    def stop(self) -> None:
        """SIGINT to its process group, and after five seconds SIGKILL to whatever is left."""
        if self._final_output is None:
            self._final_output = "" if self._has_rebooted() else self._group.script("stop", self.folder)

    def _has_rebooted(self) -> bool:
        return self._group.board.boot_id != self._boot_id

    def _read(self, name: str) -> str:
        return self._group.board.run(f"cat {shlex.quote(self.folder)}/{name}", check=False).stdout


class DetachedGroup:
    """Those of one test."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self.folder = f"{board.workdir}/detached"
        self.members: list[Detached] = []
        self._install()

    def _install(self) -> None:
        board = self.board
        self._boot_id = board.boot_id
        board.put(payload("ros2/cli/detached.sh"), f"{self.folder}.sh")
        sweep = shlex.join(["sh", f"{self.folder}.sh", board.scripts, "sweep", self.folder])
        # In the board's journal, the sweep falls to the next test or run, whatever that is about.
        board.run(f"{sweep} && {board.script('tune.sh', board.workdir, 'detached', '!', sweep)}")

    def start(self, argv: Sequence[str], title: str, lifetime: float) -> Detached:
        if self.board.boot_id != self._boot_id:
            self._install()
        self.members.append(member := Detached(self, title))
        self.script("start", member.folder, str(round(lifetime) + 1), *argv)
        return member

    def require_no_failure(self) -> None:
        for member in self.members:
            member.require_no_failure()

    def script(self, *arguments: str) -> str:
        return self.board.run(["sh", f"{self.folder}.sh", self.board.scripts, *arguments]).stdout
