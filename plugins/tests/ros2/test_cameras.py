"""Camera topics with real Fast DDS, from a stand-in for the RDK's camera node."""

import re
from pathlib import Path

import pytest

import support
from hilbench.errors import InvalidMeasurement, SoftwareCrash
from hilbench.workloads.ros2 import Node, Nodes, Topic, Variant
from support.ros import needs

pytestmark = [needs("fastdds"), pytest.mark.usefixtures("camera")]

FRAME_BYTES = 6_220_840
FRAMES, INFO = Topic(name="/hbmem_img"), Topic(name="/info")
OVERFLOW = (
    rf"the messages on /hbmem_img have {FRAME_BYTES + 4} B and overflow Fast DDS's default shared-memory"
    r' segment of 512 KiB.*Variant\(transport="shm", size="6 MiB"\)'
)


@pytest.fixture
def camera(ros):
    ros.deploy(Path(next(iter(support.__path__)), "rdk_camera"))


def nodes(program, *watch, **variant):
    start = [Node(package="rdk_camera", executable=program)]
    return Nodes(start=start, watch=watch, variant=Variant(**variant), duration="2 s", warm_up="0.3 s")


def warnings(result):
    return " ".join(note for note in result.measurement.notes if note.startswith("Warning"))


@pytest.mark.parametrize("transport", [None, "shm"])
def test_under_hobot_shm_the_frames_are_heard_and_their_stamps_read(dut, transport):
    result = dut.measure(nodes("shared_camera", FRAMES, INFO, transport=transport))
    for topic in FRAMES, INFO:
        assert 250 <= result[f"topic[{topic.name}].latency.min"].to("ms") < 1500
    rate = result["topic[/hbmem_img].rate"].to("Hz")
    assert result["topic[/hbmem_img].throughput"].to("B/s") == pytest.approx(rate * FRAME_BYTES, rel=1e-3)
    assert "overflow" not in warnings(result)


def test_under_hobot_shm_udp_is_still_udp(dut):
    result = dut.measure(nodes("shared_camera", INFO, transport="udp"))
    assert "transport" in {check.name for check in result.measurement.checks}
    assert result["rate"].to("Hz") > 0


def test_frames_that_overflow_the_default_segment_are_named_whether_or_not_any_arrives(dut):
    try:
        said = warnings(dut.measure(nodes("camera", FRAMES)))
    except InvalidMeasurement as error:
        assert not isinstance(error, SoftwareCrash)  # noqa: PT017
        said = str(error)
    assert re.search(OVERFLOW, said)


def test_a_rate_that_the_default_segment_spoils_is_not_blamed_on_the_node(dut):
    with pytest.raises(InvalidMeasurement, match=OVERFLOW) as raised:
        dut.measure(nodes("camera", Topic(name="/hbmem_img", period="10 ms")))
    assert not isinstance(raised.value, SoftwareCrash)
