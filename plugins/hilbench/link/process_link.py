"""A link through a local process: an SSH client, or the host's own shell."""

import os
import re
import secrets
import shlex
from collections.abc import Callable, Sequence
from typing import BinaryIO

from hilbench.errors import BoardFault
from hilbench.link.channel import ShellChannel, framed
from hilbench.link.heartbeats import OnBeat
from hilbench.link.output_limit import most_bytes
from hilbench.link.protocol import PRELUDE, LinkLost, LinkRefused, Reply, ScriptRunner

_SLOWEST_BYTES_PER_SECOND = 50_000
_OPENING_ATTEMPTS = 3


class ProcessLink(ScriptRunner):
    answers = None

    def __init__(
        self, kind: str, prefix: Sequence[str], refusal: Callable[[str], LinkRefused | None] = lambda _: None
    ) -> None:
        """`prefix`, followed by one argument of shell text, runs that text at the far end.

        `refusal` is given what the process said, if the text did not run.
        """
        self._refusal = refusal
        self.kind = kind
        self._prefix = list(prefix)
        self._idle: list[ShellChannel] = []

    def run(self, script: str, timeout: float) -> Reply:
        """On a channel of its own, so that what it leaves running cannot print into a later reply."""
        # Ended now, not by our hanging up: Dropbear would then close the next channel as it opens.
        channel, reply = self._exchange(
            self._open_shell, _contained(script), timeout, None, then="exit\n", most=most_bytes()
        )
        channel.close()
        return reply

    def write(self, source: BinaryIO, path: str) -> None:
        def open_copy(mark: str) -> ShellChannel:
            os.lseek(source.fileno(), 0, os.SEEK_SET)
            command = "sh -c " + shlex.quote(framed(f"cat >{shlex.quote(path)}", mark))
            return ShellChannel([*self._prefix, command], source)

        timeout = 60 + os.fstat(source.fileno()).st_size / _SLOWEST_BYTES_PER_SECOND
        channel, reply = self._exchange(open_copy, "", timeout, None)
        channel.close()
        if reply.status != 0:
            raise BoardFault(f"cannot write {path}: {reply.complaint}")

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()

    def _script(self, script: str, timeout: float, on_beat: OnBeat | None) -> Reply:
        channel, reply = self._exchange(self._idle_shell, _contained(script), timeout, on_beat)
        self._idle.append(channel)
        return reply

    def _open_shell(self, _mark: str) -> ShellChannel:
        # On standard input, a script has no length limit and stays out of process lists.
        return ShellChannel([*self._prefix, "sh"])

    def _idle_shell(self, mark: str) -> ShellChannel:
        return self._idle.pop() if self._idle else self._open_shell(mark)

    def _exchange(
        self,
        get_channel: Callable[[str], ShellChannel],
        command: str,
        timeout: float,
        on_beat: OnBeat | None,
        then: str = "",
        most: int | None = None,
    ) -> tuple[ShellChannel, Reply]:
        """Closes the channel unless it returns it."""
        mark = secrets.token_hex(8)
        frame = re.compile(f"<{mark}>(.*)</{mark} (\\d+)>".encode(), re.DOTALL)
        request = os.fsencode(framed(command, mark) + then)
        # An idle shell may have ended, and a busy server may turn a channel away. Nothing has run then.
        for _ in range(_OPENING_ATTEMPTS):
            channel = get_channel(mark)
            try:
                stdout, stderr = channel.exchange(request, mark, timeout, on_beat, most)
            except BaseException:
                channel.close()
                raise
            output, errors = frame.search(stdout), frame.search(stderr)
            if output is not None and errors is not None:
                return channel, Reply(int(output[2]), output[1], errors[1])
            channel.close()
            if f"<{mark}>".encode() in stdout + stderr:
                break
            self.close()  # a server that allows few sessions may need those of the idle shells
        said = stderr.replace(f"<{mark}>".encode(), b"").decode(errors="backslashreplace").strip()
        if f"<{mark}>".encode() not in stdout + stderr and (fault := self._refusal(said)):
            raise fault
        raise LinkLost(f"the connection over {self.kind} closed" + (f" ({said[-200:]})" if said else ""))


def _contained(script: str) -> str:
    """Neither its variables, its `exit` nor a slip in its syntax reach the shell."""
    return f"({PRELUDE}eval {shlex.quote(script)}) </dev/null"
