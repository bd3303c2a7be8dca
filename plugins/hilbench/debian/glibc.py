"""Whether a program from Debian runs with a board's own GNU C library. The board's loader decides."""

import re
import shlex

from hilbench.debian.elf import UNWINDER

# These call each other's private symbols, so all of them must come from one build.
_PARTS = re.compile(r"ld-linux.*|lib(c|m|mvec|pthread|rt|dl|util|resolv|anl|BrokenLocale)\.so\.\d+")
_RESOLVED = re.compile(r"\t.+ \(0x[0-9a-f]+\)")


def is_part(library: str) -> bool:
    return _PARTS.fullmatch(library) is not None


def trial(loader: str, search: str, program: str, *, unwinds: bool) -> str:
    """Shell text that does what `ldd -r` does, which few boards have, and then starts the program."""
    # Another kind of loader ignores the variables and runs the program, so that run has --help too.
    start = shlex.join([loader, "--library-path", search, program, "--help"])
    preload = f"LD_PRELOAD={UNWINDER} " if unwinds else ""
    return (
        f"{preload}LD_TRACE_LOADED_OBJECTS=1 LD_BIND_NOW=1 LD_WARN=1 {start} 2>&1 || exit 1\n"
        f"{start} >/dev/null 2>&1; case $? in 12[67] | 13[2-9]) exit 1 ;; esac"
    )


def has_passed(loader: str, status: int, output: str) -> bool:
    """For a missing library, version or symbol, the loader only prints a line, and may still exit 0."""
    # If the loader is a script, the list is that of the script's shell, and names another loader.
    is_of_program = f"{loader} (0x" in output and "\tlibc.so.6 => /" in output
    return status == 0 and is_of_program and all(map(_RESOLVED.fullmatch, output.splitlines()))
