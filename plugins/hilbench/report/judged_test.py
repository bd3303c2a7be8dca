"""All that hilbench knows about one test. Every output is a view of it."""

from typing import Literal

from hilbench.budget.judgement import WAIVED, Finding, Judgement, Verdict
from hilbench.measurement.model import Model
from hilbench.measurement.record import Record
from hilbench.text import escaped, unescaped

VIRTUAL = "virtual board: these figures describe the host, not any hardware"
MEASURE_ONLY = "--hil-measure-only: nothing was judged against a budget"
FALLBACK = "general fall-back budget, not tuned to this board"
EXPLAIN_HINT = "to look for the cause, run the test again with --hil-explain"
CATEGORIES = OVER_BUDGET, REGRESSION, INVALID, LAB_FAULT, CRASH = (
    "Over budget",
    "Regression",
    "Invalid measurement",
    "Lab fault",
    "Software crash",
)


class JudgedTest(Model):
    test: str
    """Its name with its class, without the board."""
    nodeid: str = ""
    board: str | None
    verdict: Verdict | Literal["measure-only"]
    cause: str = ""
    """Why it is not green."""
    virtual: bool = False
    measure_only: bool = False
    records: tuple[Record, ...] = ()
    judgements: tuple[Judgement, ...] = ()
    lab_fault: bool = False
    """It is invalid because a board or an instrument failed, not the measurement."""
    expected: bool = False
    """It failed as its xfail mark or its waivers foresaw, so pytest does not count it."""
    waived: bool = False
    """Waivers in the budget file cover all that failed."""
    rerun: str = ""
    """The shell command that runs just this test again."""
    folder: str = ""
    """Of the test's file."""
    crashed: bool = False
    """The software under test, or a candidate kernel, crashed."""
    warnings: tuple[str, ...] = ()
    """Slips that may have left it a laxer budget than was meant."""

    @property
    def label(self) -> str:
        """The verdict as outputs show it."""
        return WAIVED if self.waived else self.verdict

    @property
    def category(self) -> str | None:
        """One of `CATEGORIES`, or None for a test that is green."""
        if self.verdict == "invalid":
            return CRASH if self.crashed else LAB_FAULT if self.lab_fault else INVALID
        if self.verdict != "fail":
            return None
        regressed = any(not d.waived for judgement in self.judgements for d in judgement.regressions)
        broken = any(f.label == "fail" for judgement in self.judgements for f in judgement.findings)
        return REGRESSION if regressed and not broken else OVER_BUDGET

    @property
    def where(self) -> str:
        """The physical board, and whether it is one."""
        known = [fact for record in self.records[:1] for fact in (record.board.place, record.board.os)]
        known = [fact for fact in known if fact != self.board] + (["virtual"] if self.virtual else [])
        remarks = ", ".join(filter(None, known))
        return (self.board or "no board") + (f" ({remarks})" if remarks else "")

    def findings_of(self, record: Record) -> list[Finding]:
        return [finding for judgement in self.judgements_of(record) for finding in judgement.findings]

    def judgements_of(self, record: Record) -> list[Judgement]:
        return [judgement for judgement in self.judgements if judgement.records[:1] == (record.id,)]

    @property
    def caveats(self) -> list[str]:
        """What holds for all of the test's figures."""
        return [text for text, holds in ((VIRTUAL, self.virtual), (MEASURE_ONLY, self.measure_only)) if holds]

    @property
    def notes(self) -> list[str]:
        notes = [titled(record, note) for record in self.records for note in record.measurement.notes]
        notes += [f"{FALLBACK} ({j.entry})" for j in self.judgements if j.fallback]
        notes += [
            d.message for j in self.judgements for d in j.drifts if d.status in ("too-short", "too-noisy")
        ]
        if self.expected:
            notes += [f"{WAIVED if self.waived else 'expected to fail (xfail)'}, so it does not fail the run"]
        notes += [f"warning: {warning}" for warning in self.warnings]
        return list(dict.fromkeys(notes))


def without_board(name: str, board: str | None) -> str:
    """A test's name, for `JudgedTest.test`."""
    for spelling in dict.fromkeys((board, escaped(board))) if board else ():
        name = name.replace(f"[{spelling}]", "").replace(f"-{spelling}]", "]")
    return unescaped(name)


def titled(record: Record, text: str) -> str:
    """Tells a test's measurements apart."""
    return f"{record.name}: {text}" if record.name else text
