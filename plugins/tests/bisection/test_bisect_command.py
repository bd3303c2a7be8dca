"""`hilbench bisect` with real git, builds, pytest runs and a virtual board."""

import shlex
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from hilbench.bisection.checkout import Checkout
from hilbench.bisection.progress import Progress, locked
from hilbench.bisection.repository import Repository
from hilbench.cli.main import main
from hilbench.errors import InputError
from support.bisection import git, make_history
from support.holding import Background
from support.stock_board import running, wait_until

TESTS = """
from pathlib import Path

def test_it(board, budget):
    print(file=open("runs", "a"))
    budget.check(board.record({"cycle": Path("built").read_text()}), "cycle < 1 ms")
"""
BUILD = "grep -v broken source >built"


@contextmanager
def bisecting(project, *arguments):
    with (project.folder / "bisect.log").open("w") as log:
        command = [sys.executable, "-m", "hilbench.cli", *arguments]
        options = {"cwd": project.folder, "env": project.environment, "stderr": subprocess.STDOUT}
        with running(command, stdout=log, **options) as process:
            yield Background(project.folder, "bisect", process)


def test_it_follows_a_regressions_advice_resumes_and_leaves_all_as_it_was(project):
    folder = project.folder
    commits = make_history(folder, ["100 us", "100 us", "broken", "100 us", "150 us", "150 us"])
    project.write("test_it.py", TESTS)
    project.write("pytest.ini", (folder / "pytest.ini").read_text() + "hil_reports = reports\n")
    for commit, cycle in ((0, "100 us"), (0, "100 us"), (5, "150 us")):
        project.write("built", cycle)
        gated = project.run("--hil-regressions", "--hil-min-runs=2", f"--hil-commit={commits[commit]}")
    advice = shlex.split(gated.cases["test_it[dut]"].message.partition("find it with: ")[2])
    assert advice[1:7] == ["bisect", commits[0][:8], commits[5][:8], "--metric", "cycle", "--"]
    arguments = [*advice[1:4], "--build", BUILD, *advice[6:]]

    def state():
        reports = {path: path.read_bytes() for path in (folder / "reports").rglob("*") if path.is_file()}
        head = git(folder, "symbolic-ref", "HEAD"), git(folder, "status", "--porcelain", "-uno")
        return head, (folder / "built").read_text().strip(), reports, Repository(folder).is_bisecting

    def runs():
        return len((folder / "runs").read_text())

    before = state()
    with bisecting(project, *arguments) as first:
        wait_until(lambda: runs() >= 3 + 4 or first.process.poll() is not None, "GOOD is measured again", 600)
        first.process.send_signal(signal.SIGINT)
        assert first.status() == 130
    assert state() == before
    with bisecting(project, *arguments) as second:
        assert second.process.wait(900) == 0, second.output
    assert "resuming after" in second.output
    assert f"first bad commit {commits[4]}\n" in second.output
    assert "cycle went from 100 us in 3 runs to 150 us in 3 runs" in second.output
    assert f"skip: {commits[2][:7]}" in second.output
    assert state() == before
    assert not Progress.load(folder / ".git/hilbench-bisect").runs


def test_what_a_killed_bisection_and_its_build_left_is_put_right(tmp_path):
    commits, repository = make_history(tmp_path, ["a", "b"]), Repository(tmp_path)
    folder, said = tmp_path / ".git", []
    killed = Checkout(repository, Progress(), folder, f"cd {tmp_path} && echo precious >source", said.append)
    killed.enter()
    killed.move_to(commits[0])
    git(tmp_path, "bisect", "start", "--no-checkout", "main", commits[0])
    Checkout(repository, Progress.load(folder), folder, None, said.append)
    assert (repository.head(), (tmp_path / "source").read_text(), repository.is_bisecting) == (
        "main",
        "b",
        False,
    )
    (patch,) = folder.glob("*.patch")
    assert "+precious" in patch.read_text()
    assert str(patch) in said[0]
    assert "another commit's build" in said[1]


def test_work_after_a_killed_bisection_and_ignored_files_are_left_alone(tmp_path):
    commits, repository = make_history(tmp_path, ["a", "b"]), Repository(tmp_path)
    folder, source = tmp_path / ".git", tmp_path / "source"
    source.write_text("mine")
    with pytest.raises(InputError, match="uncommitted changes"):
        Checkout(repository, Progress(home="main", visited=commits[:1]), folder, None, print)
    git(tmp_path, "rm", "-q", "--cached", "source")
    git(tmp_path, "-c", "user.name=t", "-c", "user.email=t@t.invalid", "commit", "-m", "stop tracking it")
    (tmp_path / ".gitignore").write_text("source")
    with pytest.raises(InputError, match=r"overwritten by checkout:\s+source"):
        Checkout(repository, Progress(), folder, None, print).move_to(commits[0])
    assert source.read_text() == "mine"


def test_bad_usage_is_refused_before_anything_moves(project, monkeypatch, capfd):
    monkeypatch.chdir(project.folder)
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(project.folder.parent))

    def refusal(*arguments):
        result = CliRunner().invoke(main, ["bisect", *arguments])
        assert result.exit_code == 2, result.output
        return result.output

    assert "not a git repository" in refusal("a", "b")
    make_history(project.folder, ["a", "b", "c"])
    assert "git knows no commit 'nope'" in refusal("nope", "HEAD")
    assert "GOOD must come before BAD" in refusal("HEAD", "HEAD~2")
    assert "could not take a board" in refusal("HEAD~2", "HEAD", "--", "--lg-env=place.yaml")
    assert "tests on one board; none is selected" in capfd.readouterr().err
    with locked(project.folder / ".git/hilbench-bisect"):
        assert "another `hilbench bisect`" in refusal("HEAD~2", "HEAD")
    project.write("source", "mine")
    assert "source: uncommitted changes" in refusal("HEAD~2", "HEAD")
    git(project.folder, "bisect", "start")
    assert "git bisect reset" in refusal("HEAD~2", "HEAD")
    assert (project.folder / "source").read_text() == "mine"
