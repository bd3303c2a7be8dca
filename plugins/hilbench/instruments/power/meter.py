"""What every power meter's driver is built on."""

from abc import ABC, abstractmethod

import attr
from labgrid.driver import Driver

from hilbench.errors import InputError
from hilbench.instruments.power.sampling import Pace, PowerSampling
from hilbench.instruments.visa import amount
from hilbench.measurement.catalogue import POWER_METRICS
from hilbench.measurement.quantity import Dimension


@attr.s(eq=False)
class PowerMeter(Driver, ABC):  # type: ignore[misc]
    """A labgrid driver that gives each measurement its power figures. A subclass needs only `watts`."""

    metrics = POWER_METRICS

    interval: str = attr.ib(default="100 ms", kw_only=True)
    """The time between readings."""
    longest_gap: str | None = attr.ib(default=None, kw_only=True)
    """The longest time allowed between readings. By default 1 s, or three intervals if that is more."""
    least_power: str = attr.ib(default="20 mW", kw_only=True)
    """A mean below this shows a meter that is not wired to the board."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        interval = amount("interval", self.interval, Dimension.TIME)
        gap = max(1, 3 * interval)
        if self.longest_gap is not None:
            gap = amount("longest_gap", self.longest_gap, Dimension.TIME)
        if gap <= interval:
            raise InputError(f"longest_gap: {self.longest_gap!r} must be longer than the interval")
        least = amount("least_power", self.least_power, Dimension.POWER, may_be_zero=True)
        self._pace = Pace(interval, gap, least)

    @property
    def identity(self) -> str:
        """A simulated meter says "simulated" here."""
        return type(self).__name__

    @abstractmethod
    def watts(self) -> float:
        """One reading; infinity for an overload. It is called from another thread, and must time out."""

    def start_monitoring(self) -> PowerSampling:
        return PowerSampling(self.watts, self.identity, self._pace)
