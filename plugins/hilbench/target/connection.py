"""Boots a labgrid target, and rebuilds it after a fault."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

from labgrid.driver import ShellDriver

from hilbench.errors import BoardFault
from hilbench.link.console import ConsoleActivity, sign_of_life
from hilbench.link.protocol import READ_BOOT_ID
from hilbench.target import links, uboot
from hilbench.target.link_keeper import QUICK_LOGIN, LinkKeeper, growing_patience
from hilbench.target.login import await_prompt
from hilbench.target.models import BoardModel
from hilbench.target.options import Options

# Services that are still starting would disturb a measurement, and Ubuntu's reset the governor.
_AWAIT_SERVICES = "[ ! -d /run/systemd/system ] || timeout 120 systemctl is-system-running --wait"
# The pause lets this command's own reply get out first.
_REBOOT = "sync; setsid setsid sh -c 'sleep 1; reboot' </dev/null >/dev/null 2>&1"


class Connection(LinkKeeper):
    def __init__(
        self, name: str, build: Callable[[], Any], options: Options, initial_state: str | None
    ) -> None:
        super().__init__(name, build, options)
        self._initial_state = initial_state
        self.loss: str | None = None
        """How the board was last lost, until someone clears it."""
        self._booted = False
        self._follows_strategy = options.may_reboot

    @property
    def needs_boot(self) -> bool:
        """Bringing it up would switch it on or cycle its power."""
        if self.target_drivers.power is None or (self._booted and not self._condemned):
            return False
        return (
            self._condemned
            or self.target_drivers.strategy is not None
            or not self.target_drivers.is_powered()
        )

    def bring_up(self) -> None:
        recovering = self._start_afresh_if_condemned()
        target_drivers = self.target_drivers
        is_starting = (
            not self._booted
            and target_drivers.power is not None
            and (recovering or not target_drivers.is_powered())
        )
        may_cycle = target_drivers.power is not None and self._options.may_reboot
        with self._failing("failed to boot"):
            if target_drivers.strategy is not None and self._follows_strategy:
                if self._initial_state is not None and not self._booted and not recovering:
                    target_drivers.strategy.force(self._initial_state)
                # Also for a board that is up: an earlier test may have moved it on.
                target_drivers.strategy.transition(self._options.state)
            elif recovering and may_cycle:
                target_drivers.power_cycle()
            elif not self._booted:
                target_drivers.switch_on()
                if may_cycle and not is_starting and self._was_left_hung():
                    target_drivers.power_cycle()
                    is_starting = True
        if self._link is None or not links.is_active(self._driver):
            self._await_boot(is_starting=is_starting)
        elif self._driver is not (best := links.command_drivers(target_drivers.target)[0]):
            with suppress(Exception):
                self.use(best, QUICK_LOGIN)
        self._booted, self._condemned = True, False

    def boot_through_uboot(self, entry: str | Sequence[str], model: BoardModel) -> None:
        if self.target_drivers.power is None:
            self.bring_up()
            self.link.run(_REBOOT, 60)
        elif self._link is not None:
            self.sync()
        self._start_afresh_if_condemned()
        self._link, self._follows_strategy = None, False
        with self._failing("failed to boot"):
            loader = uboot.driver_for(self.target_drivers.target, model)
            self.target_drivers.log_out()
            links.deactivate(loader)
            self.target_drivers.target.activate(loader.console)
            if self.target_drivers.power is not None:
                self.target_drivers.power_cycle()
            uboot.boot(loader, entry, model)
        self._await_boot(is_starting=True)
        self._booted, self._condemned = True, False

    def sync(self) -> None:
        """Saves what was just written from the next power cut, if the board is running."""
        with suppress(BoardFault):
            if self._link is None and self.is_powered() is not False:
                self._link_up(QUICK_LOGIN)
            self.link.run("sync", 120)

    def reboot(self) -> None:
        """In good order, by the board's own command."""
        old_boot = self.link.run(READ_BOOT_ID, 30).stdout
        self.link.run(_REBOOT, 120)
        self._link, self._condemned = None, True
        deadline = time.monotonic() + self._options.boot_timeout
        # Only listening: a key pressed now could stop U-Boot.
        for shell in self.target_drivers.shells[:1]:
            with suppress(Exception):
                self.target_drivers.target.activate(shell.console)
                shell.console.settle(0.3, timeout=0.6)
                await_prompt(shell, self._options.boot_timeout)
        mishap = "did not come back"
        for patience in growing_patience():
            with suppress(BoardFault):
                self.target_drivers.log_out()
                self._link_up(patience)
                if self.link.run(READ_BOOT_ID, 10).stdout != old_boot:
                    self.link.run(_AWAIT_SERVICES, 150)
                    self._condemned = False
                    return
                mishap = "did not go down"
            if time.monotonic() > deadline:
                break
            time.sleep(0.5)
        self._link = None
        raise BoardFault(
            f"{self._name} {mishap} within {self._options.boot_timeout} s of `reboot`;"
            f" {self.unprivileged or 'see its console log, or raise the option boot_timeout'}"
        )

    def await_restart(self) -> None:
        """For a board that crashed and may be booting again. A power cycle would wipe its pstore."""
        if (
            self._link is None
            and self.target_drivers.shells
            and self._console.has_shown(b"Linux version", b"U-Boot")
        ):
            with suppress(Exception):
                await_prompt(self.target_drivers.shells[0], self._options.boot_timeout)
            self.target_drivers.log_out()
            self._link_up(2 * QUICK_LOGIN)

    def call_it(self, name: str) -> None:
        """In faults, which must tell a person which board of a pool to look at."""
        self._name = name

    def leave_running(self) -> None:
        """A strategy's first move is a power cycle, and the board may be in the middle of a paused test."""
        with suppress(BoardFault):
            if self._link is None and not self._condemned and self.is_powered() is not False:
                self._follows_strategy = False

    def disconnect(self) -> None:
        """It types nothing on the console: labgrid's steps belong to the main thread."""
        if self._link is not None and not isinstance(self._driver, ShellDriver):
            with suppress(BoardFault):
                self._link.close()
        self._discard()

    @property
    def is_connected(self) -> bool:
        return self._link is not None

    def _was_left_hung(self) -> bool:
        """As by a run whose last test hung it."""
        if any(
            sign_of_life(shell.console) is not ConsoleActivity.NONE for shell in self.target_drivers.shells
        ):
            return False
        try:
            self._link_up(2 * QUICK_LOGIN if self.target_drivers.shells else None, hurried=True)
        except BoardFault:
            return True
        self._link = None  # the usual login follows, and finds this connection open
        return False

    def _start_afresh_if_condemned(self) -> bool:
        """The board stays condemned until it is up again."""
        was_condemned, self._condemned = self._condemned, True
        if was_condemned:
            self._discard()
        return was_condemned

    def _await_boot(self, *, is_starting: bool) -> None:
        """A console's login waits for the boot. Without one, SSH's usual 30 s may not be enough."""
        waits = (
            is_starting and not self.target_drivers.shells and self.target_drivers.has_default_ssh_timeout()
        )
        self._link_up(self._options.boot_timeout if waits else None)
        self.link.run(_AWAIT_SERVICES, 150)

    def _discard(self) -> None:
        self._booted, self._follows_strategy = False, self._options.may_reboot
        super()._discard()
