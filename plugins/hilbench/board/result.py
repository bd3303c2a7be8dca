"""What `board.measure` returns."""

from dataclasses import dataclass
from typing import Any

from hilbench.budget.change import KnownChange, as_quantity
from hilbench.measurement.change.interval import Interval
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.metrics import metric
from hilbench.measurement.names import parse_metric
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.record import Record


@dataclass(frozen=True, repr=False)
class Result:
    """A valid measurement. Hand it to `budget.check`."""

    record: Record
    """The measurement, with its settings and its board."""

    @property
    def measurement(self) -> Measurement:
        return self.record.measurement

    def __getitem__(self, name: str) -> Quantity:
        """Returns the metric `name`, written as in a limit: `result["latency.max"].to("us")`."""
        return metric(self.measurement, name)

    def __repr__(self) -> str:
        return f"<Result of {self.record.name or self.record.workload} on {self.record.board.name}>"


@dataclass(frozen=True, repr=False)
class ComparisonResult(Result):
    """The result of `Board.compare`. Its plain metrics are the candidate's, over all rounds."""

    def change(self, name: str) -> Interval:
        """Returns the change of the metric `name`, with `estimate`, `low` and `high` as fractions."""
        assert self.measurement.rounds is not None
        return KnownChange.of(self.measurement.rounds, parse_metric(name)).interval

    def __getitem__(self, name: str) -> Quantity:
        changed = parse_metric(name).changed
        return as_quantity(self.change(changed.name)) if changed else super().__getitem__(name)


@dataclass(frozen=True, repr=False)
class SearchResult(Result):
    """The result of a search: the measurement that confirmed the winner."""

    winner: Any
    """The value as the function was given it, or the variant's name."""
