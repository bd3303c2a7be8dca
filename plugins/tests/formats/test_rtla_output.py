"""rtla timerlat's outputs, written after the format strings of its versions."""

import random
from collections import Counter
from contextlib import suppress

import pytest

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.errors import InvalidMeasurement
from support.tool_outputs import figures, read

STEADY = [3] * 9000 + [8] * 999 + [40]
COLUMNS = {"IRQ-002": [1] * 10_000, "Thr-002": STEADY, "IRQ-003": [2] * 10_000, "Thr-003": [5] * 10_000}
USER_COLUMNS = {"IRQ-000": [1] * 10_000, "Thr-000": STEADY, "Usr-000": [time + 2 for time in STEADY]}
SUMMARY = {"count:": len, "min:": min, "avg:": lambda times: sum(times) // len(times), "max:": max}


def row(label, cells):
    return f"{label:<6}" + "".join(f"{cell:>9} " for cell in cells) + "\n"


def histogram(columns=COLUMNS, width=1, entries=256, unit="microseconds (us)", with_all=False):
    buckets = [Counter(min(time // width, entries) for time in times) for times in columns.values()]
    text = f"# RTLA timerlat histogram\n# Time unit is {unit}\n# Duration:   0 00:00:10\n"
    text += "Index" + "".join(f"   {name}" for name in columns) + "\n"
    for bucket in sorted(set().union(*buckets) - {entries}):
        text += row(bucket * width, [each[bucket] for each in buckets])
    text += row("over:", [each[entries] for each in buckets])
    summary = "".join(
        row(label, [figure(times) if times else "-" for times in columns.values()])
        for label, figure in SUMMARY.items()
    )
    return text + summary + (f"ALL:        IRQ       Thr       Usr\n{summary}" if with_all else "")


def top(seconds=10, most=40, with_user=False, unit="us"):
    kinds = ["IRQ", "Thread", "Ret user"][: 3 if with_user else 2]
    text = "\x1b[2;37;40m                                     Timer Latency      \x1b[0;0;0m\n"
    text += f"  0 00:00:{seconds:02}   " + "".join(f"|     {kind} Timer Latency ({unit})  " for kind in kinds)
    text += "\nCPU COUNT      " + "|      cur       min       avg       max " * len(kinds) + "\n"
    for cpu, maximum in enumerate((most, 9)):
        cells = [(1, 0, 1, 5), (4, 3, 4, maximum), (5, 4, 6, maximum + 2)][: len(kinds)]
        parts = (" ".join(f"{cell:>9}" for cell in part) for part in cells)
        text += f"{cpu:>3} #{1000 * seconds:<9} |" + " |".join(parts) + "\n"
    if with_user:
        totals = ((0, 1, 5), (3, 4, most), (4, 6, most + 2))
        parts = (" " * 10 + " ".join(f"{cell:>9}" for cell in part) for part in totals)
        text += f"{'-' * 15}|{'-' * 40}\nALL #{2000 * seconds:<6} e0 |" + " |".join(parts) + "\n"
    return text


def verdict(text, limit, duration=None):
    return judge(read("rtla", text, duration), [parse_limit(limit, "test")]).verdict


def test_a_histogram_gives_each_cpu_and_the_interrupts():
    found = figures(read("rtla", histogram()))
    wanted = {"latency.count": 20_000, "latency.max": 40, "latency.p99": 8, "latency[1].max": 5}
    assert {name: found[name] for name in wanted} == wanted
    assert found["irq.latency.max"] == 2


@pytest.mark.parametrize("text", [histogram(USER_COLUMNS, with_all=True), top(with_user=True)])
def test_later_versions_add_user_space_and_totals(text):
    found = figures(read("rtla", text))
    assert (found["latency.max"], found["user.latency.max"]) == (40, 42)


def test_the_last_frame_of_a_live_table_counts():
    found = figures(read("rtla", "".join("\x1bc" + top(n, most=10 * n) for n in (1, 2, 3))))
    assert (found["latency.max"], found["latency.count"]) == (30, 6000)


STARVED = histogram(COLUMNS | {"Thr-003": [5] * 2000})


@pytest.mark.parametrize(
    ("text", "limit", "expected"),
    [
        (histogram(), "latency.max < 50 us", "pass"),
        (histogram(), "latency.max < 40 us", "fail"),
        (histogram(entries=10), "latency.max < 20 us", "fail"),
        (histogram(entries=10), "share(latency >= 9 us) < 0.1 %", "pass"),
        (histogram(entries=5), "latency.p99 < 20 us", "invalid"),
        (histogram(width=10), "latency.p50 < 10 us", "pass"),
        (histogram(width=10), "latency.p25 < 5 us", "invalid"),
        (histogram(unit="nanoseconds (ns)"), "latency.max < 41 ns", "pass"),
        (top(), "irq.latency.max < 6 us", "pass"),
        (top(unit="ns"), "latency.max < 1 us", "pass"),
        (top(), "latency.p99 < 1 ms", "invalid"),
        ("# rtla timerlat hist -d 10s -p 1ms\n" + histogram(), "latency.max < 1 ms", "pass"),
        ("# rtla timerlat hist -d 1m\n" + histogram(), "latency.max < 1 ms", "invalid"),
        ("# rtla timerlat hist -c 1-3\n" + histogram(), "latency.max < 1 ms", "invalid"),
        ("# rtla timerlat hist -p 100\n" + histogram(), "latency.max < 1 ms", "invalid"),
        (STARVED, "latency.max < 1 ms", "invalid"),
        (top() + "rtla timerlat hit stop tracing\n", "latency.max < 1 ms", "invalid"),
        (top() + "12 (0.06%) events missed, results might not be accurate\n", "latency.max < 1 s", "invalid"),
    ],
    ids=lambda value: value if len(value) < 40 else "",
)
def test_verdicts(text, limit, expected):
    assert verdict(text, limit) == expected


@pytest.mark.parametrize("text", [histogram(), top()], ids=["hist", "top"])
def test_duration(text):
    assert [verdict(text, "latency.max < 1 s", time) for time in ("10 s", "1 min")] == ["pass", "invalid"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (histogram() * 2, "second run"),
        (top() + top(5), "second run"),
        (histogram().partition("avg:")[0], "truncated"),
        (histogram().replace(row(40, [0, 1, 0, 0]), ""), "disagree with its summary"),
        (top().partition("  0 #")[0], "no CPU"),
        ("# RTLA osnoise histogram\n", "only rtla timerlat"),
        ("rtla needs root permission\n", "needs root"),
    ],
    ids=lambda value: value if len(value) < 30 else "",
)
def test_refusals(text, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        read("rtla", text)


@pytest.mark.parametrize("text", [histogram(), top(with_user=True)], ids=["hist", "top"])
def test_damage_never_hides_the_maximum(text):
    for at in random.Random(3).sample(range(len(text)), 60):
        for damaged in (text[:at], f"{text[:at]}eth0: link is up\n{text[at:]}"):
            with suppress(InvalidMeasurement):
                assert verdict(damaged, "latency.max < 40 us") != "pass", damaged
