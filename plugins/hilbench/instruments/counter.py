"""The labgrid driver for a Keysight 53220A or 53230A, with the stimulus on input 1 and the response on 2."""

import re

import attr
from labgrid import target_factory
from labgrid.driver import Driver

from hilbench.errors import InputError
from hilbench.instruments.counter_run import HIGH_IMPEDANCE, CounterRun, set_all
from hilbench.instruments.visa import VisaInstrument, VisaLink
from hilbench.workloads.instruments import EdgeReading

_IDENTITY = re.compile(r"(Agilent|Keysight)[^,]*, *532[23]0A", re.IGNORECASE)


@target_factory.reg_driver
@attr.s(eq=False)
class CounterDriver(Driver):  # type: ignore[misc]
    """The labgrid driver of a time interval counter, used as a meter of interrupt latency."""

    bindings = {"instrument": VisaInstrument}

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self._active_link: VisaLink | None = None
        self._armed_run: CounterRun | None = None

    def on_activate(self) -> None:
        link = VisaLink(self.instrument)
        try:
            link.get_in_step()
            if not _IDENTITY.match(link.identity):
                raise InputError(
                    f"{link.identity[:200]!r} at {link.address} is not a Keysight 53220A or 53230A; "
                    "correct the place file"
                )
            link.write("ABOR")
            link.write("*CLS")
            set_all(link, HIGH_IMPEDANCE)  # At once: 50 ohms overload a GPIO.
        except BaseException:
            link.close()
            raise
        self._active_link = link

    def on_deactivate(self) -> None:
        if self._armed_run:
            self._armed_run.abandon()
        self._link.close()
        self._active_link = self._armed_run = None

    @property
    def identity(self) -> str:
        return self._link.identity

    @property
    def follows_a_toggle(self) -> bool:
        return False

    def arm(self, *, period: float, reach: float, threshold_volts: float) -> None:
        self._armed_run = None
        self._armed_run = CounterRun(self._link, period, reach, threshold_volts)

    def poll(self) -> None:
        """Call it also just before the stimulus stops: only a running one can be told from none."""
        self._run.poll()

    def finish(self) -> EdgeReading:
        reading = self._run.finish()
        self._armed_run = None
        return reading

    @property
    def _link(self) -> VisaLink:
        if self._active_link is None:
            raise InputError("the counter's driver is not active; get it with target.get_driver()")
        return self._active_link

    @property
    def _run(self) -> CounterRun:
        if self._armed_run is None:
            raise InputError("the counter is not armed; call arm() first")
        return self._armed_run
