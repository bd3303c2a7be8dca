"""The link to a target's shell, over the best of its command drivers that works."""

from collections.abc import Mapping

from labgrid.driver import ShellDriver, SSHDriver

from hilbench.errors import BoardFault
from hilbench.link.console import ConsoleActivity, sign_of_life
from hilbench.link.labgrid_types import LabgridCommands, LabgridShell
from hilbench.link.protocol import READ_BOOT_ID, Link, LinkRefused
from hilbench.link.sudo import elevate
from hilbench.target import links
from hilbench.target.console_log import ConsoleLog
from hilbench.target.drivers import TargetDrivers, root_cause
from hilbench.target.labgrid_internals import has_ssh_closed
from hilbench.target.options import Options
from hilbench.target.passwords import Password
from hilbench.target.signals import stop_requests

# Seconds.
QUICKEST_LOGIN, QUICK_LOGIN, PATIENT_LOGIN = 2, 3, 20


class NoLink(BoardFault):
    """Its text says what went wrong with each driver."""

    def __init__(self, problems: Mapping[LabgridCommands, Exception]) -> None:
        super().__init__(
            "; ".join(f"over {links.link_name(each)}: {root_cause(why)}" for each, why in problems.items())
        )
        self.is_refusal = any(isinstance(why, LinkRefused) for why in problems.values())


class LinkKeeper:
    def __init__(self, options: Options, console: ConsoleLog) -> None:
        self.link: Link | None = None
        self.driver: LabgridCommands | None = None
        """That of the last link."""
        self.unprivileged: str | None = None
        self.problems: Mapping[LabgridCommands, Exception] = {}
        """What went wrong with the drivers that were tried before it."""
        self.ssh_boot_id: bytes | None = None
        """At the login, if that was over SSH."""
        self._options = options
        self._console = console
        self._stop_requests_seen = stop_requests()

    @property
    def is_active(self) -> bool:
        return self.link is not None and self.driver is not None and links.is_active(self.driver)

    @property
    def is_on_console(self) -> bool:
        return self.link is not None and isinstance(self.driver, ShellDriver)

    def is_usable(self) -> bool:
        """It asks the board only after a request to stop, once for each."""
        seen, self._stop_requests_seen = self._stop_requests_seen, stop_requests()
        if self.link is None or has_ssh_closed(self.driver):
            return False
        if seen == self._stop_requests_seen:
            return True
        if links.is_shell(self.driver):
            return sign_of_life(self.driver.console) is not ConsoleActivity.NONE
        try:
            return self.link.query("true", QUICKEST_LOGIN).status == 0
        except BoardFault:
            return False

    def use(self, drivers: TargetDrivers, driver: LabgridCommands, patience: int | None) -> None:
        links.activate(driver, patience)
        if self.link is not None and self.driver is driver:
            return
        link = links.make_link(driver, self._options.workdir, hurried=patience is not None)
        if self._options.sudo is not False:
            own = self._options.sudo_password
            password = Password(own) if own else drivers.login_password()
            link, self.unprivileged = elevate(link, password, required=bool(self._options.sudo))
        self.ssh_boot_id = link.query(READ_BOOT_ID, 20).stdout if isinstance(driver, SSHDriver) else None
        if self.link is not None and self.is_active:
            self.link.close()
        self.link, self.driver = link, driver
        self._console.note_board_up()

    def use_best(
        self, drivers: TargetDrivers, patience: int | None, *, hurried: bool, silent: LabgridCommands | None
    ) -> None:
        """Raises NoLink. The `silent` driver is not tried."""
        self.link = None
        problems: dict[LabgridCommands, Exception] = {silent: BoardFault("it is silent")} if silent else {}
        self.problems = problems
        # The console's login waits out the boot, and may install the key that SSH needs.
        for shell in drivers.shells if patience is None else ():
            try:
                links.activate(shell)
            except Exception as error:
                problems[shell] = error
        for driver in (each for each in links.command_drivers(drivers.target) if each not in problems):
            try:
                if hurried and links.is_shell(driver):
                    return self.use(drivers, driver, _console_patience(driver, patience or 0))
                return self.use(drivers, driver, patience)
            except Exception as error:  # labgrid's drivers raise anything, down to bare Exception
                problems[driver] = error
        raise NoLink(problems)


def _console_patience(shell: LabgridShell, seconds: int) -> int:
    """Only a dead board's verdict is urgent."""
    life = sign_of_life(shell.console)
    if life is ConsoleActivity.NONE:
        raise BoardFault("it is silent")
    return PATIENT_LOGIN if life is ConsoleActivity.PROMPT else max(seconds, QUICK_LOGIN)
