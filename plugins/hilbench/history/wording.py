"""Figures and times as text."""

from datetime import datetime, timezone

from hilbench.budget.wording import number
from hilbench.measurement.quantity import Quantity, exactly
from hilbench.measurement.scaling import suited
from hilbench.text import count

FIND_IT = "; find it with:"
"""What follows is a command, up to the end of the line."""


def ungated_headline(metrics: int) -> str:
    return f"{count(metrics, 'metric')} not gated"


def shown(quantity: Quantity) -> str:
    quantity = suited(quantity)
    return f"{number(exactly(quantity.value))} {quantity.unit}".strip()


def with_unit(value: float, unit: str) -> str:
    """The unit may be one whose package is gone."""
    return shown(Quantity.model_construct(value=value, unit=unit))


def percent(change: float) -> str:
    return f"{change * 100:+.1f} %" if abs(change) < 1 else f"{change * 100:+,.0f} %"


def when(moment: datetime) -> str:
    return f"{moment.astimezone(timezone.utc):%Y-%m-%d %H:%M} UTC"
