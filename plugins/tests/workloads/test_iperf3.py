"""Iperf3 between two virtual boards."""

from pathlib import Path

import pytest

from hilbench import InputError, InvalidMeasurement
from hilbench.workloads import Iperf3
from hilbench.workloads.network import iperf3
from hilbench.workloads.network.bottleneck import likely_bottleneck
from support.lab import leftovers, open_lab
from support.places import target
from support.tool_outputs import figures


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    receiver = target(options={"peer": "sender", "address": "10.77.0.1"})
    sender = target(options={"address": "10.77.0.2"})
    with open_lab(tmp_path_factory.mktemp("lab"), receiver=receiver, sender=sender) as lab:
        yield lab.take("receiver")


@pytest.fixture
def limit(board):
    """The largest socket buffer, in bytes."""
    return min(map(int, board.run("cat /proc/sys/net/core/[rw]mem_max").stdout.split()))


def test_each_stream_the_total_and_the_cores(board):
    settings = {"write_size": "2 KiB", "socket_buffer": "64 KiB", "bitrate": "4 Mbit/s"}
    measurement = board.measure(Iperf3(duration="1 s", receivers=3, **settings)).measurement
    found = figures(measurement)
    streams = [found[f"throughput[{number}]"] for number in range(3)]
    assert 0 < found["throughput.slowest"] == min(streams) <= max(streams) < 8
    assert found["throughput"] <= sum(streams) + 1e-3
    assert {"retransmits", "cpu", *(f"core[{cpu}].softirq" for cpu in board.cpus)} < found.keys()
    assert [line.name for line in measurement.timelines] == [
        "throughput",
        *(f"throughput[{n}]" for n in range(3)),
    ]
    assert {"write size", "socket buffers"} < {check.name for check in measurement.checks}
    assert measurement.notes[0].startswith("likely bottleneck: ")
    assert leftovers(board) == leftovers(board.peer) == []


def test_a_buffer_beyond_the_limit_is_refused_or_fitted(board, limit):
    transfer = Iperf3(duration="1 s", socket_buffer=f"{limit + 4096} B", bitrate="1 Mbit/s")
    with pytest.raises(InvalidMeasurement, match=f"sysctl -w net.core.rmem_max={limit + 4096}"):
        board.measure(transfer)
    assert board.measure(transfer.fitted(board)).record.settings["socket_buffer"] == f"{limit // 1024} KiB"


@pytest.mark.parametrize(("times", "cause"), [(2, "receiver's socket buffer is"), (4, "not set correctly")])
def test_a_capped_buffer_is_found_where_the_limit_is_hidden(board, monkeypatch, times, cause):
    # A virtual board's limits are simulated; the host's are the ones that the kernel applies.
    limit = max(int(Path(f"/proc/sys/net/core/{side}mem_max").read_text()) for side in "rw")
    monkeypatch.setattr(iperf3, "_buffer_limit", lambda end: None)
    with pytest.raises(InvalidMeasurement, match=f"{cause}.*raise net.core.rmem_max"):
        board.measure(Iperf3(duration="1 s", socket_buffer=f"{limit * times} B", bitrate="1 Mbit/s"))


def test_a_port_that_is_taken_is_passed_over(board):
    pid = board.peer.run("setsid iperf3 -s >/dev/null 2>&1 & echo $!").stdout.strip()
    board.peer.run("until grep -qs :1451 /proc/net/tcp*; do sleep 0.05; done")
    try:
        record = board.measure(Iperf3(duration="1 s", bitrate="1 Mbit/s")).record
    finally:
        board.peer.run(["kill", pid])
    assert record.commands["receiver-0"].endswith("--port 5202")


@pytest.mark.parametrize("end", ["sender", "receiver"])
def test_an_end_that_is_stopped(board, end):
    machine = board.peer if end == "sender" else board
    connected = r"until [ $(grep -cE ':145[12] (.* )?01 ' /proc/net/tcp) -ge 2 ]; do sleep 0.05; done"
    stop = "for f in $(grep -lx iperf3 /proc/[0-9]*/comm); do f=${f%/*}; kill ${f##*/}; done"
    machine.run(["sh", "-c", 'setsid sh -c "$0" >/dev/null 2>&1 &', f"{connected}; sleep 0.3; {stop}"])
    with pytest.raises(InvalidMeasurement, match=f"{end}-0.*terminated"):
        board.measure(Iperf3(duration="10 s", bitrate="1 Mbit/s"))


@pytest.mark.parametrize(
    "settings", [{"duration": "1.5 s"}, {"duration": "25 h"}, {"receivers": 0}, {"write_size": "2 MiB"}]
)
def test_bad_settings(settings):
    with pytest.raises(InputError, match="Iperf3"):
        Iperf3(**{"duration": "1 s", **settings})


def cores(*busy):
    return {
        number: {"user": 1, "system": 2, "softirq": share - 3, "irq": 0, "steal": 0, "busy": share}
        for number, share in enumerate(busy)
    }


@pytest.mark.parametrize(
    ("rate", "own", "peer", "retransmits", "named"),
    [
        (941e6, 99, 10, 1, "the link: the streams fill 94 % of its 1000 Mbit/s"),
        (500e6, 97, 10, 1, "a saturated core on the board: core 1 is 97 % busy (94 % softirq); also retr"),
        (5e9, 40, 95, 0, "a saturated core on the peer"),
        (500e6, 40, 10, 0.4, "retransmits: about 0.4 %"),
        (500e6, 40, 10, 0.01, "the link, or socket buffers"),
    ],
)
def test_the_likely_bottleneck(rate, own, peer, retransmits, named):
    machines = {"the board": cores(5, own, 5, 5), "the peer": cores(peer)}
    assert likely_bottleneck(rate, 1e9, machines, retransmits).startswith(named)
