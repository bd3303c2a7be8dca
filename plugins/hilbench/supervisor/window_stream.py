"""Takes the finished windows out of a run's heartbeats, as follow.sh sends them."""

import base64
import binascii
import gzip
import re
import zlib
from collections.abc import Callable

from hilbench.errors import BoardFault, HilbenchError
from hilbench.link import transfer
from hilbench.link.text_blocks import checksum

_RECEIPT = re.compile(rb"(\d{1,9}) ([0-9a-f]{32}) +-")


class WindowMissed(HilbenchError):
    """The board has sent a window that did not arrive intact."""


class WindowStream:
    def __init__(self, deliver: Callable[[bytes], None]) -> None:
        self.next = 1
        self._deliver = deliver
        self._lines: list[bytes] = []

    def restart(self) -> None:
        self._lines.clear()

    def hear(self, payload: bytes) -> None:
        if payload.startswith(b":"):
            self._lines.append(payload[1:])
        elif receipt := _RECEIPT.fullmatch(payload):
            text, self._lines = b"".join(self._lines), []
            if int(receipt[1]) < self.next:
                return
            try:
                packed = base64.b64decode(text)
            except binascii.Error:
                raise WindowMissed from None
            if int(receipt[1]) > self.next or checksum(packed) != receipt[2].decode():
                raise WindowMissed
            self.accept(packed)

    def accept(self, packed: bytes) -> None:
        """The next window, whichever way it came."""
        self.next += 1
        self._deliver(packed)


def unpack(packed: bytes) -> dict[str, bytes]:
    """The files of one window."""
    try:
        return transfer.unpack(gzip.decompress(packed) if packed.startswith(b"\x1f\x8b") else packed)
    except (BoardFault, EOFError, IndexError, OSError, ValueError, zlib.error):
        raise BoardFault(
            "its file on the board is damaged; is the disk full, or was the power cut?"
        ) from None
