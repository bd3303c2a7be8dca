"""Checksummed requests and replies between the host and the capture meter's firmware."""

import itertools
import random
import time
import zlib
from dataclasses import dataclass

from pexpect import TIMEOUT

from hilbench.errors import BoardFault
from hilbench.link.labgrid_types import LabgridConsole

ATTEMPTS = 6
_REFUSAL = "?"


@dataclass(frozen=True)
class MeterReply:
    is_refusal: bool
    run: int
    """The run that the meter is in: 0 after a reset."""
    fields: list[str]


def frame(body: bytes) -> bytes:
    """The first newline ends any noise that the other side has gathered."""
    return b"\n%s*%08x\n" % (body, zlib.crc32(body))


class CaptureLink:
    """Every request can be repeated without harm, so the remedy for any damage is to ask again."""

    def __init__(self, console: LabgridConsole, name: str, timeout: float) -> None:
        self._console, self._name, self._timeout = console, name, timeout
        # A reply that an earlier process left on the line must not match.
        self._tags = itertools.count(random.SystemRandom().randrange(1 << 30))

    def ask(self, command: str, *arguments: int) -> MeterReply:
        tag = f"{next(self._tags):x}"
        request = frame(" ".join([command, tag, *(f"{number:x}" for number in arguments)]).encode())
        heard = bytearray()
        try:
            for _ in range(ATTEMPTS):
                self._console.write(request)
                if reply := self._listen(command.lower(), tag, heard):
                    return reply
        except OSError as error:
            raise BoardFault(f"{self._name} lost its serial port: {error}; check its cable") from error
        if heard:
            raise BoardFault(
                f"{self._name} gave no sound reply in {ATTEMPTS} attempts, only {bytes(heard[-60:])!r}; "
                "check that this is the meter's port, at 115200 baud, and that the grounds are joined"
            )
        raise BoardFault(
            f"{self._name} did not answer in {ATTEMPTS} attempts; "
            "check its power, its firmware, and that TX and RX are crossed"
        )

    def _listen(self, kind: str, tag: str, heard: bytearray) -> MeterReply | None:
        """None after silence or a damaged line. Sound replies to earlier requests are passed over."""
        deadline = time.monotonic() + self._timeout
        unfinished = b""
        while time.monotonic() < deadline:
            try:
                # A constant timeout, since each change of it costs a round trip to a remote port.
                data = self._console.read(timeout=self._timeout)
            except TIMEOUT:
                return None
            heard += data
            *lines, unfinished = (unfinished + data).split(b"\n")
            replies = [_words(line) for line in lines if line]
            for words in replies:
                if words and words[0] in (kind, _REFUSAL) and words[1] == tag:
                    return MeterReply(words[0] == _REFUSAL, int(words[2], 16), words[3:])
            if None in replies and not unfinished:
                return None
        return None


def _words(line: bytes) -> list[str] | None:
    body = line.rpartition(b"*")[0]
    words = body.decode("ascii", "replace").split(" ")
    return words if frame(body)[1:-1] == line and len(words) >= 3 else None
