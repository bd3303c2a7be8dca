"""Commands beside a test, and ros2cli where the installation has it."""

import time

import pytest

from hilbench.board.detached import DetachedGroup
from hilbench.errors import InvalidMeasurement, SoftwareCrash
from hilbench.plugin.fixtures.ros2cli_commands import Ros2Cli
from support.ros import needs, ros_target
from support.ros_nodes import write_workspace

# One child ignores SIGINT, and another leaves the session.
STUBBORN = "(trap '' INT; exec sleep 7001) & setsid sleep 7002 & echo started; exec sleep 7003"


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def running(board):
    script = "for f in /proc/[0-9]*/cmdline; do tr '\\0' ' ' <$f; echo; done 2>/dev/null"
    return [line.strip() for line in board.run(script, check=False).stdout.splitlines()]


def sleepers(board):
    return sum(line.startswith("sleep 700") for line in running(board))


@pytest.mark.parametrize("by", ["the test", "the next run"])
def test_all_that_a_command_started_is_stopped(dut, by):
    process = DetachedGroup(dut).start(["sh", "-c", STUBBORN], "stubborn", 600)
    until(lambda: sleepers(dut) == 3)
    if by == "the test":
        process.stop()
        assert process.output == "started\n"
    else:
        DetachedGroup(dut)
    assert not [line for line in running(dut) if line.startswith(("sleep 700", "sleep 601"))]


def test_a_command_ends_by_itself_after_its_lifetime(dut):
    process = DetachedGroup(dut).start(["sleep", "7001"], "sleeper", 1)
    until(lambda: "lifetime" in process.output and not sleepers(dut))
    with pytest.raises(InvalidMeasurement, match="`sleeper` on dut ended with status 137"):
        process.require_no_failure()
    process.stop()


@pytest.fixture
def cli(dut, ros, tmp_path):
    ros.deploy(write_workspace(tmp_path / "team", dying="beat(), beat(age='old')"), prebuilt=True)
    started = DetachedGroup(dut)
    yield Ros2Cli(dut, ros, started)
    for process in started.members:
        process.stop()


@needs("ros2cli")
def test_parameters_keep_their_types(cli):
    cli.run("team", "beat", name="drummer", parameters={"label": "12"})
    assert cli.get_parameter("drummer", "label") == "12"
    for name, value in {"label": "- it's: [true]", "gains": [-1e-05, 2.0], "silent": True}.items():
        cli.set_parameter("/drummer", name, value)
        assert cli.get_parameter("/drummer", name) == value
    with pytest.raises(InvalidMeasurement, match=r"cannot set the parameter age .*Setting parameter failed"):
        cli.set_parameter("/drummer", "age", "old")
    with pytest.raises(InvalidMeasurement, match=r"cannot get the parameter nope .*not set"):
        cli.get_parameter("/drummer", "nope")


@needs("ros2cli")
def test_what_never_appears_is_invalid(cli):
    with pytest.raises(InvalidMeasurement, match="the node /ghost did not appear on dut within 1 s"):
        cli.wait_for(nodes=["ghost"], timeout="1 s")
    with pytest.raises(InvalidMeasurement, match="no message arrived on /ghost"):
        cli.topic_rate("/ghost", duration="2 s", timeout="8 s")  # it includes the start of Python
    cli.launch("team", "absent.launch.py")
    with pytest.raises(InvalidMeasurement, match=r"ended with status 1: .*absent\.launch\.py"):
        cli.wait_for(topics=["/ghost"])


@needs("ros2cli")
def test_a_death_under_a_launch_that_goes_on_is_invalid(cli):
    cli.launch("team", "dying.launch.py")
    with pytest.raises(SoftwareCrash, match=r"dying\.launch\.py` on dut, beat died \(exit code 1\)"):
        cli.wait_for(nodes=["ghost"])


@needs("ros2cli")
def test_the_rate_of_a_topic_that_stops_is_invalid(cli):
    cli.run("team", "beat", parameters={"die_after": 2.5})
    with pytest.raises(InvalidMeasurement, match="cut short"):
        cli.topic_rate("/stamped", duration="7 s")


@needs("ros2cli")
def test_the_fixture_stops_its_nodes_and_reports_their_death(project):
    project.place(dut=ros_target())
    write_workspace(project.folder / "team")
    project.write(
        "test_it.py",
        """
        import time, pytest

        @pytest.fixture(autouse=True)
        def team(ros):
            ros.deploy("./team", prebuilt=True)

        def test_fails(ros2cli):
            ros2cli.run("team", "beat")
            ros2cli.wait_for(nodes=["/beat"], topics=["/stamped"])
            assert False

        def test_nothing_is_left(board):
            assert not board.run("grep -ls 'tea[m]/beat' /proc/[0-9]*/cmdline", check=False).stdout

        def test_node_dies(ros2cli):
            node = ros2cli.run("team", "beat", parameters={"age": "old"})
            while "[ros2run]" not in node.output:
                time.sleep(0.1)
            time.sleep(3)
        """,
    )
    run = project.run()
    outcomes = [case.outcome for case in run.cases.values()]
    assert outcomes == ["failure", "passed", "error"]
    assert run.verdicts["test_node_dies[dut]"] == "invalid"
    assert "label is ''" in run.output


@pytest.mark.parametrize(
    ("limit", "ending"),
    [
        ("40 us", ""),
        ("1 s", "pytest.xfail()"),
        ("1 s", "pytest.skip()"),
        ("1 s", "board.measure(Scripted(script='false'))"),
    ],
)
def test_nothing_excuses_a_node_that_died(project, limit, ending):
    project.write(
        "test_it.py",
        f"""
        import pytest
        from support.workloads import Scripted

        @pytest.fixture
        def ros(monkeypatch):
            name = "hilbench.plugin.fixtures.ros2cli_commands.Ros2Cli"
            monkeypatch.setattr(name, lambda board, ros, group: group)

        @pytest.mark.xfail
        def test_it(ros2cli, board, budget):
            ros2cli.start(["false"], "node", 60)
            budget.check(board.measure(Scripted(script="sleep 1; echo 50 1")), "latency.max < {limit}")
            {ending}
        """,
    )
    run = project.run()
    assert (run.status, "SoftwareCrash: `node` on dut ended with status 1" in run.output) == (1, True)
