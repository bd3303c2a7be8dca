"""A program that falls behind its timers does less work, and so looks cheaper than it is."""

from typing import Annotated

from pydantic import BeforeValidator

from hilbench.errors import InputError
from hilbench.measurement.measurement import Check, Unobserved
from hilbench.measurement.quantity import Dimension, Quantity, parse_quantity

NO_SILENCE = "no silence"
OLD_BUILD = "the build in the target's option 'ros_prebuilt' is too old to tell; build it again"
# A hang of two seconds must show, also where the window's edge cuts a moment off it.
HANG_SECONDS = 1.9


def _share(text: object) -> str:
    if not 0 < parse_quantity(str(text), Dimension.RATIO).exact <= 1:
        raise InputError(f"{text!r} must be above 0 % and at most 100 %")
    return str(text)


Share = Annotated[str, BeforeValidator(_share)]


def share(rate: float, nominal: float) -> Quantity:
    return Quantity(value=round(100 * rate / nominal, 2), unit="%")


def kept_pace(
    subject: str,
    rate: float,
    nominal: float,
    least_rate: str,
    cause: str | None = None,
    *,
    excused: float = 0,
) -> Check:
    """`excused` is the share of the window in which no message needs to have come."""
    passed = rate >= (1 - excused) * nominal * parse_quantity(least_rate).exact
    detail = f"{subject} carried {rate:.4g} of {nominal:g} messages a second"
    if not passed:
        cause = cause or "the board cannot keep up, or is busy otherwise"
        detail += f", less than least_rate={least_rate!r}; {cause}"
    return Check(name="full rate", passed=passed, detail=detail)


def never_silent(subject: str, longest_ns: float | None, period: float) -> Check | Unobserved:
    """A mean rate hides a hang in a long window. `period` is in seconds."""
    if longest_ns is None:
        return Unobserved(name=NO_SILENCE, detail=f"whether messages paused is not known: {OLD_BUILD}")
    longest = longest_ns / 1e9
    if longest < max(HANG_SECONDS, period + min(period / 2, HANG_SECONDS)):
        detail = f"{subject} was never without a message for more than {longest:.3g} s"
        return Check(name=NO_SILENCE, passed=True, detail=detail)
    detail = (
        f"{subject} was silent for {longest:.3g} s, though a message is due every {period:.3g} s: a"
        " publisher or subscriber hung or stopped, or the transport lost its messages"
    )
    return Check(name=NO_SILENCE, passed=False, detail=detail)
