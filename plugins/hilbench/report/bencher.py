"""A judged test in the Bencher Metric Format."""

from collections.abc import Iterator

from hilbench.history.figures import figures
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.units import UNITS, Dimension
from hilbench.report.judged_test import JudgedTest


def benchmarks(judged: JudgedTest) -> Iterator[tuple[str, dict[str, dict[str, float]]]]:
    """One for each figure that has a limit. An invalid test has none, since Bencher could not mark them."""
    if judged.verdict == "invalid":
        return
    marks = [judged.nodeid or judged.test, *(["(virtual)"] if judged.virtual else [])]
    for number, record in enumerate(judged.records, 1):
        place = [f"on {record.board.place}"] if record.board.place not in (None, "", judged.board) else []
        name = record.name or (f"#{number}" if number > 1 else "")
        for figure in figures(record, judged.judgements):
            if figure.verdict in ("pass", "fail") or (judged.measure_only and "[" not in figure.metric):
                measure, value = _measure(Quantity(value=figure.value, unit=figure.unit))
                yield (
                    " ".join(filter(None, (*marks, *place, name, figure.metric))),
                    {measure: {"value": value}},
                )


def _measure(quantity: Quantity) -> tuple[str, float]:
    """Bencher keeps no unit with a value, so each kind of quantity always goes in the same one."""
    if quantity.dimension is Dimension.TIME:
        return "latency", quantity.to("ns")
    kind = quantity.dimension.value.removeprefix("an ").removeprefix("a ")
    unit = next((name for name, (of, size) in UNITS.items() if of is quantity.dimension and size == 1), "")
    return f"{kind} ({unit})" if unit else kind, float(quantity.exact)
