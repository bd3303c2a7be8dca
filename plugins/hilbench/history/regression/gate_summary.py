"""What the gate did in one run, for the terminal: above all, what it could not do."""

import json
from collections import Counter
from collections.abc import Iterator

from hilbench.budget.judgement import Drift

_LISTED = 4


class GateSummary:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._far_worse: list[str] = []
        self._not_gated: list[str] = []
        self._noisy: list[str] = []

    def add(self, judged: str) -> None:
        document = json.loads(judged)
        for judgement in document["judgements"]:
            for drift in map(Drift.model_validate, judgement["drifts"]):
                self._counts[drift.status] += 1
                if drift.status == "too-noisy":
                    self._far_worse.append(f"{document['test']}: {drift.message}")
                elif not drift.is_gated:
                    self._not_gated.append(f"{document['test']}: {drift.message}")
                elif drift.is_blunt:
                    self._noisy.append(f"{document['test']}: noisy or few runs: {drift.message}")

    @property
    def ungated(self) -> int:
        return self._counts["too-short"] + self._counts["unknown-branch"] + self._counts["too-noisy"]

    @property
    def regressed(self) -> int:
        return self._counts["regression"]

    def lines(self, everything: bool) -> Iterator[tuple[str, bool]]:
        """Each with whether it is a warning."""
        steady, regressed = self._counts["steady"], self.regressed
        lack = "an unknown baseline branch" if self._counts["unknown-branch"] else "too little history"
        noisy = self._counts["too-noisy"]
        yield (
            f"regression gate: {regressed} regressed, {steady} steady, {self.ungated - noisy} with {lack}"
            + (f", {noisy} far worse but too noisy to tell" if noisy else ""),
            bool(regressed or self.ungated or not steady),
        )
        yield from ((line, True) for line in self._far_worse)
        gaps = self._not_gated + self._noisy
        listed = gaps if everything else gaps[:_LISTED]
        yield from ((gap, True) for gap in listed)
        if len(listed) < len(gaps):
            yield f"and {len(gaps) - len(listed)} more; -v lists them all", True
