import csv
import io
import json
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pexpect
import pytest

from hilbench.budget.files import BudgetFile
from hilbench.budget.judge import judge
from hilbench.history.run import Run
from hilbench.history.store import History
from support.history import Past, account_of, record_of
from support.project import CHECKOUT
from support.samples import measured, series_of

HOSTILE = '=cmd|"/c calc"!A1,\n\x1b[2J\'; DROP TABLE runs; --'


def exported(hilbench, *arguments):
    return list(csv.DictReader(io.StringIO(hilbench("history", "export", *arguments))))


def commits(hilbench, *arguments):
    return [row["commit"] for row in exported(hilbench, *arguments)]


def line_with(word, text):
    (line,) = (line for line in text.splitlines() if line.strip().startswith(word))
    return " ".join(line.split())


def test_list_shows_each_run_and_finds_the_file_from_a_subfolder(past, hilbench, monkeypatch):
    past.run(100, place="rk-2")
    past.run(20_000, branch="fix", virtual=True)
    monkeypatch.chdir(past.path.parent)
    assert [" ".join(line.split()[1:]) for line in hilbench("history").splitlines()[1:]] == [
        "2025-03-01 01:00 UTC c1 main rk-2 1 pass https://ci.example/1",
        "2025-03-01 02:00 UTC c2 fix rk (virtual) 1 fail https://ci.example/2",
    ]
    assert "fix" not in hilbench("history", "list", "--board", "rk-2")


@pytest.mark.parametrize(
    "command", ["history", "history prune --keep 1", "history accept", "compare", "calibrate"]
)
def test_a_missing_history_is_named_and_not_created(past, hilbench, command):
    assert "there is no history at reports/history.db" in hilbench(*command.split(), status=2)
    assert not past.path.parent.exists()


def test_export_has_every_record_and_text_stays_text(past, hilbench):
    past.run(100, branch=HOSTILE, test="test_a", place="@SUM(1)", measurement="-2+3")
    past.run(1, valid=False)
    good, bad = exported(hilbench)
    assert [good[name] for name in ("branch", "place", "measurement")] == [f"'{HOSTILE}", "'@SUM(1)", "'-2+3"]
    assert [good[name] for name in ("metric", "value", "unit", "ceiling")] == [
        "latency.max",
        "100.0",
        "us",
        "10000.0",
    ]
    assert (bad["verdict"], bad["valid"], bad["value"]) == ("invalid", "false", "")
    assert commits(hilbench, "--branch", HOSTILE) == ["c1"]
    hilbench("history", "export", "-o", "all.json")
    first, _ = json.loads(Path("all.json").read_text())
    assert (first["branch"], first["record"]) == (HOSTILE, past.records[0].model_dump(mode="json"))
    listing = hilbench("history")
    assert (len(listing.splitlines()), "\x1b" in listing) == (3, False)


def test_export_never_overwrites_a_history(past, hilbench):
    before = past.steady(runs=1).path.read_bytes()
    assert "would destroy" in hilbench("history", "export", "-o", past.path, status=2)
    assert past.path.read_bytes() == before


def test_merge_adds_no_duplicates_and_carries_acceptances(past, hilbench):
    past.steady().run(150)
    other = Past(Path(shutil.copy(past.path, "other.db")))
    other.runs = list(past.runs)
    hilbench("history", "--hil-history", other.path, "accept")
    other.run(7, commit="elsewhere", place="rk-2")
    past.run(150, commit="here")
    before = other.path.read_bytes()
    assert "added 1 run and 1 record" in hilbench("history", "merge", other.path)
    assert "added 0 runs and 0 records" in hilbench("history", "merge", other.path, past.path)
    assert sorted(commits(hilbench)) == [*(f"c{n}" for n in range(1, 10)), "elsewhere", "here"]
    assert other.path.read_bytes() == before
    hilbench("history", "merge", other.path, past.path, "--hil-history", "new.db")
    assert sorted(exported(hilbench, "--history", "new.db"), key=str) == sorted(exported(hilbench), key=str)
    assert past.status(150) == "steady"


def test_merge_takes_all_files_or_none(past, hilbench):
    before, other = past.steady(runs=1).path.read_bytes(), Past(Path("other.db")).steady(runs=1)
    assert "nothing was merged" in hilbench("history", "merge", other.path, "absent.db", status=2)
    assert past.path.read_bytes() == before


def test_prune(past, hilbench):
    past.steady(runs=4).steady(runs=2, branch="old")
    with History(past.path, write=True) as history:
        history.save(Run(commit="today"), account_of(record_of(1)))
    assert "say what may go" in hilbench("history", "prune", status=2)
    assert "has no unit" in hilbench("history", "prune", "--older-than", "90", status=2)
    assert "would remove 6 of 7" in hilbench("history", "prune", "--keep", "1", "--dry-run")
    assert "removed 0 of 7" in hilbench("history", "prune", "--keep", "9")
    hilbench("history", "prune", "--keep", "0", "--branch", "old")
    hilbench("history", "prune", "--keep", "3", "--older-than", "1d")
    assert commits(hilbench) == ["c3", "c4", "today"]
    hilbench("history", "prune", "--older-than", "1d")
    with History(past.path) as history:
        assert history.database.rows("SELECT count(*) FROM results")[0][0] == 1


def test_prune_cannot_turn_a_standing_regression_green(past, hilbench):
    past.steady()
    past.run(150)
    assert "standing regression" in hilbench("history", "prune", "--keep", "1")
    assert past.status(150) == "regression"


def test_prune_keeps_an_acceptance_that_follows_the_runs_it_spares(past, hilbench):
    limits = ["latency.max < 1 s", "cpu < 90 %"]

    def regressed(latency, cpu):
        judgement = past.run({"latency.max": f"{latency} us", "cpu": f"{cpu} %"}, limits)
        return [drift.metric for drift in judgement.regressions]

    for _ in range(5):
        regressed(100, 10)
    assert regressed(150, 20) == ["latency.max", "cpu"]
    hilbench("history", "accept", "--metric", "cpu")
    assert regressed(150, 20) == ["latency.max"]
    hilbench("history", "prune", "--keep", "1")
    assert regressed(150, 20) == ["latency.max"]


def test_compare_puts_fingerprints_beside_metrics(past, hilbench):
    past.run(100, tools={"cyclictest": "2.4"}, governors={"policy0": "performance"}, boot_id="a")
    past.run(150, tools={"cyclictest": "2.8"}, governors={"policy0": "powersave"}, boot_id="b", kernel="6.7")
    text = hilbench("compare")
    assert [line_with(word, text) for word in ("kernel", "tool", "governor", "latency.max")] == [
        "kernel 6.6.1 6.7",
        "tool cyclictest 2.4 2.8",
        "governor policy0 performance powersave",
        "latency.max 100 us 150 us +50.0 % one run each: cannot tell",
    ]
    assert "boot" not in text
    assert "-33.3 % one run each" in hilbench("compare", past.runs[1].id[:8], f"run:{past.runs[0].id}")


@pytest.mark.parametrize(
    ("first", "second", "names"),
    [
        ({"commit": "1a2b3c4d"}, {"commit": "9f8e7d6c"}, ["commit:1a2b", "9f8e7d6"]),
        ({"place": "rk-1"}, {"place": "rk-2"}, ["rk-1", "board:rk-2"]),
        ({"name": "rk"}, {"name": "x5", "settings": {"cpus": 8}}, ["rk", "x5"]),
        ({"os": "plain"}, {"os": "rt"}, ["system:plain", "rt"]),
        ({}, {"branch": "fix"}, ["main", "fix"]),
    ],
)
def test_compare_commits_boards_systems_and_branches(past, hilbench, first, second, names):
    for value in (90, 100, 400):
        past.run(value, **{"commit": "same", **first})
    past.run(50, **{"commit": "same", **second})
    past.run(1, valid=False, **{"commit": "same", **second})
    (pair,) = json.loads(hilbench("compare", *names, "--json"))["pairs"]
    assert [(each["before"], each["after"], each["change"]) for each in pair["metrics"]] == [(100, 50, -0.5)]


def test_compare_refuses_what_it_cannot_tell_or_pair(past, hilbench):
    past.run(1, name="rt", os="rt")
    past.run(1, name="sim", virtual=True)
    assert "write board:rt or system:rt" in hilbench("compare", "rt", "sim", status=2)
    assert "did you mean 'sim'" in hilbench("compare", "board:rt", "board:simm", status=2)
    assert "no valid measurement in common" in hilbench("compare", "board:rt", "sim", status=3)


def test_compare_gates_two_systems_of_the_latest_run_only(past, hilbench):
    def run(**figures):
        with History(past.path, write=True) as history:
            records = [record_of(value or 1, os=os, valid=bool(value)) for os, value in figures.items()]
            history.save(Run(commit="same", complete=True), *map(account_of, records))

    command = ("compare", "rt", "candidate", "--fail-above", "10%")
    for figures, status in (
        ({"candidate": 110}, 0),
        ({"candidate": 111}, 1),
        ({"candidate": None}, 3),
        ({}, 3),
    ):
        run(rt=100, **figures)
        hilbench(*command, status=status)


@pytest.mark.parametrize(
    ("complete", "lost", "gap"), [(False, [], "it is unfinished"), (True, ["rt", "new"], "measured nothing")]
)
def test_compare_does_not_pass_what_neither_side_measured(past, hilbench, complete, lost, gap):
    accounts = [account_of(record_of(100, os=os)) for os in ("rt", "new")]
    accounts += [json.dumps({"nodeid": f"t.py::test_b[{os}-rk]", "verdict": "invalid"}) for os in lost]
    with History(past.path, write=True) as history:
        history.save(Run(complete=complete), *accounts)
    assert gap in hilbench("compare", "rt", "new", "--fail-above", "10%", status=3)


def test_compare_does_not_pass_a_run_against_itself(past, hilbench):
    past.run(100)
    past.run(900)
    assert "on both sides" in hilbench("compare", "main", "latest", "--fail-above", "10%", status=3)


def test_calibrate_proposes_entries_that_load_and_hold(past, hilbench):
    limits = ["latency.max < 1 s", "share(latency[0] >= 70 us) < 5 %", "throughput > 1 Mbit/s", "lost == 0"]
    where = {"name": "rk: #1", "os": "22.10", "measurement": "a\u2028, [b]"}
    for worst in (40, 61, 50):
        past.run(
            measured(series_of({10: 9999, worst: 1}), throughput=f"{900 + worst} Mbit/s", lost="0"),
            limits,
            **where,
        )
    past.run(9000, valid=False, **where)
    past.run(9000, name="other")
    assert "Too little history" in hilbench("calibrate", where["name"])
    hilbench("calibrate", "--board", where["name"], "-o", "proposed.yaml")
    context = {**where, "board": where["name"], "virtual": False, "length": "smoke"}
    entry = BudgetFile.load(Path("proposed.yaml")).entry_for("test_jitter", context)
    assert list(map(str, entry.limits)) == [
        "latency.max <= 77 us",
        "share(latency[0] >= 70 us) <= 0.038 %",
        "throughput >= 750 Mbit/s",
        "lost == 0",
    ]
    assert {judge(record.measurement, entry.limits).verdict for record in past.records[:3]} == {"pass"}


def test_calibrate_joins_the_turns_that_an_older_history_kept_apart(past, hilbench):
    for turn in "012":
        past.run(100, context={"__pytest_repeat_step_number": turn})
    proposal = hilbench("calibrate")
    assert ("repeat" in proposal, proposal.count("- test:"), "From 3 valid" in proposal) == (False, 1, True)


def test_calibrate_never_overwrites(past, hilbench):
    past.steady(runs=1)
    Path("budgets.yaml").write_text("mine")
    assert "never overwrites" in hilbench("calibrate", "-o", "budgets.yaml", status=2)
    assert Path("budgets.yaml").read_text() == "mine"


def test_the_commands_need_neither_labgrid_nor_pytest(past):
    past.steady(runs=2)
    script = """
import sys
from hilbench.cli.main import main
for command in ("history", "compare", "calibrate"):
    assert not main([command], standalone_mode=False)
assert not {"labgrid", "pytest", "matplotlib", "scipy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_the_documented_commands_run(past, hilbench):
    for name in ("lab-a.db", "lab-b.db"):
        Past(Path(name)).steady(runs=1)
    past.run(100, name="rk3568", os="plain")
    for rmw in ("fastdds", "cyclonedds"):
        past.run(100, test=f"test_ping[{rmw}]", context={"rmw": rmw})
    past.steady(name="rk3568", os="rt").run(150, name="rk3568", os="rt", branch="fix")
    pages = "".join((CHECKOUT / "docs" / page).read_text() for page in ("history.md", "regressions.md"))
    commands = [
        line for line in re.findall(r"^hilbench (.*)", pages, re.MULTILINE) if "candidate" not in line
    ]
    assert len(commands) >= 10
    for command in commands:
        hilbench(*shlex.split(command))


def test_acceptances_are_listed_and_undone(past, hilbench):
    past.steady().run(150)
    run = past.runs[-1].id[:8]
    assert hilbench("history", "acceptances") == "no acceptances\n"
    hilbench("history", "accept", "--reason", "Spectre mitigations")
    assert past.status(150) == "steady"
    listed = line_with(run, hilbench("history", "acceptances"))
    assert listed.endswith("main latency.max = 150 us for test_jitter on rk Spectre mitigations")
    assert "no such acceptance" in hilbench("history", "unaccept", run, "--metric", "cpu", status=2)
    assert "no longer accepted: latency.max = 150 us" in hilbench("history", "unaccept", run)
    assert hilbench("history", "acceptances") == "no acceptances\n"
    assert past.status(150) == "regression"


def test_an_export_says_what_was_run_on_which_kernel(past, hilbench):
    past.run(100, settings={"cpu": 1, "name": "相机"}, context={"size": "4 MiB"})
    (row,) = exported(hilbench)
    (item,) = json.loads(hilbench("history", "export", "--format", "json"))
    expected = {"parameters": {"length": "smoke", "size": "4 MiB"}, "settings": {"cpu": 1, "name": "相机"}}
    assert (
        {name: json.loads(row[name]) for name in expected}
        == {name: item[name] for name in expected}
        == expected
    )
    assert (row["kernel"], row["workload"]) == (item["kernel"], item["workload"]) == ("6.6.1", "MadeUp")


def test_a_chinese_parameter_is_found_and_shown_as_it_was_written(past, hilbench):
    for figure in (100, 120):
        past.run(figure, test=r"TestCamera::test_it[\u76f8\u673a]")
    for text in ("相机", r"\u76f8\u673a"):
        assert hilbench("compare", "--test", text).startswith("TestCamera::test_it[相机]")
    assert hilbench("history", "list", "--test", "雷达") == "no run matches\n"


@pytest.mark.parametrize("command", ["history", "compare"])
def test_tables_fit_the_terminal_and_lose_nothing(past, hilbench, monkeypatch, command):
    past.steady(runs=2, branch="feature/a-longer-name")
    monkeypatch.setenv("COLUMNS", "50")
    wide = hilbench(command)  # into a pipe
    narrow = pexpect.run(shlex.join([sys.executable, "-m", "hilbench.cli", command]), 120, encoding="utf-8")
    assert max(map(len, narrow.splitlines())) <= 50 < max(map(len, wide.splitlines()))
    assert sorted(narrow.split()) == sorted(wide.split())
