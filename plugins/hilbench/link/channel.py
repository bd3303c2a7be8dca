"""A local process whose pipes lead to a shell, and the framing that makes its output trustworthy."""

import os
import re
import selectors
import subprocess
import time
import weakref
from collections.abc import Sequence
from typing import IO, BinaryIO, cast

from hilbench.link.heartbeats import OnBeat, take_beats
from hilbench.link.output_limit import oversized_reply
from hilbench.link.protocol import CommandTimeout

_ROOM_FOR_MARKS = 4096


def framed(command: str, mark: str) -> str:
    """Marks set the output apart from a login's chatter, and an exit status of 255 from a lost link."""
    end = f"printf '</{mark} %d>' $status"
    return f"{{ printf '<{mark}>'; printf '<{mark}>' >&2\n{command}\nstatus=$?; {end}; {end} >&2; }}\n"


class ShellChannel:
    def __init__(self, command: Sequence[str], source: BinaryIO | None = None) -> None:
        """Without a file for its input, it takes that from `exchange`."""
        # In a session of its own, Ctrl-C does not kill it before the board has been cleaned up.
        self._process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=source or subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
        self.close = weakref.finalize(self, _end, self._process)

    def exchange(
        self, request: bytes, mark: str, timeout: float, on_beat: OnBeat | None, most: int | None = None
    ) -> tuple[bytearray, bytearray]:
        """Reads to the end marks, not to the pipes' end, which a process left in the background holds off."""
        end = re.compile(f"</{mark} \\d+>".encode())
        stdout, stderr, unsent = bytearray(), bytearray(), memoryview(request)
        deadline = time.monotonic() + timeout
        with selectors.DefaultSelector() as selector:
            selector.register(cast(IO[bytes], self._process.stdout), selectors.EVENT_READ, stdout)
            selector.register(cast(IO[bytes], self._process.stderr), selectors.EVENT_READ, stderr)
            if self._process.stdin is not None:
                os.set_blocking(self._process.stdin.fileno(), False)
                selector.register(self._process.stdin, selectors.EVENT_WRITE)
            while any(key.data is not None for key in selector.get_map().values()):
                remaining = deadline - time.monotonic()
                ready = selector.select(max(remaining, 0))
                if not ready or remaining < -1:
                    raise CommandTimeout(f"no answer within {timeout:g} s")
                for key, _ in ready:
                    if key.data is None:
                        unsent = _send(key.fd, unsent)
                        is_over = not unsent
                    else:
                        data = os.read(key.fd, 1 << 16)
                        key.data.extend(data)
                        _require_within(len(stdout) + len(stderr), most)
                        is_over = not data or bool(
                            end.search(key.data, max(0, len(key.data) - len(data) - 40))
                        )
                        if on_beat is not None and take_beats(key.data, on_beat):
                            deadline = time.monotonic() + timeout
                    if is_over:
                        selector.unregister(key.fileobj)
        return stdout, stderr


def _require_within(size: int, most: int | None) -> None:
    if most is not None and size > most + _ROOM_FOR_MARKS:
        raise oversized_reply()


def _send(pipe: int, data: memoryview) -> memoryview:
    """Returns what is left to send."""
    try:
        return data[os.write(pipe, data) :]
    except BlockingIOError:
        return data
    except BrokenPipeError:
        return data[:0]


def _end(process: "subprocess.Popen[bytes]") -> None:
    with process:
        process.kill()
