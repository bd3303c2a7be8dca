"""The way to a board's shell."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import BinaryIO, Protocol

from hilbench.errors import BoardFault
from hilbench.link.heartbeats import OnBeat

READ_BOOT_ID = "cat /proc/sys/kernel/random/boot_id"
# A login that is not interactive often lacks the folders where tools get installed.
PRELUDE = 'PATH="$PATH:/usr/local/bin:/usr/local/sbin:/usr/sbin:/sbin"; export PATH\n'


class LinkLost(BoardFault):
    """The link closed, fell silent or garbled a message beyond repair. The board may be fine."""


class LinkRefused(BoardFault):
    """The board is alive, but a setting on it or on the host is in the way. The text has the remedy."""


class CommandTimeout(BoardFault):
    """A command outlasted its timeout."""


@dataclass(frozen=True)
class Reply:
    status: int
    stdout: bytes
    stderr: bytes

    @property
    def complaint(self) -> str:
        text = (self.stderr.strip() or self.stdout.strip()).decode(errors="backslashreplace")
        return " / ".join(text.splitlines()[-4:])[-500:] or f"exit status {self.status}"


class Link(Protocol):
    @property
    def kind(self) -> str:
        """For messages: `SSH`, `the serial console`."""

    @property
    def answers(self) -> dict[bytes, bytes] | None:
        """What to type at a script's prompts. None where the link has no terminal."""

    def run(self, script: str, timeout: float) -> Reply:
        """Returns exactly what the script printed, or raises. More than the limit is TooMuchOutput."""

    def query(self, script: str, timeout: float) -> Reply:
        """A quicker `run`, with no limit, in a shell that stays open. Leave nothing that may print later."""

    def listen(self, script: str, silence: float, on_beat: OnBeat) -> Reply:
        """A `query` whose script prints heartbeats, for as long as they come."""

    def write(self, source: BinaryIO, path: str) -> None:
        """Stores the bytes in a file. The caller verifies it."""

    def close(self) -> None: ...


class ScriptRunner(ABC):
    """For a link that runs a query and a followed script in one way."""

    kind: str

    def query(self, script: str, timeout: float) -> Reply:
        return self._script(script, timeout, None)

    def listen(self, script: str, silence: float, on_beat: OnBeat) -> Reply:
        try:
            return self._script(script, silence, on_beat)
        except CommandTimeout:
            raise LinkLost(f"no heartbeat over {self.kind} for {silence:g} s") from None

    @abstractmethod
    def _script(self, script: str, timeout: float, on_beat: OnBeat | None) -> Reply:
        """With `on_beat`, each heartbeat restarts the timeout."""
