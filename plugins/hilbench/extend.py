"""What a workload, a reader or a unit of your own is made of."""

from hilbench.measurement.latency import Histogram, Latency, Series
from hilbench.measurement.measurement import Check, Measurement, Timeline, Unobserved
from hilbench.measurement.quantity import Dimension, Quantity
from hilbench.measurement.units import add_units
from hilbench.workloads.base import Interim
from hilbench.workloads.formats import Hints
from hilbench.workloads.formats.json_document import find_json
from hilbench.workloads.outcome import JobOutcome, Outcome, Window
from hilbench.workloads.plan import Job, Plan
from hilbench.workloads.site import Site
from hilbench.workloads.usage import process_usage

__all__ = [
    "Check",
    "Dimension",
    "Hints",
    "Histogram",
    "Interim",
    "Job",
    "JobOutcome",
    "Latency",
    "Measurement",
    "Outcome",
    "Plan",
    "Quantity",
    "Series",
    "Site",
    "Timeline",
    "Unobserved",
    "Window",
    "add_units",
    "find_json",
    "process_usage",
]
