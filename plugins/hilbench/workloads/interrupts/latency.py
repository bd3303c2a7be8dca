"""From a generator's edge on one pin to the handler's answer on another, as a meter times it."""

import math
import time
from collections.abc import Sequence

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.latency import Latency
from hilbench.measurement.measurement import Check, Measurement
from hilbench.workloads.base import SHORTEST_WINDOW, Needs, Workload, shares
from hilbench.workloads.instruments import EdgeReading
from hilbench.workloads.interrupts.responder import MODULE, interrupt_count, threaded_runs
from hilbench.workloads.outcome import Outcome
from hilbench.workloads.plan import Plan
from hilbench.workloads.settings import Duration, Frequency, Positive, amount
from hilbench.workloads.site import Site
from hilbench.workloads.thread_span import parse_cpus

_CHECK_EDGES, _CHECK_SECONDS = 10, 0.3
_GLITCHES = 2  # switching an output on and off can each add an edge that only one listener sees
_CLOCK_ERROR = 5e-4  # between the generator's crystal and the host's
_VERIFY_EVERY = 30.0


class InterruptLatency(Workload):
    """Measures the time from a generator's edge on one pin to the board's answer on another pin."""

    tool = "interrupt-latency"

    edges: Positive = 10_000
    """The least number of edges to measure."""
    frequency: Frequency = "1 kHz"
    """How often the generator sends an edge."""
    histogram: Duration = "100 us"
    """How far the histogram reaches. It is raised to cover the limits that are known before the run."""

    def plan(self, board: Site, needs: Needs) -> Plan:
        hertz = amount(self.frequency, "Hz")
        reach = max(amount(self.histogram, "s"), needs.reach.to("s") if needs.reach else 0)
        _check_wiring(EdgeRun(board, self.frequency, reach), max(_CHECK_SECONDS, _CHECK_EDGES / hertz))
        if threaded := threaded_runs(board):
            raise InvalidMeasurement(
                f"the handler ran {threaded} times in a thread, which is another measurement; choose an"
                " input line whose GPIO controller takes its interrupts without one"
            )
        seconds = (self.edges * (1 + _CLOCK_ERROR) + _GLITCHES) / hertz
        apparatus = EdgeRun(board, self.frequency, reach)
        return Plan(
            [],
            round(seconds, 3),
            samples=[self.edges],
            distribution=True,
            apparatus=apparatus,
            cpus=_handler_cpus(board),
        )

    def split(self, count: int) -> Sequence[tuple[Workload, int]]:
        least = max(_CHECK_EDGES, math.ceil(SHORTEST_WINDOW * amount(self.frequency, "Hz")))
        sizes = shares(self.edges, count, least)
        # All alike, since each plan checks the wiring, and a few more edges do no harm.
        return [(self.model_copy(update={"edges": sizes[0][0]}), sum(times for _, times in sizes))]

    def evaluate(self, outcome: Outcome) -> Measurement:
        run = outcome.plan.apparatus
        assert isinstance(run, EdgeRun)
        reading = run.reading
        if not reading.delays.count:
            raise InvalidMeasurement(_diagnosis(run) or "the meter took no samples")
        instruments = f"{run.generator.identity}; {run.meter.identity}"
        delays = reading.delays.model_copy(update={"interval_us": round(1e6 / run.hertz) or None})
        return Measurement(
            tool=self.tool,
            latency=Latency(unit="ns", series=(delays,)),
            checks=(
                Check(name="instruments", passed=True, detail=instruments),
                _all_answered(run),
                _counts_agree(run, self.edges),
            ),
            notes=("the instruments and the delays are simulated",)
            if "simulated" in instruments.lower()
            else (),
        )


class EdgeRun:
    """One spell of the stimulus. Counts are taken while it is off, so that all three cover the same edges."""

    reading: EdgeReading
    interrupts: int
    spell: tuple[float, float]
    due: tuple[int, int]
    """The fewest and the most edges that the time allows."""

    def __init__(self, board: Site, frequency: str, reach: float) -> None:
        self.generator, self.meter = board.generator, board.meter
        self.hertz = amount(frequency, "Hz")
        self.board = board
        self._frequency = frequency
        self._reach = reach

    def prepare(self) -> None:
        self.generator.off()
        self._earlier_interrupts = interrupt_count(self.board)

    def start(self) -> None:
        self.meter.arm(period=1 / self.hertz, reach=self._reach, threshold_volts=self.board.pin_volts / 2)
        self._before_on = time.monotonic()
        self.generator.square(self._frequency)
        self._on = self._verified = time.monotonic()

    def poll(self) -> None:
        self.meter.poll()
        if time.monotonic() > self._verified + _VERIFY_EVERY:
            self.generator.verify()
            self._verified = time.monotonic()

    def stop(self) -> None:
        self.generator.verify()
        self.meter.poll()  # a counter can tell that responses have ceased only while the stimulus runs
        before_off = time.monotonic()
        self.generator.off()
        least, most = (before_off - self._on) * self.hertz, (time.monotonic() - self._before_on) * self.hertz
        self.due = math.floor(least * (1 - _CLOCK_ERROR)), math.ceil(most * (1 + _CLOCK_ERROR))
        self.spell = self._on, before_off
        self.reading = self.meter.finish()
        self.interrupts = interrupt_count(self.board) - self._earlier_interrupts

    def abort(self) -> None:
        self.generator.off()


def _handler_cpus(board: Site) -> list[int]:
    """A GPIO line often has no affinity of its own, and its controller then interrupts the first CPU."""
    number = f"$(sed -n 's/^ *\\([0-9]*\\):.*{MODULE}$/\\1/p' /proc/interrupts)"
    found = board.run(f"cat /proc/irq/{number}/effective_affinity_list", check=False).stdout
    return sorted(parse_cpus(found.strip())) or [min(board.cpus)]


def _check_wiring(run: EdgeRun, seconds: float) -> None:
    try:
        run.prepare()
        run.start()
        time.sleep(seconds)
        run.stop()
    finally:
        run.abort()
    if problem := _diagnosis(run):
        raise InvalidMeasurement(f"the wiring check failed: {problem}")


def _diagnosis(run: EdgeRun) -> str | None:
    seen, ran, name = run.reading.stimuli > _GLITCHES, run.interrupts > _GLITCHES, run.board.name
    if not seen and not ran:
        return (
            f"no stimulus: neither the meter nor {name} saw an edge; check the generator's cable and ground"
        )
    if not seen:
        return f"no stimulus at the meter, though {name} saw it; check the meter's first input"
    if not ran:
        return f"no response: the stimulus does not interrupt {name}; check its wire, and 'input' in 'irq'"
    if run.reading.delays.count <= _GLITCHES:
        return "no response reaches the meter, though the handler ran; check its wire, and 'output' in 'irq'"
    return None


def _all_answered(run: EdgeRun) -> Check:
    reading, hertz = run.reading, run.hertz
    # Any other stray edge may have been taken for a response, and so have shortened a sample.
    from_switching = min(max(run.interrupts - reading.stimuli, 0), _GLITCHES)
    problems = {
        f"{reading.missed} of {reading.stimuli} edges got no response within {1e6 / hertz:g} us, so the"
        " worst latency is longer than that; lower the frequency to measure it": reading.missed,
        f"the meter was overrun {reading.overruns} times; lower the frequency": reading.overruns,
        f"{reading.spurious} responses had no stimulus; look for ringing, noise or a missing ground": (
            reading.spurious > from_switching
        ),
    }
    found = "; ".join(problem for problem, present in problems.items() if present)
    return Check(name="every edge answered", passed=not found, detail=found or "none missed, none overrun")


def _counts_agree(run: EdgeRun, wanted: int) -> Check:
    stimuli, (least, most) = run.reading.stimuli, run.due
    passed = (
        abs(run.interrupts - stimuli) <= _GLITCHES
        and run.interrupts >= run.reading.delays.count  # or else a sample was not the handler's answer
        and least - _GLITCHES <= stimuli <= most + _GLITCHES
        and stimuli >= wanted
    )
    detail = (
        f"the handler ran {run.interrupts} times, the meter saw {stimuli}, and {least} to {most} were due"
    )
    if not passed:
        detail = f"the counts disagree: {detail}, of {wanted} asked for; check the wiring"
    return Check(name="counts agree", passed=passed, detail=detail)
