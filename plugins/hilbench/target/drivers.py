"""A labgrid target's power, console and strategy: the means of getting a board to boot."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TypeVar

import attr
from labgrid.driver import ManualPowerDriver, SSHDriver
from labgrid.protocol import PowerProtocol
from labgrid.strategy import Strategy

from hilbench.errors import BoardFault
from hilbench.link.labgrid_types import LabgridDriver, LabgridPower, LabgridTarget
from hilbench.link.protocol import LinkRefused
from hilbench.link.terminal import CTRL_C
from hilbench.target import links
from hilbench.target.labgrid_internals import cancel_cleanup_at_exit
from hilbench.target.passwords import mask

_Resource = TypeVar("_Resource")


class TargetDrivers:
    def __init__(self, target: LabgridTarget, deactivated: list[LabgridDriver] | None = None) -> None:
        """`deactivated` gathers the drivers that were active until we let go of them."""
        self.target = target
        self._deactivated = [] if deactivated is None else deactivated
        self.strategy: Strategy | None = next(
            (driver for driver in target.drivers if isinstance(driver, Strategy)), None
        )
        switches = (driver for driver in target.drivers if isinstance(driver, PowerProtocol))
        # One that asks a person would hang an unattended run.
        self.power: LabgridPower | None = next(
            (switch for switch in switches if not isinstance(switch, ManualPowerDriver)), None
        )
        self.shells = [driver for driver in target.drivers if links.is_shell(driver)]

    def resources(self, kind: type[_Resource]) -> list[_Resource]:
        return [resource for resource in self.target.resources if isinstance(resource, kind)]

    def is_powered(self) -> bool | None:
        """None where the switch cannot tell."""
        with suppress(Exception):
            assert self.power is not None
            self.target.activate(self.power)
            return bool(self.power.get())
        return None

    def switch_on(self) -> None:
        """Leaves a running board running."""
        was_on = self.power is None or self.is_powered()
        self._open_consoles()
        if was_on:
            # A killed run may have left a command on the console. During a boot, this would stop U-Boot.
            for shell in self.shells:
                with suppress(Exception):
                    shell.console.write(CTRL_C)
        elif self.power is not None:
            self.target.activate(self.power)
            self.power.on()

    def power_cycle(self) -> None:
        assert self.power is not None
        self.log_out()
        self._open_consoles()
        self.target.activate(self.power)
        self.power.cycle()

    def log_out(self) -> None:
        self._deactivate(links.command_drivers(self.target))

    def has_default_ssh_timeout(self) -> bool:
        default = attr.fields(SSHDriver).connection_timeout.default
        return all(
            each.connection_timeout == default for each in self.target.drivers if isinstance(each, SSHDriver)
        )

    def login_password(self) -> str | None:
        holders = (*links.command_drivers(self.target), *self.target.resources)
        return next(filter(None, (getattr(holder, "password", None) for holder in holders)), None)

    def discard(self) -> None:
        self._deactivate(self.target.drivers[::-1])
        with suppress(Exception):
            self.target.cleanup()
        cancel_cleanup_at_exit(self.target)

    def _deactivate(self, chosen: Sequence[LabgridDriver]) -> None:
        self._deactivated += [d for d in chosen if links.is_active(d) and d not in self._deactivated]
        for driver in chosen:
            links.deactivate(driver)

    def _open_consoles(self) -> None:
        """Opened first, a console misses none of the boot."""
        for shell in self.shells:
            with suppress(Exception):
                self.target.activate(shell.console)


def root_cause(error: BaseException) -> str:
    """labgrid wraps the useful message in "is in broken state" and the like."""
    while error.__cause__ is not None and not isinstance(error, BoardFault):
        error = error.__cause__
    # A failed ssh says why only in its output; its message is the command line.
    said = [line for line in getattr(error, "stdout", None) or () if isinstance(line, bytes)]
    if any(said):
        return mask(b" ".join(said).decode(errors="replace").replace("\r", "").strip())
    if isinstance(error, KeyError):
        return f"there is no {error}"
    lines = mask(str(getattr(error, "msg", None) or error)).strip().splitlines()
    if isinstance(error, LinkRefused):
        return " ".join(lines)
    return lines[0][:300] if lines else type(error).__name__
