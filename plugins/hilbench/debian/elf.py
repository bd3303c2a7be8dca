"""What a program needs in order to run: its loader and its shared libraries."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from hilbench.errors import InputError

_MAGIC = b"\x7fELF"
# glibc loads its unwinder only when a thread calls one of these, and aborts if it is missing.
UNWINDER = "libgcc_s.so.1"
_UNWINDING_CALLS = {"pthread_cancel", "pthread_exit"}


@dataclass(frozen=True)
class Binary:
    machine: str
    """As ELF names it: `EM_AARCH64`."""
    interpreter: str | None
    """The path at which the program expects its loader."""
    libraries: tuple[str, ...]
    unwinds: bool

    @property
    def loader(self) -> str | None:
        return PurePosixPath(self.interpreter).name if self.interpreter else None


def read_binary(path: Path) -> Binary | None:
    """None for a script."""
    from elftools.common.exceptions import ELFError
    from elftools.elf.dynamic import DynamicSegment
    from elftools.elf.elffile import ELFFile
    from elftools.elf.segments import InterpSegment

    with path.open("rb") as stream:
        if stream.read(len(_MAGIC)) != _MAGIC:
            return None
        interpreter, libraries, unwinds = None, [], False
        try:
            elf = ELFFile(stream)
            for segment in elf.iter_segments():
                if isinstance(segment, InterpSegment):
                    interpreter = segment.get_interp_name()
                elif isinstance(segment, DynamicSegment):
                    libraries = [vars(tag)["needed"] for tag in segment.iter_tags("DT_NEEDED")]
        except (ELFError, ValueError) as error:
            raise InputError(f"{path} is damaged ({error}); copy or build it again") from None
        if not path.name.startswith(("libc.so", "libpthread.so")):
            stream.seek(0)
            content = stream.read()
            unwinds = any(f"{call}\0".encode() in content for call in _UNWINDING_CALLS)
        return Binary(str(elf["e_machine"]), interpreter, tuple(libraries), unwinds)


def closure(program: Binary, find: Callable[[str], Path | None]) -> tuple[dict[str, Path], list[str]]:
    """The loader and libraries that `find` has, by name, and the names of those that it lacks."""
    found: dict[str, Path] = {}
    missing: list[str] = []
    pending = [program]
    while pending:
        binary = pending.pop()
        wanted = [*binary.libraries, *([program.loader] if program.loader else [])]
        if binary.unwinds and program.loader and find(UNWINDER):
            wanted.append(UNWINDER)
        for name in wanted:
            if name in found or name in missing:
                continue
            if (path := find(name)) and (library := read_binary(path)):
                found[name] = path
                pending.append(library)
            else:
                missing.append(name)
    return found, missing
