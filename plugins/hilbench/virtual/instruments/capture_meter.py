"""A simulated capture meter: the real firmware core and protocol, on a pseudo-terminal."""

import os
import select
import threading
import tty
from collections.abc import Callable
from contextlib import suppress

from hilbench.virtual.instruments.capture_core import CaptureCore
from hilbench.virtual.instruments.wire import Wire

_CATCH_UP_SECONDS = 0.1


class SimulatedCaptureMeter:
    """Runs from construction to `close()`. It cuts each delay down to whole ticks of 10 ns."""

    def __init__(self, wire: Wire) -> None:
        self.on_receive: Callable[[bytes], bytes] = lambda data: data
        self.on_send: Callable[[bytes], bytes] = lambda data: data
        """These two stand for the serial line. Replace one to damage or drop what passes."""
        self._wire = wire
        self._core = CaptureCore()
        self._lock = threading.Lock()
        self._closing = threading.Event()
        # The far end stays open here too, so that drivers can come and go.
        self._line, self._far_end = os.openpty()
        tty.setraw(self._far_end)
        os.set_blocking(self._line, False)
        self.port = os.ttyname(self._far_end)
        self._thread = threading.Thread(target=self._serve, name="simulated capture meter", daemon=True)
        self._thread.start()

    def reset(self) -> None:
        """As a dip in the microcontroller's supply would."""
        with self._lock:
            self._core.reset()

    def close(self) -> None:
        if not self._closing.is_set():
            self._closing.set()
            self._thread.join()
            os.close(self._line)
            os.close(self._far_end)

    def _serve(self) -> None:
        while not self._closing.is_set():
            is_asked = bool(select.select([self._line], [], [], _CATCH_UP_SECONDS)[0])
            with self._lock:
                self._core.play(self._wire.take(), self._wire.period)
                if is_asked:
                    self._answer()

    def _answer(self) -> None:
        if not self._wire.is_driven:
            self._core.settle()
        # Like a UART, it loses what nobody reads.
        with suppress(BlockingIOError):
            if reply := self._core.exchange(self.on_receive(os.read(self._line, 4096))):
                os.write(self._line, self.on_send(reply))
