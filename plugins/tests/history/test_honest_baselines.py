"""Which runs serve a test as its baseline, and what is said when none do."""

import subprocess

import pytest

from hilbench import InvalidMeasurement
from hilbench.history.provenance import describe_run
from hilbench.history.renames import Source
from hilbench.history.store import History
from hilbench.report.alerts import alerts
from hilbench.report.allure import facts
from hilbench.report.judged_test import JudgedTest
from hilbench.report.past import Past as ReportPast
from support.history import account_of


def git(*arguments):
    identity = ["-c", "user.name=T", "-c", "user.email=t@example.org", "-c", "commit.gpgsign=false"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


@pytest.fixture
def commits(past):
    git("init", "-q", "-b", "main")
    for number in range(6):
        git("commit", "-q", "--allow-empty", "-m", str(number))
    return git("rev-list", "--reverse", "HEAD").split()


def test_uncommitted_runs_are_no_baseline_for_committed_ones(past):
    (drift,) = past.steady(dirty=True).run(100).drifts
    assert (drift.status, drift.runs) == ("too-short", 0)
    assert "8 runs with uncommitted changes cannot be a baseline" in drift.message


@pytest.mark.parametrize("dirty", [False, True])
def test_an_uncommitted_improvement_does_not_move_the_baseline(past, dirty):
    (drift,) = past.steady(100).steady(50, dirty=True).run(100, dirty=dirty).drifts
    assert (drift.status, drift.runs) == ("steady", 8)


def test_uncommitted_runs_serve_their_own_kind_while_there_are_no_others(past):
    assert past.steady(dirty=True).status(200, dirty=True) == "regression"


def test_an_uncommitted_run_is_never_the_first_bad_one_of_a_commit(past):
    past.steady().run(20_000, dirty=True)
    judgement = past.run(20_000)
    assert (judgement.drifts[0].since.commit, judgement.drifts[0].since.runs) == ("c10", 1)
    assert alert_for(past, judgement).since.startswith("commit c10, ")


def test_an_accepted_uncommitted_change_counts_once_it_is_committed(past, hilbench):
    past.steady().run(200, dirty=True)
    hilbench("history", "accept")
    assert [past.status(100), past.status(200)] == ["steady", "steady"]


def test_compare_takes_a_branchs_committed_runs_as_its_baseline(past, hilbench):
    past.run(100)
    past.run(200, dirty=True)
    past.run(200, branch="fix")
    assert "+100 %" in hilbench("compare", "main", "fix", "--fail-above=10%", status=1)


def test_compare_gives_no_pass_against_uncommitted_changes_alone(past, hilbench):
    past.run(200, dirty=True)
    past.run(200, branch="fix")
    assert "only uncommitted changes" in hilbench("compare", "main", "fix", "--fail-above=10%", status=3)


def test_a_short_name_for_the_head_does_not_hide_uncommitted_changes(commits, tmp_path):
    (tmp_path / "file").touch()
    git("add", "file")
    assert describe_run(tmp_path, {}, commit=commits[-1][:8]).dirty
    assert not describe_run(tmp_path, {}, commit=commits[0]).dirty


def alert_for(past, judgement):
    account = JudgedTest.model_validate_json(account_of(past.records[-1], judgement))
    history = ReportPast(str(past.path))
    (alert,) = alerts(account.model_copy(update={"folder": str(past.path.parent)}), history)
    history.close()
    return alert


@pytest.mark.parametrize("figure", [200, 20_000], ids=["regression", "over budget"])
@pytest.mark.parametrize(
    ("bad", "dirty", "words"),
    [
        (5, False, "one of the 4 commits in {good}..{bad}"),
        (2, False, "commit {bad}, "),
        (1, False, "no new commit ({good} was good before)"),
        (1, True, "uncommitted changes on {good}"),
        (3, True, "uncommitted changes or the 2 commits in {good}..{bad}"),
    ],
)
def test_the_suspects_are_all_commits_since_the_last_good_run(past, commits, figure, bad, dirty, words):
    judgement = past.steady(commit=commits[1]).run(figure, commit=commits[bad], dirty=dirty)
    words = words.format(good=commits[1][:8], bad=commits[bad][:8])
    assert words in judgement.drifts[0].message
    assert ("first bad commit" in judgement.drifts[0].message) == (bad == 2)
    assert alert_for(past, judgement).since.startswith(words)


def test_a_trends_change_point_names_the_range(past, commits, tmp_path):
    past.steady(commit=commits[0]).run(200, commit=commits[3])
    with History(past.path) as history:
        trend = history.trend(past.records[-1].id, "latency.max")
    assert "with one of the 3 commits in" in facts.trend_row(past.records[-1], trend, tmp_path)[-1]


def test_a_shallow_clone_blames_no_single_commit(past, commits, tmp_path, monkeypatch):
    git("clone", "-q", "--depth=1", tmp_path.as_uri(), "shallow")
    monkeypatch.chdir(tmp_path / "shallow")
    (drift,) = past.steady(commit=commits[0]).run(200, commit=commits[5]).drifts
    assert f"or an earlier one in {commits[0][:8]}..{commits[5][:8]} (git here cannot count" in drift.message


def test_a_required_baseline_makes_runs_invalid_until_they_have_built_it(past):
    judgements = [past.run(100, required=True) for _ in range(5)]
    assert [each.verdict for each in judgements] == ["invalid"] * 4 + ["pass"]
    assert type(judgements[0].error()) is InvalidMeasurement
    assert "not gated: too little history" in str(judgements[0].error())
    assert past.run(20_000, required=True, test="test_new").verdict == "fail"


class Files:
    """Files that each have a test_jitter, run through the history's own look-up."""

    def __init__(self, past, project):
        self.past, self.project = past, project

    def create(self, **levels):
        for name, level in levels.items():
            self.touch(name)
            self.past.steady(level, runs=4, source=self.source(name))

    def touch(self, name):
        path = self.project / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"# {name}\n" * 9)

    def move(self, old, new):
        (self.project / new).parent.mkdir(parents=True, exist_ok=True)
        (self.project / old).rename(self.project / new)

    def source(self, name, *namesakes):
        return Source(project=str(self.project), file=name, name="test_jitter[rk]", namesakes=namesakes)

    def baseline(self, name, *namesakes, figure=100):
        """To two digits, or None."""
        (drift,) = self.past.run(figure, source=self.source(name, *namesakes)).drifts
        return drift.baseline and round(drift.baseline.value, -1)


@pytest.fixture
def files(past, tmp_path):
    return Files(past, tmp_path)


def test_a_baseline_and_its_trend_follow_a_file_through_renames(files, past):
    files.create(a=100)
    for old, new in (("a", "b"), ("b", "sub/c"), ("sub/c", "a")):
        files.move(old, new)
        assert files.baseline(new) == 100
    with History(past.path) as history:
        assert len(history.trend(past.records[-1].id, "latency.max").points) == 7


def test_namesakes_never_share_even_after_one_is_deleted(files):
    files.create(a=100, b=500)
    files.touch("c")
    assert [files.baseline(name) for name in "abc"] == [100, 500, None]
    (files.project / "a").unlink()
    assert [files.baseline(name) for name in "bc"] == [500, None]


def test_a_new_file_under_the_old_name_starts_afresh(files):
    files.create(a=100)
    files.move("a", "b")
    assert files.baseline("b") == 100
    files.create(a=500)
    assert [files.baseline("a"), files.baseline("b")] == [500, 100]


def test_namesakes_that_move_together_keep_their_own(files):
    files.create(**{"old/a": 100, "old/b": 500})
    files.move("old", "new")
    assert [files.baseline("new/b", "new/a"), files.baseline("new/a", "new/b")] == [500, 100]


def test_no_one_inherits_where_the_heir_cannot_be_told(files):
    files.create(a=100)
    files.move("a", "b")
    files.touch("c")
    assert files.baseline("b", "c") is None


def test_git_tells_which_of_two_renamed_namesakes_is_which(files, past):
    git("init", "-q")
    for name in "ab":
        files.touch(name)
    git("add", "a", "b")
    git("commit", "-q", "-m", "two")
    for name, level in (("a", 100), ("b", 500)):
        past.steady(level, source=files.source(name), commit=git("rev-parse", "HEAD"))
    git("mv", "a", "y")
    git("mv", "b", "x")
    assert [files.baseline("x", "y"), files.baseline("y", "x")] == [500, 100]


@pytest.mark.parametrize("file", ["tests/test_rt.py", "renamed/test_other.py"])
def test_runs_saved_by_node_id_alone_still_serve(files, past, file):
    past.steady()
    files.touch(file)
    assert files.baseline(file) == 100


def test_a_node_id_from_a_higher_root_still_names_its_own_file(files, past, tmp_path):
    """The runs are saved as tests/test_rt.py, and the project is that folder."""
    past.steady()
    inner = Files(past, tmp_path / "tests")
    inner.touch("test_rt.py")
    inner.touch("test_twin.py")
    assert [inner.baseline("test_twin.py"), inner.baseline("test_rt.py")] == [None, 100]
