"""What whoever runs the test asks of its measurements."""

from hilbench.budget.files import Entry
from hilbench.budget.limit import Limit
from hilbench.workloads.base import Needs
from hilbench.workloads.plan import Plan


class Policy:
    """As it stands, it asks for nothing. `name` is always the measurement's."""

    test = ""
    """Who measures."""
    window: float | None = None
    """The longest window in seconds, for a measurement that names none."""

    def needs(self, name: str | None) -> Needs:
        """What the limits for that measurement ask of a run."""
        return Needs()

    def approve(self, plan: Plan, name: str | None) -> None:
        """Raises InvalidMeasurement for a run that could not answer its limits."""

    def require_time(self, seconds: float) -> None:
        """Raises InvalidMeasurement if a run of this length would end too late."""

    def entry(self, name: str | None) -> Entry | None:
        """The budget file's, for what is steered by limits, even if nothing is to be judged."""
        return None

    def maxima(self, name: str | None, own: Limit | None) -> list[Limit]:
        """The limits at which that measurement stops early. `own` is the one that it was given."""
        return [] if own is None else [own]
