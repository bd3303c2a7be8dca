"""A run as Markdown, for GitHub's step summary or a merge request: first what is wrong, then the rest."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from urllib.parse import quote

from hilbench.budget.judgement import WAIVED
from hilbench.history.wording import ungated_headline
from hilbench.measurement.record import RECORDED
from hilbench.report.alerts import Alert, alerts, is_web_address
from hilbench.report.judged_test import (
    CATEGORIES,
    CRASH,
    INVALID,
    LAB_FAULT,
    MEASURE_ONLY,
    OVER_BUDGET,
    REGRESSION,
    VIRTUAL,
    JudgedTest,
)
from hilbench.report.past import Past
from hilbench.report.rows import rows
from hilbench.report.unobserved import UnobservedChecks
from hilbench.text import count

_LONGEST = 60_000
"""Bytes. GitHub refuses a comment of more than 65,536 characters."""
_LONGEST_TEXT = 600
_MOST_ALERTS = 6
_HEADINGS = "| test | board | metric | value | limit | headroom | verdict |\n" + "| --- " * 7 + "|"
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\ud800-\udfff]")
_MARKUP = re.compile(r"[\\`*\[\]|~$!#]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", re.IGNORECASE)
# The word joiner keeps a name from becoming a mention.
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "@": "@&#8288;"})
_PLURALS = {CRASH: f"{CRASH}es", **{kind: f"{kind}s" for kind in (REGRESSION, INVALID, LAB_FAULT)}}
_GATE_GAPS = {
    "too-short": "Too little history: {} of the metrics are not gated yet.",
    "too-noisy": "Too noisy to tell: {} of the metrics are far worse than before.",
    "blunt": "Noisy or few runs: {} of the metrics would fail only if far worse.",
}
_CAVEATS = {
    VIRTUAL: "Figures from a board marked *virtual* describe the host, not any hardware.",
    MEASURE_ONLY: "`--hil-measure-only`: nothing was judged against a budget.",
}


class _Part:
    """Takes blocks until its share of the length is used up, so memory stays flat too."""

    def __init__(self, share: float) -> None:
        self._room, self._left_out = _LONGEST * share, 0
        self.blocks: list[str] = []

    def add(self, block: str) -> None:
        self._room -= len(block.encode(errors="replace")) + 2
        if self._room >= 0:
            self.blocks.append(block)
        else:
            self._left_out += 1

    @property
    def remainder(self) -> list[str]:
        return [f"{self._left_out} more did not fit here; the report has them all."] if self._left_out else []


def summary(
    tests: Iterable[JudgedTest],
    past: Past,
    facts: Mapping[str, str],
    remarks: Sequence[str],
    skipped: int = 0,
) -> str:
    """`remarks` say what else kept the run from passing."""
    counts: Counter[str] = Counter(skipped=skipped)
    caveats: dict[str, None] = {}
    slips: list[str] = []
    unobserved, unobserved_part = UnobservedChecks(), _Part(0.05)
    failures, invalid, waived, table, notes = map(_Part, (0.35, 0.15, 0.05, 0.3, 0.1))
    for judged in tests:
        kind = judged.category or ("measured only" if judged.measure_only else "passed")
        counts[WAIVED if judged.waived else "failed as expected" if judged.expected else kind] += 1
        caveats |= dict.fromkeys(judged.caveats)
        counts[RECORDED] += any(record.is_recorded for record in judged.records)
        unobserved.add(judged)
        if judged.waived or (judged.category and not judged.expected):
            part = waived if judged.waived else failures if judged.verdict == "fail" else invalid
            part.add("\n".join(_failure(judged, alerts(judged, past))))
        table.add("\n".join(_line(judged.test, judged.where, *row[:5]) for row in rows(judged)))
        drifts = [drift for judgement in judged.judgements for drift in judgement.drifts]
        blunt = [drift.message for drift in drifts if drift.is_blunt]
        ungated = [drift for drift in drifts if not drift.is_gated]
        slips += [drift.message for drift in ungated if drift.status == "unknown-branch"]
        counts.update(ungated=len(ungated), blunt=len(blunt))
        counts.update(drift.status for drift in ungated)
        for note in (*judged.notes, *blunt):
            notes.add(f"- On {text(f'{judged.where}, {judged.test}: {note}')}")
    blocks = [_title(counts, remarks), _provenance(facts), *(f"**{text(each)}.**" for each in remarks)]
    blocks += [f"> {_CAVEATS[caveat]}" for caveat in caveats]
    if counts[RECORDED]:
        blocks.append(f"> Figures in {count(counts[RECORDED], 'test')} were {RECORDED}; the notes name them.")
    if slips:  # one name, so the first tells it all
        blocks.append(f"> Unknown baseline branch: {text(slips[0])}")
    blocks += [f"> {words.format(counts[kind])}" for kind, words in _GATE_GAPS.items() if counts[kind]]
    for line in unobserved.lines():
        unobserved_part.add(f"> Not observed: {text(line)}")
    for part in (failures, invalid, waived, unobserved_part):
        blocks += [*part.blocks, *part.remainder]
    blocks += _folded("All limits", [_HEADINGS], table) + _folded("Notes", [], notes)
    return "\n\n".join(filter(None, blocks)) + "\n"


def text(words: str) -> str:
    """Safe anywhere but at the start of a line."""
    short = words if len(words) <= _LONGEST_TEXT else f"{words[:_LONGEST_TEXT]}…"
    return _MARKUP.sub(r"\\\g<0>", _CONTROL.sub(" ", short).strip()).translate(_ENTITIES)


def _title(counts: Counter[str], remarks: Sequence[str]) -> str:
    known = (*CATEGORIES, WAIVED, "failed as expected", "passed", "measured only", "skipped")
    kinds = [kind for kind in known if counts[kind]]
    words = [f"{counts[k]} {_PLURALS.get(k, k) if counts[k] > 1 else k}".lower() for k in kinds]
    if counts["ungated"]:
        words.append(ungated_headline(counts["ungated"]))
    mark = (
        "❌"
        if set(kinds) & {OVER_BUDGET, REGRESSION, CRASH}
        else "✅"
        if set(kinds) - {"skipped"} == {"passed"} and not remarks and not counts["ungated"]
        else "⚠️"
    )
    return f"## {mark} hilbench: {', '.join(words) or 'nothing was measured'}"


def _provenance(facts: Mapping[str, str]) -> str:
    parts = [f"{name.title()} {text(facts[name])}" for name in ("commit", "branch") if facts.get(name)]
    return " · ".join(filter(None, (*parts, _link("CI job", facts.get("link", "")))))


def _failure(judged: JudgedTest, found: Sequence[Alert]) -> Iterator[str]:
    title = WAIVED.capitalize() if judged.waived else judged.category
    yield f"### {title}: {text(judged.test)} on {text(judged.where)}\n"
    for alert in found[:_MOST_ALERTS]:
        yield f"- **{text(alert.what)}**"
        for name, answer in alert.answers:
            job = _link("its job", alert.link) if name == "Since" else ""
            yield f"  - {name}: {text(answer)}{job and ', '}{job}"
    if len(found) > _MOST_ALERTS:
        yield f"- and {len(found) - _MOST_ALERTS} more"
    if judged.rerun:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", judged.rerun))])
        yield f"\n{fence}sh\n{judged.rerun}\n{fence}"


def _line(*cells: str) -> str:
    return f"| {' | '.join(map(text, cells))} |"


def _link(title: str, address: str) -> str:
    return f"[{title}]({quote(address, safe=':/?#=&%+@,;')})" if is_web_address(address) else ""


def _folded(title: str, head: list[str], part: _Part) -> list[str]:
    body = ["\n".join([*head, *part.blocks]), *part.remainder]
    return [f"<details><summary>{title}</summary>", *body, "</details>"] if part.blocks else part.remainder
