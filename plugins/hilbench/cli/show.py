"""`hilbench show`: prints the metrics of a saved output."""

import json
from collections.abc import Sequence
from pathlib import Path

import click

from hilbench.budget import evidence
from hilbench.budget.judge import faults_of
from hilbench.budget.wording import figure
from hilbench.cli.output import print_table, say
from hilbench.cli.saved import hints_from, load, saved_output
from hilbench.cli.status import Status
from hilbench.errors import InvalidMeasurement
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.metrics import all_metrics, latency_readings, metric
from hilbench.measurement.names import Metric, parse_metric
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.reading import Reading, read
from hilbench.measurement.scaling import suited


@click.command()
@saved_output
@click.argument("names", metavar="[METRIC]...", nargs=-1)
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
def show(
    tool: str,
    file: Path,
    names: Sequence[str],
    unit: str | None,
    duration: str | None,
    interval: str | None,
    as_json: bool,
) -> None:
    """Prints every metric in a saved output, or the ones named.

    TOOL is the program that wrote FILE. Exits 2 for bad usage, and 3, with no figures, for an invalid file.
    """
    wanted = [parse_metric(name) for name in names]
    measurement = load(tool, file, hints_from(unit, duration, interval))
    faults, figures = faults_of(measurement), {}
    if not faults:
        try:
            figures = {one.name: metric(measurement, one.name) for one in wanted} or all_metrics(measurement)
        except InvalidMeasurement as error:
            faults = [str(error)]
    if as_json:
        metrics = {name: quantity.model_dump() for name, quantity in figures.items()}
        unobserved = [each.model_dump() for each in measurement.unobserved]
        # A script that reads only the notes must learn of these too.
        notes = [*_notes(measurement), *(each.detail for each in measurement.unobserved)]
        document = {"metrics": metrics, "faults": faults, "notes": notes, "unobserved": unobserved}
        click.echo(json.dumps(document, indent=2))
    elif not faults:
        print_metrics(measurement, wanted, figures)
    for fault in faults:
        click.echo(f"invalid: {fault}", err=True)
    click.get_current_context().exit(Status.INVALID if faults else Status.PASS)


def _notes(measurement: Measurement) -> list[str]:
    series = measurement.latency.series if measurement.latency else ()
    absent: dict[str, list[str]] = {}
    for name, reason in (
        *((f"latency[{n}]", one.excluded) for n, one in enumerate(series) if one.excluded),
        *measurement.unavailable.items(),
    ):
        absent.setdefault(reason, []).append(name)
    notes = [
        f"shown but never judged: {', '.join(names)}; {reason}"
        if measurement.values.keys() & names
        else f"no {', '.join(names)}: {reason}"
        for reason, names in absent.items()
    ]
    notes += [f"{name} is {one.low} to {one.high}: {one.reason}" for name, one in measurement.ranges.items()]
    return [*notes, *measurement.notes]


def print_metrics(measurement: Measurement, wanted: list[Metric], figures: dict[str, Quantity]) -> None:
    named = [(one, read(measurement, one)) for one in wanted if one.name not in measurement.values]
    readings = named if wanted else latency_readings(measurement)
    rows = {one.name: _cell(one, reading) for one, reading in readings}
    rows |= {name: str(suited(quantity)) for name, quantity in figures.items() if name not in rows}
    print_table(rows.items())
    for each in measurement.unobserved:
        say(f"not observed: {each.detail}")
    for note in _notes(measurement):
        say(f"note: {note}")


def _cell(listed: Metric, reading: Reading) -> str:
    span = reading.span
    text = (
        str(suited(Quantity.from_exact(span.low, reading.unit)))
        if span.is_exact
        else figure(span, reading.unit)
    )
    if reading.samples is None:
        return text
    bound = evidence.bound(listed, span, reading.samples, upper=listed.side.startswith(">"))
    remark = f"95 % bound {figure(bound, reading.unit)}" if bound else "too few samples for a 95 % bound"
    return f"{text} ({remark})"
