"""A link over a terminal. A script is sent and verified, runs once, and leaves its reply in a file."""

import gzip
import os
import re
import secrets
import shlex
from contextlib import suppress
from typing import BinaryIO

from hilbench.errors import BoardFault
from hilbench.link.heartbeats import OnBeat
from hilbench.link.output_limit import most_bytes, oversized_reply
from hilbench.link.protocol import PRELUDE, LinkLost, Reply, ScriptRunner
from hilbench.link.terminal import NotStarted, Terminal
from hilbench.link.text_blocks import TextBlocks, checksum, without_noise

_ATTEMPTS = 8
_WRAPPER = """\
rm -f {previous}.*
: >{files}.out
(
{script}
) </dev/null {stdout} 2>{files}.err
set -- $? $(wc -c <{files}.out)
{refusal}echo "$*" | cat - {files}.out {files}.err | {pack} >{files}.part &&
    mv {files}.part {files}.reply
"""
_REFUSAL = "[ $(($2 + $(wc -c <{files}.err))) -le {most} ] || {{ set over; : >{files}.out 2>{files}.err; }}\n"


class TextLink(ScriptRunner):
    def __init__(self, kind: str, terminal: Terminal, spool: str) -> None:
        self.kind = kind
        self.answers: dict[bytes, bytes] | None = {} if terminal.is_interactive else None
        self._terminal = terminal
        self._spool = shlex.quote(spool)
        self._blocks = TextBlocks(kind, terminal, spool)
        self._pack = "gzip" if self._blocks.has_gzip else "cat"
        self._previous = "none"

    def run(self, script: str, timeout: float) -> Reply:
        return self._script(script, timeout, None, most_bytes())

    def write(self, source: BinaryIO, path: str) -> None:
        name = self._send(source.read())
        files, unpack = f"{self._spool}/{name}", "gzip -d" if self._blocks.has_gzip else "cat"
        # The empty file stands in for the blocks that empty data does not have.
        script = (
            f": >{files}.z.block; cat {files}.*.block | {unpack} >{shlex.quote(path)}; s=$?; rm {files}.*"
        )
        reply = self.run(f"{script}; exit $s", 600)
        if reply.status != 0:
            raise BoardFault(f"cannot write {path}: {reply.complaint}")

    def close(self) -> None:
        with suppress(BoardFault):
            self._terminal.exchange(self._command(f"rm -rf {self._spool}".encode()), 5)

    def _send(self, data: bytes) -> str:
        name = secrets.token_hex(3)
        self._blocks.send(name, gzip.compress(data) if self._blocks.has_gzip else data)
        return name

    def _command(self, script: bytes) -> str:
        """Sends the script, and returns the line that runs it."""
        return f"{self._blocks.helper} run {self._send(script)} {checksum(script)} {self._pack}"

    def _script(self, script: str, timeout: float, on_beat: OnBeat | None, most: int | None = None) -> Reply:
        # A script finds its own name in $0.
        files = '"${0%.sh}"'
        wrapper = _WRAPPER.format(
            script=script,
            files=files,
            previous=f"{self._spool}/{self._previous}",
            stdout="" if on_beat else f">{files}.out",
            pack=self._pack,
            refusal="" if most is None else _REFUSAL.format(files=files, most=most),
        )
        command = self._command(os.fsencode(PRELUDE + wrapper))
        name = self._previous = command.split()[-3]
        silences = 0
        # Typed again, the line only repeats the reply's header.
        for _ in range(_ATTEMPTS):
            try:
                text = self._terminal.exchange(command, timeout, on_beat=on_beat, answers=self.answers)
            except NotStarted:
                if (silences := silences + 1) == 2:
                    raise
                continue
            if b"had no room" in text:
                raise LinkLost(f"a command over {self.kind} left no reply, because {self._spool} is full")
            if b"was killed" in text:
                raise LinkLost(
                    f"a command over {self.kind} was killed before it replied, as when the board reboots or"
                    " shuts down"
                )
            text = without_noise(text)
            if not (header := re.search(rb"reply +(\d+) sum ([0-9a-f]{32})  -", text)):
                continue
            digest = header[2].decode()
            if checksum(packed := self._blocks.receive(name, int(header[1]), digest, text)) == digest:
                return _reply(gzip.decompress(packed) if self._blocks.has_gzip else packed)
        raise LinkLost(f"no intact reply came over {self.kind}")


def _reply(data: bytes) -> Reply:
    start = data.index(b"\n") + 1
    if data[:start] == b"over\n":
        raise oversized_reply()
    status, size = map(int, data[:start].split())
    return Reply(status, data[start : start + size], data[start + size :])
