"""The capture meter's own firmware core on a modelled timer, compiled for this host."""

import ctypes
import hashlib
import heapq
import platform
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from hilbench.cache import cache_folder
from hilbench.errors import BoardFault
from hilbench.payloads import payload

TICK_NS = 10
_SETTLING_TICKS = 2000
"""Longer than the modelled main loop ever takes to notice an edge."""


class CaptureCore:
    """For one thread at a time. Its time passes only with the edges that it is given."""

    def __init__(self) -> None:
        self._c = ctypes.CDLL(str(_library()))
        self._c.simulator_size.restype = ctypes.c_size_t
        for timed in (self._c.simulator_stimulus, self._c.simulator_toggle, self._c.simulator_run_until):
            timed.argtypes = (ctypes.c_void_p, ctypes.c_uint64)
        self._state = ctypes.create_string_buffer(self._c.simulator_size())
        self.reset()

    def reset(self) -> None:
        self._c.simulator_reset(self._state)
        self._now = 0
        self._responses: list[int] = []

    def play(self, delays: Iterable[int | None], period: float) -> None:
        """One stimulus a period, each answered by a toggle after its delay in nanoseconds."""
        ticks = max(1, round(period * 1e9 / TICK_NS))
        for delay in delays:
            self._c.simulator_stimulus(self._state, self._now)
            if delay is not None:
                heapq.heappush(self._responses, self._now + delay // TICK_NS)
            self._now += ticks
            self._respond()
        self._c.simulator_run_until(self._state, self._now)

    def settle(self) -> None:
        """The stimulus has stopped, and the responses that are still due arrive."""
        self._now = max([self._now, *self._responses]) + _SETTLING_TICKS
        self._respond()
        self._c.simulator_run_until(self._state, self._now)

    def exchange(self, received: bytes) -> bytes:
        sent = bytearray()
        for byte in received:
            self._c.simulator_receive(self._state, byte)
            while (answer := self._c.simulator_transmit(self._state)) >= 0:
                sent.append(answer)
        return bytes(sent)

    def _respond(self) -> None:
        while self._responses and self._responses[0] <= self._now:
            self._c.simulator_toggle(self._state, heapq.heappop(self._responses))


def _library() -> Path:
    files = sorted(file for part in ("core", "host") for file in payload(f"firmware/{part}").glob("*.[ch]"))
    digest = hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()[:16]
    library = cache_folder() / "capture-meter" / f"{platform.machine()}-{digest}.so"
    if library.exists():
        return library
    sources = [file for file in files if file.suffix == ".c"]
    try:
        library.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=library.parent) as work:
            fresh = Path(work, library.name)
            command: list[str | Path] = ["cc", "-std=c11", "-O2", "-shared", "-fPIC", "-o", fresh, *sources]
            subprocess.run(command, check=True, capture_output=True, text=True)
            fresh.replace(library)
    except (OSError, subprocess.CalledProcessError) as error:
        raise BoardFault(
            f"cannot compile the simulated capture meter: {getattr(error, 'stderr', error)}; "
            f"it needs a C compiler named cc, and to write to {library.parent}"
        ) from None
    return library
