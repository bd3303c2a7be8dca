"""perf_test's command line. Version strings mislead, so each spelling is chosen from its --help."""

import re
from collections.abc import Sequence

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.site import Tool

LOG = "log.json"

# Kibibytes and mebibytes. The releases differ in which of these they have.
_UNITS = {"m": 2**20, "k": 2**10, "": 1}


def array_of(size: int) -> str:
    """The message type that holds so many bytes."""
    return next(f"Array{size // unit}{suffix}" for suffix, unit in _UNITS.items() if size % unit == 0)


class PerfTestFlags:
    """The flags of one build of perf_test."""

    def __init__(self, tool: Tool) -> None:
        self._tool = tool
        self._spelling("--max-runtime")

    def qos(self, *, reliable: bool, depth: int) -> list[str]:
        if self._tool.supports("--reliability"):
            policies = ["--reliability", "RELIABLE" if reliable else "BEST_EFFORT", "--history", "KEEP_LAST"]
        else:
            policies = [self._spelling("--reliable")] if reliable else []
            policies.append(self._spelling("--keep-last"))
        return [*policies, "--history-depth", str(depth)]

    def domain(self, domain: int) -> list[str]:
        """Before 2.3, perf_test overwrites ROS_DOMAIN_ID with this flag's value, or with 0."""
        return [self._spelling("--dds-domain-id", "--dds-domain_id"), str(domain)]

    def log(self) -> list[str]:
        # Where there is a --json-logfile, -l names the CSV.
        if self._tool.supports("--json-logfile"):
            return ["--output", "json", "--json-logfile", LOG]
        return [self._spelling("--logfile"), LOG]

    def loans(self) -> list[str]:
        """Where --zero-copy is an alias, it also replaces the middleware's configuration with its own."""
        return [self._spelling("--loaned-samples", "--zero-copy")]

    @property
    def lists_messages_apart(self) -> bool:
        """Whether only --msg-list tells its message types. Such a build aborts on a type that it lacks."""
        return self._tool.supports("--msg-list") and not self._choices("--msg")

    def message(self, name: str, listed: Sequence[str] = ()) -> list[str]:
        """`listed` is what --msg-list printed."""
        return ["--msg", _one_of(self._choices("--msg") or listed, name, "message type")]

    def communicator(self, name: str) -> list[str]:
        flag = self._spelling("--communicator", "--communication")
        return [flag, _one_of(self._choices(flag), name, "executor")]

    def _spelling(self, *flags: str) -> str:
        for flag in flags:
            if self._tool.supports(flag):
                return flag
        said = " ".join(self._tool.help.split())[:200] or "nothing"
        raise InvalidMeasurement(
            f"{self._tool.path} has no {' or '.join(flags)}; install performance_test 1.0 to 2.3, or the "
            f"RDK's. Its --help printed: {said}"
        )

    def _choices(self, flag: str) -> list[str]:
        """The help wraps its lists of choices. Some builds give only a placeholder there."""
        listed = re.search(rf"{flag}\s+<([^<>]*)>", self._tool.help)
        return re.sub(r"\s", "", listed[1]).split("|") if listed and listed[1] != "type" else []


def _one_of(choices: Sequence[str], name: str, kind: str) -> str:
    if choices and name not in choices:
        raise InvalidMeasurement(f"this perf_test has no {kind} {name}; use one of {', '.join(choices)}")
    return name
