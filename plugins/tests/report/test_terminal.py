"""The summary at the end of a run: its order, what it leaves out, and its width."""

import re
from types import SimpleNamespace

import pytest

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.history.wording import FIND_IT
from hilbench.measurement.catalogue import UNPROVEN
from hilbench.measurement.measurement import Unobserved
from hilbench.measurement.record import RECORDED
from hilbench.plugin.progress import write_wrapped
from hilbench.report.judged_test import EXPLAIN_HINT, FALLBACK, MEASURE_ONLY, VIRTUAL, JudgedTest
from hilbench.report.terminal import Table
from support.accounts import account, record
from support.places import target

LIMITS = ("latency.count == 1000", "latency.mean < 1 ms", "latency.max < 100 us")


def judged(name, latency=10, notes=(), measurement=None, limits=LIMITS, fallback=False, **fields):
    one = record(latency, measurement)
    one = one.model_copy(update={"measurement": one.measurement.with_notes(*notes)})
    judgement = judge(one.measurement, [parse_limit(text, "budgets.yaml:3") for text in limits])
    judgement = judgement.model_copy(update={"records": (one.id,), "fallback": fallback})
    known = {"board": "dut", "verdict": judgement.verdict, "cause": str(judgement.error() or "")}
    return JudgedTest(test=name, records=[one], judgements=[judgement], **known | fields)


def passes(number, **fields):
    return [judged(f"test_{n}", latency=n, **fields) for n in range(1, number + 1)]


def shown(tests, width=300, verbose=False):
    table = Table()
    for order, test in enumerate(tests):
        table.add(test, order)
    return [line for line, _ in table.lines(width, verbose)]


def passed_rows(lines):
    return [" ".join(line.split()) for line in lines if line.endswith(" pass")]


def test_what_is_not_green_comes_first_with_every_limit_and_its_cause():
    waived = judged("test_waived", 150, waived=True, expected=True)
    lost = JudgedTest(test="test_lost", board="dut", verdict="invalid", cause="dut did not come up")
    lines = shown([*passes(20), waived, lost, judged("test_late", 200)])
    first_part = lines[: next(n for n, line in enumerate(lines) if line.startswith("20 passed"))]
    names = [line.split()[0] for line in first_part[1 : first_part.index("")]]
    assert names == ["test_late"] * 3 + ["test_lost"] + ["test_waived"] * 4
    text = "\n".join(first_part)
    assert "test_late on dut: latency.max is 200 us, limit < 100 us" in text
    assert "test_lost on dut: dut did not come up" in text
    assert "test_waived on dut: waived, so it does not fail the run" in text


def test_a_few_passed_tests_show_every_limit():
    assert len(passed_rows(shown(passes(5)))) == 5 * len(LIMITS)


def test_more_show_their_tightest_limit():
    assert passed_rows(shown(passes(12))) == [
        f"test_{n} dut latency.max {n} us < 100 us {100 - n} % pass" for n in range(1, 13)
    ]


def test_of_many_only_the_closest_to_a_limit_are_shown_unless_verbose():
    lines = shown(passes(60))
    assert lines[0].startswith("60 passed; the 10 that are closest to a limit")
    assert [row.split()[0] for row in passed_rows(lines)] == [f"test_{n}" for n in range(60, 50, -1)]
    assert len(passed_rows(shown(passes(60), verbose=True))) == 60 * len(LIMITS)


def test_the_brief_form_keeps_all_that_changes_what_a_pass_means():
    caveats = [f"{UNPROVEN}: no trace", f"{RECORDED}: wake", "Warning: /scan was silent", "it is simulated"]
    blind = record(1)
    unseen = blind.measurement.with_checks(Unobserved(name="no throttling", detail="no sensor"))
    least_tight = [
        *(judged(f"test_copy[{n}]", 1, caveats) for n in range(5)),
        judged("test_general", 1, ["the winner is 12"], fallback=True, board="sim", virtual=True),
        account(blind.model_copy(update={"measurement": unseen})),
    ]
    text = "\n".join(shown([*passes(30), *least_tight]))
    for said in (*caveats, FALLBACK, f"sim: {VIRTUAL}", "not observed: no throttling (on dut): no sensor"):
        assert text.count(said) == 1
    assert f"{', '.join(f'test_copy[{n}]' for n in range(5))} on dut: {UNPROVEN}" in text
    assert ("the winner" in text, "-v shows 1 more note " in text) == (False, True)
    assert "test_general on sim: the winner is 12" in shown([*passes(30), *least_tight], verbose=True)


@pytest.mark.parametrize("prefix", ["base: ", "in window 3: "])
def test_the_brief_form_keeps_them_for_one_side_or_one_window_too(prefix):
    notes = [f"{prefix}Warning: /scan was silent", f"{prefix}{UNPROVEN}: no trace"]
    lines = shown([*passes(30), *(judged(f"test_{n}", 1, notes) for n in "abcd")])
    assert lines[-2:] == [f"4 tests on dut: {notes[0]}", f"test_a, test_b, test_c, test_d on dut: {notes[1]}"]


def test_figures_that_were_only_measured_are_all_shown():
    tests = [
        JudgedTest(
            test=f"test_{n}", board="dut", verdict="measure-only", measure_only=True, records=[record(n)]
        )
        for n in range(1, 31)
    ]
    lines = shown(tests)
    assert [line.split()[3] for line in lines if " latency.max " in line] == [str(n) for n in range(1, 31)]
    assert lines[-1] == f"dut: {MEASURE_ONLY}"


def test_a_repeated_note_is_shown_once_with_exactly_what_it_is_about():
    tests = [
        *(judged(name, notes=["same"], board=board) for name in ("test_a", "test_b") for board in "xy"),
        judged("test_c", notes=["same", "own"], board="x", measurement="loan"),
    ]
    assert shown(tests)[-2:] == ["test_a, test_b on x, y; test_c (loan) on x: same", "test_c on x: loan: own"]
    assert shown(passes(4, notes=["same"]))[-1] == "4 tests on dut: same"
    assert shown(passes(4, notes=["same"]), verbose=True)[-1] == "test_1, test_2, test_3, test_4 on dut: same"


def test_long_advice_is_shown_once_and_each_finding_stays():
    advice = "Raise the limit. " * 10
    causes = {"a": f"a was refused. {advice}", "b": f"b was refused. {advice}", "c": f"c ended. {advice}Now."}
    lines = shown(
        JudgedTest(test=f"test_{n}", board="dut", verdict="invalid", cause=cause)
        for n, cause in causes.items()
    )
    assert [line for line in lines if ": " in line] == [
        f"test_a on dut: {causes['a']}",
        "test_b on dut: b was refused. The rest is as for test_a on dut.",
        f"test_c on dut: {causes['c']}",
    ]


def test_a_command_to_copy_stays_on_one_line():
    command = "hilbench bisect 1a2b3c4d 9f8e7d6c --metric latency.max -- --lg-env places/lab.yaml -k late"
    lines = shown([judged("test_late", 200, cause=f"it regressed{FIND_IT} {command}")], width=60)
    assert lines[-2:] == ["test_late on dut: it regressed; find it with:", f"  {command}"]


def test_a_repeated_cause_or_hint_is_shown_once():
    lost = [JudgedTest(test=f"test_{n}", board="dut", verdict="invalid", cause="no login") for n in "abcd"]
    late = [judged(f"test_{n}", n, cause=f"{n} us is late\n{EXPLAIN_HINT}") for n in (200, 300)]
    assert shown([*lost, *late])[-4:] == [
        "test_200 on dut: 200 us is late",
        "test_300 on dut: 300 us is late",
        "test_a, test_b, test_c, test_d on dut: no login",
        f"test_200, test_300 on dut: {EXPLAIN_HINT}",
    ]


@pytest.mark.parametrize("width", [40, 60, 80, 100, 120])
def test_it_fits_the_width_and_loses_nothing(width):
    name = "TestTransports::test_message_sizes[intra-process-reliable-1048576]"
    limits = ["share(latency >= 70 us) < 0.5 %", "latency.mean < 20 us"]
    late = judged(name, 45, ["a long note " * 20], "zero-copy", limits, board="rk3568-bench-1", virtual=True)
    lines = shown([late, *passes(3)], width)
    assert max(map(len, lines)) <= width
    for whole in ("45 us", "< 20 us", "-125 %", "< 0.5 %", "fail"):
        assert any(whole in line for line in lines[: lines.index("")]), whole
    for text in (name, late.cause, VIRTUAL, "a long note " * 20):
        assert "".join(text.split()) in "".join("".join(lines).split())
    assert not any(re.match(r" *(us|ms|%)\b", line) or line.endswith("<") for line in lines)


def test_a_wrapped_item_of_a_list_keeps_its_indent():
    lines = []
    config = SimpleNamespace(get_terminal_writer=lambda: SimpleNamespace(fullwidth=20))
    write_wrapped(
        SimpleNamespace(config=config, write_line=lines.append), "  tests/test_long.py::test_it on dut"
    )
    assert lines == ["  tests/test_long.py::test_it", "    on dut"]


CHINESE = """
import pytest

@pytest.mark.parametrize("load", ["空闲", "满载"])
def test_调度延迟(board, budget, load):
    result = board.record({"wake": "3 ms" if load == "空闲" else "7 ms"}, name="相机")
    budget.check(result, "wake < 5 ms")
"""


def test_a_run_prints_chinese_names_as_they_are_and_keeps_its_node_ids(project):
    project.place(板一=target())
    project.write("test_it.py", CHINESE)
    run = project.run("-n1", "--hil-markdown=summary.md")
    assert run.verdicts == {
        r"test_调度延迟[\u7a7a\u95f2-\u677f\u4e00]": "pass",
        r"test_调度延迟[\u6ee1\u8f7d-\u677f\u4e00]": "fail",
    }
    summary = run.output.partition("= hilbench =")[2].partition("short test summary")[0]
    assert re.search(r"^test_调度延迟\[满载\]  板一 +相机: wake +7 ms +< 5 ms +-40 % +fail$", summary, re.M)
    assert "\\u" not in summary
    markdown = (project.folder / "summary.md").read_text()
    assert r"### Over budget: test_调度延迟\[满载\] on 板一" in markdown
    assert r"\u6ee1\u8f7d-\u677f\u4e00]'" in markdown  # in the command that runs it again
