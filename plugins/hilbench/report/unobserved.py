"""The checks that could not be made, gathered so that a run shows each once."""

from hilbench.measurement.measurement import Unobserved
from hilbench.report.judged_test import JudgedTest

WORD = "not observed"


class UnobservedChecks:
    def __init__(self) -> None:
        self._boards: dict[Unobserved, set[str]] = {}

    def add(self, judged: JudgedTest) -> None:
        for record in judged.records:
            for check in record.measurement.unobserved:
                self._boards.setdefault(check, set()).add(record.board.place or record.board.name)

    def lines(self) -> list[str]:
        """Sorted, since tests end in any order under xdist."""
        return sorted(
            f"{check.name} (on {', '.join(sorted(boards))}): {check.detail}"
            for check, boards in self._boards.items()
        )


def unobserved_in(judged: JudgedTest) -> list[str]:
    """One test's own."""
    checks = UnobservedChecks()
    checks.add(judged)
    return checks.lines()
