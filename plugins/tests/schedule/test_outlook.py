"""The expected length of a run, and its deadline."""

import json
from datetime import datetime

import pytest

from hilbench.errors import InputError
from hilbench.plugin import deadline
from support.parallel import diary, member
from support.project import CHECKOUT

NOW = datetime(2030, 1, 31, 22, 0)
SUITE = """
import pytest
from hilbench.workloads import Cyclictest

@pytest.mark.hil_duration("1 s", soak="12 h")
def test_marked(work):
    work()

@pytest.mark.hil_duration("90 min")
def test_measuring(board, budget):
    budget.check(board.measure(Cyclictest(duration="90 min")), "latency.max < 1 s")

def test_unknown(work):
    work(1)

@pytest.mark.hil_needs("absent")
@pytest.mark.hil_duration("99 h")
def test_skipped(work):
    work()
"""


@pytest.mark.parametrize(
    ("workers", "lines"),
    [
        (
            "0",
            ["with 1 worker: at least 13 h 30 min", "a  expected at least 13 h 30 min (3 tests, 1 without"],
        ),
        (
            "auto",
            ["with 2 workers: at least 12 h", "a  expected 12 h (1 test", "b  expected at least 1 h 30"],
        ),
    ],
)
def test_a_plan_that_cannot_meet_its_deadline_is_shown_and_refused(project, workers, lines):
    project.write("test_it.py", SUITE)
    run = project.run("-n", workers, "--hil-length=soak", "--hil-deadline=8h")
    assert (run.status, run.cases, diary(project)) == (4, {}, [])
    for line in (*lines, "no estimate for 1 test", "  test_it.py::test_unknown[rack]", "leaves 8 h"):
        assert line in run.output


def test_a_passed_test_is_remembered_for_its_length(project):
    project.write("test_it.py", SUITE)
    command = project.command
    project.command = lambda *arguments, place: [
        word.replace("no:cacheprovider", "cacheprovider") for word in command(*arguments, place=place)
    ]
    cache = ("-k", "unknown")
    assert project.run(*cache, "--hil-deadline", "1 h").status == 0
    stored = project.folder / ".pytest_cache/v/hilbench/durations/smoke"
    ((nodeid, (declared, seconds)),) = json.loads(stored.read_text()).items()
    assert seconds >= 1
    stored.write_text(json.dumps({nodeid: [declared, 300.0]}))
    assert "a  expected 5 min (1 test" in project.run(*cache, "--collect-only").output


def test_a_measurement_without_an_estimate_is_refused_when_it_would_pass_the_deadline(project):
    project.write(
        "test_it.py",
        """
        from support.workloads import Scripted

        def test_it(board, budget):
            budget.check(board.measure(Scripted(seconds=7200)), "latency.max < 1 ms")
        """,
    )
    run = project.run("--hil-deadline", "1 h")
    assert (run.status, run.verdicts) == (1, {"test_it[rack]": "invalid"})
    assert "it would take 2 h" in run.cases["test_it[rack]"].message


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_length_that_only_the_workload_states_is_refused_at_the_measurement(project, workers):
    project.write("test_it.py", SUITE.replace('@pytest.mark.hil_duration("90 min")', ""))
    run = project.run("-n", workers, "-k", "measuring", "--hil-deadline", "1 h")
    assert (run.status, run.verdicts) == (1, {"test_measuring[rack]": "invalid"})
    assert "no estimate for 1 test" in run.output
    assert "it would take 1 h 30 min" in run.cases["test_measuring[rack]"].message


def test_a_bad_marker_is_a_usage_error_under_xdist_too(project):
    project.write("test_it.py", SUITE.replace("soak=", "sock="))
    run = project.run("-n", "1")
    assert (run.status, run.cases) == (4, {})
    assert "test_marked[rack]: hil_duration: write" in run.output


def test_the_shipped_suite_has_an_estimate_for_its_first_soak_run(project):
    features = "ros2 ros2-peer ros2cli rclcpp rclpy fastdds cyclonedds tcmalloc iceoryx performance_test"
    listed = [*features.split(), "launch_testing", "peer", "generator", "meter", "irq"]
    project.place(dut={**member(pool=None), "features": listed})
    run = project.run(CHECKOUT / "tests", "--collect-only", "--hil-length=soak", "--hil-deadline=72h")
    assert run.status == 4
    assert "cannot meet its deadline" in run.output
    assert "no estimate" not in run.output


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("90 min", "2030-01-31 23:30:00"),
        ("1h30min", "2030-01-31 23:30:00"),
        (" 1 h 30 min ", "2030-01-31 23:30:00"),
        ("1.5e1 s", "2030-01-31 22:00:15"),
        ("23:15", "2030-01-31 23:15:00"),
        ("6:30", "2030-02-01 06:30:00"),
        ("2030-02-02T06:30Z", "2030-02-02 06:30:00+00:00"),
    ],
)
def test_a_deadline_is_a_length_or_a_time(text, expected):
    assert str(deadline.parse(text, NOW)) == expected


@pytest.mark.parametrize(
    "text", ["", "8", "soon", "25:00", "5 m", "-1 h", "1 h 30", "1,5 h", "1e99 h", "5 MB"]
)
def test_an_unclear_deadline_is_refused(text):
    with pytest.raises(InputError, match="Give a length"):
        deadline.parse(text, NOW)
