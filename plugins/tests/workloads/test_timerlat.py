"""Timerlat's settings and checks. The tracer belongs to the kernel, so no virtual board can run it."""

from types import SimpleNamespace

import pytest

from hilbench import InputError
from hilbench.workloads import Timerlat


def look(cpu, priority=95, policy=1):
    """The line of /proc/PID/stat, whose fields 39 to 41 are these."""
    return f"77 (timerlat/1) S {'0 ' * 35}{cpu} {priority} {policy} 0 0\n"


@pytest.mark.parametrize(
    ("looks", "passed", "detail"),
    [
        (look(1, 0, 0) + look(1) * 3, True, "fifo 95 on CPU 1"),
        (look(1) * 2 + look(1, priority=10) + look(1), False, "priority 10"),
        (look(1) + look(1, policy=2), False, "policy 2"),
        (look(1) + look(0), False, "ran on CPU 0"),
        ("", False, "was not seen"),
    ],
    ids=["sound", "demoted", "round robin", "moved", "unseen"],
)
def test_its_thread_must_stay_as_asked(looks, passed, detail):
    check = Timerlat(cpu=1)._placement(SimpleNamespace(text=lambda name: looks), [1])
    assert check.passed is passed
    assert detail in check.detail


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"interval": "50 us"}, "from 100 us"), ({"duration": "1 s"}, "at least 3 s"), ({"cpu": -1}, "cpu")],
)
def test_bad_settings(settings, cause):
    with pytest.raises(InputError, match=cause):
        Timerlat(**settings)
