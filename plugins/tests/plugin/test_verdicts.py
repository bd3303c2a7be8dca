"""Only a measured board that met its budget is green, whatever the test does about it."""

import pytest

from support.places import target
from support.project import Project

SUITE = """
import unittest

import pytest
from hilbench import BudgetExceeded, InvalidMeasurement
from support.workloads import Scripted

GOOD, BROKEN = Scripted(), Scripted(script="exit 1")


def test_pass(board, budget):
    budget.check(board.measure(GOOD), "latency.max < 1 ms", "share(latency >= 70 us) < 0.1 %")


def test_fail(board, budget):
    budget.check(board.measure(GOOD), "latency.max < 40 us", "latency.min < 1 s", "latency.mean < 7 us")


def test_fail_beside_an_unanswerable_limit(board, budget):
    budget.check(board.measure(GOOD), "latency.p99.999 < 1 s", "latency.max < 40 us")


@pytest.fixture
def outlasts_the_board():
    boards = []
    yield boards
    boards[0].measure(Scripted())


def test_invalid_when_an_outer_fixture_measures_in_its_teardown(outlasts_the_board, board, budget):
    outlasts_the_board.append(board)
    budget.check(board.measure(Scripted()), "latency.max < 1 ms")


def test_fail_that_is_caught(board, budget):
    with pytest.raises(BudgetExceeded):
        budget.check(board.measure(GOOD), "latency.max < 40 us")


def test_fail_then_retried(board, budget):
    for limit in ("latency.max < 40 us", "latency.max < 1 ms"):
        try:
            budget.check(board.measure(GOOD), limit)
        except AssertionError:
            continue


def test_fail_then_skipped(board, budget):
    try:
        budget.check(board.measure(GOOD), "latency.max < 40 us")
    finally:
        pytest.skip("never mind")


def test_fail_then_skipped_by_unittest(board, budget):
    try:
        budget.check(board.measure(GOOD), "latency.max < 40 us")
    finally:
        raise unittest.SkipTest("never mind")


class TestCase(unittest.TestCase):
    @pytest.fixture(autouse=True)
    def fixtures(self, board, budget):
        self.board, self.budget = board, budget

    def test_asserts(self):
        self.budget.check(self.board.measure(GOOD), "latency.max < 1 ms")
        self.assertEqual(1, 2)

    def test_skips(self):
        self.board.measure(GOOD)
        self.skipTest("never mind")


def test_beside_a_skipped_subtest(board, budget, subtests):
    with subtests.test():
        pytest.skip("never mind")
    budget.check(board.measure(GOOD), "latency.max < 1 ms")


def test_invalid_run(board, budget):
    budget.check(board.measure(BROKEN), "latency.max < 1 ms")


def test_invalid_too_short(board, budget):
    budget.check(board.measure(GOOD), "share(latency >= 70 us) < 1 ppm")


def test_invalid_that_is_caught(board):
    with pytest.raises(InvalidMeasurement):
        board.measure(BROKEN)


def test_invalid_unchecked(board):
    assert board.measure(GOOD)["latency.max"].to("us") < 1000


def test_invalid_one_of_two_unchecked(board, budget):
    board.measure(GOOD, name="forgotten")
    budget.check(board.measure(GOOD), "latency.max < 1 ms")


def test_invalid_unchecked_on_the_peer(board, budget):
    board.peer.measure(GOOD)
    budget.check(board.measure(GOOD), "latency.max < 1 ms")


def test_pass_on_the_peer(board, budget):
    budget.check(board.peer.measure(GOOD), "latency.max < 1 ms")


def test_invalid_nothing_measured(board, budget):
    pass


def test_invalid_no_limit(board, budget):
    budget.check(board.measure(GOOD))


def test_invalid_mistyped_metric(board, budget):
    budget.check(board.measure(GOOD), "latancy.max < 1 ms")


def test_invalid_bad_limit_that_is_caught(board, budget):
    result = board.measure(GOOD)
    budget.check(result, "latency.max < 1 ms")
    with pytest.raises(ValueError):
        budget.check(result, "latency.max < 70")


def test_invalid_unchecked_then_skipped(board):
    board.measure(GOOD)
    pytest.skip("never mind")


def test_invalid_unchecked_then_xfailed(board):
    board.measure(GOOD)
    pytest.xfail("never mind")


@pytest.mark.xfail
def test_invalid_under_xfail(board, budget):
    board.measure(BROKEN)


@pytest.mark.xfail(raises=InvalidMeasurement, strict=True)
def test_invalid_named_by_xfail(board, budget):
    board.measure(BROKEN)


@pytest.mark.xfail
def test_invalid_unchecked_under_xfail(board):
    board.measure(GOOD)


@pytest.mark.xfail
def test_invalid_setting_under_xfail(board, budget):
    board.measure(Scripted(secnods=1))


@pytest.fixture
def measured_early(board):
    return board.measure(BROKEN)


@pytest.mark.xfail
def test_invalid_in_a_fixture_under_xfail(measured_early):
    pass


@pytest.fixture
def measured_late(board):
    yield
    board.measure(GOOD)


def test_invalid_unchecked_in_teardown(measured_late):
    pass


def test_invalid_tuning_that_is_caught(board, budget):
    with pytest.raises(InvalidMeasurement), board.tuned(sysctls={"no.such": 1}):
        pass
    budget.check(board.measure(GOOD), "latency.max < 1 ms")


def test_invalid_bad_load_that_is_caught(board, budget):
    budget.check(board.measure(GOOD), "latency.max < 1 ms")
    with pytest.raises(ValueError):
        board.measure(GOOD, load="heavy")


@pytest.mark.xfail
@pytest.mark.hil_tune(governer="performance")
def test_invalid_marker_under_xfail(board, budget):
    budget.check(board.measure(GOOD), "latency.max < 1 ms")


@pytest.mark.hil_system("rt")
def test_invalid_mistyped_marker(board, budget):
    budget.check(board.measure(GOOD), "latency.max < 1 ms")


@pytest.mark.hil_systems("rt")
@pytest.mark.parametrize("board", ["dut"], indirect=True)
def test_invalid_system_that_would_not_boot(board, budget):
    budget.check(board.measure(GOOD), "latency.max < 1 ms")


EARLIER = []


def test_pass_and_keep_the_result(board, budget):
    EARLIER.append(board.measure(GOOD))
    budget.check(EARLIER[0], "latency.max < 1 ms")


def test_invalid_result_of_another_test(board, budget):
    budget.check(EARLIER[0], "latency.max < 1 ms")


def test_pass_relative_limit_looks_at_its_baseline(board, budget):
    board.measure(Scripted(script="echo 900 10000"), name="copy")
    budget.check(board.measure(GOOD, name="zero-copy"), "latency.mean <= copy:latency.mean / 10")


@pytest.mark.xfail
def test_known_overrun(board, budget):
    budget.check(board.measure(GOOD), "latency.max < 40 us")


@pytest.fixture
def lost_late(board):
    yield
    board.run("sleep 9", timeout=0.1)


@pytest.mark.xfail
def test_known_overrun_and_a_fault(lost_late, board, budget):
    budget.check(board.measure(GOOD), "latency.max < 40 us")


@pytest.fixture
def measured_on_the_way_out(board):
    yield
    board.measure(GOOD)


@pytest.mark.xfail
def test_known_overrun_and_no_check(measured_on_the_way_out, board, budget):
    budget.check(board.measure(GOOD), "latency.max < 40 us")


@pytest.mark.xfail(strict=True)
def test_overrun_that_is_gone(board, budget):
    budget.check(board.measure(GOOD), "latency.max < 1 ms")


def test_commands_only(board):
    assert board.run("echo up").stdout == "up\\n"
"""
NAMES = [line[4:].partition("(")[0] for line in SUITE.splitlines() if line.startswith("def test_")]
JUDGED = [name for name in NAMES if name.split("_")[1] in ("pass", "fail", "invalid")]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"))
    project.place(dut=target(options={"peer": "other"}), other=target(options={"board": False}))
    project.write("test_it.py", SUITE)
    return project.run("--hil-markdown=summary.md", allure=True)


@pytest.mark.parametrize("name", JUDGED)
def test_each_output_gives_the_verdict_in_the_tests_name(run, name):
    verdict = name.split("_")[1]
    case = run.cases[f"{name}[dut]"]
    assert case.verdict == verdict
    assert case.outcome in (("passed",) if verdict == "pass" else ("failure", "error"))
    assert (
        run.allure[f"{name}[dut]"]["status"]
        == {"pass": "passed", "fail": "failed", "invalid": "broken"}[verdict]
    )
    assert any(line.startswith(f"{name} ") and line.endswith(verdict) for line in run.output.splitlines())


def test_the_run_exits_1(run):
    assert run.status == 1


def test_every_broken_limit_has_one_line_with_its_origin(run):
    number = next(n for n, line in enumerate(SUITE.splitlines(), 1) if "latency.mean < 7 us" in line)
    first, second, hint = run.cases["test_fail[dut]"].message.splitlines()
    assert hint.endswith("--hil-explain")
    assert "latency.max is 50 us, limit < 40 us" in first
    assert "10 us" in first
    assert "latency.mean is 14 us, limit < 7 us" in second
    assert first.endswith(f"(test_it.py:{number})")


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("test_invalid_mistyped_metric", "latency.max"),
        ("test_invalid_mistyped_marker", "did you mean 'hil_systems'"),
        ("test_invalid_no_limit", "there is no budgets.yaml"),
        ("test_invalid_one_of_two_unchecked", "no check looked at the measurement forgotten"),
        ("test_invalid_setting_under_xfail", "use seconds"),
    ],
)
def test_the_cause_is_named(run, name, cause):
    assert cause in run.cases[f"{name}[dut]"].message


def test_xfail_excuses_a_broken_budget_but_does_not_call_it_a_pass(run):
    case = run.cases["test_known_overrun[dut]"]
    assert (case.outcome, case.verdict) == ("skipped", "fail")


@pytest.mark.parametrize("name", ["test_known_overrun_and_a_fault", "test_known_overrun_and_no_check"])
def test_xfail_does_not_excuse_a_fault_after_the_broken_budget(run, name):
    assert f"ERROR test_it.py::{name}[dut]" in run.output
    assert run.allure[f"{name}[dut]"]["status"] == "failed"


def test_a_skipped_subtest_does_not_cost_the_verdict(run):
    assert run.verdicts["test_beside_a_skipped_subtest[dut]"] == "pass"


def test_a_unittest_case_ends_like_any_other(run):
    assert (run.verdicts["test_asserts"], run.verdicts["test_skips"]) == ("fail", "invalid")
    assert "ERROR test_it.py::TestCase::test_skips" in run.output


def test_the_markdown_names_a_failure_whose_verdict_is_green(run):
    summary = (run.allure_folder.parent / "summary.md").read_text()
    assert "Other failures: test_it.py::test_overrun_that_is_gone" in summary


def test_a_test_that_only_runs_commands_claims_no_verdict(run):
    case = run.cases["test_commands_only[dut]"]
    assert (case.outcome, case.verdict) == ("passed", None)


def test_failures_show_the_users_code_and_not_ours(run):
    assert "hilbench/board/" not in run.output
    assert "budget.check(board.measure(GOOD)" in run.output


def test_ctrl_c_in_the_wait_for_a_crashed_board_keeps_the_verdict(project):
    project.write(
        "test_it.py",
        """
        import signal
        from hilbench import BoardFault

        def test_crash(board):
            board.crash_logs = lambda: signal.default_int_handler(signal.SIGINT, None)
            raise BoardFault("it rebooted")

        def test_next(board):
            pass
        """,
    )
    run = project.run()
    assert (run.status, run.verdicts) == (2, {"test_crash[dut]": "invalid"})
