"""The unit that suits a figure: 15.7 us, not 0.01571 ms."""

from fractions import Fraction

from hilbench.measurement.quantity import Quantity
from hilbench.measurement.units import UNITS

_SIZES = ("B KiB MiB GiB TiB", "B kB MB GB TB")
_FAMILIES = [
    family.split()
    for family in (
        "ns us ms s",
        "bit/s kbit/s Mbit/s Gbit/s Tbit/s",
        "Hz kHz MHz GHz",
        "ops/s kops/s Mops/s Gops/s",
        "uV mV V",
        "uA mA A",
        "uW mW W kW",
        "uJ mJ J kJ",
        "uWh mWh Wh kWh",
        *_SIZES,
        *(f"{sizes} ".replace(" ", f"/{time} ") for sizes in _SIZES for time in ("s", "min", "h", "d")),
    )
]
_LONG_TIMES = ["ns", "us", "ms", "s", "min", "h", "d"]


def suited_unit(exact: Fraction, unit: str) -> str:
    """`unit` itself while the figure reads well in it, from 0.1 to 9999. Else another of its family."""
    family = next((each for each in (*_FAMILIES, _LONG_TIMES) if unit in each), None)
    if family is None or not exact or Fraction(1, 10) <= abs(exact) / UNITS[unit][1] < 10_000:
        return unit
    return next((each for each in reversed(family) if UNITS[each][1] <= abs(exact)), family[0])


def suited(quantity: Quantity) -> Quantity:
    if quantity.unit not in UNITS:  # stored, and its package is gone
        return quantity
    return Quantity.from_exact(quantity.exact, suited_unit(quantity.exact, quantity.unit))
