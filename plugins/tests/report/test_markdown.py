"""The Markdown summary, as a CommonMark renderer with tables reads it."""

import re
from html import unescape

import pytest
from markdown_it import MarkdownIt

from hilbench.report.markdown import summary
from hilbench.report.past import Past
from support import history
from support.accounts import account, record

OURS = {"h2", "h3", "p", "ul", "li", "strong", "pre", "code", "details", "summary"}
TABLE = {"table", "thead", "tbody", "tr", "th", "td"}


def render(*accounts, facts=None, remarks=()):
    text = summary(accounts, Past(None), facts or {}, remarks)
    return text, MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)


@pytest.mark.parametrize(
    "words",
    [
        "<script>alert(1)</script></details>",
        "a|b \\| c\\",
        "[x](javascript:alert(1)) ![y](z)",
        "`a` *b* _c_ __d__ ~~e~~ $f$ &amp; #",
        "one\n\n# two\n```",
        "@someone www.example.invalid",
    ],
)
def test_text_from_a_board_a_test_or_a_branch_stays_text(words):
    hostile = account(record(90, words), test=words, board=words, rerun=words)
    _, html = render(hostile, facts={"branch": words, "link": f"javascript:{words}"})
    assert set(re.findall(r"<(\w+)", html)) == OURS | TABLE
    cells = [unescape(cell).replace("\u2060", "") for cell in re.findall("<td>(.*?)</td>", html)]
    plain = words.replace("\n", " ")
    assert cells == [plain, plain, f"{plain}: latency.max", "90 us", "< 70 us", "-28.6 %", "fail"]
    assert unescape(re.search(r"<code[^>]*>(.*)\n</code>", html, re.DOTALL)[1]) == words


def test_only_a_run_that_passed_looks_green():
    passed = account(record(5))
    measured = account(measure_only=True, verdict="measure-only")
    titles = [
        render(*accounts, remarks=remarks)[0].splitlines()[0]
        for accounts, remarks in [([passed], ()), ([passed], ["interrupted"]), ([measured], ()), ([], ())]
    ]
    assert titles == [
        "## ✅ hilbench: 1 passed",
        "## ⚠️ hilbench: 1 passed",
        "## ⚠️ hilbench: 1 measured only",
        "## ⚠️ hilbench: nothing was measured",
    ]


def test_an_expected_failure_is_neither_green_nor_among_the_failures():
    text, _ = render(account(record(90), expected=True), account(record(5)))
    assert text.startswith("## ⚠️ hilbench: 1 failed as expected, 1 passed")
    assert ("###" in text, "xfail" in text) == (False, True)


def test_a_far_worse_figure_that_noise_could_explain_is_in_the_title(tmp_path):
    past = history.Past(tmp_path / "history.db")
    judgements = [past.run(value) for value in (60, 140, 80, 120, 300)]
    text, _ = render(account(record(5)).model_copy(update={"judgements": (judgements[-1],)}))
    assert text.startswith("## ⚠️ hilbench: 1 passed, 1 metric not gated")
    assert ("Too noisy to tell: 1 of the metrics" in text, "Too little history" in text) == (True, False)
    assert "300 us against" in text


def test_a_gate_that_is_too_blunt_to_say_much_is_named(tmp_path):
    past = history.Past(tmp_path / "history.db")
    judgements = [past.run(value) for value in (60, 140, 80, 120, 100)]
    text, _ = render(account(past.records[-1]).model_copy(update={"judgements": (judgements[-1],)}))
    assert "Noisy or few runs: 1 of the metrics" in text
    assert "a regression begins at" in text


def test_a_large_run_fits_a_comment_and_keeps_its_last_failure():
    text, _ = render(*[account(record(5), test="x" * 200)] * 500, account(record(90), test="test_last"))
    assert len(text) < 65_536
    assert "### Over budget: test_last on dut" in text
    assert "more did not fit" in text


def test_crashes_make_the_title_red():
    crashes = [account(test=name, verdict="invalid", crashed=True) for name in ("test_a", "test_b")]
    assert summary(crashes, Past(None), {}, []).startswith("## ❌ hilbench: 2 software crashes\n")
