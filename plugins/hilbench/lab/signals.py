"""Turns a cancelled CI job into Ctrl-C, so that it cleans its boards up and releases them."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from hilbench.target.stop_requests import note

# `timeout` and CI runners signal both a process and its group, and the repeat would abort the clean-up.
_DEAF_SECONDS = 10


class Interrupter:
    def __init__(self) -> None:
        self._deaf_until = 0.0

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if time.monotonic() >= self._deaf_until:
            self.hold_off()
            note()
            raise KeyboardInterrupt

    def hold_off(self) -> None:
        """For a clean-up that is under way already."""
        self._deaf_until = time.monotonic() + _DEAF_SECONDS


@contextmanager
def interrupting() -> Iterator[Interrupter]:
    """It leaves alone a signal that is ignored, or that someone else handles."""
    handler = Interrupter()
    is_main = threading.current_thread() is threading.main_thread()
    earlier = {
        number: signal.getsignal(number)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if is_main and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler)
    }
    for number in earlier:
        signal.signal(number, handler)
    try:
        yield handler
    finally:
        for number, restored in earlier.items():
            signal.signal(number, restored)
