"""Ping between virtual boards, with the real programs."""

import pytest

from hilbench import InputError, InvalidMeasurement
from hilbench.workloads import Ping
from support.lab import open_lab
from support.manual import run_example
from support.places import target
from support.tool_outputs import figures


def pair(**resource):
    return {
        "dut": target(options={"peer": "other", "address": "10.77.0.1"}, **resource),
        "other": target(options={"address": "10.77.0.2"}),
    }


@pytest.fixture(scope="module", params=[{}, {"userland": "busybox"}], ids=["iputils", "busybox"])
def board(request, tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), **pair(**request.param)) as lab:
        yield lab.take("dut")


def errors_without_a_fault(board):
    """BusyBox's ping does not count them."""
    return None if "BusyBox" in board.tool("ping").help else 0


def test_round_trips_to_the_peer(board):
    record = board.measure(Ping(duration="0.5 s", interval="10 ms", size="1000 B")).record
    found = figures(record.measurement)
    assert (found["sent"], found["lost"], found["latency.count"]) == (50, 0, 50)
    assert 0 < found["latency.min"] <= found["latency.p50"] <= found["latency.p90"]
    assert found.get("errors") == errors_without_a_fault(board)
    assert record.commands["ping"].endswith("-c 50 -s 1000 -i 0.01 10.77.0.2")


def test_a_host_that_cannot_be_reached_says_why(board):
    with pytest.raises(InvalidMeasurement, match=r"ping.*nowhere0"):
        board.measure(Ping(count=1, interface="nowhere0"))


def test_no_reply_is_all_lost_and_no_latency(board):
    measurement = board.measure(Ping(to="10.77.0.9", count=2)).measurement
    assert figures(measurement)["lost.share"] == 100
    assert (measurement.latency, measurement.unavailable["latency"]) == (None, "no reply came")


def test_a_ping_that_is_interrupted_is_invalid(board):
    find = "grep -lx ping /proc/[0-9]*/comm"
    stop = f"until f=$({find}); do sleep 0.1; done; sleep 1; f=${{f%/*}}; kill -INT ${{f##*/}}"
    board.run(["sh", "-c", 'setsid sh -c "$0" >/dev/null 2>&1 &', stop])
    with pytest.raises(InvalidMeasurement, match=r"cut short: ping sent \d+ of 1000"):
        board.measure(Ping(count=1000))


def test_losses_add_up_over_windows(board):
    record = board.measure(Ping(count=40, interval="100 ms"), window="2 s").record
    found = figures(record.measurement)
    assert len(record.windows) == 2
    assert [found[name] for name in ("sent", "received", "lost", "lost.share")] == [40, 40, 0, 0]
    assert found.get("errors") == errors_without_a_fault(board)


@pytest.mark.parametrize(
    "settings",
    [
        {"to": "-f"},
        {"to": "a b"},
        {"count": 5, "duration": "1 s"},
        {"size": "8 B"},
        {"interval": "100 us"},
        {"duration": "1 ms"},
    ],
)
def test_bad_settings(settings):
    with pytest.raises(InputError, match="Ping"):
        Ping(**settings)


def test_the_manuals_example(project):
    project.place(**pair())
    run = run_example(project, "network.md", "def test_round_trip", "--hil-board", "dut")
    assert run.verdicts == {"test_round_trip[dut]": "pass"}
