"""Boots and reboots a labgrid target: by its strategy, its power switch, U-Boot or its own command."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from labgrid.strategy import ShellStrategy

from hilbench.errors import BoardFault
from hilbench.link.console import ConsoleActivity, sign_of_life
from hilbench.link.labgrid_types import LabgridTarget
from hilbench.link.protocol import READ_BOOT_ID, LinkRefused
from hilbench.target import links, uboot
from hilbench.target.link_keeper import QUICK_LOGIN
from hilbench.target.login import await_prompt
from hilbench.target.models import BoardModel
from hilbench.target.options import Options
from hilbench.target.power_watch import PowerWatch
from hilbench.target.shell_connection import ShellConnection, growing_patience

# Seconds. Until its boot is over, a board may refuse every user but root.
_PAUSES_AFTER_REFUSAL = (5, 20)
# Services that are still starting would disturb a measurement, and Ubuntu's reset the governor.
_AWAIT_SERVICES = "[ ! -d /run/systemd/system ] || timeout 120 systemctl is-system-running --wait"
# The pause lets this command's own reply get out first. logind may signal all that the login started.
_REBOOT_PAUSE = 1
_REBOOT = f"trap '' HUP TERM; setsid setsid sh -c 'sleep {_REBOOT_PAUSE}; reboot' </dev/null >/dev/null 2>&1"


class Connection(ShellConnection):
    def __init__(
        self,
        name: str,
        build: Callable[[], LabgridTarget],
        require_lock: Callable[[], None],
        options: Options,
        initial_state: str | None,
    ) -> None:
        super().__init__(name, build, require_lock, options)
        self.power_watch = PowerWatch(name)
        self._initial_state = initial_state
        self._awaits_services = True
        self._booted = False
        self._follows_strategy = options.may_reboot

    @property
    def was_power_cycled(self) -> bool:
        """By the test itself, through labgrid, since the last login."""
        return self.power_watch.was_cut and not self.is_lost and self.is_powered() is not False

    @property
    def needs_boot(self) -> bool:
        """Bringing it up would switch it on or cycle its power."""
        drivers = self.target_drivers
        if drivers.power is None or (self._booted and not self._needs_recovery):
            return False
        return self._needs_recovery or drivers.strategy is not None or not drivers.is_powered()

    def bring_up(self) -> None:
        self._require_lock()
        recovering = self._discard_if_recovering()
        drivers = self.target_drivers
        is_starting = (
            not self._booted and drivers.power is not None and (recovering or not drivers.is_powered())
        )
        may_cycle = drivers.power is not None and self._options.may_reboot
        with self._failing("failed to boot"):
            if drivers.strategy is not None and self._follows_strategy:
                if self._initial_state is not None and not self._booted and not recovering:
                    drivers.strategy.force(self._initial_state)
                # Also for a board that is up: an earlier test may have moved it on.
                drivers.strategy.transition(self._options.state)
            elif recovering and may_cycle:
                drivers.power_cycle()
            elif not self._booted:
                drivers.switch_on()
                if may_cycle and not is_starting and self._was_left_hung():
                    drivers.power_cycle()
                    is_starting = True
        if not self._keeper.is_active:
            self._await_boot(is_starting=is_starting)
        elif self._keeper.driver is not (best := links.command_drivers(drivers.target)[0]):
            with suppress(Exception):
                self.use(best, QUICK_LOGIN)
        self.power_watch.forget_cut()
        self._booted, self._needs_recovery = True, False

    def boot_through_uboot(
        self, entry: str | Sequence[str], model: BoardModel, *, by_command: bool = False
    ) -> None:
        """The board is reset by its power switch, unless it has none or `by_command` is set."""
        self._require_lock()
        if by_command := by_command or self.target_drivers.power is None:
            self.bring_up()
            self._command_reboot()
        elif self.is_connected:
            self.sync()
        self._discard_if_recovering()
        self._keeper.link, self._follows_strategy = None, False
        with self._failing("failed to boot"):
            drivers = self.target_drivers
            loader = uboot.driver_for(drivers.target, model)
            drivers.log_out()
            links.deactivate(loader)
            drivers.target.activate(loader.console)
            if not by_command:
                self.power_watch.note_start()
                drivers.power_cycle()
            uboot.boot(loader, entry, model)
        self._await_boot(is_starting=True)
        self._booted, self._needs_recovery = True, False

    def power_cycle(self) -> None:
        """For a running board. A strategy that may do more than switch it on is followed, from `off`."""
        self._require_lock()
        self.sync()
        drivers, self._needs_recovery = self.target_drivers, True
        self.power_watch.note_start()  # for a driver whose methods are no labgrid steps
        self._keeper.link = None
        with self._failing("failed to boot"):
            # ShellStrategy only switches, and then waits for all services, which would hide the first ones.
            if (
                not self._follows_strategy
                or drivers.strategy is None
                or type(drivers.strategy) is ShellStrategy
            ):
                drivers.power_cycle()
            else:
                drivers.log_out()
                drivers.strategy.transition("off")
                drivers.strategy.transition(self._options.state)
        self._await_boot(is_starting=True)
        self._needs_recovery = False

    def log_in_after_power_cycle(self) -> None:
        self._require_lock()
        self._keeper.link, self._needs_recovery = None, True
        self.target_drivers.log_out()
        self._await_boot(is_starting=True)
        self._needs_recovery = False

    def await_services(self) -> None:
        if self._awaits_services:
            self.link.query(_AWAIT_SERVICES, 150)

    @contextmanager
    def not_awaiting_services(self) -> Iterator[None]:
        """Within the block, a boot is over at the login."""
        self._awaits_services = False
        try:
            yield
        finally:
            self._awaits_services = True

    def sync(self) -> None:
        """Saves what was just written from the next power cut, if the board is running."""
        with suppress(BoardFault):
            if not self.is_connected and self.is_powered() is not False:
                self._link_up(QUICK_LOGIN)
            self.link.run("sync", 120)

    def reboot(self) -> None:
        """In good order, by the board's own command."""
        self._require_lock()
        old_boot = self.link.run(READ_BOOT_ID, 30).stdout
        self._command_reboot()
        self._keeper.link, self._needs_recovery = None, True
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
                    self.await_services()
                    self._needs_recovery = False
                    return
                mishap = "did not go down"
            if time.monotonic() > deadline:
                break
            time.sleep(0.5)
        self._keeper.link = None
        raise BoardFault(
            f"{self.name} {mishap} within {self._options.boot_timeout} s of `reboot`;"
            f" {self.unprivileged or 'see its console log, or raise the option boot_timeout'}"
        )

    def await_restart(self) -> None:
        """For a board that crashed and may be booting again. A power cycle would wipe its pstore."""
        self._require_lock()
        if self.is_connected or not self.target_drivers.shells:
            return
        if self._console.has_shown(b"Linux version", b"U-Boot"):
            with suppress(Exception):
                await_prompt(self.target_drivers.shells[0], self._options.boot_timeout)
            self.target_drivers.log_out()
            self._link_up(2 * QUICK_LOGIN)

    def leave_running(self) -> None:
        """A strategy's first move is a power cycle, and the board may be in the middle of a paused test."""
        with suppress(BoardFault):
            if not self.is_connected and not self._needs_recovery and self.is_powered() is not False:
                self._follows_strategy = False

    def close(self) -> None:
        super().close()
        self.power_watch.close()

    def _was_left_hung(self) -> bool:
        """As by a run whose last test hung it."""
        shells = self.target_drivers.shells
        if any(sign_of_life(shell.console) is not ConsoleActivity.NONE for shell in shells):
            return False
        try:
            self._link_up(2 * QUICK_LOGIN if shells else None, hurried=True)
        except BoardFault as fault:
            return not isinstance(fault, LinkRefused)
        self._keeper.link = None  # the usual login follows, and finds this connection open
        return False

    def _discard_if_recovering(self) -> bool:
        """Returns whether this is a recovery. The board needs one in any case until it is up again."""
        is_recovering, self._needs_recovery = self._needs_recovery, True
        if is_recovering:
            self._discard()
        return is_recovering

    def _await_boot(self, *, is_starting: bool) -> None:
        """A console's login waits for the boot. Without one, SSH's usual 30 s may not be enough."""
        drivers = self.target_drivers
        waits = is_starting and not drivers.shells and drivers.has_default_ssh_timeout()
        for pause in _PAUSES_AFTER_REFUSAL if is_starting else ():
            with suppress(LinkRefused):
                self._link_up(self._options.boot_timeout if waits else None)
                break
            time.sleep(pause)
        else:
            self._link_up(self._options.boot_timeout if waits else None)
        self.power_watch.forget_cut()
        self.await_services()

    def _command_reboot(self) -> None:
        self.link.run("sync", 120)
        self.power_watch.note_start(_REBOOT_PAUSE)
        self.link.run(_REBOOT, 60)

    def _discard(self) -> None:
        self._booted, self._follows_strategy = False, self._options.may_reboot
        super()._discard()
