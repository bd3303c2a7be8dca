"""A user's own program, with no subclass."""

import posixpath
import re
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal

from pydantic import field_serializer, field_validator, model_validator
from typing_extensions import Self

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.own.tally import FigureTally
from hilbench.measurement.quantity import Quantity, parse_unit
from hilbench.measurement.spelling import nearest
from hilbench.workloads.base import Interim, Load, Needs, Workload
from hilbench.workloads.outcome import JobOutcome, Outcome, Window
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.program.sending import send
from hilbench.workloads.program.stream import OutputStream
from hilbench.workloads.settings import Count, Duration, amount
from hilbench.workloads.site import Site
from hilbench.workloads.snapshot import Snapshot
from hilbench.workloads.usage import usage_so_far

_STREAMS = ("stdout", "stderr")
_MOST_UNREADABLE = 100
"""Every log line with a colon looks like a figure, and a record should not keep them all."""
_SHORTEST_FAIR_SPAN = 2.0
_PIPE = re.compile(r"(?<!\|)\|(?!\|)")
# Without pipefail, a pipeline ends with its last command's status. Debian's sh lacks it.
_WITH_PIPEFAIL = """
for shell in sh bash; do
    ! $shell -o pipefail -c : 2>/dev/null || exec $shell -o pipefail -ec "$1"
done
echo "no shell here has pipefail, so a failure before a | would go unseen; leave the | out" >&2
exit 1"""
_BROKEN_PIPE = 141
_CANNOT_START = re.compile(
    r"Exec format error|cannot execute|Syntax error|syntax error|not found|No such file"
)


class Program(Workload, Load):
    """Runs a command on the board, and takes figures from what it prints. It can serve as a load too."""

    tool: ClassVar[str] = "program"

    command: str | tuple[str, ...]
    """Shell text, or an argument list that is quoted for you."""
    send: Path | None = None
    """A file or a folder on the host. The command finds its contents in its working directory."""
    read: Literal["json", "lines", "nothing"] | None = None
    """By default JSON if the output has any, or else `name: value` lines."""
    pattern: str | tuple[str, ...] | None = None
    """Regular expressions to read instead. Each named group is a figure."""
    output: str = "stdout"
    """Where the figures are: `stdout`, `stderr`, or a file that it writes in its working directory."""
    units: dict[str, str] = {}
    """The unit of each figure that is printed without one. These figures must be there."""
    skip_first: Count = 0
    """How many of each list's samples are warm-up."""
    duration: Duration | None = None
    """How long the command runs, if you tell it so. A shorter run is invalid."""
    usual_time: Duration = "60 s"
    """For a command with no `duration`. It is killed after about three times as long."""
    env: dict[str, str] = {}
    ros: bool = False
    """Runs it in the ROS 2 environment and domain of the test's `ros` fixture."""
    keeps_placement: bool = True
    """False for a program that moves its own threads to other CPUs, or lowers their priority, as it runs."""
    ready: str | None = None
    """For a load: a shell condition that holds once it is at work, as `grep -q started stdout`."""

    if not TYPE_CHECKING:

        def __init__(self, command: str | Sequence[str], **settings: Any) -> None:
            super().__init__(command=command if isinstance(command, str) else _words(command), **settings)

    @field_validator("units")
    @classmethod
    def _known_units(cls, units: dict[str, str]) -> dict[str, str]:
        return {name: parse_unit(unit) for name, unit in units.items()}

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if not "".join(self.command).strip():
            raise InputError("the command is empty")
        if self.pattern is not None and self.read is not None:
            raise InputError("give either a pattern or read, not both")
        if self.read == "nothing" and self.units:
            raise InputError("it reads nothing, so it takes no units")
        if not re.fullmatch(r"\w[\w.-]*", self.output, re.ASCII):
            raise InputError(
                f"output is stdout, stderr or the name of a file with no folder, not {self.output!r}"
            )
        for pattern in self._patterns:
            try:
                if not re.compile(pattern).groupindex:
                    raise InputError(rf"the pattern {pattern!r} names no figure; write as in (?P<fps>\S+)")
            except re.error as error:
                raise InputError(f"the pattern {pattern!r} is not a regular expression: {error}") from None
        return self

    @field_serializer("send")
    def _by_name(self, path: Path | None) -> str | None:
        """A checkout in another folder keeps its history."""
        return None if path is None else path.name

    @property
    def name(self) -> str:
        """Of the program, for messages."""
        words = self.command.split() if isinstance(self.command, str) else self.command
        first = next((word for word in words if "=" not in word), "")
        return re.sub(r"[^A-Za-z0-9]+", "-", posixpath.basename(first)).strip("-") or self.tool

    def plan(self, board: Site, needs: Needs) -> Plan:
        if self.ready is not None:
            raise InputError("Program: ready is for a load; a measured program starts with the window")
        outputs = [] if self.output in _STREAMS else [self.output]
        streams = [] if outputs or self.read == "nothing" else [self.output]
        job = self._job(board, self.name, "", under_test=True, outputs=outputs, streams=streams)
        seconds = amount(self.duration or self.usual_time, "s")
        return Plan([job], seconds, open_ended=self.duration is None, distribution=True)

    def evaluate(self, outcome: Outcome) -> Measurement:
        return self._final(self._stream(), outcome)

    def interim(self) -> Interim | None:
        if self.duration is None and self.usual_time == type(self).model_fields["usual_time"].default:
            return None  # nothing says that it will take long
        if type(self).evaluate is not Program.evaluate:
            return None  # a subclass's own checks need the whole output
        stream = self._stream()
        return Interim(partial(self._so_far, stream), partial(self._final, stream))

    def _final(self, stream: OutputStream, outcome: Outcome) -> Measurement:
        job = outcome.jobs[self.name]
        found = Measurement(tool=self.name) if self.read == "nothing" else self._figures(stream, job)
        if any("elapsed" in names for names in (found.values, found.distributions, found.unavailable)):
            return found
        return found.replace(
            values=found.values | {"elapsed": Quantity(value=round(job.seconds, 2), unit="s")}
        )

    def explain(self, job: JobOutcome) -> str | None:
        if job.status == _BROKEN_PIPE or "Broken pipe" in job.last_words():
            return f"{job.last_words()}; if a command after a | stopped reading, as head does, leave it out"
        if self.send is None or job.status not in (2, 126, 127):
            return None
        if job.status == 126 or _CANNOT_START.search(job.text("stderr")):
            return (
                f"{job.last_words()}; if {self.send.name} could not start, check that it is executable"
                " and built for this board's CPU and C library, that a script's lines do not end in CR, and"
                " that the work folder is not mounted noexec"
            )
        return None

    def job(self, board: Site) -> Job:
        if self.duration is not None:
            raise InputError("Program: a load runs until the measurement ends, so it takes no duration")
        # Nobody reads it, and in a long run it could fill the board's memory.
        redirection = " >/dev/null" if self.ready is None else ""
        return self._job(board, f"{self.name}-load", redirection, background=True, ready=self.ready)

    def verify(self, job: JobOutcome, window: Window) -> list[Check]:
        if window.seconds >= _SHORTEST_FAIR_SPAN and _activity(job, window.before) == _activity(
            job, window.after
        ):
            detail = f"the load {self.name} only slept during the measurement: {job.last_words()}"
            return [Check(name="load at work", passed=False, detail=detail)]
        return [Check(name="load at work", passed=True, detail=f"{self.name} ran through the window")]

    @property
    def _patterns(self) -> Sequence[str]:
        return [self.pattern] if isinstance(self.pattern, str) else self.pattern or ()

    def _job(self, board: Site, name: str, redirection: str, **fields: Any) -> Job:
        # With -e, a step that fails is not hidden by the next one.
        argv = ["sh", "-ec", self.command] if isinstance(self.command, str) else list(self.command)
        if isinstance(self.command, str) and _PIPE.search(self.command) and fields.get("under_test"):
            argv = ["sh", "-c", _WITH_PIPEFAIL, name, self.command]
        steps = []
        if self.send is not None:
            sent = send(board, self.send)
            if taken := {*_STREAMS, self.output} & {*sent.entries}:
                raise InputError(
                    f"{self.send} has a file {min(taken)}, as the run's own output is named; remove it"
                )
            links = shlex.join(["ln", "-sf", *(f"{sent.folder}/{entry}" for entry in sent.entries), "."])
            steps = [links, f"PATH={shlex.quote(sent.folder)}:$PATH"]
            fields["versions"] = {sent.name: sent.version}
        if steps or redirection:
            argv = ["sh", "-ec", "; ".join([*steps, f'exec "$@"{redirection}']), name, *argv]
        fields |= {"env": self.env, "keeps_placement": self.keeps_placement}
        if not self.ros:
            return Job(name, argv, logs=_STREAMS, **fields)
        from hilbench.workloads.ros2.ros import Ros  # slow to import

        return Ros.of(board).stage().job(name, argv, **fields)

    def _figures(self, stream: OutputStream, job: JobOutcome) -> Measurement:
        if self.output not in job.files:
            raise InvalidMeasurement(f"{self.name} did not write {self.output}: {job.last_words()}")
        found = self._feed(stream, job, is_last=True)
        names = [*found.values, *found.distributions, *(["latency"] if found.latency else [])]
        for name in self._required:
            if name in found.unavailable:
                raise InvalidMeasurement(f"in the {self.output} of {self.name}, {found.unavailable[name]}")
            if name not in names:
                meant = nearest(name, names, 0.7)
                cause = f"did you mean {meant!r}?" if meant else f"it ended with: {job.last_words()}"
                if self.read is None and stream.has_json:
                    cause += "; it printed JSON, so set read='lines' if the figures are in its other lines"
                raise InvalidMeasurement(f"{self.name} gave no {name} in its {self.output}; {cause}")
        if not names and not found.faults:
            raise InvalidMeasurement(
                f"{self.name} gave no figure in its {self.output}; set output= if they are elsewhere,"
                " pattern= if they have another form, or read='nothing' if it has none. It ended with:"
                f" {job.last_words()}"
            )
        return found.replace(
            tool=self.name, unavailable=dict([*found.unavailable.items()][:_MOST_UNREADABLE])
        )

    @property
    def _required(self) -> list[str]:
        groups = [group for pattern in self._patterns for group in re.compile(pattern).groupindex]
        return [*groups, *self.units]

    def _stream(self) -> OutputStream:
        return OutputStream(
            self.read, self._patterns, lambda: FigureTally(self.units, self.skip_first, self._required)
        )

    def _feed(self, stream: OutputStream, job: JobOutcome, *, is_last: bool) -> Measurement:
        """The figures so far."""
        try:
            stream.feed(job.files.get(self.output, b""), is_last=is_last)
            for name in (name for name in self._required if name in stream.tally.unusable):
                raise InvalidMeasurement(stream.tally.unusable[name])
        except InvalidMeasurement as error:
            raise InvalidMeasurement(f"in the {self.output} of {self.name}, {error}") from None
        return stream.measurement(self.name)

    def _so_far(self, stream: OutputStream, outcome: Outcome) -> Measurement:
        usage, job = usage_so_far(outcome, self.name), outcome.jobs[self.name]
        if not job.job.streams:
            return usage
        found = self._feed(stream, job, is_last=False)
        return found.replace(
            values=usage.values | found.values, ranges=usage.ranges, unavailable={}, timelines=usage.timelines
        )


def _words(command: object) -> object:
    return [str(word) for word in command] if isinstance(command, list | tuple) else command


def _activity(job: JobOutcome, snapshot: Snapshot) -> list[object]:
    return [
        (each.id, each.user, each.system, each.reaped, [thread.voluntary_switches for thread in each.threads])
        for each in job.processes(snapshot)
    ]
