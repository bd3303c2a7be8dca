"""`pytest.exit` and --setup-only: no verdict is lost, and none is made up."""

import pytest

from support.places import SSH_ONLY, target

SUITE = """
import pytest
from support.workloads import Scripted

@pytest.fixture
def leaving():
    yield
    pytest.exit("enough", returncode={code})

def test_first(board, budget):
    budget.check(board.measure(Scripted()), "latency.max < 1 s")

def test_over(board, budget, request):
    if "{where}" == "fixture":
        request.getfixturevalue("leaving")
    try:
        budget.check(board.measure(Scripted()), "latency.max < 7 us")
    finally:
        if "{where}" == "test":
            pytest.exit("enough", returncode={code})
"""
HOOKS = {
    "report": """
        def pytest_runtest_logreport(report):
            if report.failed:
                pytest.exit("enough", returncode={code})
        """,
    "wrapper": """
        @pytest.hookimpl(hookwrapper=True, tryfirst=True)
        def pytest_runtest_makereport():
            if (yield).get_result().failed:
                pytest.exit("enough", returncode={code})
        """,
    "finish": """
        def pytest_sessionfinish():
            pytest.exit("enough", returncode={code})
        """,
    "protocol": """
        @pytest.hookimpl(wrapper=True)
        def pytest_runtest_protocol(item):
            result = yield
            if "over" in item.name:
                pytest.exit("enough", returncode={code})
            return result
        """,
}


@pytest.fixture
def project(project):
    project.place(dut=target(SSH_ONLY))
    return project


@pytest.mark.parametrize(
    ("where", "code", "workers", "status"),
    [
        ("test", 0, 0, 2),
        ("test", 42, 1, 42),
        ("fixture", 75, 0, 2),
        ("report", 0, 1, 2),
        ("wrapper", None, 0, 2),
        ("finish", 0, 0, 1),
        ("finish", 0, 1, 1),
        ("protocol", 42, 0, 42),
        ("protocol", 0, 1, 2),
    ],
)
def test_an_exit_erases_no_verdict(project, where, code, workers, status):
    project.write("test_it.py", SUITE.format(where=where, code=code))
    project.write("conftest.py", "        import pytest" + HOOKS.get(where, "").format(code=code))
    run = project.run(f"-n{workers}", "--hil-invalid-status=75", "--hil-markdown=summary.md", allure=True)
    assert (run.status, run.verdicts) == (status, {"test_first[dut]": "pass", "test_over[dut]": "fail"})
    assert "test_over on dut: latency.max is 50 us, limit < 7 us" in run.output
    assert run.allure["test_over[dut]"]["status"] == "failed"
    assert "1 over budget, 1 passed" in (project.folder / "summary.md").read_text()


def test_a_test_that_an_exit_cuts_short_is_invalid_and_the_last(project):
    project.write(
        "test_it.py",
        """
        import pytest
        def test_leaves(board): pytest.exit("enough", returncode=0)
        def test_later(board): pass
        """,
    )
    run = project.run()
    assert (run.status, run.verdicts) == (2, {"test_leaves[dut]": "invalid"})


@pytest.mark.parametrize(("fixture", "status"), [("board", 2), ("tmp_path", 0)])
def test_an_exit_before_the_board_tests_is_not_green_but_other_runs_are_left_alone(project, fixture, status):
    project.write(
        "test_it.py",
        f"import pytest\ndef test_leaves(): pytest.exit('', returncode=0)\ndef test_later({fixture}): pass",
    )
    assert project.run().status == status


@pytest.mark.parametrize("option", ["--setup-only", "--setup-plan"])
def test_setting_up_alone_writes_no_pass(project, option):
    project.write(
        "test_it.py",
        """
        import pytest
        from support.workloads import Scripted

        @pytest.fixture
        def checked(board, budget):
            budget.check(board.measure(Scripted()), "latency.max < 1 s")

        def test_it(checked): pass
        """,
    )
    run = project.run(option, allure=True)
    assert (run.status, run.cases["test_it[dut]"].outcome, run.verdicts) == (
        0,
        "skipped",
        {"test_it[dut]": None},
    )
    assert run.allure["test_it[dut]"]["status"] == "skipped"
    assert "test_it[dut] (fixtures used: " in run.output
    assert not (project.folder / "reports/history.db").exists()


def test_an_exit_in_one_worker_leaves_the_other_its_verdict(project):
    project.place(left=target(SSH_ONLY), right=target(SSH_ONLY))
    project.write(
        "test_it.py",
        """
        import pathlib, time
        import pytest
        from support.workloads import Scripted

        def test_it(board, budget):
            pathlib.Path(board.name).touch()
            while not (pathlib.Path("left").exists() and pathlib.Path("right").exists()):
                time.sleep(0.1)
            if board.name == "left":
                pytest.exit("enough", returncode=0)
            budget.check(board.measure(Scripted(script="sleep 2; echo 50 1")), "latency.max < 7 us")
        """,
    )
    run = project.run("-n2")
    assert (run.status, run.verdicts) == (2, {"test_it[left]": "invalid", "test_it[right]": "fail"})
