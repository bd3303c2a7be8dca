"""Long measurements: their options, their progress, and the copy that outlives a crash of the host."""

import argparse
from datetime import timedelta
from typing import TYPE_CHECKING

import pytest

from hilbench.errors import InputError
from hilbench.plugin.collection.selection import full_name
from hilbench.text import unescaped

if TYPE_CHECKING:
    from hilbench.experiment.host_checkpoint import HostCheckpoint
    from hilbench.measurement.measurement import Measurement
    from hilbench.measurement.record import Record

_COPIES = pytest.StashKey[dict[str, "HostCheckpoint"]]()
_HEADLINES = ("throughput", "rate", "cpu", "rss.max", "rss.growth", "temperature.max")
_MOST_HEADLINES = 6


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("hilbench")
    group.addoption(
        "--hil-window",
        type=_seconds,
        metavar="TIME",
        help="cut measurements into windows of at most this length, such as 5min"
        " (default: 10 s to 1 min, for runs of 30 s or more)",
    )
    group.addoption(
        "--hil-stop-on-max",
        action="store_true",
        help="fail a measurement as soon as a maximum in budgets.yaml is broken,"
        " and keep the kernel trace that led up to the spike",
    )


def advance(item: pytest.Item, record: "Record", count: int, seconds_left: float) -> None:
    from hilbench.plugin.progress import say

    # Saved first: a window that has been shown is a window that can be collected.
    problem = _save(item, record) if record.windows else ""
    subject = unescaped(full_name(item)) + (f", {record.name}" if record.name else "")
    say(item.config, f"{subject}: {_progress(record, count, seconds_left)}{problem}")


def conclude(config: pytest.Config, record: "Record") -> None:
    """The test has its record, so the copy can go once pytest has written its reports."""
    if copy := config.stash.get(_COPIES, {}).get(record.id):
        config.add_cleanup(copy.remove)


def _save(item: pytest.Item, record: "Record") -> str:
    from hilbench.experiment.host_checkpoint import HostCheckpoint, SavedRecord, checkpoint_folder

    copies = item.config.stash.setdefault(_COPIES, {})
    try:
        if record.id not in copies:
            copies[record.id] = HostCheckpoint(record.id)
            item.config.add_cleanup(copies[record.id].close)
        copies[record.id].save(SavedRecord(test=item.nodeid, record=record))
    except OSError as error:
        return f"; NOT saved in {checkpoint_folder()} ({error.strerror})"
    return ""


def _progress(record: "Record", count: int, seconds_left: float) -> str:
    left, latency = timedelta(seconds=round(seconds_left)), record.measurement.latency
    if not record.windows:
        return f"measuring for {left} in {count} windows"
    maxima = [window.max for window in record.windows if window.max is not None]
    if latency is None or not maxima:
        return f"window {len(record.windows)}/{count}{_so_far(record.measurement)}; {left} left"
    worst = max(maxima)
    return (
        f"window {len(maxima)}/{count}, max {maxima[-1]:.10g} {latency.unit};"
        f" worst so far {worst:.10g} {latency.unit}, in window {maxima.index(worst) + 1}; {left} left"
    )


def _so_far(measurement: "Measurement") -> str:
    from hilbench.measurement.metrics import all_metrics
    from hilbench.report.rows import rounded

    figures = all_metrics(measurement)
    names = [*(f"{name}.max" for name in ("latency", *measurement.distributions)), *_HEADLINES]
    shown = [f"{name} {rounded(figures[name])}" for name in names if name in figures and "[" not in name]
    return f", so far {', '.join(shown[:_MOST_HEADLINES])}" if shown else ""


def _seconds(text: str) -> float:
    from hilbench.supervisor.chain import parse_window

    try:
        return parse_window(text)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
