"""What hilbench uses of labgrid's objects. labgrid has no type annotations of its own."""

from collections.abc import Sequence
from typing import Any, Protocol


class LabgridConfig(Protocol):
    data: Any
    """The environment file, as YAML gives it."""
    base: str
    """Its folder."""

    def get_option(self, name: str, default: str) -> object: ...
    def get_targets(self) -> dict[str, Any]: ...
    def get_tool(self, tool: str) -> str: ...
    def resolve_path(self, path: str) -> str: ...


class LabgridEnvironment(Protocol):
    config_file: str
    config: LabgridConfig
    targets: dict[str, "LabgridTarget"]
    """Those that have been built."""


class LabgridTarget(Protocol):
    name: str
    env: LabgridEnvironment | None
    resources: list[object]
    drivers: list["LabgridDriver"]

    def activate(self, client: "LabgridDriver") -> None: ...
    def deactivate(self, client: "LabgridDriver") -> None: ...
    def get_driver(self, cls: type | str, *, name: str | None = None, activate: bool = True) -> Any: ...
    def set_binding_map(self, mapping: dict[str, str]) -> None: ...
    def cleanup(self) -> None: ...


class LabgridDriver(Protocol):
    name: str | None
    target: LabgridTarget
    state: object


class LabgridPower(LabgridDriver, Protocol):
    def get(self) -> object: ...
    def on(self) -> None: ...
    def cycle(self) -> None: ...


class LabgridConsole(LabgridDriver, Protocol):
    def read(self, size: int = ..., timeout: float = ...) -> bytes: ...
    def write(self, data: bytes) -> int | None: ...
    def sendline(self, line: str) -> None: ...
    def settle(self, quiet_time: float, timeout: float = ...) -> bool: ...
    def expect(self, pattern: Sequence[object], timeout: float) -> tuple[int, bytes, object, object]: ...


class LabgridCommands(LabgridDriver, Protocol):
    def run(self, cmd: str, *, timeout: float) -> tuple[list[str], list[str], int]: ...
    def get_priority(self, protocol: type) -> int: ...


class LabgridShell(LabgridCommands, Protocol):
    console: LabgridConsole
    prompt: str
    login_prompt: str
    login_timeout: int


class LabgridUBoot(LabgridCommands, Protocol):
    console: LabgridConsole
    prompt: str
    interrupt: str
    login_timeout: int
    boot_timeout: int

    def boot(self, name: str) -> None: ...
