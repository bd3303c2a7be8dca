"""The time from power-on to the boot loader, the kernel, the login and a command of the user's."""

import re
from collections.abc import Callable, Iterator, Sequence
from statistics import fmean
from typing import Annotated, ClassVar, cast

from pydantic import AfterValidator, StrictBool, StringConstraints

from hilbench.errors import InputError
from hilbench.measurement.measurement import Check, Measurement, Range, Unobserved
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.base import HostWorkload
from hilbench.workloads.boot.attempt import STAGES, Attempt, Stopwatch
from hilbench.workloads.boot.trace import Bootable
from hilbench.workloads.settings import Duration, Positive, amount
from hilbench.workloads.site import Site

_STATISTICS: dict[str, Callable[[Sequence[float]], float]] = {
    "": max,
    ".min": min,
    ".mean": fmean,
    ".max": max,
}
_LAG = "the command cannot be tried before hilbench has logged in, nor between two tries"


def _compiles(pattern: str) -> str:
    try:
        if re.compile(pattern.encode()).search(b""):
            raise InputError(f"the pattern {pattern!r} matches even a silent console")
    except re.error as error:
        raise InputError(f"{pattern!r} is no regular expression: {error}") from None
    return pattern


_Pattern = Annotated[str, AfterValidator(_compiles)]


class Boot(HostWorkload):
    """Boots the board several times, and measures how long each stage takes."""

    tool: ClassVar[str] = "boot"

    ready: Annotated[str, StringConstraints(pattern=r"\S")] | None = None
    """A shell command that is tried after the login until it exits with 0. It gives `boot.ready`."""
    boots: Positive = 3
    """How many times the board boots."""
    power: StrictBool = True
    """False counts from the board's own `reboot` command, so the figures include the shutdown."""
    timeout: Duration = "3 min"
    """The longest wait for `ready`, from the start. The place file's timeouts apply to the login."""
    loader: _Pattern = r"^\W*(?:U-Boot (?:[ST]PL )?[\d(]|barebox \d|GNU GRUB)"
    """What the boot loader prints first, as a regular expression."""
    kernel: _Pattern = r"Starting kernel|Booting Linux|Linux version \d"
    """What the console prints when the kernel starts, as a regular expression."""

    def conduct(self, board: Site) -> Measurement:
        stopwatch = Stopwatch(self.power, self.loader, self.kernel, self.ready, amount(self.timeout, "s"))
        attempts: list[Attempt] = []
        while len(attempts) < self.boots and not (attempts and attempts[-1].failure):
            attempts.append(stopwatch.time_boot(cast(Bootable, board)))
        remarks = dict.fromkeys(remark for attempt in attempts for remark in attempt.trace.remarks)
        measurement = self._figures(attempts).with_notes(*remarks)
        return measurement.with_checks(*self._checks(board.name, attempts))

    def _figures(self, attempts: Sequence[Attempt]) -> Measurement:
        values = {"boot.count": Quantity(value=len(attempts), unit="")}
        ranges: dict[str, Range] = {}
        unavailable: dict[str, str] = {}

        def add(name: str, high: float, low: float) -> None:
            values[name] = _seconds(high)
            if _seconds(low) != values[name]:
                ranges[name] = Range(low=_seconds(low), high=values[name], reason=_LAG)

        for stage in STAGES:
            highs = {n: each.reached[stage] for n, each in enumerate(attempts) if stage in each.reached}
            lows = {n: high - attempts[n].ready_lag * (stage == "ready") for n, high in highs.items()}
            for suffix, statistic in _STATISTICS.items():
                name = f"boot.{stage}{suffix}"
                if reason := self._why_not(stage, attempts):
                    unavailable[name] = reason
                else:
                    add(name, statistic([*highs.values()]), statistic([*lows.values()]))
            for number, high in highs.items():
                add(f"boot[{number}].{stage}", high, lows[number])
        if attempts[-1].failure:
            values[f"boot[{len(attempts) - 1}].failed"] = _seconds(attempts[-1].seconds)
        return Measurement(tool=self.tool, values=values, ranges=ranges, unavailable=unavailable)

    def _why_not(self, stage: str, attempts: Sequence[Attempt]) -> str | None:
        """A figure covers every boot, or none."""
        if attempts[-1].failure:
            return "a boot failed"
        missed = sum(stage not in attempt.reached for attempt in attempts)
        if not missed:
            return None
        if stage == "ready":
            return 'name the command that shows it, as in Boot(ready="systemctl is-active robot")'
        if attempts[0].trace.login_prompt is None:
            return f"only a console shows when the {stage} starts; add a serial port and a ShellDriver"
        return (
            f"in {missed} of {len(attempts)} boots, the console showed nothing like {getattr(self, stage)!r};"
            f" give what it prints as Boot({stage}=...)"
        )

    def _checks(self, board: str, attempts: Sequence[Attempt]) -> Iterator[Check | Unobserved]:
        last = attempts[-1]
        if last.failure is None:
            detail = f"{board} came up in {len(attempts)} of {self.boots} boots, each with a new boot id"
        else:
            detail = f"boot {len(attempts)} of {self.boots} on {board} failed: {last.failure}"
        is_crash = last.failure is not None and not last.is_lab_fault
        yield Check(name="every boot", passed=last.failure is None, detail=detail, crash=is_crash)
        if last.trace.login_prompt is None:
            detail = "without a console, a board that resets itself as it boots only looks slow"
            yield Unobserved(name="no reset during a boot", detail=detail)


def _seconds(seconds: float) -> Quantity:
    return Quantity(value=round(seconds, 3), unit="s")
