"""The receiving side of Rockchip's console, after rk_fiq_debugger.c and fiq_debugger.c, in its older form.

The chassis loads this file by its path, so it uses the standard library alone.
"""

_LONGEST_COMMAND = 63
_PROMPT = b"debug> "


class FiqDebugger:
    def __init__(self) -> None:
        self.visits = 0
        self._last_three = b""
        self._command: bytes | None = None
        """None while the console has the line."""

    def reset(self) -> None:
        self._last_three, self._command = b"", None

    def receive(self, data: bytes) -> tuple[bytes, bytes]:
        """What reaches the terminal, and what the debugger says."""
        if self._command is None and b"fiq" not in self._last_three[1:] + data:
            self._last_three = (self._last_three + data)[-3:]
            return data, b""
        passed, said = bytearray(), bytearray()
        for key in (data[index : index + 1] for index in range(len(data))):
            self._last_three = (self._last_three + key)[-3:]
            if self._last_three == b"fiq":
                self.visits += 1
                self._command = b""
                said += b"\r\nWelcome to fiq debugger mode\r\nEnter ? to get command help\r\n" + _PROMPT
                passed += b"\b\b"
            elif self._command is None:
                passed += key
            else:
                said += self._edit(self._command, key)
        return bytes(passed), bytes(said)

    def _edit(self, command: bytes, key: bytes) -> bytes:
        if key in b"\r\n":
            self._command = None if command == b"console" else b""
            return b"\r\nconsole mode\r\n" if self._command is None else b"\r\n" + _PROMPT
        if key in b"\b\x7f" and command:
            self._command = command[:-1]
            return b"\b \b"
        if b" " <= key < b"\x7f" and len(command) < _LONGEST_COMMAND:
            self._command = command + key
            return key
        return b""
