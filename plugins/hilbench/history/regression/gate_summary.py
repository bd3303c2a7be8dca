"""What the gate did in one run, for the terminal: above all, what it could not do."""

import json
from collections import Counter
from collections.abc import Iterator

from hilbench.budget.judgement import Drift
from hilbench.history.wording import printable

_LISTED = 10


class GateSummary:
    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._gaps: list[str] = []

    def add(self, judged: str) -> None:
        document = json.loads(judged)
        for judgement in document["judgements"]:
            for drift in map(Drift.model_validate, judgement["drifts"]):
                self._counts[drift.status] += 1
                if not drift.is_gated:
                    self._gaps.append(f"{document['test']}: {drift.message}")
                elif drift.is_blunt:
                    self._gaps.append(f"{document['test']}: noisy or few runs: {drift.message}")

    @property
    def ungated(self) -> int:
        return self._counts["too-short"] + self._counts["unknown-branch"]

    def lines(self, run: str, everything: bool) -> Iterator[tuple[str, bool]]:
        """Each with whether it is a warning."""
        steady, regressed = self._counts["steady"], self._counts["regression"]
        lack = "an unknown baseline branch" if self._counts["unknown-branch"] else "too little history"
        yield (
            f"regression gate: {regressed} regressed, {steady} steady, {self.ungated} with {lack}",
            bool(regressed or self.ungated or not steady),
        )
        listed = self._gaps if everything else self._gaps[:_LISTED]
        yield from ((printable(gap), True) for gap in listed)
        if len(listed) < len(self._gaps):
            yield f"and {len(self._gaps) - len(listed)} more; -v lists them all", True
        if regressed and run:
            yield f"if the change is intended: hilbench history accept {run}", False
