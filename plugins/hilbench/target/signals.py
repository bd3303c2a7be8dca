"""What this process does when a signal tells it to end."""

import atexit
import os
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from types import FrameType
from typing import NoReturn

from hilbench.errors import InputError

_INTERRUPTS = signal.SIGINT, signal.SIGTERM, signal.SIGHUP
_ENDINGS = *_INTERRUPTS, signal.SIGQUIT
# `timeout` and CI runners signal both a process and its group, and the repeat would abort the clean-up.
_DEAF_SECONDS = 10
_stop_requests = 0
_switches: list[Callable[[], None]] = []

# A forked child shares our connections, and its end is not ours.
os.register_at_fork(after_in_child=_switches.clear)


def note_stop_request() -> None:
    global _stop_requests
    _stop_requests += 1


def stop_requests() -> int:
    """How many there have been. After one, no board is waited for that does not answer at once."""
    return _stop_requests


class Interrupter:
    def __init__(self) -> None:
        self._deaf_until = 0.0

    def __call__(self, number: int, frame: FrameType | None) -> None:
        if time.monotonic() >= self._deaf_until:
            self.hold_off()
            note_stop_request()
            raise KeyboardInterrupt

    def hold_off(self) -> None:
        """For a clean-up that is under way already."""
        self._deaf_until = time.monotonic() + _DEAF_SECONDS


@contextmanager
def interrupting() -> Iterator[Interrupter]:
    """Turns a cancelled CI job into Ctrl-C, so that it cleans its boards up and releases them.

    It leaves alone a signal that is ignored, or that someone else handles.
    """
    handler = Interrupter()
    earlier = {
        number: signal.signal(number, handler)
        for number in _INTERRUPTS
        if _is_main_thread() and signal.getsignal(number) in (signal.SIG_DFL, signal.default_int_handler)
    }
    try:
        yield handler
    finally:
        for number, restored in earlier.items():
            signal.signal(number, restored)


def take_interrupts(handler: Callable[[int, FrameType | None], object]) -> Callable[[], None]:
    """For a process that stops in its own good time. Returns the function that gives the signals back.

    SIGTERM is taken even where it was ignored, since that is how a controller stops its workers.
    """
    earlier = {
        number: signal.signal(number, handler)
        for number in _INTERRUPTS
        if _is_main_thread()
        and signal.getsignal(number) is not None
        and (number is signal.SIGTERM or signal.getsignal(number) is not signal.SIG_IGN)
    }

    def give_back() -> None:
        for number, restored in earlier.items():
            signal.signal(number, restored)

    return give_back


class _SwitchOffFirst:
    def __init__(self, earlier: Callable[[int, FrameType | None], object] | int | None) -> None:
        self.earlier = signal.SIG_DFL if earlier is None else earlier

    def __call__(self, number: int, frame: FrameType | None) -> None:
        _switch_all_off()
        if callable(self.earlier):
            self.earlier(number, frame)
        else:
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)


def switch_off_at_end(switch_off: Callable[[], None]) -> None:
    """At a signal or at exit, from now until `forget_switch`. `switch_off` must report its own failure."""
    for number in _ENDINGS:
        earlier = signal.getsignal(number)
        if earlier is signal.SIG_IGN or isinstance(earlier, _SwitchOffFirst):
            continue
        if not _is_main_thread():
            raise InputError(
                "switch the output on from the main thread: no other can arrange to switch it off at SIGTERM"
            )
        signal.signal(number, _SwitchOffFirst(earlier))
    if switch_off not in _switches:
        _switches.append(switch_off)
    # The last to register runs first, which must be before pyvisa closes its sessions.
    atexit.unregister(_switch_all_off)
    atexit.register(_switch_all_off)


def forget_switch(switch_off: Callable[[], None]) -> None:
    with suppress(ValueError):
        _switches.remove(switch_off)
    if _switches or not _is_main_thread():
        return
    for number in _ENDINGS:
        if isinstance(handler := signal.getsignal(number), _SwitchOffFirst):
            signal.signal(number, handler.earlier)


def run_passing_signals_on(command: Sequence[str], environment: Mapping[str, str]) -> int:
    """Waits for the command even after a signal, so that it can clean up. Gives a shell's exit status."""
    awaited = {*_ENDINGS, signal.SIGCHLD}
    before = signal.pthread_sigmask(signal.SIG_BLOCK, awaited)
    child = subprocess.Popen(
        command, env=environment, preexec_fn=lambda: signal.pthread_sigmask(signal.SIG_SETMASK, before)
    )
    while (status := child.poll()) is None:
        received = signal.sigtimedwait(awaited, 1)
        # What the terminal sent has no sender, and has reached the command too.
        if received and received.si_signo in _ENDINGS and received.si_pid != 0:
            child.send_signal(received.si_signo)
    return status if status >= 0 else 128 - status


def replace_process(command: Sequence[str], environment: Mapping[str, str]) -> NoReturn:
    """Python ignores SIGPIPE, and the command must not inherit that."""
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    os.execvpe(command[0], list(command), environment)


def _switch_all_off() -> None:
    for switch_off in list(_switches):
        with suppress(Exception):
            switch_off()


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()
