"""Failures and ungated metrics in words, above the first page. Allure's own overview only counts tests."""

from collections.abc import Iterable
from html import escape

from hilbench.history.wording import ungated_headline
from hilbench.report.allure.results import AllureResult
from hilbench.report.allure.run_files import WAIVED
from hilbench.report.judged_test import CATEGORIES

UNGATED_LABEL = "hilbench.ungated"
"""How many of a test's metrics were to be gated on their history, and were not."""
_MOST_TESTS, _MOST_LINES, _LONGEST_LINE = 5, 6, 400
_COLOURS = {"failed": "#e03535", "broken": "#d98200", WAIVED: "#9a5bd1"}
_FRAME = """<style>
#hilbench {position: relative; z-index: 10; max-height: 45vh; overflow: auto; padding: 4px 20px;
    font: 15px/1.4 system-ui, sans-serif; color: #1c2430; background: #fff6f5; border-bottom: 1px solid #8886}
#hilbench p {margin: 8px 0; padding-left: 12px; border-left: 5px solid #888}
#hilbench b {font-weight: 700}
</style><div id="hilbench">%s</div><script>
setInterval(() => { document.getElementById("hilbench").hidden = location.hash.length > 2; }, 100);
</script>"""


def banner(results: Iterable[AllureResult]) -> str:
    """Of a test that was tried again, only the last attempt counts, as in Allure."""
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
    return _FRAME % "".join(paragraphs) if paragraphs else ""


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
