"""Keeps a console out of the FIQ debugger of Rockchip's kernels, and leads it out of there.

The debugger takes the console over as soon as the UART has received the letters `fiq`, wherever they stand.
"""

import re
import time
from collections.abc import Callable

from hilbench.errors import BoardFault
from hilbench.link.terminal import CTRL_C

FIQ = b"fiq"
# The i is erased and typed again: whatever reads the line gets the three letters, and the UART does not.
_RETYPED_END = b"\x7fiq"
_NOT_TYPED_TEXT = re.compile(rb"[\x00-\x02\x05\x06\x0e-\x10\x12\x14\x16\x18-\x1a]")
_PROMPT, _HAS_LEFT = b"\ndebug> ", b"console mode"
_ASK_AGAIN_AFTER = 2.0


class FiqGuard:
    """It stands between one console driver and its line."""

    def __init__(self, write: Callable[[bytes], object], is_in_boot_loader: Callable[[], bool]) -> None:
        self._write = write
        self._is_in_boot_loader = is_in_boot_loader
        self._last_sent = self._last_heard = b""
        self._is_binary = False
        self._asked_at: float | None = None

    def announce(self, data: bytes) -> None:
        """Before a write, which the driver may cut into pieces. Binary data cannot be retyped."""
        self._is_binary = _NOT_TYPED_TEXT.search(data) is not None
        if self._is_binary and FIQ in self._last_sent + data and not self._is_in_boot_loader():
            raise BoardFault(
                "binary data for the console holds the letters 'fiq', which start the debugger of a Rockchip"
                " kernel, so it was not sent; copy it with board.put, or for another kind of board set its"
                " model's 'fiq_debugger' to false"
            )

    def to_send(self, piece: bytes) -> bytes:
        """What goes on the line in the place of that piece."""
        known = self._last_sent
        safe = known + piece
        if not self._is_binary:
            safe = safe.replace(FIQ, FIQ[:-1] + _RETYPED_END)
        self._last_sent = safe[-2:]
        return safe[len(known) :]

    def heard(self, data: bytes) -> None:
        recent = self._last_heard + data
        self._last_heard = recent[-len(_HAS_LEFT) + 1 :]
        now = time.monotonic()
        if self._asked_at is not None and _HAS_LEFT in recent:
            self._asked_at, self._last_heard = None, b""
            # The shell still holds the start of the line that was being typed.
            self._write(CTRL_C)
        elif _PROMPT in recent:
            self._last_heard = recent.rpartition(_PROMPT)[2][-len(_HAS_LEFT) + 1 :]
            # Each line brings a new prompt, and another program may have the same one.
            if self._asked_at is None or now > self._asked_at + _ASK_AGAIN_AFTER:
                self._write(b"\nconsole\n")
                self._asked_at = time.monotonic()
