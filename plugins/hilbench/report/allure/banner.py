"""Failures and ungated metrics in words, above the first page. Allure's own overview only counts tests."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby
from operator import itemgetter

from hilbench.history.wording import ungated_headline
from hilbench.report.allure.results import AllureResult
from hilbench.report.allure.run_files import WAIVED
from hilbench.report.judged_test import CATEGORIES
from hilbench.text import count

UNGATED_LABEL = "hilbench.ungated"
"""How many of a test's metrics were to be gated on their history, and were not."""
_MOST_TESTS, _MOST_LINES, _LONGEST_LINE = 5, 6, 400
_COLOURS = {"failed": "#e03535", "broken": "#d98200", WAIVED: "#9a5bd1"}
_FRAME = """<style>
#hilbench {position: relative; z-index: 10; max-height: 55vh; overflow: auto; padding: 4px 20px;
    font: 15px/1.4 system-ui, sans-serif; color: #1c2430; background: #f7f8fa; border-bottom: 1px solid #8886}
#hilbench p {margin: 8px 0; padding-left: 12px; border-left: 5px solid #888}
#hilbench b, #hilbench th, #hilbench summary, #hilbench td:first-child {font-weight: 700}
#hilbench summary {display: list-item; margin: 6px 0; cursor: pointer}
#hilbench table {border-collapse: collapse; font-size: 13px}
#hilbench th, #hilbench td {padding: 2px 14px 2px 0; border-bottom: 1px solid #8883; text-align: left}
#hilbench td {vertical-align: middle} #hilbench td:nth-child(n+5) {white-space: nowrap}
#hilbench svg {display: block}
#hilbench .pass {color: #23803a} #hilbench .fail {color: #d02c2c}
#hilbench .invalid {color: #b56d00} #hilbench .waived {color: #9a5bd1}
</style><div id="hilbench">%s</div><script>
setInterval(() => { document.getElementById("hilbench").hidden = location.hash.length > 2; }, 100);
</script>"""


def banner(results: Iterable[AllureResult], below: str = "") -> str:
    """`below` is HTML. Of a test that was tried again, only the last attempt counts, as in Allure."""
    latest: dict[str, tuple[int, int, str, int]] = {}
    for result in results:
        fields = result.fields
        ungated = int(result.label(UNGATED_LABEL) or 0)
        rank = {"failed": 0, "broken": 1}.get(fields.get("status", ""), 2)
        attempt = (int(fields.get("stop", 0)), rank, _paragraph(result), ungated)
        key = str(fields.get("historyId", result.path))
        latest[key] = max(attempt, latest.get(key, attempt))
    paragraphs = [
        text for _, _, text, _ in sorted(latest.values(), key=lambda each: (each[1], each[0])) if text
    ]
    if len(paragraphs) > _MOST_TESTS:
        paragraphs[_MOST_TESTS:] = [f"<p>and {len(paragraphs) - _MOST_TESTS} more, under Categories</p>"]
    if ungated := sum(attempt[3] for attempt in latest.values()):
        paragraphs.insert(0, f"<p><b>{ungated_headline(ungated)}</b><br>Each test's page says why.</p>")
    return _FRAME % ("".join(paragraphs) + below) if paragraphs or below else ""


def left_out(lacking: Sequence[tuple[str, str]]) -> str:
    """Of each test that was skipped for a feature, the reason and the name."""
    if not lacking:
        return ""
    items = "".join(
        f"<li><b>{escape(reason)}</b><br>{escape(', '.join(name for _, name in tests))}</li>"
        for reason, tests in groupby(sorted(lacking), key=itemgetter(0))
    )
    title = f"Not in this report: {count(len(lacking), 'test')} that a board lacks the features for"
    return f"<details><summary>{title}</summary><ul>{items}</ul></details>"


def _paragraph(result: AllureResult) -> str:
    lines = str(result.fields.get("statusDetails", {}).get("message", "")).splitlines()
    category = lines[0].partition(" on ")[0] if lines else ""
    colour = _COLOURS.get(result.fields.get("status", "")) or _COLOURS.get(category)
    if colour is None:
        return ""
    name = str(result.fields.get("name")).removesuffix(" (virtual)")
    title = f"{lines.pop(0)}: {name}" if category in (*CATEGORIES, WAIVED) else result.fields.get("name")
    body = "".join(f"<br>{escape(line[:_LONGEST_LINE])}" for line in lines[:_MOST_LINES])
    return f'<p style="border-color: {colour}"><b>{escape(str(title))}</b>{body}</p>'
