"""Round trips from a board to its peer, or to any other host."""

import math
from collections.abc import Mapping, Sequence
from typing import ClassVar

from pydantic import Field, field_validator, model_validator
from typing_extensions import Self

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import Quantity, parse_quantity
from hilbench.workloads.base import SHORTEST_WINDOW, Needs, Workload, shares
from hilbench.workloads.formats import COMPLETE, Hints, read_output
from hilbench.workloads.outcome import JobOutcome, Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.settings import Duration, Positive, Size, amount, whole
from hilbench.workloads.site import Site

_DEFAULT_SECONDS = 10
_SIZES = range(16, 65508)
"""The data must hold a timestamp, and fit in a packet."""
_NO_REPLY = 1
_ONE_A_SECOND = 'set interval="1 s", or install the ping of iputils or a newer BusyBox'
_REMEDIES = {
    "invalid number": _ONE_A_SECOND,
    "ermission denied": "log in as root, or widen net.ipv4.ping_group_range",
    "not permitted": "log in as root, or widen net.ipv4.ping_group_range",
    "minimal interval": "log in as root, or lengthen interval",
    "need root": "log in as root, or lengthen interval",
    "unreachable": "check the board's address and routes",
    "bad address": "check the name, or give an address",
    "not known": "check the name, or give an address",
}


class Ping(Workload):
    """Measures round trips and packet loss, with the board's ping."""

    tool: ClassVar[str] = "ping"

    to: str | None = None
    """An address or a host name. By default, the board's peer."""
    duration: Duration | None = None
    """How long to ping: 10 s unless `count` is given. It is turned into a count of requests."""
    count: Positive | None = None
    """How many requests to send, in place of `duration`."""
    interval: Duration = "20 ms"
    """The time between requests, in whole milliseconds."""
    size: Size = "56 B"
    """The size of each request's data."""
    interface: str | None = Field(None, pattern=r"^\w[\w.:@-]*$")
    """The name or address of the board's interface to use. By default, the routes decide."""

    @field_validator("to")
    @classmethod
    def _is_one_host(cls, host: str | None) -> str | None:
        if host is not None and (host.startswith("-") or host.split() != [host]):
            raise InputError(f"{host!r} is not an address or a host's name")
        return host

    @model_validator(mode="after")
    def _suits_the_tool(self) -> Self:
        if self.duration is not None and self.count is not None:
            raise InputError("give a duration or a count, not both")
        whole(self.interval, "ms")
        if whole(self.size, "B") not in _SIZES:
            raise InputError(f"size must be from {_SIZES[0]} B, which holds the time, to {_SIZES[-1]} B")
        if not self.requests:
            raise InputError("the duration is shorter than the interval, so no request would be sent")
        return self

    @property
    def requests(self) -> int:
        seconds = parse_quantity(self.duration).exact if self.duration else _DEFAULT_SECONDS
        return self.count or math.floor(seconds / parse_quantity(self.interval).exact)

    def plan(self, board: Site, needs: Needs) -> Plan:
        host, tool, interval = (
            self.to or board.peer.address,
            board.tool(self.tool),
            amount(self.interval, "s"),
        )
        options = {"-c": str(self.requests), "-s": str(whole(self.size, "B"))}
        if interval != 1:
            options["-i"] = f"{interval:.3f}".rstrip("0").rstrip(".")
        if self.interface:
            options["-I"] = self.interface
        if lacking := [option for option in options if not tool.supports(option)]:
            remedy = _ONE_A_SECOND if lacking == ["-i"] else "install the ping of iputils there"
            raise InvalidMeasurement(f"{tool.path} on {board.name} has no option {lacking[0]}; {remedy}")
        # Looking a name up delays the next request, and -3 prints every digit.
        flags = [flag for flag in ("-n", "-3") if tool.supports(flag)]
        argv = [tool.path, *flags, *(word for pair in options.items() for word in pair), host]
        # iputils sleeps in whole ticks of the kernel, which are 10 ms on many boards.
        seconds = self.requests * max(interval, 0.005)
        job = Job(self.tool, argv, any_status=True)
        return Plan([job], seconds, open_ended=True, samples=[self.requests], distribution=True)

    def split(self, count: int) -> Sequence[tuple[Workload, int]]:
        sizes = shares(self.requests, count, math.ceil(SHORTEST_WINDOW / amount(self.interval, "s")))
        return [(self.model_copy(update={"duration": None, "count": size}), times) for size, times in sizes]

    def add_values(
        self, so_far: Mapping[str, Quantity], window: Mapping[str, Quantity]
    ) -> dict[str, Quantity]:
        counts = {
            name: sum(part[name].value for part in (so_far, window) if name in part)
            for name in ("sent", "received", "lost", "duplicates", "errors")
            if name in window
        }
        share = Quantity(value=100 * counts["lost"] / counts["sent"], unit="%")
        return {name: Quantity(value=count) for name, count in counts.items()} | {"lost.share": share}

    def evaluate(self, outcome: Outcome) -> Measurement:
        job = outcome.jobs[self.tool]
        try:
            if job.status not in (0, _NO_REPLY):
                raise InvalidMeasurement(f"ping failed (exit status {job.status}): {job.last_words()}")
            text = job.text("stderr") + job.text()
            measurement = read_output(self.tool, text.encode(), Hints(interval=parse_quantity(self.interval)))
        except InvalidMeasurement as error:
            raise InvalidMeasurement(self.explain(job) or str(error)) from None
        sent = int(measurement.values["sent"].value)
        detail = f"ping sent {sent} of {self.requests} requests"
        if sent != self.requests:
            detail = f"the run was cut short: {detail}; find what stopped it, and run it again"
        complete = Check(name=COMPLETE, passed=sent == self.requests, detail=detail)
        # Only iputils prints the elapsed time. It alone counts errors, and leaves a count of 0 out.
        no_errors = {"errors": Quantity(value=0)} if "elapsed" in measurement.values else {}
        return measurement.replace(values=no_errors | measurement.values, unobserved=()).with_checks(complete)

    def explain(self, job: JobOutcome) -> str | None:
        said = job.text("stderr")
        remedy = next((how for sign, how in _REMEDIES.items() if sign in said), None)
        return remedy and f"ping says: {job.last_words()}; {remedy}"
