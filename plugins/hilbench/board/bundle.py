"""Gives a board a tool that it lacks, from a bundle on the host. Only the work folder is written."""

import io
import posixpath
import re
import shlex
import shutil
import tarfile
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from hilbench.board.shell import BoardShell
from hilbench.debian import glibc
from hilbench.debian.bundle import ARCHITECTURES, architecture_of, default_bundle, is_current
from hilbench.debian.cache import MANIFEST
from hilbench.debian.elf import UNWINDER, closure, read_binary
from hilbench.errors import InputError, InvalidMeasurement
from hilbench.link.sudo import SudoLink
from hilbench.link.text_blocks import checksum
from hilbench.link.text_link import TextLink
from hilbench.workloads.site import Completed

_CANNOT_START = 126


def offers(board: BoardShell, name: str) -> bool:
    """Whether `provide` would find the tool. It sends nothing."""
    return _program(board, name) is not None


def remedy(board: BoardShell) -> str:
    """What to do about a tool that neither the board nor its bundle has."""
    architecture = architecture_of(board.fingerprint.machine)
    if (bundle := _bundle(board)) is not None:
        is_old = (bundle / MANIFEST).is_file() and not is_current(bundle)
        renewal = "; for ping, fio and rtla, run `hilbench bundle` again" if is_old else ""
        return f"install it there, or add it to {bundle / 'bin'}{renewal}"
    if architecture is None:
        return "install it there, or name a folder of tools in the option 'bundle'"
    return (
        "install it there; for rt-tests, stress, iperf3, ping, fio and rtla,"
        f" `hilbench bundle --arch {architecture}` will do"
    )


def provide(board: BoardShell, name: str) -> str | None:
    """The tool's path on the board, or None if no bundle has it. Files that are there are not sent again."""
    program = _program(board, name)
    if program is None:
        return None
    interpreter, libraries = _needs(board, program)
    store = f"{board.workdir}/tools"
    if libraries and re.search(r"[:;$]", store):
        raise InputError(f"a loader cannot search {store}; choose a 'workdir' without ':', ';' or '$'")
    # Each file lies in a folder named by its checksum, so that tools, and versions of a bundle, share files.
    remote = {file: f"{store}/{checksum(file.read_bytes())}/{file.name}" for file in (program, *libraries)}
    # A user who puts a C library into a bundle of their own means the program to run with that one.
    is_debians = (program.parent.parent / MANIFEST).is_file()
    if interpreter and is_debians and (fewer := _push_for_boards_libc(board, remote, store, interpreter)):
        return _install(board, name, fewer, f"{store}/board-libc", interpreter)
    _push(board, remote, store)
    loader = remote[program.parent.parent / "lib" / posixpath.basename(interpreter)] if interpreter else None
    return _install(board, name, list(remote.values()), f"{store}/run", loader)


def _bundle(board: BoardShell) -> Path | None:
    if (chosen := board.options.get("bundle")) is not None:
        if not isinstance(chosen, str | Path) or not Path(chosen, "bin").is_dir():
            raise InputError(
                f"the option 'bundle' of {board.name} must name a folder with programs in bin/, not"
                f" {str(chosen)!r}; `hilbench bundle --output FOLDER` makes one"
            )
        return Path(chosen)
    architecture = architecture_of(board.fingerprint.machine)
    return default_bundle(architecture) if architecture and default_bundle(architecture).is_dir() else None


def _program(board: BoardShell, name: str) -> Path | None:
    bundle = None if "/" in name else _bundle(board)
    return bundle / "bin" / name if bundle and (bundle / "bin" / name).is_file() else None


def _needs(board: BoardShell, program: Path) -> tuple[str | None, list[Path]]:
    """The loader's usual path, if the bundle has that loader, and all that the program takes from `lib/`."""
    binary = read_binary(program)
    if binary is None:
        return None, []
    architecture = architecture_of(board.fingerprint.machine)
    if architecture and binary.machine not in ARCHITECTURES[architecture].runs:
        raise InputError(
            f"{program} is built for {binary.machine.removeprefix('EM_').lower()}, but {board.name} is"
            f" {board.fingerprint.machine}; make its bundle with `hilbench bundle --arch {architecture}`"
        )
    folder = program.parent.parent / "lib"
    found, missing = closure(binary, {file.name: file for file in folder.glob("*") if file.is_file()}.get)
    loader = found.get(binary.loader or "")
    if loader and missing:
        raise InputError(
            f"{folder} has a loader, so it needs all that {program.name} links; add {', '.join(missing)}"
        )
    return binary.interpreter if loader else None, list(found.values())


def _push_for_boards_libc(
    board: BoardShell, remote: Mapping[Path, str], store: str, interpreter: str
) -> list[str] | None:
    """Sends all but the C library. Returns the paths, if the program runs with the board's own.

    The other libraries are always the bundle's, since a tool such as iperf3 has most of its code in one.
    """
    unwinds = any(file.name == UNWINDER for file in remote)
    with_unwinder = {file: path for file, path in remote.items() if not glibc.is_part(file.name)}
    fewest = {file: path for file, path in with_unwinder.items() if file.name != UNWINDER}
    for files in (fewest, with_unwinder) if unwinds else (fewest,):
        _push(board, files, store)
        program, *libraries = files.values()
        done = board.run(glibc.trial(interpreter, _search(libraries), program, unwinds=unwinds), check=False)
        if glibc.has_passed(interpreter, done.status, done.stdout):
            return [program, *libraries]
    return None


def _push(board: BoardShell, remote: Mapping[Path, str], store: str) -> None:
    # Reading them back also finds a file that a power cut has left short.
    found = board.run(
        f'for f in {shlex.join(remote.values())}; do md5sum <"$f" || echo none; done 2>/dev/null\n'
        "for p in tar xzcat; do command -v $p >/dev/null && echo $p; done",
        check=False,
    ).stdout.splitlines()
    needed = {
        file: path
        for (file, path), line in zip(remote.items(), found, strict=False)
        if not line.startswith(posixpath.basename(posixpath.dirname(path)))
    }
    # A console's own gzip sends a quarter more than xz. Over SSH, xz would cost more time than it saves.
    link = board.link.wrapped if isinstance(board.link, SudoLink) else board.link
    if needed and isinstance(link, TextLink) and {"tar", "xzcat"} <= set(found):
        _push_compressed(board, needed, store)
    elif len(needed) > 1 and "tar" in found:
        # Each copy costs several round trips, so with tar they all go as one.
        with tempfile.TemporaryDirectory() as folder:
            for file, path in needed.items():
                staged = Path(folder, posixpath.relpath(path, store))
                staged.parent.mkdir(exist_ok=True)
                shutil.copyfile(file, staged)
            board.put(folder, store)
    else:
        for file, path in needed.items():
            board.put(file, path)


def _push_compressed(board: BoardShell, remote: Mapping[Path, str], store: str) -> None:
    import lzma

    with tempfile.NamedTemporaryFile() as packed:
        # CRC32 is the one check that every xzcat makes.
        with (
            lzma.open(packed.name, "wb", check=lzma.CHECK_CRC32) as stream,
            tarfile.open(fileobj=stream, mode="w", format=tarfile.GNU_FORMAT) as archive,
        ):
            for file, path in remote.items():
                member = tarfile.TarInfo(posixpath.relpath(path, store))
                member.size = file.stat().st_size
                archive.addfile(member, io.BytesIO(file.read_bytes()))
        board.put(packed.name, f"{store}/new.tar.xz")
    unpack = f"cd {shlex.quote(store)} && xzcat new.tar.xz | tar -xmf -; s=$?; rm -f new.tar.xz; exit $s"
    if (done := board.run(unpack, timeout=600, check=False)).status != 0:
        raise _cannot_write(board, done)


def _search(libraries: Sequence[str]) -> str:
    return ":".join(map(posixpath.dirname, libraries))


def _install(board: BoardShell, name: str, files: Sequence[str], prefix: str, loader: str | None) -> str:
    """`files` are the program and its libraries. Returns the path that starts it, which records show."""
    path, *libraries = files
    steps = [shlex.join(["chmod", "700", *files])]
    if libraries or loader:
        search = _search(libraries)
        home = f"{prefix}-{checksum(f'{path}:{search}'.encode())[:12]}"
        steps.append(shlex.join(["mkdir", "-p", f"{home}/loader"]))
        if loader is None:
            start = (
                f'export LD_LIBRARY_PATH={shlex.quote(search)}"${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}"\nexec'
            )
        else:
            # A process is named after the file that was executed, so the loader takes the tool's name.
            alias = f"{home}/loader/{name}"
            steps.append(shlex.join(["ln", "-sf", loader, alias]))
            start = shlex.join(["exec", alias, "--library-path", search])
        wrapper = f'#!/bin/sh\n{start} {shlex.quote(path)} "$@"\n'
        path = f"{home}/{name}"
        steps.append(
            f"printf %s {shlex.quote(wrapper)} >{shlex.quote(path)} && chmod 700 {shlex.quote(path)}"
        )
    # A shell says 126 or 127 for a program that cannot start, and so does a loader.
    trial = f"{shlex.quote(path)} --help >/dev/null; case $? in 126 | 127) exit {_CANNOT_START} ;; esac"
    done = board.run(f"{' && '.join(steps)} || exit 1\n{trial}", check=False)
    if done.status == _CANNOT_START:
        raise InvalidMeasurement(
            f"the bundle's {name} cannot start on {board.name} ({done.stderr.strip()[-300:]}); add its"
            " loader and libraries to the bundle's lib/, or choose a 'workdir' that is not mounted noexec"
        )
    if done.status != 0:
        raise _cannot_write(board, done)
    return path


def _cannot_write(board: BoardShell, done: Completed) -> InvalidMeasurement:
    said = done.stderr.strip()[-300:]
    return InvalidMeasurement(f"cannot write to {board.workdir} on {board.name} ({said}); is it full?")
