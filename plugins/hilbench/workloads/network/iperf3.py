"""TCP bandwidth into a board: iperf3 servers on its peer send, and reverse clients on the board receive."""

import ipaddress
import math
import re
from typing import ClassVar

from pydantic import Field, model_validator
from typing_extensions import Self

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement
from hilbench.workloads.base import Interim, Needs, Workload
from hilbench.workloads.formats.network.iperf3 import ran_to_the_end, read_run
from hilbench.workloads.formats.network.iperf3_run import Iperf3Run
from hilbench.workloads.network.iperf3_totals import totals, totals_so_far
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.settings import DataRate, Duration, Size, amount, whole
from hilbench.workloads.site import Site

_LONGEST_TEST = 86400
_LARGEST_WRITE = 2**20
_SHORTEST_LONG_RUN = 30
_SNAPSHOTS = 60
_USUAL_BUFFER_LIMIT = 212992
_SOCKETS = "/proc/net/tcp /proc/net/tcp6"
_LINK_SPEED = (
    'set -- $(ip route get "$1"); while [ $# -gt 1 ] && [ "$1" != dev ]; do shift; done; '
    'cat "/sys/class/net/$2/speed"'
)
_REMEDIES = {
    "socket buffer size": "raise net.core.rmem_max and wmem_max on both ends, or lower socket_buffer",
    "Address already in use": "another program took the port on the peer; set another port",
    "Cannot assign requested": "the peer does not have the address that the place file gives it",
    "unable to connect": "check the peer's address in the place file, and its firewall",
}


class Iperf3(Workload):
    """Measures how fast the board receives TCP data from its peer, with iperf3."""

    tool: ClassVar[str] = "iperf3"

    duration: Duration
    """How long the peer sends, in whole seconds."""
    receivers: int = Field(1, strict=True, ge=1, le=128)
    """How many processes receive on the board. Each has one socket."""
    write_size: Size | None = None
    """The size of each write, up to 1 MiB. iperf3's default is 128 KiB."""
    socket_buffer: Size | None = None
    """The socket buffer at both ends. By default, the kernels adjust the buffers themselves."""
    bitrate: DataRate | None = None
    """The rate for each receiver. By default there is no limit."""
    port: int = Field(5201, strict=True, ge=1, le=65000)
    """The peer listens on the first free ports from here."""

    @model_validator(mode="after")
    def _suits_the_tool(self) -> Self:
        if whole(self.duration, "s") > _LONGEST_TEST:
            raise InputError("iperf3 runs for at most 24 h; shorten duration")
        if self.write_size and whole(self.write_size, "B") > _LARGEST_WRITE:
            raise InputError("iperf3 writes at most 1 MiB at a time; lower write_size")
        return self

    def fitted(self, board: Site) -> Self:
        """Returns a copy whose socket buffer `board` and its peer allow. The record shows what was used."""
        if self.socket_buffer is None:
            return self
        limit = min(_buffer_limit(end) or _USUAL_BUFFER_LIMIT for end in (board, board.peer))
        if whole(self.socket_buffer, "B") <= limit:
            return self
        return self.model_copy(update={"socket_buffer": f"{limit // 1024} KiB"})

    def plan(self, board: Site, needs: Needs) -> Plan:
        peer, seconds = board.peer, whole(self.duration, "s")
        options = self._client_options(seconds)
        if self.socket_buffer:
            for end in (board, peer):
                self._require_buffer(end, whole(self.socket_buffer, "B"))
        server = [peer.tool(self.tool).path, "--server", "--json", "--interval", "0", *_binding(peer.address)]
        client = [board.tool(self.tool).path, "--client", peer.address, "--reverse", "--json", *options]
        jobs = [Job("link", ["sh", "-c", _LINK_SPEED, "sh", peer.address], any_status=True)]
        for number, port in enumerate(self._free_ports(peer)):
            listening = f"grep -qsE ':{port:04X} 0+:0000 0A' {_SOCKETS}"
            at = ["--port", str(port)]
            jobs.append(Job(f"sender-{number}", [*server, *at], background=True, on=peer, ready=listening))
            jobs.append(Job(f"receiver-{number}", [*client, *at]))
        # Some versions exit 0 after an error. Their own words explain that better than a short window.
        every = math.ceil(seconds / _SNAPSHOTS) if seconds >= _SHORTEST_LONG_RUN else None
        return Plan(jobs, seconds, open_ended=True, snapshot_every=every)

    def evaluate(self, outcome: Outcome) -> Measurement:
        runs = [self._read(outcome.jobs[f"receiver-{number}"]) for number in range(self.receivers)]
        speed = outcome.jobs["link"].text().strip()
        link = 1e6 * int(speed) if speed.isdigit() else None
        paced = self.bitrate and amount(self.bitrate, "bit/s") * self.receivers
        checks = [check for run in runs for check in (*ran_to_the_end(run), *self._took_effect(run))]
        verdicts = {check.name: check for check in sorted(checks, key=lambda check: not check.passed)}
        return totals(runs, outcome, link, paced or None).with_checks(*verdicts.values())

    def interim(self) -> Interim:
        return Interim(lambda outcome: totals_so_far(outcome, self.receivers), self.evaluate)

    def explain(self, job: JobOutcome) -> str | None:
        said = re.search(r'"error":\s*"(.*)"|iperf3: (.*)', job.text() + job.text("stderr"))
        if said is None:
            return None
        words = said[1] or said[2]
        return "; ".join(
            [f"iperf3 reports: {words}", *(how for sign, how in _REMEDIES.items() if sign in words)]
        )

    def _read(self, job: JobOutcome) -> Iperf3Run:
        try:
            return read_run(job.text().splitlines(keepends=True))
        except InvalidMeasurement as error:
            raise InvalidMeasurement(f"{job.job.name}: {self.explain(job) or error}") from None

    def _client_options(self, seconds: int) -> list[str]:
        # iperf3 keeps every interval in memory until it ends, so a long run's timeline is from snapshots.
        interval = 0 if seconds >= _SHORTEST_LONG_RUN else 1 if seconds > 5 else 0.5
        options = ["--time", str(seconds), "--interval", str(interval), "--get-server-output"]
        sizes = ("--length", self.write_size, "B"), ("--window", self.socket_buffer, "B")
        for option, setting, unit in (*sizes, ("-b", self.bitrate, "bit/s")):
            if setting:
                options += [option, str(whole(setting, unit))]
        return options

    def _free_ports(self, peer: Site) -> list[int]:
        listening = peer.run(f"grep -hsoE ':[0-9A-F]+ 0+:0000 0A' {_SOCKETS}", check=False).stdout
        taken = {int(port, 16) for port in re.findall(r"(?m)^:([0-9A-F]+) ", listening)}
        return [port for port in range(self.port, 2**16) if port not in taken][: self.receivers]

    def _require_buffer(self, end: Site, size: int) -> None:
        if (limit := _buffer_limit(end)) is not None and limit < size:
            raise InvalidMeasurement(
                f"{end.name} allows socket buffers of {limit} B, not {self.socket_buffer}; run "
                f"`sysctl -w net.core.rmem_max={size} net.core.wmem_max={size}` there, or use .fitted(board)"
            )

    def _took_effect(self, run: Iperf3Run) -> list[Check]:
        checks = []
        if self.write_size:
            passed = run.write_size == whole(self.write_size, "B")
            detail = f"iperf3 wrote {run.write_size} B at a time"
            if not passed:
                detail += f", not {self.write_size}; choose a write_size that this iperf3 takes"
            checks.append(Check(name="write size", passed=passed, detail=detail))
        if self.socket_buffer:
            # Linux grants twice the request. iperf3 does not know that, and is content with half.
            granted = [(size or 0) // 2 for size in (run.receive_buffer, run.server_send_buffer)]
            passed = min(granted) >= whole(self.socket_buffer, "B")
            how = _REMEDIES["socket buffer size"] if all(granted) else "install iperf3 3.2 or later to tell"
            detail = f"the receiver's socket buffer is {granted[0]} B and the sender's {granted[1]} B"
            if not passed:
                detail += f", not {self.socket_buffer}; {how}"
            checks.append(Check(name="socket buffers", passed=passed, detail=detail))
        return checks


def _buffer_limit(end: Site) -> int | None:
    """iperf3 sets both buffers at both ends. None in a network namespace that hides the limits."""
    limits = end.run("cat /proc/sys/net/core/rmem_max /proc/sys/net/core/wmem_max", check=False).stdout
    return min(map(int, re.findall("[0-9]+", limits)), default=None)


def _binding(address: str) -> list[str]:
    """Keeps the servers off the peer's other networks. A name may mean something else on the peer itself."""
    try:
        ipaddress.ip_address(address)
    except ValueError:
        return []
    return ["--bind", address]
