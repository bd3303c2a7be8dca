"""Times one boot."""

import time
from dataclasses import dataclass, field

from hilbench.errors import BoardFault, InvalidMeasurement
from hilbench.measurement.check_names import TAINTED_BY_OOPS
from hilbench.workloads.boot.trace import Bootable, BootTrace, SwitchFault
from hilbench.workloads.site import Completed

STAGES = ("loader", "kernel", "login", "ready")

_PAUSE = 0.1
_CLOCK_SLACK = 0.5
_PANIC = r"Kernel panic - not syncing"
_READ_STATE = "cat /proc/uptime /proc/sys/kernel/tainted /proc/1/stat"


@dataclass
class Attempt:
    """Times are in seconds since the start."""

    trace: BootTrace = field(default_factory=BootTrace)
    reached: dict[str, float] = field(default_factory=dict)
    ready_lag: float = 0
    """How much sooner the command may have succeeded, had it been tried without a pause."""
    failure: str | None = None
    is_lab_fault: bool = False
    seconds: float = 0
    """Until its last stage, or until it was given up."""


@dataclass(frozen=True)
class Stopwatch:
    power: bool
    loader: str
    kernel: str
    ready: str | None
    timeout: float

    def time_boot(self, board: Bootable) -> Attempt:
        """Raises InvalidMeasurement only if the boot did not begin."""
        attempt = Attempt()
        try:
            with board.rebooting(attempt.trace, power=self.power):
                self._follow(board, attempt)
        except InvalidMeasurement as error:
            if attempt.trace.started is None:
                raise
            attempt.failure = attempt.failure or str(error)
            attempt.is_lab_fault = isinstance(error, SwitchFault)
            self._read_banners(attempt)
        start = attempt.trace.started or 0
        attempt.seconds = time.monotonic() - start if attempt.failure else max(attempt.reached.values())
        return attempt

    def _follow(self, board: Bootable, attempt: Attempt) -> None:
        trace = attempt.trace
        assert trace.started is not None
        assert trace.answered is not None
        if trace.console_failed:
            raise BoardFault("its console gave no login; see the console log, and the place file's prompts")
        # First, since each command before it would make it later.
        tries = None if self.ready is None else self._await_ready(board, attempt, self.ready)
        asked = time.monotonic()
        uptime, taint, stat = board.run(_READ_STATE).stdout.split("\n", 2)
        # In a container, the first process is younger than the kernel.
        age = float(uptime.split()[0]) - int(stat.rpartition(") ")[2].split()[19]) / 100
        earliest, latest = asked - age, time.monotonic() - age
        if latest < trace.started - _CLOCK_SLACK:
            raise SwitchFault(
                f"{board.name} was already running {trace.started - latest:.1f} s before it was switched on;"
                " check that the power driver's `off` leaves it off"
            )
        self._read_banners(attempt)
        # A prompt that was still on its way from the last boot comes before this boot's kernel.
        after = max(earliest - _CLOCK_SLACK, trace.started + attempt.reached.get("kernel", 0))
        prompts = trace.sightings(trace.login_prompt) if trace.login_prompt else []
        login = next((moment for moment in prompts if moment >= after), trace.answered)
        attempt.reached["login"] = login - trace.started
        if tries is not None:
            attempt.ready_lag = max(0, tries[1] - max(tries[0], login))
        if int(taint) & TAINTED_BY_OOPS:
            attempt.failure = attempt.failure or "the kernel had an oops; see the console log, or dmesg"

    def _read_banners(self, attempt: Attempt) -> None:
        trace = attempt.trace
        for stage, pattern in (("loader", self.loader), ("kernel", self.kernel)):
            if moments := trace.sightings(pattern):
                attempt.reached[stage] = moments[0] - (trace.started or 0)
        if trace.sightings(_PANIC):
            attempt.failure = "the kernel panicked; see the console log"
        elif trace.shows_after(self.kernel, self.loader):
            reset = "its strategy restarted it" if trace.was_switched_again else "the board reset itself"
            attempt.failure = f"{reset} after its kernel had started; see the console log"

    def _await_ready(self, board: Bootable, attempt: Attempt, command: str) -> tuple[float, float] | None:
        """When the last try that failed began, and the one that succeeded."""
        start = failed = attempt.trace.started or 0
        deadline, done = start + self.timeout, None
        while (tried := time.monotonic()) < deadline:
            try:
                done = board.run(command, timeout=max(deadline - tried, 5), check=False)
            except BoardFault:
                if time.monotonic() < deadline:
                    raise
                break
            if done.status == 0:
                attempt.reached["ready"] = time.monotonic() - start
                return failed, tried
            failed = tried
            time.sleep(_PAUSE)
        attempt.failure = (
            f"`{command}` had not succeeded after {self.timeout:g} s{_last_words(done)};"
            " fix that, or raise Boot's timeout"
        )
        return None


def _last_words(done: Completed | None) -> str:
    if done is None:
        return ""
    said = " ".join((done.stderr or done.stdout).split())[-300:]
    return f" (status {done.status}: {said})" if said else f" (status {done.status})"
