"""What the reports of hilbench's own ROS 2 programs have in common."""

import json
from typing import TypeVar

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.base import Needs
from hilbench.workloads.formats.shapes import Figure, Shape, Tally, shaped
from hilbench.workloads.outcome import JobOutcome
from hilbench.workloads.usage import percent

REPORT = "report.json"
PROGRESS = "progress.json"
_BACKGROUND_BYTES_PER_SECOND = 50_000


class ReportedProcess(Shape):
    rmw: str | None
    malloc: str | None


class _InterfaceTraffic(Shape):
    tx_bytes: Tally


class Usage(Shape):
    elapsed_ns: Figure
    cpu_ns: Figure
    rss_peak_bytes: Tally | None


class NetworkUsage(Usage):
    """The native programs also read the kernel's counters."""

    network: dict[str, _InterfaceTraffic]

    @property
    def loopback_bytes(self) -> int:
        return self.network["lo"].tx_bytes if "lo" in self.network else 0

    @property
    def background_bytes(self) -> float:
        """Bytes that discovery and the programs' own calls stay well below."""
        return _BACKGROUND_BYTES_PER_SECOND * self.elapsed_ns / 1e9


class RunReport(Shape):
    process: ReportedProcess
    window: Usage

    @property
    def cost(self) -> dict[str, Quantity]:
        cost = {"cpu": percent(self.window.cpu_ns, max(self.window.elapsed_ns, 1))}
        if self.window.rss_peak_bytes is not None:
            cost["rss.max"] = Quantity(value=self.window.rss_peak_bytes // 1024, unit="KiB")
        return cost


R = TypeVar("R", bound=Shape)


def read_report(shape: type[R], job: JobOutcome, *, finished: bool = True, name: str = REPORT) -> R:
    """Raises InvalidMeasurement unless the process wrote one, and with `finished`, finished its part."""
    if not job.files.get(name):
        raise InvalidMeasurement(f"{job.job.name} wrote no report: {job.last_words()}")
    try:
        document = json.loads(job.text(name))
    except ValueError:
        raise InvalidMeasurement(
            f"the report of {job.job.name} is damaged; is the board's disk full?"
        ) from None
    if finished and isinstance(document, dict) and document.get("complete") is False:
        raise InvalidMeasurement(f"{job.job.name} did not finish: {document.get('error')}")
    return shaped(shape, document, f"the report of {job.job.name}")


def histogram_flags(needs: Needs, width_ns: int = 10_000, buckets: int = 100_000) -> list[str]:
    """The buckets widen for a limit that lies beyond them."""
    while needs.reach and width_ns * buckets <= needs.reach.to("ns"):
        width_ns *= 10
    return ["--bucket-ns", str(width_ns), "--buckets", str(buckets)]
