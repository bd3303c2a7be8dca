"""The parts of a test's page about a comparison's rounds and a search's tries."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from hilbench.budget.change import KnownChange, describe
from hilbench.budget.judgement import Finding
from hilbench.errors import HilbenchError
from hilbench.history.differences import differences
from hilbench.measurement.change.interval import base_goes_first
from hilbench.measurement.measurement import Rounds
from hilbench.measurement.metrics import all_metrics
from hilbench.measurement.names import Metric, parse_metric
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.reading import read
from hilbench.measurement.record import Record
from hilbench.measurement.scaling import suited
from hilbench.report import html, plots
from hilbench.report.judged_test import titled

_MOST_CHANGES = 20
Picture = Callable[[str, bytes | None], str]


def sections(record: Record, findings: Sequence[Finding], picture: Picture | None) -> Iterator[str]:
    """Without `picture`, nothing is drawn."""
    if (rounds := record.measurement.rounds) and record.base:
        yield from _comparison(record, record.base, rounds, findings, picture)
    if search := record.measurement.search:
        yield html.heading(titled(record, "Tries of the search, in order"))
        body = [(each.label, each.verdict, str(each.cost or "-"), each.detail) for each in search.tries]
        yield html.table(("try", "result", "cost", "what was seen"), body)


def _comparison(
    record: Record, base: Record, rounds: Rounds, findings: Sequence[Finding], picture: Picture | None
) -> Iterator[str]:
    limited = [*dict.fromkeys(filter(None, (parse_metric(finding.metric).changed for finding in findings)))]
    others = (parse_metric(name) for name in all_metrics(record.measurement) if "[" not in name)
    changes = {}
    for metric in [*dict.fromkeys((*limited, *others))][:_MOST_CHANGES]:
        with suppress(HilbenchError):
            changes[metric] = KnownChange.of(rounds, metric)
    yield html.heading(titled(record, f"Base and candidate, in {len(rounds.base)} rounds"))
    body = [(metric.name, *known.sides, describe(known.interval)) for metric, known in changes.items()]
    yield html.table(("metric", "base", "candidate", "change"), body)
    if picture is not None:
        for metric in [each for each in limited if each in changes] or [*changes][:1]:
            yield picture(titled(record, f"{metric.name} by round"), _plot(record, rounds, metric))
    found = [each for each in differences(base, record) if not each.name.startswith("setting compare ")]
    if found:
        unlike = [(each.name, each.before or "-", each.after or "-") for each in found]
        yield html.table(("what differs", "base", "candidate"), unlike)
    else:
        yield html.paragraph("The two sides have the same fingerprint and settings.")


def _plot(record: Record, rounds: Rounds, metric: Metric) -> bytes:
    """In the order of measuring, so that a drift shows."""
    figure, axes = plots.titled_axes(record, f"{metric.name} by round")
    first = read(rounds.base[0], metric)
    unit = suited(Quantity.from_exact(first.span.high, first.unit)).unit
    for name, side, marker in (("base", rounds.base, "o-"), ("candidate", rounds.candidate, "s-")):
        spans = [read(each, metric).span for each in side]
        values = [Quantity.from_exact((span.low + span.high) / 2, unit).value for span in spans]
        shifts = (-0.2 if base_goes_first(index) == (name == "base") else 0.2 for index in range(len(side)))
        places = [count + shift for count, shift in enumerate(shifts, 1)]
        axes.plot(places, values, marker, linewidth=0.8, markersize=4, label=name)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.set_xlabel("round")
    axes.set_ylabel(plots.plain(unit))
    return plots.render(figure, axes)
