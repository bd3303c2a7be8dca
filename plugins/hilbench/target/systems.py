"""An operating system that a board can run: how it is reached, and how it is recognised."""

from typing import Annotated, Any

from pydantic import Field, StrictBool, StringConstraints, model_validator
from typing_extensions import Self

from hilbench.errors import InputError
from hilbench.workloads.settings import Positive, Settings

_Commands = Annotated[list[str], Field(min_length=1)]
_BoardPath = Annotated[str, StringConstraints(pattern=r"^/[^\n]*$")]


class Expectation(Settings):
    """How to recognise a system once it has booted."""

    realtime: StrictBool | None = None
    """Whether the kernel is a PREEMPT_RT kernel."""
    jailhouse: StrictBool = False
    """Whether Jailhouse is enabled."""
    release: str | None = None
    """What `uname -r` prints. `*` matches any text."""
    command_line: str | None = None
    """A word of the kernel's command line."""
    build_id: Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{16,}$")] | None = None
    """The kernel's build id, in hexadecimal."""
    files: dict[str, str] = {}
    """For each file on the board, its MD5 or SHA-256, or a file on the host that it must equal."""

    @property
    def names_a_build(self) -> bool:
        return bool(self.release or self.build_id or self.files)


class DriverCall(Settings):
    """A call of one of the target's labgrid drivers."""

    driver: str
    """The driver's class, such as `SSHDriver`."""
    call: str
    """The method to call."""
    name: str | None = None
    """The driver's name, if the target has several of that class."""
    args: list[Any] = []
    """The method's arguments."""


class System(Settings):
    """An operating system that a board can boot."""

    expect: Expectation
    """How to recognise the system once it has booted."""
    uboot: str | _Commands | None = None
    """An entry of the UBootDriver's `boot_commands`, or commands of which the last boots."""
    commands: _Commands | None = None
    """Commands that select the system. They run on the board, which is then rebooted."""
    after_boot: list[str] = []
    """Commands that run on the board once it is up, such as `jailhouse enable`."""
    install: list[str | DriverCall] = []
    """Steps that run once, before the first boot: commands on the host, or calls of labgrid drivers."""
    needs: list[_BoardPath] = []
    """Files on the board without which the system cannot boot. They are checked before a switch."""
    install_timeout: Positive = 1800
    """Seconds that each `install` command on the host may take."""
    fallback: str | None = None
    """The known good system to go back to if this one does not boot."""

    @property
    def is_candidate(self) -> bool:
        """It is itself under test, so its crash is no lab fault."""
        return bool(self.install or self.fallback)

    @model_validator(mode="after")
    def _can_be_verified(self) -> Self:
        if not self.expect.model_fields_set:
            raise InputError("'expect' is empty; say how to recognise the system, as in {realtime: true}")
        if self.install and not self.expect.names_a_build:
            raise InputError("a system that is installed must expect a 'release', a 'build_id' or 'files'")
        if self.uboot is not None and self.commands is not None:
            raise InputError("give 'uboot' or 'commands', not both")
        return self
