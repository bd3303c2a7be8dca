"""Keeps a link to a labgrid target's shell, and finds another when it is lost."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, repeat
from typing import Any

from labgrid.driver import ShellDriver, SSHDriver
from labgrid.resource import NetworkService, RemotePlace

from hilbench.errors import BoardFault
from hilbench.link.console import ConsoleActivity, sign_of_life
from hilbench.link.protocol import READ_BOOT_ID, Link, LinkLost
from hilbench.link.sudo import elevate
from hilbench.target import links, ssh_master, stop_requests
from hilbench.target.console_log import ConsoleLog
from hilbench.target.drivers import TargetDrivers, root_cause
from hilbench.target.options import Options
from hilbench.target.passwords import Password

QUICK_LOGIN = 3
_QUICKEST_LOGIN = 2
_PATIENT_LOGIN = 20
_CONSOLE_CHECK = 2


class LinkKeeper:
    def __init__(self, name: str, build: Callable[[], Any], options: Options) -> None:
        """`build` makes the target, again after a fault: labgrid's strategies stay broken after one."""
        self.unprivileged: str | None = None
        self._name = name
        self._build = build
        self._options = options
        self._target_drivers: TargetDrivers | None = None
        self._deactivated: list[Any] = []
        self._driver: Any = None
        self._link: Link | None = None
        self._condemned = False
        self._console = ConsoleLog(name)
        self._ssh_boot_id = b""
        self._interrupts_seen = stop_requests.count()

    @property
    def link(self) -> Link:
        """One that closed while nothing used it is replaced."""
        if self._link is not None and not self._is_sound():
            self._replace_link()
        if self._link is None:
            raise BoardFault(f"{self._name} is lost; the next test will try to recover it")
        return self._link

    @property
    def place(self) -> str | None:
        return next((str(place.name) for place in self.target_drivers.resources(RemotePlace)), None)

    @property
    def address(self) -> str | None:
        return next((str(service.address) for service in self.target_drivers.resources(NetworkService)), None)

    @property
    def target_drivers(self) -> TargetDrivers:
        if self._target_drivers is None:
            with self._failing("cannot be set up"):
                self._target_drivers = TargetDrivers(self._build(), self._deactivated)
        return self._target_drivers

    @property
    def detour(self) -> str | None:
        best = links.command_drivers(self.target_drivers.target)[0]
        return (
            None if self._driver is best else f"{links.link_name(best)} failed, so {self.link.kind} was used"
        )

    @property
    def is_up(self) -> bool:
        return not self.is_lost and self.is_powered() is not False

    @property
    def is_lost(self) -> bool:
        return self._link is None or self._condemned

    def is_powered(self) -> bool | None:
        return self.target_drivers.is_powered()

    def relink(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        self._link = None
        for seconds in growing_patience():
            if self.is_powered() is False:
                break
            self.target_drivers.log_out()
            # A dead board's verdict is due at the deadline, so no try may run far beyond it.
            room = max(_QUICKEST_LOGIN, int(deadline - time.monotonic()) - _CONSOLE_CHECK)
            try:
                return self._link_up(min(seconds, room), hurried=True)
            except BoardFault:
                if deadline - time.monotonic() < _QUICKEST_LOGIN + _CONSOLE_CHECK / 2:
                    self._condemned = True
                    raise
            time.sleep(0.2)
        self._condemned = True
        raise BoardFault(f"{self._name} lost power")

    def use(self, driver: Any, patience: int | None = None) -> None:
        """Moves the link to one of the target's command drivers."""
        links.activate(driver, patience)
        if self._link is not None and self._driver is driver:
            return
        link = links.make_link(driver, self._options.workdir)
        if self._options.sudo is not False:
            own = self._options.sudo_password
            password = Password(own) if own else self.target_drivers.login_password()
            link, self.unprivileged = elevate(link, password, required=bool(self._options.sudo))
        if isinstance(driver, SSHDriver):
            self._ssh_boot_id = link.query(READ_BOOT_ID, 20).stdout
        if self._link is not None and links.is_active(self._driver):
            self._link.close()
        self._link, self._driver = link, driver
        self._console.note_board_up()

    def reactivate_drivers(self) -> None:
        """Those that a recovery deactivated: a fixture may hold one, and expect it to be active."""
        while self._deactivated:
            driver = self._deactivated.pop()
            if driver in self.target_drivers.target.drivers and not isinstance(driver, links.BOOT_LOADERS):
                with suppress(Exception):  # whoever uses the driver gets labgrid's own error
                    links.activate(driver, _PATIENT_LOGIN)

    def condemn(self) -> None:
        self._condemned = True

    def idle(self) -> None:
        # When the link runs on the console, reading here would steal its answers.
        if self._link is None or not isinstance(self._driver, ShellDriver):
            self._drain_console()

    def console_text(self) -> str:
        """What the console printed since the last call."""
        self._drain_console()
        return self._console.take()

    def close(self) -> None:
        if self._link is not None and not self._condemned:
            self._link.close()
        self._discard()
        self._console.close()

    def _is_sound(self) -> bool:
        if ssh_master.has_closed(self._driver):
            return False
        if self._link is None or self._interrupts_seen == stop_requests.count():
            return True
        self._interrupts_seen = stop_requests.count()
        if isinstance(self._driver, ShellDriver):
            return sign_of_life(self._driver.console) is not ConsoleActivity.NONE
        try:
            return self._link.query("true", _QUICKEST_LOGIN).status == 0
        except BoardFault:
            return False

    def _replace_link(self) -> None:
        boot_id = self._ssh_boot_id if isinstance(self._driver, SSHDriver) else None
        self._interrupts_seen = stop_requests.count()
        try:
            if ssh_master.has_closed(self._driver):
                self.relink(0)
            else:
                # It is silent and the run is being stopped: there is time only for another kind of link.
                self.target_drivers.log_out()
                self._link_up(QUICK_LOGIN, hurried=True, shunning=self._driver)
        except BoardFault as fault:
            self._condemned = True
            raise LinkLost(str(fault)) from None
        if self._link is not None and boot_id not in (None, self._link.query(READ_BOOT_ID, 20).stdout):
            self._link = None
            raise LinkLost(f"{self._name} rebooted")

    def _link_up(self, patience: int | None, *, hurried: bool = False, shunning: Any = None) -> None:
        candidates = links.command_drivers(self.target_drivers.target)
        if not candidates:
            raise BoardFault(
                f"{self._name} has no driver that reaches a shell; add an SSHDriver or a ShellDriver"
            )
        self._link = None
        problems: dict[Any, str] = {} if shunning is None else {shunning: "it is silent"}
        # The console's login waits out the boot, and may install the key that SSH needs.
        for shell in self.target_drivers.shells if patience is None else ():
            try:
                links.activate(shell)
            except Exception as error:
                problems[shell] = root_cause(error)
        for driver in (driver for driver in candidates if driver not in problems):
            try:
                if hurried and isinstance(driver, ShellDriver):
                    return self.use(driver, _console_patience(driver, patience or 0))
                return self.use(driver, patience)
            except Exception as error:  # labgrid's drivers raise anything, down to bare Exception
                problems[driver] = root_cause(error)
        tried = "; ".join(f"over {links.link_name(driver)}: {why}" for driver, why in problems.items())
        raise BoardFault(f"{self._name} is unreachable ({tried}); {self._advice()}")

    @contextmanager
    def _failing(self, failure: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            raise BoardFault(f"{self._name} {failure}: {root_cause(error)}; {self._advice()}") from error

    def _advice(self) -> str:
        if self._console.has_shown(b"ew password") and not self._console.has_shown(b"etype"):
            return "it demands a new password, which a BoardShellDriver with a 'password' can set"
        return (
            "see its console log, and " * bool(self._target_drivers and self._target_drivers.shells)
            + "check its power, its cables and the place file"
        )

    def _drain_console(self) -> None:
        if self._target_drivers is not None:
            self._console.drain(self._target_drivers.target)

    def _discard(self) -> None:
        target_drivers, self._target_drivers, self._link = self._target_drivers, None, None
        if target_drivers is not None:
            target_drivers.discard()


def _console_patience(shell: Any, seconds: int) -> int:
    """Only a dead board's verdict is urgent."""
    life = sign_of_life(shell.console)
    if life is ConsoleActivity.NONE:
        raise BoardFault("it is silent")
    return _PATIENT_LOGIN if life is ConsoleActivity.PROMPT else max(seconds, QUICK_LOGIN)


def growing_patience() -> Iterator[int]:
    """Seconds for each try at a login. Short ones notice a board soonest, but a loaded one needs longer."""
    return chain([QUICK_LOGIN] * 2, [2 * QUICK_LOGIN], repeat(4 * QUICK_LOGIN))
