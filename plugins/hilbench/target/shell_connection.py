"""Keeps a link to a running target's shell, and logs in again after a fault. It never switches the power."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, repeat

from labgrid.driver import SSHDriver
from labgrid.resource import NetworkService, RemotePlace

from hilbench.errors import BoardFault
from hilbench.link.labgrid_types import LabgridCommands, LabgridDriver, LabgridTarget
from hilbench.link.protocol import READ_BOOT_ID, Link, LinkLost, LinkRefused
from hilbench.target import links
from hilbench.target.console_log import ConsoleLog
from hilbench.target.drivers import TargetDrivers, root_cause
from hilbench.target.labgrid_internals import has_ssh_closed
from hilbench.target.link_keeper import PATIENT_LOGIN, QUICK_LOGIN, QUICKEST_LOGIN, LinkKeeper, NoLink
from hilbench.target.options import Options

_CONSOLE_CHECK = 2


class ShellConnection:
    def __init__(
        self,
        name: str,
        build: Callable[[], LabgridTarget],
        require_lock: Callable[[], None],
        options: Options,
    ) -> None:
        """`build` makes the target, again after a fault: labgrid's strategies stay broken after one.

        `require_lock` raises if the board has become someone else's, whose login and power are left alone.
        """
        self.name = name
        """In faults, which must tell a person which board of a pool to look at."""
        self.loss: str | None = None
        """How the board was last lost, until someone clears it."""
        self._build = build
        self._require_lock = require_lock
        self._options = options
        self._console = ConsoleLog(name)
        self._keeper = LinkKeeper(options, self._console)
        self._drivers: TargetDrivers | None = None
        self._deactivated: list[LabgridDriver] = []
        self._needs_recovery = False

    @property
    def target_drivers(self) -> TargetDrivers:
        if self._drivers is None:
            with self._failing("cannot be set up"):
                self._drivers = TargetDrivers(self._build(), self._deactivated)
        return self._drivers

    @property
    def link(self) -> Link:
        """One that closed while nothing used it is replaced."""
        if self.is_connected and not self._keeper.is_usable():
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
        return not self.is_connected or self._needs_recovery

    @property
    def is_up(self) -> bool:
        return not self.is_lost and self.is_powered() is not False

    def is_powered(self) -> bool | None:
        return self.target_drivers.is_powered()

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
        """Gives the link's driver, still logged in, to a person. Nothing is typed after them."""
        link, driver = self.link, self._keeper.driver
        assert driver is not None
        # Over SSH the link stays: as its shell ended, Dropbear would close the person's opening channel.
        if not isinstance(driver, SSHDriver):
            link.close()
            self._keeper.link = None
        return driver

    def reactivate_drivers(self) -> None:
        """Those that a recovery deactivated: a fixture may hold one, and expect it to be active."""
        while self._deactivated:
            driver = self._deactivated.pop()
            if driver in self.target_drivers.target.drivers and not isinstance(driver, links.BOOT_LOADERS):
                with suppress(Exception):  # whoever uses the driver gets labgrid's own error
                    links.activate(driver, PATIENT_LOGIN)

    def mark_for_recovery(self) -> None:
        self.loss = self.loss or f"{self.name} rebooted or stopped answering during a test"
        self._needs_recovery = True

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
        if self._keeper.link is not None and not self._needs_recovery:
            self._keeper.link.close()
        self._discard()
        self._console.close()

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
        for seconds in growing_patience():
            if self.is_powered() is False:
                break
            self.target_drivers.log_out()
            # A dead board's verdict is due at the deadline, so no try may run far beyond it.
            room = max(QUICKEST_LOGIN, int(deadline - time.monotonic()) - _CONSOLE_CHECK)
            try:
                return self._link_up(min(seconds, room), hurried=True)
            except BoardFault:
                if deadline - time.monotonic() < QUICKEST_LOGIN + _CONSOLE_CHECK / 2:
                    self._needs_recovery = True
                    raise
            time.sleep(0.2)
        self._needs_recovery = True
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
            self._needs_recovery = True
            raise LinkLost(str(fault)) from None
        if keeper.link is not None and boot_id not in (None, keeper.link.query(READ_BOOT_ID, 20).stdout):
            keeper.link = None
            raise LinkLost(f"{self.name} rebooted")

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
        drivers, self._drivers, self._keeper.link = self._drivers, None, None
        if drivers is not None:
            drivers.discard()


def growing_patience() -> Iterator[int]:
    """Seconds for each try at a login. Short ones notice a board soonest, but a loaded one needs longer."""
    return chain([QUICK_LOGIN] * 2, [2 * QUICK_LOGIN], repeat(4 * QUICK_LOGIN))
