"""Heartbeats: the lines that a followed script prints. They can carry a finished window to the host."""

import re
from collections.abc import Callable

HEARTBEAT = b"hilbench-beat"
OnBeat = Callable[[bytes], None]
"""Gets what follows the word on the line, which noise may have damaged. What it raises ends the listening."""

_LINE = re.compile(HEARTBEAT + rb"([^\n]*)\n")


def take_beats(received: bytearray, on_beat: OnBeat) -> bool:
    """Hands over and removes the whole heartbeat lines. Returns whether there were any."""
    payloads = _LINE.findall(received)
    if payloads:
        received[:] = _LINE.sub(b"", received)
    for payload in payloads:
        on_beat(bytes(payload).strip())
    return bool(payloads)
