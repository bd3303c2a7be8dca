"""The kernel module that answers each edge on one pin of a board with an edge on another."""

import hashlib
import re
import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from pydantic import StringConstraints

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.payloads import payload
from hilbench.workloads.settings import Count, Settings
from hilbench.workloads.site import Completed, Site

MODULE = "hilbench_responder"
INSTALLED = "installed"
_BUILD_SECONDS = 900
_KERNELS = "/lib/modules"
_SOURCES = "/usr/src"
_RDK_SIGNER = "hobot-sign-file"
_UNSIGNED = re.compile("Required key not available|Key was rejected")
_SLEEPING_ROCKCHIP_BANK = re.compile(r"'gpio\d', can sleep")
_UNBUILT_SCRIPTS = re.compile(r"(fixdep|modpost|genksyms): (not found|No such file|Exec format error)")
_THREADED_RUNS = f"/sys/module/{MODULE}/parameters/threaded_runs"


class Line(Settings):
    """One GPIO line."""

    chip: Annotated[str, StringConstraints(pattern=r"^[\w.:@/-]+$")]
    """The GPIO chip's label, as `gpiodetect` shows it in brackets."""
    line: Count
    """The line's offset on that chip."""


class Wiring(Settings):
    """The target's option `irq`."""

    input: Line
    """The pin that the generator drives."""
    output: Line
    """The pin on which the board answers."""
    module: str | None = None
    """A module file built for the board's kernel, or `installed`. By default it is built on the board."""


@contextmanager
def loaded(board: Site, *, pulse: bool = False) -> Iterator[None]:
    """With `pulse`, it answers with a short pulse instead of a toggle."""
    option = board.options.get("irq")
    if not isinstance(option, Mapping):
        raise InputError(f"add the option 'irq' to {board.name}, naming its input and output lines")
    wiring = Wiring(**option)
    load = ["modprobe", MODULE] if wiring.module == INSTALLED else ["insmod", _module_file(board, wiring)]
    for role, line in (("input", wiring.input), ("output", wiring.output)):
        load += [f"{role}_chip={line.chip}", f"{role}_line={line.line}"]
    # modprobe would leave a module that is loaded already on its old lines, and report success.
    unload = f"! grep -qw {MODULE} /proc/interrupts || rmmod {MODULE}"
    with board.journalled(undo=unload, until_reboot=True):
        command = f"{{ {unload}; }} && LC_ALL=C {shlex.join(load)} pulse={int(pulse)}"
        done = board.run(command, check=False)
        if _UNSIGNED.search(done.stderr) and load[0] == "insmod" and board.has_tool(_RDK_SIGNER):
            done = board.run(f"{shlex.join([_RDK_SIGNER, load[1]])} && {command}", check=False)
        if done.status != 0:
            logged = board.run(f"dmesg | grep {MODULE}", check=False).stdout.splitlines()[-1:]
            said = " / ".join([_last_line(done), *logged])
            raise InvalidMeasurement(
                f"the responder cannot be loaded on {board.name}: {said}; {_remedy(said)}"
            )
        yield


def interrupt_count(board: Site) -> int:
    """How often the handler has run, on all CPUs."""
    table = board.run("cat /proc/interrupts").stdout
    row = re.search(rf"^ *\d+:(.*\b{MODULE})$", table, re.MULTILINE)
    if row is None:
        raise InvalidMeasurement(f"the responder is not loaded on {board.name}; use the `responder` fixture")
    # The heading has one word for each CPU; the numbers after those belong to the chip.
    return sum(map(int, row[1].split()[: len(table.partition("\n")[0].split())]))


def threaded_runs(board: Site) -> int:
    """How often the handler has run in a thread. A virtual board's stand-in has no such count."""
    return int(board.run(f"[ ! -e {_THREADED_RUNS} ] || cat {_THREADED_RUNS}").stdout or 0)


def _module_file(board: Site, wiring: Wiring) -> str:
    if wiring.module is not None:
        remote = f"{board.workdir}/{MODULE}.ko"
        board.put(wiring.module, remote)
        return remote
    return _built(board)


def _built(board: Site) -> str:
    # By name: a build by hand leaves a module for some other kernel beside them.
    sources = [payload("responder") / name for name in ("Makefile", f"{MODULE}.c")]
    release = board.run("uname -r").stdout.strip()
    # The version tells two builds of one release apart.
    content = [board.run("uname -v").stdout.encode(), *map(Path.read_bytes, sources)]
    folder = f"{board.workdir}/responder-{release}-{hashlib.sha256(b''.join(content)).hexdigest()[:12]}"
    built = f"{folder}.ko"
    if board.run(["test", "-e", built], check=False).status != 0:
        headers = _headers(board, release)
        board.run(["rm", "-rf", folder])
        for source in sources:
            board.put(source, f"{folder}/{source.name}")
        done = board.run(["make", "-C", headers, f"M={folder}"], timeout=_BUILD_SECONDS, check=False)
        if done.status != 0:
            said = done.stderr[-1000:].strip()
            # The RDK's package prepares only the standard kernel's headers.
            remedy = f"; run `make -C {headers} scripts` there" if _UNBUILT_SCRIPTS.search(said) else ""
            raise InvalidMeasurement(f"the responder does not build on {board.name}: {said}{remedy}")
        # Only now, so that what an interrupted build left is never loaded.
        board.run(["mv", f"{folder}/{MODULE}.ko", built])
    return built


def _headers(board: Site, release: str) -> str:
    """The RDK has no `build` link, and its real-time kernel's folder is not named after the release."""
    link, named = f"{_KERNELS}/{release}/build", f"{_SOURCES}/linux-headers-{release}"
    defined = shlex.quote(f'UTS_RELEASE "{release}"')
    found = board.run(
        f"[ ! -e {shlex.quote(link)}/Makefile ] || {{ echo {shlex.quote(link)}; exit; }}\n"
        f"for folder in {shlex.quote(named)} {_SOURCES}/linux-headers-*; do\n"
        f'    grep -qsF {defined} "$folder/include/generated/utsrelease.h" && echo "$folder" && break\n'
        "done",
        check=False,
    ).stdout.strip()
    if not found:
        raise InvalidMeasurement(
            f"the responder cannot be built on {board.name}, which has no {link} and no headers of {release}"
            f" in {_SOURCES}; install the kernel's headers, or build the module on the host and name it as"
            " 'module' in the option 'irq'"
        )
    return found


def _remedy(said: str) -> str:
    if _UNSIGNED.search(said):
        return "its kernel loads only signed modules, so sign one and name it as 'module' in the option 'irq'"
    if _SLEEPING_ROCKCHIP_BANK.search(said):
        return (
            "on a Rockchip SoC no other pin will help: a kernel with Linux commit 20cf2aed89ac marks them all"
            " so, unless it also has 7ca497be0016"
        )
    return "check the option 'irq', that the lines are free, and that the module fits the kernel"


def _last_line(done: Completed) -> str:
    return (done.stderr.strip() or f"exit status {done.status}").splitlines()[-1]
