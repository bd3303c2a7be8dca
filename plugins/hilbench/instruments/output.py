"""One output of a generator: the only code that switches it on or off."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hilbench.errors import BoardFault, InputError
from hilbench.instruments import last_resort
from hilbench.instruments.dialects import dialect_of
from hilbench.instruments.setting import Setting, read_back, require_no_errors
from hilbench.instruments.visa import VisaLink
from hilbench.target import signals

_ATTEMPTS = 3


class OutputMayBeOn(BoardFault):
    """A generator did not confirm that its output is off."""


class Output:
    """Safe in any thread, and in a signal handler that interrupts it."""

    def __init__(self, link: VisaLink, channel: int, *, reset: bool) -> None:
        self.link = link
        self._channel = channel
        self._reset = reset
        self._lock = threading.RLock()
        self._in_effect: Sequence[Setting] = ()
        self._is_lent = False
        self._times_off = 0
        self._insist(link.get_in_step)
        self.dialect = dialect_of(link.identity)
        if channel > self.dialect.channels:
            raise InputError(f"a {self.dialect.name} has no channel {channel}; correct the place file")

    def switch_on(
        self, settings: Sequence[Setting], require_power: Callable[[], None], *, fire: bool = False
    ) -> None:
        on = self.dialect.on.filled(ch=self._channel)
        with self._lock:
            self.off()
            times_off = self._times_off

            def require_leave() -> None:
                require_power()
                if self._times_off != times_off:
                    raise BoardFault("the generator was switched off during its set-up; set it up again")

            with self._off_at_failure():
                require_leave()
                self._set_up(settings)
                signals.switch_off_at_end(self.off)
                require_leave()
                self.link.write(on.command)
                self._in_effect = (on, *settings)
                read_back(self.link, self._in_effect)
                if fire:
                    self.link.write(self.dialect.fire.format(ch=self._channel))
                    self.link.get_in_step()
                require_no_errors(self.link, self.dialect.errors)
                require_leave()

    def verify(self, require_power: Callable[[], None]) -> None:
        with self._lock, self._off_at_failure():
            if not self._in_effect:
                raise BoardFault("the generator's output was switched off, or never on; set it up again")
            require_power()
            self.link.get_in_step()
            read_back(self.link, self._in_effect)

    def off(self) -> None:
        off = self.dialect.off.filled(ch=self._channel)

        def attempt() -> None:
            self.link.write_on_old_connection(off.command)
            self.link.write(off.command)
            self.link.get_in_step()
            read_back(self.link, [off])

        with self._lock:
            self._times_off += 1
            self._in_effect = ()
            self._insist(attempt)
            if not self._is_lent:
                signals.forget_switch(self.off)

    def lend(self) -> Any:
        """Its holder may switch the output on at any time, so it is watched until `take_back`."""
        with self._lock:
            signals.switch_off_at_end(self.off)
            self._is_lent = True
            return self.link.resource

    def take_back(self) -> None:
        """Switches off, and closes the connection that was lent."""
        with self._lock:
            self._is_lent = False
            try:
                self.off()
            finally:
                self.link.close()

    def _set_up(self, settings: Sequence[Setting]) -> None:
        self._discard_errors()
        if self._reset:
            self.link.write("*RST")
            self.link.query("*OPC?")
            require_no_errors(self.link, self.dialect.errors)
        # A new value can clash with an old one that is yet to be replaced, such as a period with a pulse's
        # width. The first round clears those away, so an error in the second is a real one.
        for setting in settings:
            self.link.write(setting.command)
        self._discard_errors()
        for setting in settings:
            self.link.write(setting.command)
        read_back(self.link, settings)
        require_no_errors(self.link, self.dialect.errors)

    def _discard_errors(self) -> None:
        if self.dialect.errors:
            self.link.errors(self.dialect.errors)

    @contextlib.contextmanager
    def _off_at_failure(self) -> Iterator[None]:
        try:
            yield
        except Exception:
            self.off()
            raise
        except BaseException:
            # Ctrl-C must stay Ctrl-C, and a failure to switch off has been announced.
            with contextlib.suppress(OutputMayBeOn):
                self.off()
            raise

    def _insist(self, attempt: Callable[[], None]) -> None:
        for _ in range(_ATTEMPTS):
            try:
                return attempt()
            except BoardFault as error:
                cause = error
                self.link.distrust()
        message = (
            f"THE SIGNAL GENERATOR'S OUTPUT MAY STILL BE ON. Switch off channel {self._channel} of "
            f"{self.link.address} by hand before the board loses power. Cause: {cause}"
        )
        last_resort.announce(message)
        raise OutputMayBeOn(message) from cause
