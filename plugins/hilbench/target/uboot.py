"""Stops a board in U-Boot and boots one of its systems, with labgrid's driver."""

import re
import time
from collections.abc import Mapping, Sequence

from labgrid.driver import UBootDriver
from pexpect import TIMEOUT

from hilbench.errors import BoardFault
from hilbench.link.labgrid_types import LabgridTarget, LabgridUBoot
from hilbench.target.models import BoardModel

_KEY_INTERVAL = 0.02
_MENU_ANSWERS_WITHIN = 2.0
_KEY_IN_BANNER = r"stop autoboot\('([^']+)'\)"
_COMPLAINT = re.compile(r"\*\* |Unknown command|Usage:|Failed to load")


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
    if model.uboot_zero_delay or model.uboot_menu:
        _hold_key(driver, model.uboot_menu)
    driver.target.activate(driver)
    if isinstance(entry, str):
        driver.boot(entry)
    else:
        run = _run if _tells_status(driver) else _run_without_status
        for command in entry[:-1]:
            output, has_failed = run(driver, command)
            if has_failed:
                raise BoardFault(f"U-Boot's `{command}` failed: {' / '.join(output[-3:])}")
        driver.console.sendline(entry[-1])


def _tells_status(driver: LabgridUBoot) -> bool:
    """A U-Boot that was built without the hush parser has no `$?`."""
    try:
        driver.run("echo", timeout=driver.boot_timeout)
    except ValueError:
        return False
    return True


def _run(driver: LabgridUBoot, command: str) -> tuple[list[str], bool]:
    output, _, status = driver.run(command, timeout=driver.boot_timeout)
    return output, status != 0


def _run_without_status(driver: LabgridUBoot, command: str) -> tuple[list[str], bool]:
    driver.console.sendline(command)
    _, said, _, _ = driver.console.expect([driver.prompt], timeout=driver.boot_timeout)
    output = said.decode(errors="replace").strip().splitlines()[1:]
    return output, any(_COMPLAINT.match(line) for line in output)


def _hold_key(driver: LabgridUBoot, menu: Mapping[str, str]) -> None:
    """labgrid answers the autoboot banner, and with no delay that is too late."""
    deadline = time.monotonic() + driver.login_timeout
    signs, advice = [TIMEOUT, driver.prompt, _KEY_IN_BANNER, *map(re.escape, menu)], ""
    while time.monotonic() < deadline:
        driver.console.write(driver.interrupt.encode())
        seen, _, match, _ = driver.console.expect(signs, _KEY_INTERVAL)
        if seen == 2 and isinstance(match, re.Match):
            # Forlinx's builds differ in their key.
            advice = (
                f"; hilbench held {driver.interrupt!r}, and its banner asks for"
                f" {match[1].decode(errors='replace')}; if those differ, set the UBootDriver's 'interrupt'"
            )
        elif seen == 1 or (seen > 2 and _leave_menu(driver, list(menu.values())[seen - 3])):
            driver.console.settle(0.2)
            driver.console.sendline("")
            return
    raise BoardFault(f"U-Boot did not stop at {driver.prompt!r} within {driver.login_timeout} s{advice}")


def _leave_menu(driver: LabgridUBoot, key: str) -> bool:
    """Its maker's manual does not say whether it waits for Enter."""
    driver.console.settle(0.2, timeout=_MENU_ANSWERS_WITHIN)
    for typed in key, "\n":
        driver.console.write(typed.encode())
        if driver.console.expect([TIMEOUT, driver.prompt], timeout=_MENU_ANSWERS_WITHIN)[0]:
            return True
    return False
