"""Pools and boards under xdist."""

from support.parallel import by, diary, member, overlap

SIX = """
import pytest

LENGTHS = [pytest.param(n, marks=pytest.mark.hil_duration(f"{n} min")) for n in range(1, 7)]

@pytest.mark.parametrize("n", LENGTHS)
def test_it(work, n):
    work(0.2)
"""


def test_auto_gives_each_board_a_worker_and_shares_a_pool_longest_first(project):
    project.place(a=member(), b=member(), lone=member(pool=None))
    project.write("test_it.py", SIX + "\ndef test_plain(): pass\n")
    run = project.run("-n", "auto")
    expected = {f"test_it[{n}-{pool}]": "pass" for n in range(1, 7) for pool in ("rack", "lone")}
    assert (run.status, run.verdicts) == (0, {**expected, "test_plain": None})
    assert "3 workers" in run.output
    boards = by("board", diary(project))
    assert {boards[name][0]["test"] for name in "ab"} == {"test_it[6-rack]", "test_it[5-rack]"}
    assert [entry["test"] for entry in boards["lone"]] == [f"test_it[{n}-lone]" for n in range(1, 7)]
    assert sorted(len(by("worker", entries)) for entries in boards.values()) == [1, 1, 1]
    assert not any(map(overlap, boards.values()))
    rows = [line.split()[:2] for line in run.output.splitlines() if line.endswith(" pass")]
    assert rows == [[f"test_it[{n}]", pool] for n in range(1, 7) for pool in ("rack", "lone")]


def test_spare_workers_leave_the_board_alone_and_fixtures_keep_their_scope(project):
    project.place(lone=member(pool=None))
    shared = """
        import pytest

        @pytest.fixture(scope="module", autouse=True)
        def once():
            with open(f"{__name__}.count", "a") as count:
                count.write("up ")
                yield
                count.write("down")
            assert __name__ == "test_a", "the last clean-up failed"

        def test_1(work): work()
        def test_2(work): work()
    """
    project.write("test_a.py", shared)
    project.write("test_b.py", shared)
    run = project.run("-n", "2")
    assert run.status == 1
    assert "4 passed, 1 error" in run.output
    assert "the last clean-up failed" in run.output
    assert len(by("worker", diary(project))) == 1
    assert [path.read_text() for path in project.folder.glob("*.count")] == ["up down"] * 2


def test_no_test_waits_behind_one_that_outlasts_its_estimate(project):
    project.write(
        "test_it.py",
        """
        import pathlib, time, pytest

        @pytest.mark.parametrize("n", range(6))
        def test_it(work, n):
            work()
            patience = time.monotonic() + 120
            while n == 0 and len(pathlib.Path("diary.jsonl").read_text().splitlines()) < 6:
                assert time.monotonic() < patience
                time.sleep(0.1)
        """,
    )
    run = project.run("-n", "2")
    assert (run.status, list(run.verdicts.values())) == (0, ["pass"] * 6)


def test_dist_loadfile_keeps_a_file_on_one_board_in_its_order(project):
    project.write("test_it.py", SIX)
    project.write("test_other.py", "def test_other(work): work()\ndef test_plain(): pass")
    run = project.run("-n", "2", "--dist", "loadfile")
    assert (run.status, len(run.cases)) == (0, 8)
    tests = {
        name: [each["test"] for each in entries] for name, entries in by("board", diary(project)).items()
    }
    assert tests == {"a": [f"test_it[{n}-rack]" for n in range(1, 7)], "b": ["test_other[rack]"]}


def test_a_board_is_not_measured_while_it_serves_as_a_peer(project):
    project.place(a=member(pool=None, peer="b"), b=member(pool=None, peer="a"))
    project.write(
        "test_it.py",
        """
        import pytest

        @pytest.mark.hil_needs("peer")
        @pytest.mark.parametrize("n", range(2))
        def test_it(board, work, n):
            board.peer.run("true")
            work(0.3)
        """,
    )
    run = project.run("-n", "2")
    assert (run.status, list(run.verdicts.values())) == (0, ["pass"] * 4)
    assert not overlap(diary(project))


def test_x_stops_after_the_first_broken_budget(project):
    project.write("test_it.py", SIX.replace("work(0.2)", "work(0.2, 'latency.max < 1 ns')"))
    run = project.run("-n", "1", "-x")
    assert (run.status, list(run.verdicts.values())) == (1, ["fail"])


def test_a_run_without_board_tests_keeps_the_scheduler_of_xdist(project):
    project.write("test_it.py", "def test_plain(): pass")
    run = project.run("-n", "1", "-v")
    assert run.status == 0
    assert "scheduling tests via LoadScheduling" in run.output
    assert "hilbench:" not in run.output
