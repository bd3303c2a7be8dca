import json
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from hilbench.cli.main import main
from support.tool_outputs import perf_test_json, perf_test_tables

SUMMARY = "T: 0 ( 2013) P:99 I:1000 C:  10000 Min:      6 Act:   18 Avg:   {mean} Max:     306\n"
HISTOGRAM = """\
# Histogram
000000 000000
000001 009900
000002 000095
# Total: 000009995
# Min Latencies: 00001
# Avg Latencies: 00001
# Max Latencies: 00306
# Histogram Overflows: 00005
# Histogram Overflow at cycle number:
# Thread 0: 00001 00002 00003 # 00002 others

"""
BUDGETS = """\
- test: test_jitter
  fallback: true
  limits: [latency.max < 1 ms]
- test: test_jitter
  where: {model: rk3568, virtual: no}
  limits: [latency.max < 230 us]
- test: test_sizes
  where: {size: 4}
  limits: [latency.max < 1 ms]
"""
FROM_FILE = "run.txt --budgets budgets.yaml --test"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("run.txt").write_text(SUMMARY.format(mean=16))
    Path("slow.txt").write_text(SUMMARY.format(mean=200))
    Path("cut.txt").write_text(SUMMARY.format(mean=16)[:40])
    Path("run.hist").write_text(HISTOGRAM)
    Path("budgets.yaml").write_text(BUDGETS)


def hilbench(words, *quoted):
    return CliRunner().invoke(main, [*words.split(), *quoted], catch_exceptions=False)


@pytest.mark.parametrize(
    ("words", "status", "said"),
    [
        ("run.txt latency.max<=306us", 0, "could not check completeness"),
        ("run.hist latency.max<1us --unit ns", 0, "0.306 us"),
        ("run.txt latency.max<1us --unit ns", 0, "read as ns, though"),
        ("run.hist latency.max<1s --duration 2s", 3, "give it with --interval"),
        ("run.hist latency.max<1s --duration 2s --interval 200us", 0, "verdict  pass"),
        ("run.hist latency.max<1s --duration 10s", 0, "not observed  could not check completeness"),
        ("run.hist latency.max<1s --duration 10s --interval 200us", 3, "cut short"),
        ("run.hist latency.max<1s --interval 200", 2, "--interval"),
        ("run.hist latency.max<1s --interval 0.5us", 2, "whole microseconds"),
        ("run.txt latency.max<1s --interval 200us", 2, "contradicts"),
        ("run.txt latency.max<1s latency.mean<10us", 1, "limit < 10 us: over by 6 us"),
        ("run.txt latency.p99<1s latency.max<1us", 1, "no distribution"),
        ("run.txt latency.p99<1s", 3, "no distribution"),
        ("run.txt latency.max<1s --duration 10s", 0, "verdict  pass"),
        ("run.txt latency.max<1s --duration 5m", 3, "of 300 s"),
        ("cut.txt latency.max<1s", 3, "cut.txt"),
        ("cut.txt retransmits<1", 3, "cut.txt"),
        ("run.hist share(latency>=2us)<1.1%", 0, "95 % bound 1.18 %"),
        ("run.hist share(latency>=2us)<1.1% --bound", 1, "the bound is over"),
        ("run.txt latency.mean<=copy:latency.mean/10 --baseline copy=slow.txt", 0, "= 20 to 20.1 us"),
        ("run.txt latency.mean<=copy:latency.mean/10 --baseline copy=cut.txt", 3, "baseline 'copy'"),
        ("run.txt latency.mean<=copy:latency.mean/10", 2, "--baseline copy=FILE"),
        ("run.txt", 2, "no limit given"),
        ("run.txt latency.max < 70us", 2, "in quotes"),
        ("cut.txt latency.max<70", 2, "no unit"),
        ("cut.txt latency.mx<70us", 2, "'latency.max'"),
        ("cut.txt banana<70us", 2, "no metric 'banana'"),
        ("absent.txt latency.max<1s", 2, "absent.txt"),
        (". latency.max<1s", 2, "directory"),
        ("run.txt latency.max<1s --duration 10", 2, "--duration"),
        ("run.txt latency.max<1s --unit MiB", 2, "unit of time"),
        ("run.txt latency.max<1s --where os=a", 2, "--budgets FILE and --test NAME"),
        (f"{FROM_FILE} test_jitter --where model=rk3568 --where virtual=false", 1, "(budgets.yaml:6)"),
        (f"{FROM_FILE} test_jitter --where model=rk3568", 0, "for lack of --where virtual="),
        (f"{FROM_FILE} test_jitter --where model=rk3658", 0, "no entry names model=rk3658"),
        (f"{FROM_FILE} test_jitter", 0, "budgets.yaml:1 (a general fall-back"),
        (f"{FROM_FILE} test_jitter latency.mean<1us", 1, "(command line)"),
        (f"{FROM_FILE} test_jiter latency.max<1s", 3, "did you mean 'test_jitter'"),
        (f"{FROM_FILE} test_jitter --where modle=a", 2, "did you mean 'model'"),
        (f"{FROM_FILE} test_jitter --where length=long", 2, "never 'long'"),
        (f"{FROM_FILE} test_jitter --where os=a --where os=b", 2, "twice"),
        (f"{FROM_FILE} test_jitter --where os", 2, "KEY=VALUE"),
        (f"{FROM_FILE} test_sizes", 2, "budgets.yaml:8: unknown where key 'size'"),
        (f"{FROM_FILE} test_sizes --where size=4", 0, "budgets.yaml:7 where size=4"),
        (f"{FROM_FILE} test_sizes --where size=5", 3, "no entry for test_sizes"),
    ],
)
def test_check(words, status, said):
    result = hilbench(f"check cyclictest {words}")
    assert said in result.output
    assert result.exit_code == status


def test_an_entry_with_nearly_the_tests_name_is_pointed_out():
    Path("budgets.yaml").write_text(BUDGETS + "- {test: test_jiter, limits: [latency.max < 1 us]}\n")
    assert "budgets.yaml:10 is for test_jiter" in hilbench(f"check cyclictest {FROM_FILE} test_jitter").output


@pytest.mark.parametrize(
    ("lost", "limit", "status"),
    [(5, "lost==0", 1), (5, "lost<8", 1), (5, "lost<=8", 3), (1, "lost==0", 3), (0, "lost==0", 3)],
)
def test_perf_tests_losses_fail_where_shown_and_never_pass_unseen(lost, limit, status):
    Path("log.json").write_text(perf_test_json(lost=lost))
    assert hilbench(f"check perf_test log.json {limit}").exit_code == status


def test_a_figure_that_is_shown_but_never_judged():
    Path("screen.txt").write_text(perf_test_tables().split("  run time\n")[-1])
    result = hilbench("show perf_test screen.txt latency.max")
    assert (result.exit_code, result.output.startswith("latency.max  ")) == (0, True)
    assert "note: shown but never judged: " in result.output
    assert hilbench("check perf_test screen.txt latency.max<1s").exit_code == 3


def test_an_unknown_tool():
    result = hilbench("check cyclicest run.txt latency.max<1s")
    assert (result.exit_code, "cyclictest" in result.output) == (2, True)


def test_show_json():
    result = hilbench("show cyclictest run.hist --json")
    metrics = json.loads(result.stdout)["metrics"]
    assert result.exit_code == 0
    assert metrics["latency.max"] == metrics["latency[0].max"] == {"value": 306, "unit": "us"}
    assert metrics["latency.count"] == {"value": 10000, "unit": ""}
    assert metrics["latency.p99.9"] == {"value": 2, "unit": "us"}


ADDED_READER = """\
from hilbench.extend import Check, Latency, Measurement, Series

def read(lines, hints):
    words = "".join(lines).split()
    checks = [Check(name="complete", passed=True, detail="")] if "whole" in words else []
    values = {"quotes": {"value": words.count(">")}} if ">" in words else {}
    series = [Series(count=0, min=0, mean=0, max=0)]
    latency = Latency(unit="us", series=series) if "idle" in words else None
    return Measurement(tool="words", values=values, latency=latency, checks=checks)
"""


@pytest.fixture
def added_reader(tmp_path, monkeypatch):
    Path("words_format.py").write_text(ADDED_READER)
    Path("words-1.dist-info").mkdir()
    Path("words-1.dist-info/METADATA").write_text("Name: words\nVersion: 1\n")
    Path("words-1.dist-info/entry_points.txt").write_text("[hilbench.formats]\nwords = words_format\n")
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("words_format", None)


@pytest.mark.parametrize(
    "command", ["check words a.txt quotes==1", "show words a.txt", "show words a.txt --json"]
)
@pytest.mark.parametrize(("text", "said"), [("> a\n", True), ("> whole\n", False)])
def test_a_duration_that_a_reader_ignores_is_said_to_be_unenforced(added_reader, command, text, said):
    Path("a.txt").write_text(text)
    result = hilbench(f"{command} --duration 12h")
    assert (result.exit_code, "--duration 12 h was not enforced" in result.stdout) == (0, said)


@pytest.mark.parametrize("command", ["check words a.txt latency.max<1s", "show words a.txt"])
@pytest.mark.parametrize("text", ["", "idle\n"])
def test_an_output_with_no_samples_is_invalid_whoever_reads_it(added_reader, command, text):
    Path("a.txt").write_text(text)
    result = hilbench(command)
    assert (result.exit_code, "no samples" in result.output) == (3, True)


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("run.txt", ["complete"]),
        ("run.txt --duration 10s", []),
        ("run.hist --duration 10s", ["complete"]),
        ("run.hist --duration 10s --interval 1ms", []),
    ],
)
def test_show_lists_the_checks_that_could_not_be_made(words, names):
    listed = json.loads(hilbench(f"show cyclictest {words} --json").stdout)["unobserved"]
    assert [each["name"] for each in listed] == names
    assert hilbench(f"show cyclictest {words}").stdout.count("\nnot observed: ") == len(names)


def test_show_named_metrics():
    result = hilbench("show cyclictest run.hist", "share(latency >= 2 us)")
    assert result.stdout.splitlines()[0] == "share(latency >= 2 us)  1 % (95 % bound 1.18 %)"


@pytest.mark.parametrize("words", ["cut.txt", "run.txt --duration 1h", "run.txt latency.p99"])
def test_show_gives_no_figures_that_cannot_be_believed(words):
    text, script = (hilbench(f"show cyclictest {words} {form}") for form in ("", "--json"))
    assert (text.exit_code, script.exit_code) == (3, 3)
    assert "latency.max  " not in text.output
    assert "invalid: " in text.output
    assert '"metrics": {},' in script.output


def test_a_fault_of_our_own_is_not_a_verdict_on_the_board(monkeypatch):
    monkeypatch.setattr("hilbench.cli.saved.read_file", lambda *_: 1 / 0)
    result = hilbench("check cyclictest run.txt latency.max<1s")
    assert (result.exit_code, "hilbench itself failed" in result.output) == (3, True)


@pytest.mark.parametrize("words", ["check cyclictest run.txt latency.max<1s", "show cyclictest run.txt"])
def test_starts_without_the_heavy_libraries(words):
    command = [sys.executable, "-X", "importtime", "-m", "hilbench.cli", *words.split()]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports.splitlines()}
    assert "hilbench" in packages
    assert not packages & {"labgrid", "pytest", "matplotlib", "scipy"}


def test_a_budget_entry_can_require_a_check(added_reader):
    Path("a.txt").write_text("5 us\n")
    Path("b.yaml").write_text("- {test: test_a, require: [complete], limits: [latency.max < 1 s]}")
    result = hilbench("check words a.txt --budgets b.yaml --test test_a")
    assert (result.exit_code, "requires the check 'complete'" in result.output) == (3, True)
