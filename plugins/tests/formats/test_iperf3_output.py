import json

import pytest

from hilbench.errors import InvalidMeasurement
from support.tool_outputs import captured, figures, read


def edited(name, edit):
    document = json.loads(captured(name))
    edit(document)
    return read("iperf3", json.dumps(document, indent=1))


def test_tcp_is_the_receivers_rate():
    document = json.loads(captured("iperf3-tcp.json"))
    measurement = read("iperf3", captured("iperf3-tcp.json"))
    assert figures(measurement)["throughput"] == document["end"]["sum_received"]["bits_per_second"]
    assert [round(rate) for _, rate in measurement.timelines[0].points] == [101, 100]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("iperf3-tcp.txt", {"throughput": 101e6, "throughput[1]": 50.3e6, "retransmits": 0}),
        ("iperf3-udp.txt", {"throughput": 242e6, "throughput.sent": 653e6, "lost": 36649}),
        ("iperf3-udp.json", {"throughput": 217450619.8, "throughput.sent": 631822030.6, "lost": 37007}),
        ("iperf3-bidir.txt", {"throughput": 100e6, "reverse.throughput": 100e6}),
        ("iperf3-server.txt", {"throughput": 100e6}),
    ],
)
def test_other_layouts(name, expected):
    found = figures(read("iperf3", captured(name)))
    assert {metric: found[metric] for metric in expected} == pytest.approx(expected)


def test_rates_in_bytes_have_binary_prefixes():
    text = captured("iperf3-tcp.txt").replace("101 Mbits", "12.0 MBytes")
    assert figures(read("iperf3", text))["throughput"] == 12 * 8 * 2**20


def test_a_stream_of_events():
    document = json.loads(captured("iperf3-tcp.json"))
    events = [("start", document["start"]), *(("interval", each) for each in document["intervals"])]
    lines = [
        json.dumps({"event": kind, "data": data}) + "\n" for kind, data in [*events, ("end", document["end"])]
    ]
    assert read("iperf3", "".join(lines)) == read("iperf3", captured("iperf3-tcp.json"))
    with pytest.raises(InvalidMeasurement, match="did not finish"):
        read("iperf3", "".join(lines[:-1]))


def test_udp_without_the_receivers_rate_is_scaled_by_the_loss():
    measurement = edited("iperf3-udp.json", lambda document: document["end"].pop("sum_received"))
    assert figures(measurement)["throughput"] == pytest.approx(217.45e6, rel=0.01)


def test_a_blackout_at_the_end_is_not_a_small_loss():
    measurement = edited("iperf3-udp.json", lambda d: d["end"]["sum_received"].update(packets=50000))
    assert "lost" not in measurement.values
    assert "6430 datagrams never arrived" in measurement.unavailable["lost"]


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda d: d.update(error="the server has terminated"), "the server has terminated"),
        (lambda d: d.update(end={}), "did not finish"),
        (lambda d: d["end"]["sum_received"].update(bytes=0, bits_per_second=0), "no data"),
        (lambda d: d["end"]["sum_received"].update(bits_per_second=1e12), "contradict each other"),
    ],
)
def test_refusals(edit, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        edited("iperf3-tcp.json", edit)


def test_a_run_shorter_than_asked():
    assert (
        "of 10 s"
        in edited("iperf3-tcp.json", lambda d: d["start"]["test_start"].update(duration=10)).faults[0]
    )
    assert "of 60 s" in read("iperf3", captured("iperf3-tcp.txt"), "1 min").faults[0]


def test_twelve_hours_make_a_small_timeline():
    total = {"bytes": 1, "bits_per_second": 5e6}
    intervals = [{"sum": {"end": second + 1, **total}} for second in range(43200)]
    document = json.loads(captured("iperf3-tcp.json")) | {"intervals": intervals}
    points = read("iperf3", json.dumps(document)).timelines[0].points
    assert (len(points), points[-1]) == (240, (43200, 5))


def test_json_that_was_cut_down_to_its_sums():
    sent, received = ({"seconds": 10, "bytes": rate * 10 / 8, "bits_per_second": rate} for rate in (9e8, 8e8))
    start, end = {"test_start": {"protocol": "TCP"}}, {"sum_sent": sent, "sum_received": received}
    measurement = read("iperf3", json.dumps({"start": start, "end": end}))
    assert (measurement.values["throughput"].to("Mbit/s"), measurement.faults) == (800, [])


@pytest.mark.parametrize(("seconds", "answered"), [(10, True), (3600, False)])
def test_a_long_udp_run_that_fell_silent_near_its_end_shows_no_loss_figure(seconds, answered):
    total = {"seconds": seconds, "bytes": 1e6, "bits_per_second": 1e6, "packets": 10_000}
    end = {"sum": total, "sum_received": total | {"packets": 9_900}}
    measurement = read("iperf3", json.dumps({"start": {"test_start": {"protocol": "UDP"}}, "end": end}))
    assert ("lost" in measurement.values) == answered
