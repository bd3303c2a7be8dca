"""How long a test will take: what it declares, or what it took last time."""

import functools
from contextlib import suppress
from typing import Any

import pytest

from hilbench.errors import InputError
from hilbench.measurement.quantity import Dimension, parse_quantity
from hilbench.plugin.options import LENGTHS

_OVERHEAD = 1.0
"""Seconds that a test spends beyond its measurements, until a run has shown better."""
_USAGE = 'write hil_duration("10 min") or hil_duration(smoke="3 s", nightly="10 min", soak="12 h")'


class RememberedDurations:
    """Durations of passed tests, in pytest's cache. One counts only while its test declares the same."""

    def __init__(self, config: pytest.Config) -> None:
        self._cache: pytest.Cache | None = getattr(config, "cache", None)
        self._key = f"hilbench/durations/{config.getoption('hil_length')}"
        self._earlier = self._read()
        self._news: dict[str, object] = {}

    def estimate(self, nodeid: str, declared: float | None) -> float | None:
        match self._earlier.get(nodeid):
            case [then, float(seconds)] if then == declared and 0 <= seconds < 1e9:
                return seconds
        return None if declared is None else declared + _OVERHEAD

    def note(self, nodeid: str, declared: float | None, seconds: float) -> None:
        self._news[nodeid] = [declared, round(float(seconds), 2)]

    def save(self) -> None:
        if self._cache is not None and self._news:
            with suppress(OSError):  # a full disk must not cost the reports
                self._cache.set(self._key, self._read() | self._news)

    def _read(self) -> dict[str, Any]:
        stored = None if self._cache is None else self._cache.get(self._key, None)
        return stored if isinstance(stored, dict) else {}


def declared_seconds(item: pytest.Item) -> float | None:
    """From its `hil_duration` marker."""
    length, marker = item.config.getoption("hil_length"), item.get_closest_marker("hil_duration")
    if marker is None:
        return None
    try:
        if len(marker.args) > 1 or marker.kwargs.keys() - set(LENGTHS) or not (marker.args or marker.kwargs):
            raise InputError(_USAGE)
        seconds = {name: _seconds(str(text)) for name, text in marker.kwargs.items()}
        return seconds.get(length, _seconds(str(marker.args[0])) if marker.args else None)
    except InputError as error:
        raise pytest.UsageError(f"{item.nodeid}: hil_duration: {error}") from None


@functools.lru_cache(maxsize=1024)
def _seconds(text: str) -> float:
    return parse_quantity(text, Dimension.TIME).to("s")
