"""Figures that others have published for an experiment, from the nearest published.yaml."""

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import yaml

from hilbench.budget.nodes import Document
from hilbench.errors import HilbenchError, InputError
from hilbench.measurement.names import parse_metric
from hilbench.measurement.quantity import Quantity, parse_quantity
from hilbench.measurement.reading import read
from hilbench.measurement.record import Record
from hilbench.report.judged_test import JudgedTest
from hilbench.report.rows import number

FILE_NAME = "published.yaml"
_KEYS = ("test", "source", "figures")


@dataclass(frozen=True)
class Publication:
    tests: tuple[str, ...]
    source: str
    figures: dict[str, dict[str, Quantity]]
    """For each set-up, its metrics. `NAME:METRIC` belongs to the measurement of that name."""

    def table(self, judged: JudgedTest) -> tuple[list[str], list[list[str]]]:
        units = {name: value.unit for setup in self.figures.values() for name, value in setup.items()}
        rows = [
            [name, _measured(judged, name, unit), *(str(s.get(name, "-")) for s in self.figures.values())]
            for name, unit in units.items()
        ]
        return ["metric", f"here, on {judged.where}", *(f"published: {s}" for s in self.figures)], rows


def publications(judged: JudgedTest) -> list[Publication]:
    """Raises InputError for a file that cannot be read."""
    folder, function = Path(judged.folder), judged.test.partition("[")[0]
    names = {function, function.rpartition("::")[2]}
    paths = (above / FILE_NAME for above in (folder, *folder.parents) if judged.folder)
    path = next((path for path in paths if path.exists()), None)
    return [each for each in load(path) if names & set(each.tests)] if path else []


@lru_cache(maxsize=8)
def load(path: Path) -> list[Publication]:
    document = Document(path)
    if document.root is None or document.root.value == "":
        return []
    return [_publication(document, node) for node in document.items(document.root)]


def _publication(document: Document, node: yaml.Node) -> Publication:
    fields = document.mapping(node, "an entry", _KEYS)
    if missing := [key for key in _KEYS if key not in fields]:
        raise document.error(node, f"this entry has no {missing[0]!r}")
    figures = {
        setup: {
            name: _figure(document, name, value)
            for name, value in document.mapping(each, repr(setup)).items()
        }
        for setup, each in document.mapping(fields["figures"], "'figures'").items()
    }
    tests = tuple(document.text(item, "'test'") for item in document.items(fields["test"]))
    return Publication(tests, document.text(fields["source"], "'source'"), figures)


def _figure(document: Document, name: str, node: yaml.Node) -> Quantity:
    text = document.text(node, f"the figure for {name!r}")
    try:
        return parse_quantity(text, parse_metric(name.rpartition(":")[2]).dimension)
    except InputError as error:
        raise document.error(node, str(error)) from None


def _measured(judged: JudgedTest, name: str, unit: str) -> str:
    measurement, _, metric = name.rpartition(":")
    records = [record for record in judged.records if not measurement or record.name == measurement.strip()]
    return ", ".join(filter(None, (_reading(record, metric, unit) for record in records))) or "-"


def _reading(record: Record, metric: str, unit: str) -> str:
    if record.measurement.faults:
        return "invalid"
    try:
        reading = read(record.measurement, parse_metric(metric))
        ends = (
            Quantity.from_exact(end, reading.unit).to(unit) for end in (reading.span.low, reading.span.high)
        )
        return f"{' to '.join(dict.fromkeys(map(number, ends)))} {unit}".strip()
    except HilbenchError:
        return ""
