"""The probe on real ROS 2, with variants that take effect."""

import pytest

from support.lab import leftovers
from support.ros import brief, needs

pytestmark = [needs("ros2"), pytest.mark.usefixtures("ros")]

RMWS = ["fastdds", pytest.param("cyclonedds", marks=needs("cyclonedds", "iceoryx"))]


def passed(result):
    return {check.name for check in result.measurement.checks}


@pytest.mark.parametrize("rmw", RMWS)
def test_4_mb_reach_two_subscribers_without_a_copy(dut, rmw):
    result = dut.measure(brief(rmw=rmw, transport="loaned", size="4 MiB", subscribers=2))
    received = result["latency[0].count"].value + result["latency[1].count"].value
    assert result["zero_copy.share"].to("%") == 100
    assert f"Zero-copy is proven: all {received} messages" in " ".join(result.measurement.notes)
    assert received + result["lost"].value == 2 * (10 - result["missed"].value)
    assert not leftovers(dut)


@pytest.mark.parametrize("rmw", RMWS)
def test_the_copy_gives_consistent_figures(dut, rmw):
    result = dut.measure(brief(rmw=rmw, transport="shm", size="1 MiB", allocator="libc"))
    assert {"RMW", "allocator", "transport", "QoS", "full rate", "subscribers"} <= passed(result)
    assert result["zero_copy.share"].value == 0
    assert 0 < result["sent"].value <= 10 - result["missed"].value
    least, median, most = (result[f"latency.{name}"].to("us") for name in ("min", "mean", "max"))
    assert 10 < least <= median <= most < 30e6
    assert result["throughput"].to("MiB/s") == pytest.approx(result["rate"].to("Hz"), rel=1e-3)
    assert result["network.sent"].to("B") < 2**20
    parts = [result[f"process[{name}].cpu"].value for name in ("publisher", "subscriber")]
    assert result["cpu"].value == pytest.approx(sum(parts), abs=0.01)


@pytest.mark.parametrize("rmw", RMWS)
def test_udp_is_cut_into_fragments(dut, rmw):
    axes = {"size": "16 KiB", "fragment": "1400 B", "reliability": "best-effort", "depth": 3}
    result = dut.measure(brief(rmw=rmw, transport="udp", **axes))
    assert {"UDP", "fragment"} <= passed(result)
    assert result["network.sent"].to("KiB") > 16 * result["latency.count"].value


@pytest.mark.parametrize("env", [{}, {"RMW_FASTRTPS_USE_QOS_FROM_XML": "1"}], ids=["plain", "data sharing"])
def test_one_process_hands_over_without_a_copy(dut, env):
    result = dut.measure(brief(rmw="fastdds", transport="intra-process", size="1 MiB", env=env))
    assert result["zero_copy.share"].to("%") == 100
    assert list(result.record.commands) == ["process"]


def test_a_round_trip_is_proven_both_ways(dut):
    result = dut.measure(brief(echo="board", transport="loaned", size="64 KiB"))
    proof = next(check.detail for check in result.measurement.checks if check.name == "zero-copy")
    assert int(proof.split()[4]) >= 2 * result["latency.count"].value


def test_a_round_trip_between_two_boards(dut):
    result = dut.measure(brief(echo="peer", transport="udp", size="4 KiB"))
    assert [peer.name for peer in result.record.peers] == ["far"]
    assert "Latency is the whole round trip." in result.measurement.notes
    assert result["cpu"] == result["process[ping].cpu"]
    assert not leftovers(dut.peer)


@needs("cyclonedds")
def test_cyclone_dds_serves_more_than_ten_processes(dut):
    assert dut.measure(brief(rmw="cyclonedds", subscribers=12))["latency[11].count"].value > 0


def test_a_crash_after_the_report_is_no_failure(ros):
    """With a gate, the observer stays after its report, which leaves time for the signal."""
    observer = f"{ros.deploy('hilbench_probe').prefix}/lib/hilbench_probe/observer"
    script = """
        cd "$(mktemp -d)" && touch gate && ulimit -c 0
        "$1" --gate gate --warmup 0 --duration "$2" >out &
        until eval "$3"; do sleep 0.1; done
        kill -SEGV $! && wait $!"""

    def status(duration, when):
        return ros.run(["sh", "-c", script, "sh", observer, duration, when], check=False).status

    assert status("0.1", "[ ! -e gate ]") == 0
    assert status("600", "grep -q measuring out") == 128 + 11


@needs("tcmalloc")
def test_a_preloaded_allocator_is_confirmed(dut):
    result = dut.measure(brief(allocator="tcmalloc", size="300 B", unbounded=True))
    assert "the publisher allocated with libtcmalloc_minimal" in [c.detail for c in result.measurement.checks]
