"""hilbench's own latency probe: native code on rcl that keeps every sample and proves zero-copy."""

import math
import secrets
from typing import ClassVar, Literal

from pydantic import model_validator

from hilbench.errors import InputError
from hilbench.measurement.measurement import Measurement
from hilbench.workloads.base import Needs
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.ros2.base import RosWorkload
from hilbench.workloads.ros2.middleware import DISABLE_LOANS
from hilbench.workloads.ros2.pace import Share
from hilbench.workloads.ros2.probe import checks, figures
from hilbench.workloads.ros2.probe.progress import with_progress
from hilbench.workloads.ros2.probe.report import ProbeReport
from hilbench.workloads.ros2.ros import PROBE, Ros
from hilbench.workloads.ros2.run_report import PROGRESS, REPORT, histogram_flags, read_report
from hilbench.workloads.ros2.stage import RosJob, Stage
from hilbench.workloads.ros2.variant import Variant
from hilbench.workloads.settings import Duration, amount
from hilbench.workloads.site import Site

SIZES = ("256 B", "1 KiB", "4 KiB", "16 KiB", "64 KiB", "256 KiB", "1 MiB", "4 MiB")
"""The message sizes that `Probe` can send, unless it is `unbounded`."""
_DEFAULTS = {"size": "256 B", "rate": "100 Hz", "reliability": "reliable", "depth": 10, "subscribers": 1}
_UNBOUNDED_SIZES = range(256, 64 * 2**20 + 1)
_MOST_SUBSCRIBERS = 64


class Probe(RosWorkload):
    """Measures the latency, loss and cost of one topic. `latency[N]` belongs to subscriber N."""

    tool: ClassVar[str] = "probe"

    variant: Variant = Variant()
    """The middleware settings. By default 256 B at 100 Hz, reliable, depth 10, one subscriber."""
    duration: Duration = "5 s"
    """The length of the window."""
    warm_up: Duration = "1 s"
    """How long messages flow before the window opens."""
    echo: Literal["board", "peer"] | None = None
    """Measures the round trip to an echo on the board or its peer, in place of the one-way latency."""
    unbounded: bool = False
    """Uses a message type of variable size, as most standard types are."""
    least_rate: Share = "95 %"
    """The run is invalid if the publisher sends less than this share of the variant's rate."""

    @model_validator(mode="after")
    def _can_be_run(self) -> "Probe":
        self.variant.require_only(*_DEFAULTS, by="Probe")
        variant = self._complete
        if self.unbounded and variant.bytes not in _UNBOUNDED_SIZES:
            raise InputError(f"the size must be from 256 B to 64 MiB, not {variant.size}")
        if not self.unbounded and variant.bytes not in [amount(size, "B") for size in SIZES]:
            raise InputError(f"{variant.size} is not one of {', '.join(SIZES)}; use one, or unbounded=True")
        if (variant.subscribers or 1) > (most := 1 if self.echo else _MOST_SUBSCRIBERS):
            raise InputError(
                f"{'a round trip' if self.echo else 'the probe'} takes at most subscribers={most}"
            )
        if self.echo and variant.transport == "intra-process":
            raise InputError("an echo is a process of its own, so the transport cannot be 'intra-process'")
        if self.echo == "peer" and variant.transport in ("loaned", "shm"):
            raise InputError("two boards share no memory; use transport='udp'")
        if self._periods < 1:
            raise InputError(f"{self.duration} is less than one period at {variant.rate}")
        return self

    @property
    def _complete(self) -> Variant:
        return Variant(**{**_DEFAULTS, **self.variant.model_dump(exclude_none=True)})

    @property
    def _periods(self) -> float:
        return round(amount(self.duration, "s") * amount(str(self._complete.rate), "Hz"), 6)

    def plan(self, board: Site, needs: Needs) -> Plan:
        ros, variant = Ros.of(board), self._complete
        subscribers = variant.subscribers or 1
        if self.echo:
            roles = {"ping": "ping"}
        elif variant.transport == "intra-process":
            roles = {"process": "both"}
        else:
            names = [f"subscriber-{n}" for n in range(subscribers)] if subscribers > 1 else ["subscriber"]
            roles = {**dict.fromkeys(names, "subscriber"), "publisher": "publisher"}
        options = self._options(needs)
        program, stage = self._stage(ros, len(roles) + (self.echo == "board"))
        env: dict[str, str | None] = {}
        if variant.transport == "intra-process":
            # rcl has no intra-process delivery but a loan, which Humble grants only with data sharing.
            sharing = stage.loan_variables() if ros.installation.before("iron") else {}
            env = {DISABLE_LOANS: "0", **sharing, **variant.env}
        jobs: list[Job] = list(stage.services)
        if self.echo:
            far_program, far = self._stage(ros.peer, 1) if self.echo == "peer" else (program, stage)
            echo = [far_program, "echo", *options]
            jobs.append(
                far.job(
                    "echo",
                    echo,
                    background=True,
                    ready="grep -q ready stdout",
                    outputs=[REPORT],
                    under_test=True,
                )
            )
        jobs += [
            stage.job(
                name,
                [program, role, *options],
                env=env,
                outputs=[REPORT],
                progress=[] if role == "publisher" else [PROGRESS],
                under_test=True,
            )
            for name, role in roles.items()
        ]
        seconds = amount(self.warm_up, "s") + amount(self.duration, "s")
        return Plan(jobs, seconds, samples=[math.ceil(self._periods)] * subscribers, distribution=True)

    def _stage(self, ros: Ros, processes: int) -> tuple[str, Stage]:
        program = f"{ros.deploy(PROBE).prefix}/lib/{PROBE}/probe"
        return program, ros.stage(self._complete, networked=self.echo == "peer", processes=processes)

    def _options(self, needs: Needs) -> list[str]:
        variant = self._complete
        return [
            f"--size={variant.bytes}",
            f"--rate={amount(str(variant.rate), 'Hz'):.12g}",
            f"--reliability={str(variant.reliability).replace('-', '_')}",
            f"--depth={variant.depth}",
            f"--subscribers={variant.subscribers}",
            f"--warmup={amount(self.warm_up, 's'):.12g}",
            f"--duration={amount(self.duration, 's'):.12g}",
            *histogram_flags(needs, width_ns=1000, buckets=200_000),
            f"--topic=/hilbench_probe_{secrets.token_hex(4)}",
            *(["--loan"] if variant.transport in ("loaned", "intra-process") else []),
            *(["--unbounded"] if self.unbounded else []),
        ]

    def _so_far(self, outcome: Outcome) -> Measurement:
        return with_progress(super()._so_far(outcome), outcome)

    def evaluate(self, outcome: Outcome) -> Measurement:
        stages = {job.name: job.stage for job in outcome.plan.jobs if isinstance(job, RosJob)}
        reports = {name: read_report(ProbeReport, outcome.jobs[name]) for name in stages}
        measurement = figures.figures(stages, reports, amount(self.warm_up, "s"))
        measurement = measurement.with_checks(*checks.checks(stages, reports, self.least_rate))
        return measurement.with_notes(
            *(
                f"{check.detail}."
                for check in measurement.checks
                if check.name == "zero-copy" and check.passed
            )
        )
