"""Stops a board in U-Boot and boots one of its systems, with labgrid's driver."""

import time
from collections.abc import Sequence

from labgrid.driver import UBootDriver
from pexpect import TIMEOUT

from hilbench.errors import BoardFault
from hilbench.link.labgrid_types import LabgridTarget, LabgridUBoot
from hilbench.target.models import BoardModel

_KEY_INTERVAL = 0.02


def driver_for(target: LabgridTarget, model: BoardModel) -> LabgridUBoot:
    """The target's own, or a new one. The model supplies what the place file leaves out."""
    own = next((each for each in target.drivers if isinstance(each, UBootDriver)), None)
    driver: LabgridUBoot = own or UBootDriver(target, None)
    driver.prompt = driver.prompt or model.uboot_prompt or ""
    if driver.interrupt == "\n":
        driver.interrupt = model.uboot_key or "\n"
    if not driver.prompt:
        raise BoardFault(
            "U-Boot's prompt is not known; set the option 'model', or add a UBootDriver with a 'prompt'"
        )
    return driver


def boot(driver: LabgridUBoot, entry: str | Sequence[str], model: BoardModel) -> None:
    """Call it just after the board was reset."""
    if model.uboot_zero_delay:
        _hold_key(driver)
    driver.target.activate(driver)
    if isinstance(entry, str):
        driver.boot(entry)
    else:
        for command in entry[:-1]:
            output, _, status = driver.run(command, timeout=driver.boot_timeout)
            if status != 0:
                raise BoardFault(f"U-Boot's `{command}` failed: {' / '.join(output[-3:])}")
        driver.console.sendline(entry[-1])


def _hold_key(driver: LabgridUBoot) -> None:
    """labgrid answers the autoboot banner, and with no delay that is too late."""
    deadline = time.monotonic() + driver.login_timeout
    while time.monotonic() < deadline:
        driver.console.write(driver.interrupt.encode())
        if driver.console.expect([driver.prompt, TIMEOUT], timeout=_KEY_INTERVAL)[0] == 0:
            driver.console.settle(0.2)
            driver.console.sendline("")
            return
    raise BoardFault(f"U-Boot did not stop at {driver.prompt!r} within {driver.login_timeout} s")
