"""The checks that could not be made, gathered so that a run shows each once."""

import re

from hilbench.report.judged_test import JudgedTest

WORD = "not observed"
_OF_A_PEER = re.compile(r"on the peer (.+?), (.*)", re.DOTALL)


class UnobservedChecks:
    def __init__(self) -> None:
        self._boards: dict[tuple[str, str], dict[str, str]] = {}
        """For each check and reason, how to name each board."""

    def add(self, judged: JudgedTest) -> None:
        for record in judged.records:
            for check in record.measurement.unobserved:
                if peer := _OF_A_PEER.fullmatch(check.detail):
                    boards = self._boards.setdefault((check.name, peer[2]), {})
                    boards.setdefault(peer[1], f"the peer {peer[1]}")
                else:
                    board = record.board.place or record.board.name
                    self._boards.setdefault((check.name, check.detail), {})[board] = board

    def lines(self) -> list[str]:
        """Sorted, since tests end in any order under xdist."""
        return sorted(
            f"{name} (on {', '.join(boards[board] for board in sorted(boards))}): {reason}"
            for (name, reason), boards in self._boards.items()
        )


def unobserved_in(judged: JudgedTest) -> list[str]:
    """One test's own."""
    checks = UnobservedChecks()
    checks.add(judged)
    return checks.lines()
