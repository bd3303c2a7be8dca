"""Boots a labgrid target, keeps a link to its shell, and rebuilds it after a fault."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, repeat

from labgrid.resource import NetworkService, RemotePlace
from labgrid.strategy import ShellStrategy

from hilbench.errors import BoardFault
from hilbench.link.console import ConsoleActivity, sign_of_life
from hilbench.link.labgrid_types import LabgridCommands, LabgridDriver, LabgridTarget
from hilbench.link.protocol import READ_BOOT_ID, Link, LinkLost, LinkRefused
from hilbench.target import links, uboot
from hilbench.target.console_log import ConsoleLog
from hilbench.target.drivers import TargetDrivers, root_cause
from hilbench.target.labgrid_internals import has_ssh_closed
from hilbench.target.link_keeper import PATIENT_LOGIN, QUICK_LOGIN, QUICKEST_LOGIN, LinkKeeper, NoLink
from hilbench.target.login import await_prompt
from hilbench.target.models import BoardModel
from hilbench.target.options import Options
from hilbench.target.power_watch import PowerWatch

_CONSOLE_CHECK = 2
# Seconds. Until its boot is over, a board may refuse every user but root.
_PAUSES_AFTER_REFUSAL = (5, 20)
# Services that are still starting would disturb a measurement, and Ubuntu's reset the governor.
_AWAIT_SERVICES = "[ ! -d /run/systemd/system ] || timeout 120 systemctl is-system-running --wait"
# The pause lets this command's own reply get out first. logind may signal all that the login started.
_REBOOT_PAUSE = 1
_REBOOT = f"trap '' HUP TERM; setsid setsid sh -c 'sleep {_REBOOT_PAUSE}; reboot' </dev/null >/dev/null 2>&1"


class Connection:
    def __init__(
        self,
        name: str,
        build: Callable[[], LabgridTarget],
        require_lock: Callable[[], None],
        options: Options,
        initial_state: str | None,
    ) -> None:
        """`build` makes the target, again after a fault: labgrid's strategies stay broken after one.

        `require_lock` raises if the board has become someone else's, whose login and power are left alone.
        """
        self.name = name
        """In faults, which must tell a person which board of a pool to look at."""
        self.loss: str | None = None
        """How the board was last lost, until someone clears it."""
        self.power_watch = PowerWatch(name)
        self._awaits_services = True
        self._build = build
        self._require_lock = require_lock
        self._options = options
        self._initial_state = initial_state
        self._console = ConsoleLog(name)
        self._keeper = LinkKeeper(options, self._console)
        self._drivers: TargetDrivers | None = None
        self._deactivated: list[LabgridDriver] = []
        self._booted = self._condemned = False
        self._follows_strategy = options.may_reboot

    @property
    def target_drivers(self) -> TargetDrivers:
        if self._drivers is None:
            with self._failing("cannot be set up"):
                self._drivers = TargetDrivers(self._build(), self._deactivated)
        return self._drivers

    @property
    def link(self) -> Link:
        """One that closed while nothing used it is replaced."""
        if self.is_connected and not self._keeper.is_sound():
            self._replace_link()
        if self._keeper.link is None:
            raise BoardFault(f"{self.name} is lost; the next test will try to recover it")
        return self._keeper.link

    @property
    def place(self) -> str | None:
        return next((str(place.name) for place in self.target_drivers.resources(RemotePlace)), None)

    @property
    def address(self) -> str | None:
        return next((str(service.address) for service in self.target_drivers.resources(NetworkService)), None)

    @property
    def unprivileged(self) -> str | None:
        return self._keeper.unprivileged

    @property
    def detour(self) -> str | None:
        best = links.command_drivers(self.target_drivers.target)[0]
        if self._keeper.driver is best:
            return None
        problem = self._keeper.problems.get(best)
        why = f": {root_cause(problem)}" if isinstance(problem, LinkRefused) else ""
        return f"{links.link_name(best)} failed, so {self.link.kind} was used{why}"

    @property
    def is_connected(self) -> bool:
        return self._keeper.link is not None

    @property
    def is_lost(self) -> bool:
        return not self.is_connected or self._condemned

    @property
    def is_up(self) -> bool:
        return not self.is_lost and self.is_powered() is not False

    @property
    def was_power_cycled(self) -> bool:
        """By the test itself, through labgrid, since the last login."""
        return self.power_watch.was_cut and not self.is_lost and self.is_powered() is not False

    @property
    def needs_boot(self) -> bool:
        """Bringing it up would switch it on or cycle its power."""
        drivers = self.target_drivers
        if drivers.power is None or (self._booted and not self._condemned):
            return False
        return self._condemned or drivers.strategy is not None or not drivers.is_powered()

    def is_powered(self) -> bool | None:
        return self.target_drivers.is_powered()

    def bring_up(self) -> None:
        self._require_lock()
        recovering = self._start_afresh_if_condemned()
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
        self._booted, self._condemned = True, False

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
        self._start_afresh_if_condemned()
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
        self._booted, self._condemned = True, False

    def power_cycle(self) -> None:
        """For a running board. A strategy that may do more than switch it on is followed, from `off`."""
        self._require_lock()
        self.sync()
        drivers, self._condemned = self.target_drivers, True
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
        self._condemned = False

    def log_in_after_power_cycle(self) -> None:
        self._require_lock()
        self._keeper.link, self._condemned = None, True
        self.target_drivers.log_out()
        self._await_boot(is_starting=True)
        self._condemned = False

    def await_services(self) -> None:
        if self._awaits_services:
            self.link.run(_AWAIT_SERVICES, 150)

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
        self._keeper.link, self._condemned = None, True
        deadline = time.monotonic() + self._options.boot_timeout
        # Only listening: a key pressed now could stop U-Boot.
        for shell in self.target_drivers.shells[:1]:
            with suppress(Exception):
                self.target_drivers.target.activate(shell.console)
                shell.console.settle(0.3, timeout=0.6)
                await_prompt(shell, self._options.boot_timeout)
        mishap = "did not come back"
        for patience in _growing_patience():
            with suppress(BoardFault):
                self.target_drivers.log_out()
                self._link_up(patience)
                if self.link.run(READ_BOOT_ID, 10).stdout != old_boot:
                    self.await_services()
                    self._condemned = False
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

    def relink(self, patience: float) -> None:
        self._require_lock()
        try:
            self._retry_login(time.monotonic() + patience)
        except BoardFault as fault:
            self.loss = str(fault)
            raise

    def use(self, driver: LabgridCommands, patience: int | None = None) -> None:
        """Moves the link to one of the target's command drivers."""
        self._keeper.use(self.target_drivers, driver, patience)

    def hand_over(self) -> LabgridCommands:
        """Ends the link, and gives its driver, still logged in, to a person. Nothing is typed after them."""
        self.link.close()
        self._keeper.link = None
        assert self._keeper.driver is not None
        return self._keeper.driver

    def reactivate_drivers(self) -> None:
        """Those that a recovery deactivated: a fixture may hold one, and expect it to be active."""
        while self._deactivated:
            driver = self._deactivated.pop()
            if driver in self.target_drivers.target.drivers and not isinstance(driver, links.BOOT_LOADERS):
                with suppress(Exception):  # whoever uses the driver gets labgrid's own error
                    links.activate(driver, PATIENT_LOGIN)

    def leave_running(self) -> None:
        """A strategy's first move is a power cycle, and the board may be in the middle of a paused test."""
        with suppress(BoardFault):
            if not self.is_connected and not self._condemned and self.is_powered() is not False:
                self._follows_strategy = False

    def condemn(self) -> None:
        self.loss = self.loss or f"{self.name} rebooted or stopped answering during a test"
        self._condemned = True

    def idle(self) -> None:
        self._require_lock()
        # When the link runs on the console, reading here would steal its answers.
        if not self._keeper.is_on_console:
            self._drain_console()

    def console_text(self) -> str:
        """What the console printed since the last call."""
        self._drain_console()
        return self._console.take()

    def disconnect(self) -> None:
        """It types nothing on the console: labgrid's steps belong to the main thread."""
        if self._keeper.link is not None and not self._keeper.is_on_console:
            with suppress(BoardFault):
                self._keeper.link.close()
        self._discard()

    def close(self) -> None:
        if self._keeper.link is not None and not self._condemned:
            self._keeper.link.close()
        self._discard()
        self._console.close()
        self.power_watch.close()

    def _link_up(
        self, patience: int | None, *, hurried: bool = False, silent: LabgridCommands | None = None
    ) -> None:
        if not links.command_drivers(self.target_drivers.target):
            raise BoardFault(
                f"{self.name} has no driver that reaches a shell; add an SSHDriver or a ShellDriver"
            )
        try:
            self._keeper.use_best(self.target_drivers, patience, hurried=hurried, silent=silent)
        except NoLink as tried:
            if tried.is_refusal:
                raise LinkRefused(f"{self.name} cannot be used {tried}") from None
            raise BoardFault(f"{self.name} is unreachable ({tried}); {self._advice()}") from None

    def _retry_login(self, deadline: float) -> None:
        self._keeper.link = None
        for seconds in _growing_patience():
            if self.is_powered() is False:
                break
            self.target_drivers.log_out()
            # A dead board's verdict is due at the deadline, so no try may run far beyond it.
            room = max(QUICKEST_LOGIN, int(deadline - time.monotonic()) - _CONSOLE_CHECK)
            try:
                return self._link_up(min(seconds, room), hurried=True)
            except BoardFault:
                if deadline - time.monotonic() < QUICKEST_LOGIN + _CONSOLE_CHECK / 2:
                    self._condemned = True
                    raise
            time.sleep(0.2)
        self._condemned = True
        raise BoardFault(f"{self.name} lost power")

    def _replace_link(self) -> None:
        keeper, boot_id = self._keeper, self._keeper.ssh_boot_id
        try:
            if has_ssh_closed(keeper.driver):
                self.relink(0)
            else:
                # It is silent and the run is being stopped: there is time only for another kind of link.
                self.target_drivers.log_out()
                self._link_up(QUICK_LOGIN, hurried=True, silent=keeper.driver)
        except BoardFault as fault:
            self._condemned = True
            raise LinkLost(str(fault)) from None
        if keeper.link is not None and boot_id not in (None, keeper.link.query(READ_BOOT_ID, 20).stdout):
            keeper.link = None
            raise LinkLost(f"{self.name} rebooted")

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

    def _start_afresh_if_condemned(self) -> bool:
        """The board stays condemned until it is up again."""
        was_condemned, self._condemned = self._condemned, True
        if was_condemned:
            self._discard()
        return was_condemned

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

    @contextmanager
    def _failing(self, failure: str) -> Iterator[None]:
        try:
            yield
        except LinkRefused as error:
            raise LinkRefused(f"{self.name} cannot be used: {root_cause(error)}") from error
        except Exception as error:
            raise BoardFault(f"{self.name} {failure}: {root_cause(error)}; {self._advice()}") from error

    def _advice(self) -> str:
        if self._console.has_shown(b"ew password") and not self._console.has_shown(b"etype"):
            return "it demands a new password, which a BoardShellDriver with a 'password' can set"
        advice = "check its power, its cables and the place file"
        return f"see its console log, and {advice}" if self._drivers and self._drivers.shells else advice

    def _drain_console(self) -> None:
        if self._drivers is not None:
            self._console.drain(self._drivers.target)

    def _discard(self) -> None:
        self._booted, self._follows_strategy = False, self._options.may_reboot
        drivers, self._drivers, self._keeper.link = self._drivers, None, None
        if drivers is not None:
            drivers.discard()


def _growing_patience() -> Iterator[int]:
    """Seconds for each try at a login. Short ones notice a board soonest, but a loaded one needs longer."""
    return chain([QUICK_LOGIN] * 2, [2 * QUICK_LOGIN], repeat(4 * QUICK_LOGIN))
