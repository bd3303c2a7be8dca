"""Checks that a board is fit to be measured, and gives the remedy for each fault."""

from collections.abc import Callable, Iterator
from typing import Any, Literal, NamedTuple

from labgrid.driver import PyVISADriver

from hilbench.board import drivers
from hilbench.board.board import Board
from hilbench.board.rig import root_cause
from hilbench.errors import HilbenchError
from hilbench.lab.claims import Unavailable
from hilbench.lab.lab import Lab
from hilbench.workloads.responder import loaded

_NEEDED = ("cyclictest", "stress")
_USEFUL = ("signaltest", "sigwaittest", "svsematest", "ptsematest", "iperf3", "perf")
_RT_GROUP = """
while IFS=: read -r _ controllers group; do
    case ,$controllers, in *,cpu,*) cat /sys/fs/cgroup/cpu*"$group"/cpu.rt_runtime_us ;; esac
done </proc/self/cgroup
zcat /proc/config.gz | grep -x CONFIG_RT_GROUP_SCHED=y
"""


class Finding(NamedTuple):
    level: Literal["ok", "note", "FAULT"]
    subject: str
    text: str


def examine(lab: Lab, name: str) -> Iterator[Finding]:
    try:
        board = lab.take(name)
    except HilbenchError as error:
        yield Finding("FAULT", "place" if isinstance(error, Unavailable) else "boot", str(error))
        return
    seen = board.fingerprint
    kind = f"{seen.model}{' (a virtual board)' * seen.virtual}"
    yield Finding("ok", "board", f"{kind}, {len(seen.cpus)} CPUs, {seen.memory // 2**20} MiB, {seen.kernel}")
    examinations: list[tuple[str, Callable[[Board], Iterator[Finding]]]] = [
        ("link", _links),
        ("privilege", _privilege),
        ("SCHED_FIFO", _fifo),
        ("tools", _tools),
        ("governor", _governor),
        ("journal", _journal),
        ("health", _health),
        ("peer", _peer),
        ("instrument", _instruments),
    ]
    for subject, examination in examinations:
        try:
            yield from examination(board)
        except HilbenchError as error:
            yield Finding("FAULT", subject, str(error))


def _links(board: Board) -> Iterator[Finding]:
    # The best one last, so that it is the one left in use.
    for driver in reversed(drivers.command_drivers(board.target)):
        name = drivers.link_name(driver)
        try:
            board.connection.use(driver, 5)
            board.run("true")
            yield Finding("ok", "link", name)
        except Exception as error:  # labgrid's drivers raise anything
            remedy = (
                "address, port, user and key" if name == "SSH" else "device, baud rate, prompts and password"
            )
            yield Finding("FAULT", "link", f"{name}: {root_cause(error)}; check the {remedy}")
    power = board.connection.rig.power
    if power is None:
        yield Finding("note", "power", "there is no switch, so a board that hangs cannot be recovered")
    elif board.connection.rig.is_powered() is False:
        yield Finding(
            "FAULT", "power", "the switch says off, yet the board answers; check the outlet's number"
        )
    else:
        yield Finding("ok", "power", type(power).__name__)


def _privilege(board: Board) -> Iterator[Finding]:
    if board.run("id -u").stdout.strip() == "0":
        yield Finding("ok", "privilege", "commands run as root")
    else:
        reason = board.connection.unprivileged or "the option 'sudo' is off"
        yield Finding("FAULT", "privilege", f"tuning and the kernel log need root: {reason}")


def _fifo(board: Board) -> Iterator[Finding]:
    if board.has_tool("chrt"):
        attempt = board.run("chrt -f 99 true", check=False)
    else:
        attempt = board.run([board.tool("cyclictest").path, "-q", "-p99", "-l1"], check=False)
    if attempt.status == 0:
        yield Finding("ok", "SCHED_FIFO", "allowed")
        return
    groups = board.run(_RT_GROUP, check=False).stdout.split()
    if board.run("id -u").stdout.strip() != "0":
        remedy = "log in as root or with sudo, or add `USER - rtprio 99` to /etc/security/limits.conf"
    elif "0" in groups or "CONFIG_RT_GROUP_SCHED=y" in groups:
        remedy = (
            "the kernel has RT group scheduling, as the RDK X5's does, and gives this login's group no"
            " real-time share; run `sysctl -w kernel.sched_rt_runtime_us=-1` on the board, and put that in"
            " /etc/sysctl.d"
        )
    else:
        remedy = board.virtual_advice or "root lacks CAP_SYS_NICE, as in a container; grant it"
    yield Finding("FAULT", "SCHED_FIFO", f"refused: {remedy}")


def _tools(board: Board) -> Iterator[Finding]:
    for name in (*_NEEDED, *_USEFUL):
        try:
            tool = board.tool(name)
            yield Finding("ok", name, tool.version or tool.path)
        except HilbenchError as error:
            yield Finding("FAULT" if name in _NEEDED else "note", name, str(error))


def _governor(board: Board) -> Iterator[Finding]:
    with board.tuned(governor="performance"):
        absent = [note for note in board.tuner.notes if note not in board.journal.notes]
    yield Finding("note", "governor", absent[0]) if absent else Finding("ok", "governor", "can be locked")


def _journal(board: Board) -> Iterator[Finding]:
    for note in board.journal.notes:
        yield Finding("FAULT", "journal", note)


def _health(board: Board) -> Iterator[Finding]:
    if board.run("dmesg >/dev/null", check=False).status == 0:
        yield Finding("ok", "kernel log", "readable")
    else:
        yield Finding(
            "note", "kernel log", "unreadable, so an oops may go unseen; log in as root or with sudo"
        )
    if (zone := board.cpu_zone) is None:
        yield Finding(
            "note", "heat", "no CPU thermal zone is known; set the model's 'cpu_zone' and 'throttle_celsius'"
        )
        return
    degrees = int(board.run(["cat", f"{zone.folder}/temp"]).stdout) / 1000
    state = f"{degrees:g} °C; it throttles at {zone.throttle_celsius:g} °C"
    yield (
        Finding("ok", "heat", state)
        if degrees < zone.cool_celsius
        else Finding("FAULT", "heat", f"{state}: cool it")
    )


def _peer(board: Board) -> Iterator[Finding]:
    if board.settings.peer is not None:
        address = board.peer.address
        if board.has_tool("ping") and board.run(["ping", "-c1", "-W2", address], check=False).status != 0:
            yield Finding(
                "FAULT", "peer", f"{address} does not answer a ping; check the cable and the option 'address'"
            )
        else:
            yield Finding("ok", "peer", f"{board.peer.name} at {address}")


def _instruments(board: Board) -> Iterator[Finding]:
    if board.settings.generator is not None:
        yield Finding("ok", "generator", board.generator.identity)
    if board.settings.meter is not None:
        yield Finding("ok", "meter", board.meter.identity)
    if board.settings.irq is not None:
        with loaded(board):
            yield Finding("ok", "responder", "loads")
    instrument: Any
    for instrument in (driver for driver in board.target.drivers if isinstance(driver, PyVISADriver)):
        try:
            board.target.activate(instrument)
            yield Finding("ok", "instrument", instrument.get_session().query("*IDN?").strip())
        except Exception as error:  # pyvisa's backends raise anything
            yield Finding("FAULT", "instrument", f"{root_cause(error)}; check its cable and its VISA address")
