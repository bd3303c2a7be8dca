"""Which tests run on which boards, and the exit status when none does."""

import pytest

from support.places import DRIVERS, target

MEASURING = """
import pytest
from support.workloads import Scripted

{marker}
def test_it(board, budget):
    budget.check(board.measure(Scripted()), "latency.max < 1 ms")
"""


@pytest.fixture
def project(project):
    project.write("test_it.py", MEASURING.format(marker=""))
    return project


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_a_test_runs_once_for_each_board(project, workers):
    switch = target(without=set(DRIVERS) - {"VirtualPowerDriver"})
    project.place(one=target(), two=target(), peer=target(options={"board": False}), switch=switch)
    run = project.run(*workers)
    assert (run.status, run.verdicts) == (0, {"test_it[one]": "pass", "test_it[two]": "pass"})
    rows = [line.split() for line in run.output.splitlines() if line.startswith("test_it  ")]
    assert sorted(rows) == [
        ["test_it", board, "latency.max", *rows[0][3:5], "<", "1", "ms", "95", "%", "pass"]
        for board in ("one", "two")
    ]


def test_a_dead_board_is_invalid_and_the_others_carry_on(project):
    project.place(dead=target(boots=False, patience=1), alive=target())
    project.write(
        "test_more.py", MEASURING.format(marker="@pytest.mark.xfail").replace("test_it", "test_more")
    )
    run = project.run(allure=True)
    assert run.status == 1
    assert run.verdicts == {
        f"{test}[{board}]": verdict
        for test in ("test_it", "test_more")
        for board, verdict in (("dead", "invalid"), ("alive", "pass"))
    }
    assert "dead failed to boot" in run.cases["test_more[dead]"].message
    assert run.allure["test_it[dead]"]["status"] == "broken"
    assert "console log of dead" in dict(run.attachments("test_it[dead]"))


def test_hil_board_narrows_the_run(project):
    project.place(one=target(boots=False), two=target())
    assert project.run("--hil-board", "two").verdicts == {"test_it[two]": "pass"}


@pytest.mark.parametrize("workers", [(), ("-n", "1")], ids=["alone", "xdist"])
@pytest.mark.parametrize(
    ("arguments", "place", "message"),
    [
        ((), None, "board tests need a place"),
        (("--hil-board", "typo"), "place.yaml", "has no such board; it has dut"),
        ((), "absent.yaml", "could not be found"),
    ],
)
def test_a_run_without_a_board_exits_4(project, workers, arguments, place, message):
    run = project.run(*workers, *arguments, place=place)
    assert run.status == 4
    assert message in run.output


def test_listing_the_fixtures_needs_no_place(project):
    run = project.run("--fixtures", place=None)
    assert (run.status, "A board of the --lg-env file" in run.output) == (0, True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("targets: {main: {resources: {}}}", "has no board"),
        ("features: [a]", "has no targets"),
        ("targets: {main: {drivers: {SSHDriver: }}}", "target main is not laid out"),
        ("targets: {main: {options: {peer: typo}}}", "cannot be 'typo'"),
        ("targets: {main: {options: {os: 22.10}}}", "in quotes"),
        ("targets: [", "Error in configuration file"),
        ("targets:\nmain: {}", "has no targets"),
        ("targets: [main]", "has no targets"),
        ("targets: {main: }", "target main is not laid out"),
        ("targets: {main: {features: }}", "'features' of target main"),
        ("features:\ntargets: {main: {}}", "'features' of the file"),
    ],
)
def test_an_unusable_place_file_exits_4(project, text, message):
    project.write("place.yaml", text)
    run = project.run()
    assert run.status == 4
    assert message in run.output


@pytest.mark.parametrize("marker", ["hil_needs", "lg_feature"])
def test_a_test_skips_only_where_the_place_lacks_its_feature(project, marker):
    project.place(plain=target(), fancy=target(features=["gpio"]))
    project.write("test_it.py", MEASURING.format(marker=f"@pytest.mark.{marker}('gpio')"))
    run = project.run()
    assert (run.status, run.verdicts) == (0, {"test_it[plain]": None, "test_it[fancy]": "pass"})
    assert "plain does not claim to have: gpio" in run.cases["test_it[plain]"].message


@pytest.mark.parametrize(
    ("marker", "workers"),
    [("hil_needs('gpio')", ()), ("skip", ("-n", "1")), ("xfail(run=False)", ())],
)
def test_a_run_whose_board_tests_all_skipped_exits_1(project, marker, workers):
    project.write(
        "test_it.py", MEASURING.format(marker=f"@pytest.mark.{marker}") + "\ndef test_plain(): pass\n"
    )
    run = project.run(*workers)
    assert run.status == 1
    assert "every board test was skipped" in run.output


def test_a_run_without_our_fixtures_is_left_alone(project):
    project.write(
        "test_it.py",
        """
        import sys
        import pytest

        class TestOwnFixture:
            @pytest.fixture
            def board(self):
                return "chess"

            def test_fixture(self, board):
                assert board == "chess"

        @pytest.mark.parametrize("board", ["go"])
        def test_parameter(board):
            assert board == "go"

        def test_nothing_heavy_was_loaded():
            assert not {"pydantic", "matplotlib", "scipy", "hilbench.board"} & sys.modules.keys()

        @pytest.mark.skip
        def test_skipped():
            pass
        """,
    )
    run = project.run("-q", place=None)
    assert run.status == 0
    assert set(run.cases) == {
        "test_fixture",
        "test_parameter[go]",
        "test_nothing_heavy_was_loaded",
        "test_skipped",
    }
    assert not any(case.properties for case in run.cases.values())
    assert "hilbench" not in run.output.replace(str(project.folder), "")


def test_a_users_fixture_may_build_on_ours(project):
    project.write("conftest.py", "import pytest\n@pytest.fixture\ndef board(board):\n    return board\n")
    assert project.run().verdicts == {"test_it[dut]": "pass"}


def test_labgrids_own_fixtures_share_the_target(project):
    project.place(main=target())
    project.write("test_it.py", "def test_it(strategy, target, board):\n    assert board.target is target\n")
    assert project.run().status == 0
