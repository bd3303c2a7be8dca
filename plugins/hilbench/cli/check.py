"""`hilbench check`: judges a saved output."""

from collections.abc import Sequence
from pathlib import Path

import click

from hilbench.budget.files import BudgetFile
from hilbench.budget.judge import judge
from hilbench.budget.judgement import WAIVED, Judgement
from hilbench.budget.limit import Limit, bad_limit, parse_limit
from hilbench.cli.output import print_labelled
from hilbench.cli.saved import hints_from, is_added, load, pairs, saved_output
from hilbench.cli.selection import Selection, select
from hilbench.cli.status import Status
from hilbench.errors import InputError
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.names import unknown_metric
from hilbench.measurement.reading import is_known, names_in
from hilbench.measurement.spelling import plain

_COLOURS = {"pass": "green", "fail": "red", "invalid": "yellow", "not observed": "yellow", WAIVED: "magenta"}


@click.command()
@saved_output
@click.argument("texts", metavar="[LIMIT]...", nargs=-1)
@click.option("--budgets", type=click.Path(path_type=Path), help="Take limits from this budget file.")
@click.option("--test", metavar="NAME", help="The test whose entry applies.")
@click.option("--where", metavar="KEY=VALUE", multiple=True, help="What the run was: model=rk3568.")
@click.option("--baseline", metavar="NAME=FILE", multiple=True, help="Another output, for relative limits.")
@click.option("--bound", is_flag=True, help="The 95 % bounds of shares and percentiles must hold too.")
def check(
    tool: str,
    file: Path,
    texts: Sequence[str],
    unit: str | None,
    duration: str | None,
    interval: str | None,
    budgets: Path | None,
    test: str | None,
    where: Sequence[str],
    baseline: Sequence[str],
    bound: bool,
) -> None:
    """Judges a saved output against limits such as 'latency.max < 70 us'.

    TOOL is the program that wrote FILE. Exits 0 for pass, 1 for fail, 2 for bad usage or a bad limit,
    and 3 for invalid.
    """
    limits = _parse(texts)
    selection = _selection(budgets, test, where)
    if selection is None and not limits:
        raise InputError("no limit given; add one such as 'latency.max < 70 us', or --budgets and --test")
    entry = selection.entry if selection else None
    limits += entry.limits if entry else ()
    files = pairs("--baseline", "NAME=FILE", baseline)
    for limit in limits:
        if limit.baseline is not None and limit.baseline not in files:
            raise InputError(
                f"{limit.origin}: the limit {str(limit)!r} needs --baseline {limit.baseline}=FILE"
            )

    hints = hints_from(unit, duration, interval)
    measurement = load(tool, file, hints)
    baselines = {name: load(tool, Path(path), hints) for name, path in files.items()}
    if not is_added(tool):
        _refuse_unknown_metrics(limits, measurement)
    measurement = entry.with_requirements(measurement) if entry else measurement
    bound = bound or bool(entry and entry.bound)
    judgement = judge(measurement, limits, baselines=baselines, bound=bound)
    judgement = entry.with_waivers(judgement, measurement, bound) if entry else judgement
    if selection and entry is None:
        faults = (*measurement.faults, *selection.notes[-1:])
        judgement, selection = Judgement(faults=faults), Selection(None, selection.notes[:-1])
    _print(judgement, selection, measurement, baselines)
    click.get_current_context().exit(
        Status.PASS if judgement.is_waived else Status[judgement.verdict.upper()]
    )


def _parse(texts: Sequence[str]) -> list[Limit]:
    for text in texts:
        if not set(plain(text)) & set("<>="):
            raise InputError(f"{text!r} is not a whole limit; put each in quotes: 'latency.max < 70 us'")
    return [parse_limit(text, "command line") for text in texts]


def _refuse_unknown_metrics(limits: Sequence[Limit], measurement: Measurement) -> None:
    """All the names of a built-in reader are known, even where the file is too bad to give any."""
    for limit in limits:
        if not is_known(measurement, limit.metric):
            error = unknown_metric(limit.metric.name, names_in(measurement))
            raise bad_limit(limit, error)


def _selection(budgets: Path | None, test: str | None, where: Sequence[str]) -> Selection | None:
    if budgets is None and test is None and not where:
        return None
    if budgets is None or test is None:
        raise InputError("to take limits from a budget file, give both --budgets FILE and --test NAME")
    return select(BudgetFile.load(budgets), test, pairs("--where", "KEY=VALUE", where))


def _print(
    judgement: Judgement, selection: Selection | None, subject: Measurement, baselines: dict[str, Measurement]
) -> None:
    lines = []
    if selection and selection.entry:
        general = " (a general fall-back, not tuned to a board)" if selection.entry.fallback else ""
        lines.append(("entry", selection.entry.description + general))
    lines += [("invalid", fault) for fault in judgement.faults]
    lines += [(finding.label, finding.message) for finding in judgement.findings]
    lines += [("not observed", each.detail) for each in subject.unobserved]
    for name, other in baselines.items():
        lines += [
            ("not observed", f"{name}: {each.detail}")
            for each in other.unobserved
            if each not in subject.unobserved
        ]
    lines += [("note", note) for note in (*(selection.notes if selection else ()), *subject.notes)]
    for name, other in baselines.items():
        lines += [("note", f"{name}: {note}") for note in other.notes if note not in subject.notes]
    for label, text in lines:
        print_labelled(f"{label:7}  ", text, _COLOURS.get(label))
    verdict = WAIVED if judgement.is_waived else judgement.verdict
    click.echo(f"verdict  {click.style(verdict, fg=_COLOURS[verdict], bold=True)}")
