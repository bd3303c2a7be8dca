"""An operating system that a board can run: how it is reached, and how it is recognised."""

from typing import Annotated, Any

from pydantic import Field, StrictBool, StringConstraints, model_validator
from typing_extensions import Self

from hilbench.errors import InputError
from hilbench.workloads.settings import Positive, Settings

_Commands = Annotated[list[str], Field(min_length=1)]
_BoardPath = Annotated[str, StringConstraints(pattern=r"^/[^\n]*$")]


class Expectation(Settings):
    realtime: StrictBool | None = None
    jailhouse: StrictBool = False
    release: str | None = None
    """`uname -r`; `*` stands for any text."""
    command_line: str | None = None
    """A word of the kernel's command line."""
    build_id: Annotated[str, StringConstraints(pattern=r"^[0-9a-fA-F]{16,}$")] | None = None
    files: dict[str, str] = {}
    """For each file on the board, its MD5 or SHA-256, or a file on the host that it must equal."""

    @property
    def names_a_build(self) -> bool:
        return bool(self.release or self.build_id or self.files)


class DriverCall(Settings):
    driver: str
    call: str
    name: str | None = None
    args: list[Any] = []


class System(Settings):
    expect: Expectation
    uboot: str | _Commands | None = None
    """An entry of the UBootDriver's `boot_commands`, or commands of which the last boots."""
    commands: _Commands | None = None
    """Run on the board, which is then rebooted."""
    after_boot: list[str] = []
    """Run on the board once it is up, as for `jailhouse enable`."""
    install: list[str | DriverCall] = []
    """Once in a run, first: commands on the host, or calls of the target's labgrid drivers."""
    needs: list[_BoardPath] = []
    """Files on the board without which it cannot boot. They are looked for before a switch."""
    install_timeout: Positive = 1800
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
