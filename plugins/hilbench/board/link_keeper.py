"""Keeps a link to a labgrid target's shell, and finds another when it is lost."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import chain, repeat
from typing import Any

from labgrid.driver import ShellDriver, SSHDriver
from labgrid.resource import NetworkService, RemotePlace

from hilbench.board import drivers, interrupts, ssh_master
from hilbench.board.chatter import Life, sign_of_life
from hilbench.board.console_log import ConsoleLog
from hilbench.board.link import READ_BOOT_ID, Link, LinkLost
from hilbench.board.options import Options
from hilbench.board.passwords import Password
from hilbench.board.rig import Rig, root_cause
from hilbench.board.sudo import elevate
from hilbench.errors import BoardFault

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
        self._rig: Rig | None = None
        self._deactivated: list[Any] = []
        self._driver: Any = None
        self._link: Link | None = None
        self._condemned = False
        self._console = ConsoleLog(name)
        self._ssh_boot_id = b""
        self._interrupts_seen = interrupts.count()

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
        return next((str(place.name) for place in self.rig.resources(RemotePlace)), None)

    @property
    def address(self) -> str | None:
        return next((str(service.address) for service in self.rig.resources(NetworkService)), None)

    @property
    def rig(self) -> Rig:
        if self._rig is None:
            with self._failing("cannot be set up"):
                self._rig = Rig(self._build(), self._deactivated)
        return self._rig

    @property
    def detour(self) -> str | None:
        best = drivers.command_drivers(self.rig.target)[0]
        return (
            None
            if self._driver is best
            else f"{drivers.link_name(best)} failed, so {self.link.kind} was used"
        )

    @property
    def is_up(self) -> bool:
        return not self.is_lost and self.is_powered() is not False

    @property
    def is_lost(self) -> bool:
        return self._link is None or self._condemned

    def is_powered(self) -> bool | None:
        return self.rig.is_powered()

    def relink(self, patience: float) -> None:
        deadline = time.monotonic() + patience
        self._link = None
        for seconds in growing_patience():
            if self.is_powered() is False:
                break
            self.rig.log_out()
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
        drivers.activate(driver, patience)
        if self._link is not None and self._driver is driver:
            return
        link = drivers.make_link(driver, self._options.workdir)
        if self._options.sudo is not False:
            own = self._options.sudo_password
            password = Password(own) if own else self.rig.login_password()
            link, self.unprivileged = elevate(link, password, required=bool(self._options.sudo))
        if isinstance(driver, SSHDriver):
            self._ssh_boot_id = link.query(READ_BOOT_ID, 20).stdout
        if self._link is not None and drivers.is_active(self._driver):
            self._link.close()
        self._link, self._driver = link, driver
        self._console.note_board_up()

    def reactivate_drivers(self) -> None:
        """Those that a recovery deactivated: a fixture may hold one, and expect it to be active."""
        while self._deactivated:
            driver = self._deactivated.pop()
            if driver in self.rig.target.drivers and not isinstance(driver, drivers.BOOT_LOADERS):
                with suppress(Exception):  # whoever uses the driver gets labgrid's own error
                    drivers.activate(driver, _PATIENT_LOGIN)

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
        if self._link is None or self._interrupts_seen == interrupts.count():
            return True
        self._interrupts_seen = interrupts.count()
        if isinstance(self._driver, ShellDriver):
            return sign_of_life(self._driver.console) is not Life.NONE
        try:
            return self._link.query("true", _QUICKEST_LOGIN).status == 0
        except BoardFault:
            return False

    def _replace_link(self) -> None:
        boot_id = self._ssh_boot_id if isinstance(self._driver, SSHDriver) else None
        self._interrupts_seen = interrupts.count()
        try:
            if ssh_master.has_closed(self._driver):
                self.relink(0)
            else:
                # It is silent and the run is being stopped: there is time only for another kind of link.
                self.rig.log_out()
                self._link_up(QUICK_LOGIN, hurried=True, shunning=self._driver)
        except BoardFault as fault:
            self._condemned = True
            raise LinkLost(str(fault)) from None
        if self._link is not None and boot_id not in (None, self._link.query(READ_BOOT_ID, 20).stdout):
            self._link = None
            raise LinkLost(f"{self._name} rebooted")

    def _link_up(self, patience: int | None, *, hurried: bool = False, shunning: Any = None) -> None:
        candidates = drivers.command_drivers(self.rig.target)
        if not candidates:
            raise BoardFault(
                f"{self._name} has no driver that reaches a shell; add an SSHDriver or a ShellDriver"
            )
        self._link = None
        problems: dict[Any, str] = {} if shunning is None else {shunning: "it is silent"}
        # The console's login waits out the boot, and may install the key that SSH needs.
        for shell in self.rig.shells if patience is None else ():
            try:
                drivers.activate(shell)
            except Exception as error:
                problems[shell] = root_cause(error)
        for driver in (driver for driver in candidates if driver not in problems):
            try:
                if hurried and isinstance(driver, ShellDriver):
                    return self.use(driver, _console_patience(driver, patience or 0))
                return self.use(driver, patience)
            except Exception as error:  # labgrid's drivers raise anything, down to bare Exception
                problems[driver] = root_cause(error)
        tried = "; ".join(f"over {drivers.link_name(driver)}: {why}" for driver, why in problems.items())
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
            "see its console log, and " * bool(self._rig and self._rig.shells)
            + "check its power, its cables and the place file"
        )

    def _drain_console(self) -> None:
        if self._rig is not None:
            self._console.drain(self._rig.target)

    def _discard(self) -> None:
        rig, self._rig, self._link = self._rig, None, None
        if rig is not None:
            rig.discard()


def _console_patience(shell: Any, seconds: int) -> int:
    """Only a dead board's verdict is urgent."""
    life = sign_of_life(shell.console)
    if life is Life.NONE:
        raise BoardFault("it is silent")
    return _PATIENT_LOGIN if life is Life.PROMPT else max(seconds, QUICK_LOGIN)


def growing_patience() -> Iterator[int]:
    """Seconds for each try at a login. Short ones notice a board soonest, but a loaded one needs longer."""
    return chain([QUICK_LOGIN] * 2, [2 * QUICK_LOGIN], repeat(4 * QUICK_LOGIN))
