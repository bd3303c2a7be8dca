"""The settings of a virtual board, as a place file gives them."""

from collections import UserString
from collections.abc import Mapping
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    DirectoryPath,
    PositiveInt,
    StringConstraints,
    ValidationError,
)

from hilbench.errors import InputError
from hilbench.virtual import host
from hilbench.virtual.vendors.images import IMAGES

OPTIONAL_TOOLS = ("iperf3", "oslat", "perf", "stress-ng")

ProgramName = Annotated[str, StringConstraints(pattern=r"^[^/]+$")]
BoardFolder = Annotated[str, StringConstraints(pattern=r"^/[^:\n]*$")]
BoardFile = Annotated[str, StringConstraints(pattern=r"^(/\.?[^./\n][^/\n]*)+$")]
# labgrid reads a YAML block, which begins with |, as a UserString.
FileText = Annotated[str, BeforeValidator(lambda text: str(text) if isinstance(text, UserString) else text)]


def _absolute(folder: Path) -> Path:
    if not folder.is_absolute():
        raise ValueError("give an absolute path")
    return folder


def _simulated(model: str) -> str:
    if model not in IMAGES:
        raise ValueError(f"use one of {', '.join(IMAGES)}")
    return model


class VirtualSettings(BaseModel):
    model_config = ConfigDict(frozen=True)

    address: IPv4Address | None = None
    powered: bool = False
    model: Annotated[str, AfterValidator(_simulated)] | None = None
    userland: Literal["host", "busybox"] = "host"
    tools: list[ProgramName] = []
    hide: list[ProgramName] = []
    folders: list[Annotated[DirectoryPath, AfterValidator(_absolute)]] = []
    path: list[BoardFolder] = []
    files: dict[BoardFile, FileText] = {}
    boots: bool = True
    ssh: bool = True
    realtime: bool = True
    ros: bool = False
    responder: bool = False
    memory_mib: PositiveInt = 512
    disk_mib: PositiveInt = 256
    shm_mib: PositiveInt = 128

    @classmethod
    def read(cls, args: Mapping[str, object]) -> "VirtualSettings":
        try:
            return cls.model_validate({key: value for key, value in args.items() if value is not None})
        except ValidationError as error:
            problems = (f"{each['loc'][0]}: {each['msg']}, not {each['input']!r}" for each in error.errors())
            raise InputError(f"VirtualBoard in the place file: {'; '.join(problems)}") from None

    def offers(self, program: str) -> bool:
        """Whether the board will have a program that is not a BusyBox applet."""
        if host.find_program(program, self.path):
            return True
        shown = program not in self.hide and (self.userland == "host" or program in self.tools)
        return shown and host.has_working(program)
