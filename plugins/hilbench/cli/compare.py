"""`hilbench compare`: two runs, commits, branches, boards, systems or parameters, side by side."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from hilbench.cli.output import print_table, say
from hilbench.cli.recorded import amount, filter_options, history_option
from hilbench.cli.status import Status
from hilbench.errors import InputError
from hilbench.history.contrast import Change, Contrast, Pair, contrast, resolve
from hilbench.history.query import Filter, IndexEntry, find_run
from hilbench.history.store import History
from hilbench.history.wording import percent, when, with_unit
from hilbench.measurement.quantity import Dimension
from hilbench.text import count, printable


@click.command()
@click.argument("first", default="latest~1")
@click.argument("second", default="latest")
@history_option
@filter_options()
@click.option("--run", metavar="RUN", help="Only this run, on both sides: its id, or `latest`.")
@click.option("--all", "everything", is_flag=True, help="Also the metrics of single threads and cores.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON, for scripts.")
@click.option(
    "--fail-above",
    metavar="PERCENT",
    help="Exit 1 if a metric with a limit is worse in SECOND by more than this, and 3 if one is missing"
    " or too noisy to tell.",
)
def compare(
    first: str,
    second: str,
    path: Path,
    chosen: Filter,
    run: str | None,
    everything: bool,
    as_json: bool,
    fail_above: str | None,
) -> None:
    """Shows how metrics and fingerprints differ between FIRST and SECOND.

    Each is a run (its id, `latest`, `latest~1`), a commit, a branch, a board, a system, or a test's
    parameter as NAME=VALUE. Where a name could be two of these, write run:, commit:, branch:, board: or
    system: before it. Without any, it compares the last two runs.
    """
    tolerance = None if fail_above is None else amount("--fail-above", fail_above, Dimension.RATIO)
    with History(path) as history:
        sides = [resolve(history, text) for text in (first, second)]
        if sides[0] == sides[1]:
            raise InputError(f"{first} and {second} are the same {sides[0][0]}; name two different ones")
        if tolerance is not None and {kind for kind, _ in sides} <= {"board", "system", "parameter"}:
            run = run or "latest"  # yesterday's figures must not stand in for a side that failed today
        chosen = replace(chosen, run=find_run(history, run).id) if run is not None else chosen
        found = contrast(history, *(replace(chosen, **{kind: name}) for kind, name in sides))
    if as_json:
        click.echo(json.dumps({"pairs": list(map(_document, found.pairs)), "gaps": found.gaps}, indent=2))
    else:
        _print(found, (first, second), everything, tolerance)
    if not found.pairs:
        reason = "no valid measurement in common; virtual and real boards are never compared"
        click.echo(f"invalid: the two have {reason}", err=True)
        click.get_current_context().exit(Status.INVALID)
    if tolerance is not None:
        status = _status(found, tolerance)
        click.echo(f"verdict  {status.name.lower()}", err=as_json)
        click.get_current_context().exit(status)


def _status(found: Contrast, tolerance: float) -> Status:
    gated = [(pair, change) for pair in found.pairs for change in pair.changes if change.limited]
    verdicts = {change.verdict(tolerance) for _, change in gated}
    if "fail" in verdicts:
        return Status.FAIL
    if not gated:
        click.echo("invalid: no metric has a limit, so none was compared with --fail-above", err=True)
    for pair, change in gated:
        if change.means and change.verdict(tolerance) == "invalid":
            runs = change.runs_to_decide(tolerance)
            remedy = f"about {runs} runs of each side would do" if runs else "it is too near the limit"
            click.echo(
                printable(f"invalid: {_title(pair)}: {change.metric} is undecided; {remedy}"), err=True
            )
    return Status.PASS if verdicts == {"pass"} and not found.gaps else Status.INVALID


def _title(pair: Pair) -> str:
    return " against ".join(dict.fromkeys(side[-1].subject.title for side in (pair.before, pair.after)))


def _print(found: Contrast, names: Sequence[str], everything: bool, tolerance: float | None) -> None:
    for pair in found.pairs:
        say(_title(pair))
        rows = [("", *names, "")]
        rows += [(label, *map(describe, (pair.before, pair.after)), "") for label, describe in _ABOUT.items()]
        rows += [
            (d.name, d.before or "-", d.after or "-", "")
            for d in pair.differences
            if _fits(d.before, d.after)
        ]
        changes = [c for c in pair.changes if everything or c.limited or "[" not in c.metric]
        rows += [_row(pair, change, tolerance) for change in sorted(changes, key=lambda one: not one.limited)]
        print_table(rows, indent="  ")
        for difference in pair.differences:
            if not _fits(difference.before, difference.after):
                say(str(difference), indent="  ")
        if not pair.differences:
            say("fingerprints and settings are the same", indent="  ")
        say("")
    for gap in found.gaps:
        say(f"not compared: {gap}")


def _fits(*cells: str) -> bool:
    return max(map(len, cells)) <= 48


def _source(entries: Sequence[IndexEntry]) -> str:
    run = entries[-1].run
    return (
        f"median of {count(len(entries), 'run')}"
        if len(entries) > 1
        else f"{run.id[:8]}, {when(run.started)}"
    )


_ABOUT = {
    "measured on": lambda entries: entries[-1].subject.board,
    "run": _source,
    "commit": lambda entries: entries[-1].run.revision or "-",
}


def _row(pair: Pair, change: Change, tolerance: float | None) -> tuple[str, str, str, str]:
    before, after = (
        "-" if value is None else with_unit(value, change.unit) for value in (change.before, change.after)
    )
    remark = _remark(pair, change)
    if tolerance is not None and change.limited and change.verdict(tolerance) == "fail":
        remark += "; over --fail-above"
    return change.metric, before, after, remark


def _remark(pair: Pair, change: Change) -> str:
    if change.before is None or change.after is None:
        return ""
    amount = "" if change.change is None else percent(change.change)
    if (interval := change.interval) and not interval.is_bounded:
        return f"{amount} within noise".strip()
    ends = f" (95 % interval {percent(interval.low)} to {percent(interval.high)})" if interval else ""
    if change.before == change.after and (interval is None or interval.low == interval.high):
        return "the same"
    if len(pair.before) == len(pair.after) == 1:
        return f"{amount} one run each: cannot tell".strip()
    if interval and 0 in interval:
        return f"{amount} within noise{ends}".strip()
    is_worse = change.verdict(0) == "fail"
    if change.worse:  # the word says which way, and "-84 % better" would read as worse
        amount = f"{amount.lstrip('+-')} {'worse' if is_worse else 'better'}"
    return f"{amount}{ends}".strip()


def _figures(change: Change) -> dict[str, object]:
    names = ("metric", "unit", "before", "after", "limited", "worse", "change")
    interval = change.interval
    ends = [interval.low, interval.high] if interval and interval.is_bounded else None
    return {name: getattr(change, name) for name in names} | {"interval": ends}


def _document(pair: Pair) -> dict[str, object]:
    def side(entries: Sequence[IndexEntry]) -> dict[str, object]:
        subject, runs = entries[-1].subject, [entry.run.id for entry in entries]
        about = {"board": subject.place, "system": subject.os, "virtual": subject.virtual}
        return {**about, "commit": entries[-1].run.commit, "runs": runs, "test": subject.test}

    return {
        "test": pair.after[-1].subject.test,
        "measurement": pair.after[-1].subject.measurement,
        "before": side(pair.before),
        "after": side(pair.after),
        "differences": [difference.model_dump() for difference in pair.differences],
        "metrics": list(map(_figures, pair.changes)),
    }
