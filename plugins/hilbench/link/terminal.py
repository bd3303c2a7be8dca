"""Types one line at a shell and returns what came back, noise included."""

import secrets
import time
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from hilbench.errors import HilbenchError
from hilbench.link.console import KERNEL_LINE, ConsoleActivity, read_console, sign_of_life, write_unpaced
from hilbench.link.heartbeats import OnBeat, take_beats
from hilbench.link.labgrid_types import LabgridCommands, LabgridConsole
from hilbench.link.protocol import CommandTimeout, LinkLost

CTRL_C = b"\x03"
LINE_START = "echo go\\-"
"""Of each line that is typed on a console."""
IDLE_SECONDS = 60.0
"""After so long, the shell may have logged out."""
_NUDGE_AFTER = 2.0
_START_WITHIN = 10.0
_DEAD_AFTER = 6.0
_LONGEST_KERNEL_LINE = 1024
_TAIL_WHILE_LISTENING = 4096


class NotStarted(CommandTimeout):
    """The line never ran, so it is safe to type it again."""


class Unpaced(NamedTuple):
    """An answer that tries the line at full speed. Its end arrives even if the rest overruns the board."""

    data: bytes
    paced_end: bytes


Answers = Mapping[bytes, bytes | Unpaced]


class Terminal(Protocol):
    @property
    def is_interactive(self) -> bool:
        """It can answer a command's prompts."""

    @property
    def is_paced(self) -> bool:
        """It waits between characters, as labgrid's `txdelay` asks."""

    def stop_pacing(self) -> None: ...

    def exchange(
        self,
        line: str,
        timeout: float,
        *,
        on_beat: OnBeat | None = None,
        answers: Answers | None = None,
    ) -> bytes:
        """With `on_beat`, each heartbeat restarts the timeout. Each answer is sent once, at its prompt."""


class ConsoleTerminal:
    """A console on which labgrid has logged in. Its own `run` would keep the console after a timeout."""

    is_interactive = True

    def __init__(self, console: LabgridConsole, log_in_again: Callable[[], None]) -> None:
        self._console = console
        self._log_in_again = log_in_again
        self._last_use = time.monotonic()
        self.is_paced = bool(getattr(console, "txdelay", 0))

    def stop_pacing(self) -> None:
        self.is_paced = False

    def exchange(
        self,
        line: str,
        timeout: float,
        *,
        on_beat: OnBeat | None = None,
        answers: Answers | None = None,
    ) -> bytes:
        mark = secrets.token_hex(3)
        # The backslash keeps the line's echo from matching. Noise may spoil one copy of a mark.
        begin = f"{LINE_START}{mark} go\\-{mark}"
        # It may spoil an `echo` too, and a line that began is not typed again.
        end = f"echo end\\-{mark}; echo end\\-{mark}"
        try:
            if time.monotonic() - self._last_use > IDLE_SECONDS:
                if sign_of_life(self._console) is ConsoleActivity.NONE:
                    raise LinkLost("the serial console is silent")
                self._log_in_again()
            self._type(f"{begin}; {line}; echo; {end}\n".encode())
            try:
                return self._converse(mark, timeout, on_beat, dict(answers or {}))
            except BaseException:
                self._console.write(CTRL_C)
                raise
        except HilbenchError:
            raise
        except Exception as error:  # each console driver has errors of its own
            raise LinkLost(f"the serial console failed ({error})") from error
        finally:
            self._last_use = time.monotonic()

    def _converse(
        self, mark: str, timeout: float, on_beat: OnBeat | None, answers: dict[bytes, bytes | Unpaced]
    ) -> bytes:
        begin, end = f"go-{mark}".encode(), f"end-{mark}".encode()
        received = bytearray()
        typed = time.monotonic()
        deadline = typed + timeout
        began = nudged = False
        while (now := time.monotonic()) < deadline and (began or now < typed + _START_WITHIN):
            if not began and not nudged and now > typed + _NUDGE_AFTER:
                nudged = bool(self._console.write(b"\n"))  # in case the line's end was lost
            data = read_console(self._console, 0.5)
            if not data:
                if not received and not began and now > typed + _DEAD_AFTER:
                    raise LinkLost("the serial console does not even echo")
                time.sleep(0.005)  # some drivers return at once, whatever the timeout
                continue
            received += data
            # Without the kernel's line, a mark or a heartbeat that it split is whole again.
            recent = slice(-len(data) - _LONGEST_KERNEL_LINE, None)
            received[recent] = KERNEL_LINE.sub(b"", received[recent])
            fresh = received[-len(data) - 40 :]
            if not began:
                began = begin in fresh
                # A lost backslash makes the echo itself look like the end.
                fresh = fresh.partition(begin)[2]
            if on_beat is not None and take_beats(received, on_beat):
                began, deadline = True, time.monotonic() + timeout
                del received[:-_TAIL_WHILE_LISTENING]
            if end in fresh and b"; echo; " not in fresh.partition(end)[0][-40:]:
                return bytes(received)
            for prompt in [prompt for prompt in answers if prompt in fresh]:
                before = time.monotonic()
                self._type(answers.pop(prompt))
                deadline += time.monotonic() - before
        raise (CommandTimeout if began else NotStarted)(f"no answer within {timeout:g} s")

    def _type(self, text: bytes | Unpaced) -> None:
        if isinstance(text, Unpaced):
            write_unpaced(self._console, text.data)
            self._console.write(text.paced_end)
        elif self.is_paced:
            self._console.write(text)
        else:
            write_unpaced(self._console, text)


class DriverTerminal:
    """Any other labgrid command driver. It shows no output before the end, so heartbeats go unseen."""

    is_interactive = is_paced = False
    _LONGEST_WAIT = 7 * 24 * 3600

    def __init__(self, driver: LabgridCommands) -> None:
        self._driver = driver

    def stop_pacing(self) -> None:
        """The driver types in its own way."""

    def exchange(
        self,
        line: str,
        timeout: float,
        *,
        on_beat: OnBeat | None = None,
        answers: Answers | None = None,
    ) -> bytes:
        limit = timeout if on_beat is None else self._LONGEST_WAIT
        started = time.monotonic()
        try:
            stdout, stderr, _ = self._driver.run(line, timeout=limit)
        except Exception as error:  # each driver has errors of its own
            if time.monotonic() - started >= limit:
                raise CommandTimeout(f"no answer within {timeout:g} s") from error
            raise LinkLost(f"{type(self._driver).__name__} failed ({error})") from error
        return "".join(f"{text}\n" for text in [*stdout, *stderr]).encode()
