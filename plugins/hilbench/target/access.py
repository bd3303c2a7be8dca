"""How a machine is reached, and reached again."""

from typing import Protocol

from hilbench.link.process_link import ProcessLink
from hilbench.link.protocol import Link


class Access(Protocol):
    @property
    def link(self) -> Link: ...

    @property
    def place(self) -> str | None:
        """The coordinator's name for the machine."""

    @property
    def address(self) -> str | None:
        """Its network address, where the place file gives one."""

    @property
    def unprivileged(self) -> str | None:
        """Why the link lacks root's rights, if it does."""

    @property
    def detour(self) -> str | None:
        """A note, if the link is not the best one that the target has."""

    @property
    def is_lost(self) -> bool:
        """A fault has already been raised for it, and it awaits `bring_up`."""

    def is_powered(self) -> bool | None:
        """None where no switch can tell."""

    def bring_up(self) -> None:
        """Makes `link` usable, booting if need be. Raises BoardFault."""

    def relink(self, patience: float) -> None:
        """Replaces a lost link without touching the power. Raises BoardFault."""

    def mark_for_recovery(self) -> None:
        """Has the next `bring_up` start from scratch."""

    def idle(self) -> None:
        """Called now and then while the host waits."""

    def close(self) -> None: ...


class HostAccess:
    """The machine that runs pytest, as a board's peer."""

    place = None
    address = None
    unprivileged = None
    detour = None
    is_lost = False

    def __init__(self) -> None:
        self.link = ProcessLink("the host's shell", ["sh", "-c"])

    def is_powered(self) -> bool:
        return True

    def bring_up(self) -> None:
        """The host is up."""

    def relink(self, patience: float) -> None:
        """Each command starts a new shell anyway."""

    def mark_for_recovery(self) -> None:
        """The host is never restarted."""

    def idle(self) -> None:
        """The host has no console to read."""

    def close(self) -> None:
        self.link.close()
