"""ping's outputs. Those that were not captured follow the format strings of the program named."""

import pytest

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.errors import InvalidMeasurement
from support.tool_outputs import captured, figures, read

LOSSY = """\
user@host:~$ ping -D -O -c 6 gateway
PING gateway (10.77.0.2) 56(84) bytes of data.
[1700000000.000100] 64 bytes from gateway (10.77.0.2): icmp_seq=1 ttl=64 time=0.512 ms
[1700000001.000100] 64 bytes from gateway (10.77.0.2): icmp_seq=2 ttl=64 time=12.3 ms
[1700000001.000200] 64 bytes from gateway (10.77.0.2): icmp_seq=2 ttl=64 time=12.4 ms (DUP!)
[1700000003.000100] no answer yet for icmp_seq=3
[1700000003.000100] From 10.77.0.1 icmp_seq=4 Destination Host Unreachable
\r4/5 packets, 20% loss, min/avg/ewma/max = 0.512/8.401/3.001/12.401 ms
[1700000004.000100] 64 bytes from gateway (10.77.0.2): icmp_seq=5 ttl=64 time=104 ms
[1700000005.000100] 64 bytes from gateway (10.77.0.2): icmp_seq=6 ttl=64 time=1.25 ms

--- gateway ping statistics ---
6 packets transmitted, 4 received, +1 duplicates, +1 errors, 33.3333% packet loss, time 5007ms
rtt min/avg/max/mdev = 0.512/26.141/104.249/39.402 ms, pipe 2
"""
TWO_OF_THREE = {
    "iputils 2010": (
        "64 bytes from 10.77.0.2: icmp_req={} ttl=64 time={} ms",
        "3 packets transmitted, 2 received, 33% packet loss, time 2001ms\n"
        "rtt min/avg/max/mdev = 0.250/0.500/0.750/0.250 ms",
    ),
    "iputils, IPv6": (
        "64 bytes from fe80::1%eth0: icmp_seq={} ident=7 ttl=64 time={} ms",
        "3 packets transmitted, 2 received, 33.3333% packet loss, time 2001ms\n"
        "rtt min/avg/max/mdev = 0.250/0.500/0.750/0.250 ms, ipg/ewma 1.000/0.300 ms",
    ),
    "iputils, Chinese": (
        "64 字节，来自 10.77.0.2: icmp_seq={} ttl=64 时间={} 毫秒",
        "已发送 3 个包， 已接收 2 个包, 33.3333% 包丢失, 耗时 2001 毫秒\n"
        "rtt min/avg/max/mdev = 0.250/0.500/0.750/0.250 ms",
    ),
    "iputils, French": (
        "64 octets de 10.77.0.2 : icmp_seq={} ttl=64 temps={} ms",
        "3 paquets transmis, 2 reçus, 33,3333 % paquets perdus, temps 2001 ms\n"
        "rtt min/moy/max/mdev = 0,250/0,500/0,750/0,250 ms",
    ),
    "iputils, Japanese": (
        "64 バイト応答 送信元 10.77.0.2: icmp_seq={} ttl=64 時間={}ミリ秒",
        "送信パケット数 3, 受信パケット数 2, パケット損失 33.3333%, 時間 2001ミリ秒\n"
        "rtt min/avg/max/mdev = 0.250/0.500/0.750/0.250 ms",
    ),
    "BusyBox": (
        "64 bytes from 10.77.0.2: seq={} ttl=64 time={} ms",
        "3 packets transmitted, 2 packets received, 33% packet loss\n"
        "round-trip min/avg/max = 0.250/0.500/0.750 ms",
    ),
    "BSD": (
        "16 bytes from ::1, icmp_seq={} hlim=64 time={} ms",
        "3 packets transmitted, 2 packets received, 33.3% packet loss\n"
        "round-trip min/avg/max/std-dev = 0.250/0.500/0.750/0.250 ms",
    ),
}
QUIET = """\
--- 10.77.0.2 ping statistics ---
500 packets transmitted, 500 packets received, 0% packet loss
round-trip min/avg/max = 0.201/0.310/2.907 ms
"""


def verdict(text, limit, duration=None):
    return judge(read("ping", text, duration), [parse_limit(limit, "test")]).verdict


def test_percentiles_come_from_the_replies_and_the_rest_from_the_statistics():
    found = figures(read("ping", captured("ping-iputils.txt")))
    times = [found[f"latency.{name}"] for name in ("min", "mean", "p50", "p90", "max", "count")]
    assert times == [34, 40, 37, 42, 76, 12]
    assert (found["sent"], found["lost"], found["elapsed"]) == (12, 0, 0.2)


def test_losses_duplicates_and_errors():
    measurement = read("ping", LOSSY)
    found = figures(measurement)
    assert [found[name] for name in ("sent", "received", "lost", "duplicates", "errors")] == [6, 4, 2, 1, 1]
    assert found["lost.share"] == pytest.approx(100 / 3)
    assert [found[f"latency.{name}"] for name in ("count", "p50", "max")] == [4, 1250, 104249]
    assert "2 of 6 requests got no reply" in measurement.notes[0]


@pytest.mark.parametrize("program", TWO_OF_THREE)
def test_other_programs_and_languages(program):
    reply, statistics = TWO_OF_THREE[program]
    lines = [reply.format(0, "0.250"), reply.format(2, "0.750"), "--- 10.77.0.2 ping 统计 ---", statistics]
    found = figures(read("ping", "\n".join(lines) + "\n"))
    assert [found[name] for name in ("lost", "latency.p50", "latency.mean", "latency.max")] == [
        1,
        250,
        500,
        750,
    ]


@pytest.mark.parametrize(
    ("text", "limit", "expected"),
    [
        (QUIET, "latency.max < 3 ms", "pass"),
        (QUIET, "latency.p99 < 3 ms", "invalid"),
        (QUIET.replace("0.201/0.310/2.907", "0.2/0.3/2.9"), "latency.max < 2.95 ms", "invalid"),
        # A time of 0 ms may be almost one.
        (captured("ping-toybox.txt"), "latency.max < 500 us", "invalid"),
        (captured("ping-toybox.txt"), "share(latency >= 500 us) < 90 %", "invalid"),
        (captured("ping-toybox.txt"), "latency.max < 50 ms", "pass"),
        (captured("ping-iputils.txt"), "latency.p99 < 1 s", "invalid"),
        (LOSSY, "lost == 0", "fail"),
        (LOSSY.replace("-c 6", "-c 60"), "latency.max < 1 s", "invalid"),
        (
            "3 packets transmitted, 0 received, +3 errors, 100% packet loss, time 2ms\npipe 3\n",
            "lost == 0",
            "fail",
        ),
        ("3 packets transmitted, 0 received, 100% packet loss, time 2ms\n", "latency.max < 1 s", "invalid"),
        (QUIET.replace("0.201/0.310/2.907", "0/0/4"), "latency.max < 1 s", "invalid"),
    ],
)
def test_verdicts(text, limit, expected):
    assert verdict(text, limit) == expected


def test_the_duration_is_proved_by_the_time_or_the_interval():
    assert [verdict(LOSSY, "sent > 1", length) for length in ("6 s", "8 s")] == ["pass", "invalid"]
    assert "give --interval" in read("ping", QUIET, "5 s").faults[0]
    typed = f"# ping -q -i 0.01 -c 500 10.77.0.2\n{QUIET}"
    assert [verdict(typed, "sent > 1", length) for length in ("5 s", "6 s")] == ["pass", "invalid"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (LOSSY.partition("---")[0], "statistics are missing"),
        (LOSSY.partition("rtt")[0], "truncated"),
        (LOSSY.replace("/104.249/", "/14.249/"), "contradict"),
        (LOSSY.replace("4 received", "6 received"), "do not fit"),
        ("ping: bad address 'gateway'\n", "bad address"),
        ("gateway is alive!\n", "prints no times"),
        ("Warning: time of day goes back (-5us), taking countermeasures.\n" + LOSSY, "clock was set"),
        ("Reply from 10.77.0.2: bytes=32 time<1ms TTL=64\n", "Windows"),
    ],
)
def test_refusals(text, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        read("ping", text)


def test_a_long_run_keeps_its_worst_reply_in_a_short_timeline():
    replies = (
        f"64 bytes from h: icmp_seq={n % 65536} ttl=64 time={9 if n == 1234 else 1}.00 ms\n"
        for n in range(4000)
    )
    end = (
        "4000 packets transmitted, 4000 received, 0% packet loss,"
        " time 3999000ms\nrtt min/avg/max = 1.000/1.002/9.000 ms"
    )
    (line,) = read("ping", "".join(replies) + end).timelines
    assert len(line.points) <= 500
    assert [point for point in line.points if point[1] > 1000] == [(1232, 9000)]
