"""sar's tables of TCP (`-n TCP,ETCP`) and of CPU shares (`-u`)."""

from collections.abc import Iterable

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats import sysstat
from hilbench.workloads.formats.hints import Hints
from hilbench.workloads.formats.intact import unsplit


def read(lines: Iterable[str], hints: Hints) -> Measurement:
    tables = sysstat.read_tables(unsplit(lines), {"oseg/s", "atmptf/s", "%idle"})
    if not tables:
        raise InvalidMeasurement("this output has no heading of a table of sar -n TCP,ETCP or sar -u")
    values: dict[str, Quantity] = {}
    rates: dict[str, float] = {}
    for table in tables:
        if "%idle" in table.columns:
            values |= sysstat.core_values(table.means())
        else:
            rates |= {name.removesuffix("/s"): rate for name, rate in table.means().get("", {}).items()}
    # Newer versions call it retrseg/s, to tell it from NFS's retrans/s. A limit may use either name.
    if (resent := rates.get("retrans", rates.get("retrseg"))) is not None:
        rates["retrans"] = resent
    values |= {f"tcp.{name}": Quantity(value=rate, unit="Hz") for name, rate in rates.items()}
    unavailable = {}
    if resent is not None and rates.get("oseg"):
        values["retransmits.share"] = Quantity(value=100 * resent / rates["oseg"], unit="%")
    else:
        unavailable["retransmits.share"] = "it needs sar -n TCP,ETCP, and segments that were sent"
    return Measurement(
        tool="sar",
        values=values,
        unavailable=unavailable,
        checks=tuple(sysstat.completeness(tables, hints)),
        notes=("sar counts for the whole host, not for one connection or process",),
    )
