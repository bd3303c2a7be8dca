import pytest

from hilbench.errors import InvalidMeasurement
from support.bisection import NoisyRuns, git, make_history


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("history")


@pytest.fixture(scope="module")
def commits(folder):
    return make_history(folder, [str(number) for number in range(17)])


def step_at(first, low=100, high=120):
    return lambda index, _: high if index >= first else low


@pytest.mark.parametrize("first", [1, 8, 11, 16])
def test_a_step_is_found_through_noise(folder, commits, first):
    assert NoisyRuns(commits, step_at(first), seed=first).find(folder) == first
    assert not git(folder, "for-each-ref", "refs/bisect")


def test_a_count_that_was_always_zero(folder, commits):
    assert NoisyRuns(commits, step_at(5, low=0, high=3), noise=0).find(folder) == 5


@pytest.mark.parametrize(("first", "stray"), [(12, 500), (3, 90)])
def test_one_stray_run_leads_it_astray_only_for_a_while(folder, commits, first, stray):
    def level(index, _):
        is_first_run = index == 8 and (commits[8], 0) not in runs.made
        return stray if is_first_run else step_at(first)(index, 0)

    runs = NoisyRuns(commits, level, noise=0.01)
    assert runs.find(folder) == first
    assert (commits[8], 1) in runs.made


def test_commits_that_do_not_build_are_skipped(folder, commits):
    def without(*broken):
        return NoisyRuns(commits, lambda index, _: None if index in broken else step_at(11)(index, 0))

    assert without(7, 8, 9, 12).find(folder) == 11
    with pytest.raises(InvalidMeasurement, match=r"skipped commits hide.*\n.* change 11\n.* change 10$"):
        without(10).find(folder)
    with pytest.raises(InvalidMeasurement, match=r"GOOD .* cannot be measured: it does not build"):
        without(0).find(folder)


@pytest.mark.parametrize(
    ("level", "noise", "cause"),
    [
        (step_at(8, high=100), 0.05, "cannot be told apart"),
        (step_at(8, high=100), 0, "cannot be told apart"),
        (step_at(8, high=50), 0.05, "BAD is better than GOOD"),
        (lambda index, _: 100 + 2 * index, 0.01, "no single commit"),
        (lambda index, _: 100 + 2 * index, 0, "no single commit"),
        # The board gets slower for good once the ends are measured, so that every commit looks bad.
        (lambda index, runs: step_at(11)(index, 0) + (20 if runs >= 8 else 0), 0.01, "drift"),
    ],
)
def test_no_commit_is_blamed_without_evidence(folder, commits, level, noise, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        NoisyRuns(commits, level, noise).find(folder)


@pytest.mark.parametrize(("bad", "first"), [({4, 5, 6, 7}, 4), ({2, 6, 7}, 2), ({6, 7}, 6)])
def test_a_branch_that_was_merged(tmp_path, bad, first):
    commits = make_history(tmp_path, list("abcdefgh"), {3: [0], 6: [2, 5]})
    assert NoisyRuns(commits, lambda index, _: 120 if index in bad else 100, 0.01).find(tmp_path) == first
