"""Checks that a board is fit to be measured, and gives the remedy for each fault."""

from collections.abc import Callable, Iterator
from typing import Literal, NamedTuple

from labgrid.driver import PyVISADriver, SSHDriver

from hilbench.board.board import Board
from hilbench.errors import HilbenchError
from hilbench.lab.config.roles import instrument_roles, monitor_roles
from hilbench.lab.lab import Lab
from hilbench.lab.ownership.conflicts import Unavailable
from hilbench.link.protocol import LinkRefused
from hilbench.target import links
from hilbench.target.drivers import root_cause
from hilbench.workloads.interrupts.responder import loaded

_NEEDED = ("cyclictest", "stress")
_USEFUL = ("signaltest", "sigwaittest", "svsematest", "ptsematest", "iperf3", "perf")
_RT_GROUP = """
while IFS=: read -r _ controllers group; do
    case ,$controllers, in *,cpu,*) cat /sys/fs/cgroup/cpu*"$group"/cpu.rt_runtime_us ;; esac
done </proc/self/cgroup
zcat /proc/config.gz | grep -x CONFIG_RT_GROUP_SCHED=y
"""


class Diagnosis(NamedTuple):
    level: Literal["ok", "note", "FAULT"]
    subject: str
    text: str


def examine(lab: Lab, name: str) -> Iterator[Diagnosis]:
    try:
        board = lab.take(name)
    except HilbenchError as error:
        yield Diagnosis("FAULT", _subject_of(error), str(error))
        return
    seen = board.fingerprint
    kind = f"{seen.model} (a virtual board)" if seen.virtual else seen.model
    yield Diagnosis(
        "ok", "board", f"{kind}, {len(seen.cpus)} CPUs, {seen.memory // 2**20} MiB, {seen.kernel}"
    )
    examinations: list[tuple[str, Callable[[Board], Iterator[Diagnosis]]]] = [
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
            yield Diagnosis("FAULT", subject, str(error))


def _subject_of(error: HilbenchError) -> str:
    if isinstance(error, Unavailable):
        return "place"
    return "link" if isinstance(error, LinkRefused) else "boot"


def _links(board: Board) -> Iterator[Diagnosis]:
    # The best one last, so that it is the one left in use.
    for driver in reversed(links.command_drivers(board.target)):
        name = links.link_name(driver)
        try:
            board.connection.use(driver, 5)
            board.run("true")
            yield Diagnosis("ok", "link", name)
        except LinkRefused as error:
            yield Diagnosis("FAULT", "link", f"{name}: {error}")
        except Exception as error:  # labgrid's drivers raise anything
            remedy = (
                "address, port, user and key"
                if isinstance(driver, SSHDriver)
                else "device, baud rate, prompts and password"
            )
            yield Diagnosis("FAULT", "link", f"{name}: {root_cause(error)}; check the {remedy}")
    power = board.connection.target_drivers.power
    if power is None:
        yield Diagnosis("note", "power", "there is no switch, so a board that hangs cannot be recovered")
    elif board.connection.target_drivers.is_powered() is False:
        yield Diagnosis(
            "FAULT", "power", "the switch says off, yet the board answers; check the outlet's number"
        )
    else:
        yield Diagnosis("ok", "power", type(power).__name__)


def _privilege(board: Board) -> Iterator[Diagnosis]:
    if board.is_root:
        yield Diagnosis("ok", "privilege", "commands run as root")
    else:
        reason = board.connection.unprivileged or "the option 'sudo' is off"
        yield Diagnosis("FAULT", "privilege", f"tuning and the kernel log need root: {reason}")


def _fifo(board: Board) -> Iterator[Diagnosis]:
    if board.has_tool("chrt"):
        attempt = board.run("chrt -f 99 true", check=False)
    else:
        attempt = board.run([board.tool("cyclictest").path, "-q", "-p99", "-l1"], check=False)
    if attempt.status == 0:
        yield Diagnosis("ok", "SCHED_FIFO", "allowed")
        return
    groups = board.run(_RT_GROUP, check=False).stdout.split()
    if not board.is_root:
        remedy = "log in as root or with sudo, or add `USER - rtprio 99` to /etc/security/limits.conf"
    elif "0" in groups or "CONFIG_RT_GROUP_SCHED=y" in groups:
        remedy = (
            "the kernel has RT group scheduling, as the RDK X5's does, and gives this login's group no"
            " real-time share; run `sysctl -w kernel.sched_rt_runtime_us=-1` on the board, and put that in"
            " /etc/sysctl.d"
        )
        if board.virtual_advice:  # a virtual board's root may be an ordinary user of the host
            remedy = f"{board.virtual_advice} If that does not help: {remedy}"
    else:
        remedy = board.virtual_advice or "root lacks CAP_SYS_NICE, as in a container; grant it"
    yield Diagnosis("FAULT", "SCHED_FIFO", f"refused: {remedy}")


def _tools(board: Board) -> Iterator[Diagnosis]:
    for name in (*_NEEDED, *_USEFUL):
        try:
            tool = board.tool(name)
            yield Diagnosis("ok", name, tool.version or tool.path)
        except HilbenchError as error:
            yield Diagnosis("FAULT" if name in _NEEDED else "note", name, str(error))


def _governor(board: Board) -> Iterator[Diagnosis]:
    with board.tuned(governor="performance"):
        absent = [note for note in board.tuner.notes if note not in board.journal.notes]
    yield Diagnosis("note", "governor", absent[0]) if absent else Diagnosis("ok", "governor", "can be locked")


def _journal(board: Board) -> Iterator[Diagnosis]:
    for note in board.journal.notes:
        yield Diagnosis("FAULT", "journal", note)


def _health(board: Board) -> Iterator[Diagnosis]:
    if board.run("dmesg >/dev/null", check=False).status == 0:
        yield Diagnosis("ok", "kernel log", "readable")
    else:
        yield Diagnosis(
            "note", "kernel log", f"unreadable, so an oops may go unseen; {board.kernel_log_advice}"
        )
    if (zone := board.cpu_zone) is None:
        yield Diagnosis(
            "note", "heat", "no CPU thermal zone is known; set the model's 'cpu_zone' and 'throttle_celsius'"
        )
        return
    degrees = int(board.run(["cat", f"{zone.folder}/temp"]).stdout) / 1000
    state = f"{degrees:g} °C; it throttles at {zone.throttle_celsius:g} °C"
    yield (
        Diagnosis("ok", "heat", state)
        if degrees < zone.cool_celsius
        else Diagnosis("FAULT", "heat", f"{state}: cool it")
    )


def _peer(board: Board) -> Iterator[Diagnosis]:
    if board.settings.peer is not None:
        address = board.peer.address
        if board.has_tool("ping") and board.run(["ping", "-c1", "-W2", address], check=False).status != 0:
            yield Diagnosis(
                "FAULT", "peer", f"{address} does not answer a ping; check the cable and the option 'address'"
            )
        else:
            yield Diagnosis("ok", "peer", f"{board.peer.name} at {address}")


def _instruments(board: Board) -> Iterator[Diagnosis]:
    for role in instrument_roles():
        if board.options.get(role) is not None or role in monitor_roles(map(type, board.target.drivers)):
            driver = board.instrument(role)
            reading = f" reads {driver.watts():.3g} W" if role == "power_meter" else ""
            yield Diagnosis("ok", role, getattr(driver, "identity", type(driver).__name__) + reading)
    if board.settings.irq is not None:
        with loaded(board):
            yield Diagnosis("ok", "responder", "loads")
    for instrument in (driver for driver in board.target.drivers if isinstance(driver, PyVISADriver)):
        try:
            board.target.activate(instrument)
            yield Diagnosis("ok", "instrument", instrument.get_session().query("*IDN?").strip())
        except Exception as error:  # pyvisa's backends raise anything
            yield Diagnosis(
                "FAULT", "instrument", f"{root_cause(error)}; check its cable and its VISA address"
            )
