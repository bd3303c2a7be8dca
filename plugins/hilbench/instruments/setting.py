"""One thing to set in an instrument, and how to read it back."""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace

from hilbench.errors import BoardFault
from hilbench.instruments.visa import VisaLink

_NUMBER = re.compile(r"([-+]?(?:\d+\.?\d*|\.\d+)(?:E[-+]?\d+)?)(?:V|HZ|S|%)?")


@dataclass(frozen=True)
class Setting:
    """Its texts may hold fields in braces, which `filled` replaces by numbers."""

    command: str
    query: str
    reads: str
    """The right answers, between bars. Numbers are compared as numbers."""
    key: str | None = None
    """Where the answer is a list, the item before the value; "" for the first item."""
    tolerance: float = 1e-6

    def filled(self, **numbers: float) -> "Setting":
        texts = {name: f"{number:.12g}" for name, number in numbers.items()}
        command, query, reads = (text.format(**texts) for text in (self.command, self.query, self.reads))
        return replace(self, command=command, query=query, reads=reads)

    def accepts(self, answer: str) -> bool:
        value = answer.upper().strip('" ')
        if self.key is not None:
            items = ["", *(item.strip() for item in value.partition(" ")[2].split(","))]
            if self.key not in items[:-1]:
                return False
            value = items[items.index(self.key) + 1]
        return any(self._same(value, right) for right in self.reads.upper().split("|"))

    def _same(self, value: str, right: str) -> bool:
        got, wanted = _NUMBER.fullmatch(value), _NUMBER.fullmatch(right)
        if got and wanted:
            return math.isclose(float(got[1]), float(wanted[1]), rel_tol=self.tolerance, abs_tol=1e-12)
        return value == right


def scpi(header: str, value: str, reads: str | None = None, tolerance: float = 1e-6) -> Setting:
    """Returns a generator's setting, which sends `header` with `value` and is read back with a query.

    `reads` is the expected answer, if it differs from `value`. `tolerance` is the relative error that a
    number may have.
    """
    usual = {"ON": "ON|1", "OFF": "OFF|0", "INF": "INF|INFINITY|9.9E37"}.get(value, value)
    return Setting(f"{header} {value}", f"{header}?", reads or usual, tolerance=tolerance)


def keyed(header: str, key: str, value: str, tolerance: float = 1e-6) -> Setting:
    """`HEADER KEY,VALUE`, read back from the list that `HEADER?` gives."""
    return Setting(f"{header} {key},{value}", f"{header}?", value, key, tolerance)


def read_back(link: VisaLink, settings: Iterable[Setting]) -> None:
    answers: dict[str, str] = {}
    for setting in settings:
        if setting.query not in answers:
            answers[setting.query] = link.query(setting.query)
        if not setting.accepts(answers[setting.query]):
            raise BoardFault(
                f"the instrument at {link.address} was told {setting.command}, but answers {setting.query} "
                f"with {answers[setting.query][:200]!r}; check that the value is within its range and "
                "resolution, and that nothing else controls it"
            )


def require_no_errors(link: VisaLink, query: str | None) -> None:
    if query and (errors := link.errors(query)):
        raise BoardFault(
            f"the instrument at {link.address} reports {'; '.join(errors[:5])}; "
            "check the settings against its manual"
        )
