"""What users have from earlier releases keeps working: their programs, histories and place files."""

import json
import shutil
import subprocess
import sys
from datetime import timedelta

import pytest
from click.testing import CliRunner

from hilbench import workloads
from hilbench.cli.main import main
from hilbench.history.regression.baseline import Rule
from hilbench.history.regression.gate import Gate
from hilbench.history.renames import Source, subject_of
from hilbench.history.run import Run
from hilbench.history.store import History
from hilbench.history.subject import without_parameters
from hilbench.report.judged_test import JudgedTest
from hilbench.workloads import ros2
from support.history import gaining, setup_of
from support.release import broken_promises, releases
from support.surface import command_lines, python_names, surface

KINDS = {name: getattr(module, name) for module in (workloads, ros2) for name in module.__all__}
LOADS = {kind.tool: kind for kind in (workloads.Stress, workloads.StressNg)}


@pytest.fixture(params=releases())
def release(request):
    return request.param


@pytest.fixture
def history(release, tmp_path):
    """A copy, since opening a history may upgrade it."""
    with History(shutil.copyfile(release / "history.db", tmp_path / "history.db"), write=True) as opened:
        yield opened


def judged_tests(history):
    return [
        (run, JudgedTest.model_validate(each)) for run in history.runs() for each in history.accounts(run)
    ]


def test_every_public_name_is_there_with_its_arguments(release):
    assert broken_promises((release / "public_names.txt").read_text().splitlines(), surface()) == []


@pytest.mark.parametrize(
    ("released", "is_broken"),
    [
        ("hilbench.extend.Gone", True),
        ("hilbench.extend.Check(name, passed, detail)", False),
        ("hilbench.extend.Check(name, passed)", True),
        ("hilbench.extend.Check(passed, name, detail)", True),
        ("hilbench.extend.Check(name, passed, detail, gone)", True),
        ("hilbench.extend.Job(name, argv)", False),
        ("hilbench.extend.Job(name)", True),
        ("hilbench.extend.Job(name, argv, on)", True),
        ("hilbench.extend.Site.run(command, *, check=True)", False),
        ("hilbench.extend.Site.run(command, *, check=False)", True),
        ("hilbench.extend.Site.run(command, timeout=60)", True),
        ("hilbench.extend.Site.put(local)", True),
        ("hilbench.extend.Site.put(remote, local)", True),
        ("hilbench show TOOL FILE --json", False),
        ("hilbench show TOOL FILE --gone", True),
        ("hilbench show FILE TOOL", True),
        ("hilbench show TOOL", True),
    ],
)
def test_only_additions_at_the_end_and_with_defaults_are_allowed(released, is_broken):
    assert bool(broken_promises([released], [*python_names(), *command_lines()])) == is_broken


def test_the_history_opens_whole(history):
    tests = [test for _, test in judged_tests(history)]
    stored = history.database.rows("SELECT uid, body FROM records")
    assert stored
    assert {record.id for test in tests for record in test.records} == {row["uid"] for row in stored}
    for row in stored:
        saved, read = history.database.document(row["body"]), history.record(row["uid"])
        assert json.loads(read.model_dump_json(exclude_unset=True)) == saved


def test_the_history_exports_as_it_did(release, history, tmp_path):
    command = ["history", "export", f"--history={history.database.path}", "-o", str(tmp_path / "out.csv")]
    assert CliRunner().invoke(main, command).exit_code == 0
    then, now = (path.read_bytes().split(b"\r\n") for path in (release / "history.csv", tmp_path / "out.csv"))
    # Columns may be added at the end.
    assert [new[: len(old)] for old, new in zip(then, now, strict=True)] == then


def measured_today(record, gained, chosen):
    """The same measurement by today's classes, which have gained these settings and are given those."""
    workload = gaining(KINDS[record.workload], **gained)(**record.settings, **chosen)
    loads = [
        gaining(LOADS[load["tool"]], **gained)(**{name: load[name] for name in load if name != "tool"})
        for load in record.loads
    ]
    later = {"id": f"new{record.id}", "started": record.started + timedelta(days=1)}
    return record.model_copy(update=setup_of(workload, loads) | later)


@pytest.mark.parametrize(
    ("gained", "chosen", "serves"),
    [({}, {}, True), ({"extra": 3}, {}, True), ({"extra": 3}, {"extra": 4}, False)],
    ids=["as it is", "a new setting", "a new setting with another value"],
)
def test_the_runs_serve_as_baselines(history, tmp_path, gained, chosen, serves):
    drifts = []
    for released, test in judged_tests(history):
        run = Run(branch=released.branch, baseline_branch=released.branch)
        file, _, name = test.nodeid.partition("::")
        source = Source(project=str(tmp_path), file=file, name=name)
        records = {record.id: measured_today(record, gained, chosen) for record in test.records}
        for judgement in test.judgements if test.verdict != "invalid" else ():
            record = records[judgement.records[0]]
            subject = subject_of(history.database, run, source, record, list(records.values()))
            assert subject.test == without_parameters(test.nodeid, (record.board.name, record.board.os))
            drifts += Gate(history, run, Rule()).drifts(subject, record, judgement.findings, {})
    assert drifts
    assert [drift.message for drift in drifts if (drift.runs > 0) != serves] == []


@pytest.mark.parametrize(
    ("module", "names"),
    {
        "hilbench.board.login": "BoardShellDriver",
        "hilbench.instruments": "VisaInstrument SignalGeneratorDriver CounterDriver CaptureMeterDriver",
        "hilbench.virtual": "VirtualBoard VirtualPowerDriver VirtualSSHDriver VirtualGenerator VirtualCounter"
        " VirtualCaptureMeter",
        "hilbench.virtual.qemu": "VirtualQEMUDriver",
    }.items(),
)
def test_a_place_file_gets_its_classes_from_the_module_that_it_imports(module, names, tmp_path):
    (tmp_path / "place.yaml").write_text(f"imports: [{module}]\ntargets: {{}}\n")
    script = "import labgrid; labgrid.Environment('place.yaml'); print(*labgrid.target_factory.all_classes)"
    registered = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert set(names.split()) <= set(registered.split())
