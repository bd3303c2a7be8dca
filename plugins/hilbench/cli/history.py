"""`hilbench history`: lists, exports, prunes and merges results, and accepts an intended change."""

import io
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import click

from hilbench.cli.output import print_table, say
from hilbench.cli.recorded import amount, filter_options, history_option
from hilbench.errors import InputError
from hilbench.history import upkeep
from hilbench.history.export import write_csv, write_json
from hilbench.history.query import Filter, IndexEntry, find_run, matching_rows, matching_runs
from hilbench.history.run import Run
from hilbench.history.store import History
from hilbench.history.wording import when, with_unit
from hilbench.measurement.names import parse_metric
from hilbench.measurement.quantity import Dimension
from hilbench.text import count, printable

_metric_option = click.option(
    "--metric",
    "metrics",
    metavar="NAME",
    multiple=True,
    callback=lambda _context, _option, names: [parse_metric(name).name for name in names],
    help="Only this metric; may be repeated.",
)


@click.group(invoke_without_command=True)
@history_option
def history(path: Path) -> None:
    """Lists, exports, prunes and merges saved results, and accepts an intended change."""
    if click.get_current_context().invoked_subcommand is None:
        _list(path, Filter(), 20)


@history.command("list")
@history_option
@filter_options()
@click.option("--last", type=click.IntRange(1, 10**9), default=20, metavar="N", help="How many. Default: 20.")
def list_runs(path: Path, chosen: Filter, last: int) -> None:
    """Lists the latest runs, oldest first."""
    _list(path, chosen, last)


def _list(path: Path, chosen: Filter, last: int) -> None:
    with History(path) as saved:
        rows = [_row(saved, run, chosen) for run in matching_runs(saved, chosen, last)]
    if rows:
        print_table([("run", "started", "commit", "branch", "boards", "tests", "CI job"), *rows])
    else:
        say("no runs" if chosen == Filter() else "no run matches")


def _row(saved: History, run: Run, chosen: Filter) -> tuple[str, ...]:
    rows = matching_rows(saved, replace(chosen, run=run.id))
    boards = {(row["place"] or row["board"]) + (" (virtual)" if row["virtual"] else "") for row in rows}
    verdicts = Counter({row["nodeid"]: row["verdict"] for row in rows}.values())
    tests = [f"{number} {verdict}" for verdict, number in sorted(verdicts.items())]
    summary = ", ".join(tests) + ("" if run.complete else " (unfinished)")
    about = (run.revision or "-", run.branch or "-", ", ".join(sorted(boards)), summary, run.link or "-")
    return (run.id[:8], when(run.started), *about)


@history.command()
@history_option
@filter_options()
@click.option("--run", "run", metavar="RUN", help="Only this run: its id, or `latest`.")
@click.option(
    "--format", "kind", type=click.Choice(["csv", "json"]), help="Default: by the output's suffix, or CSV."
)
@click.option("-o", "--output", type=click.Path(path_type=Path), help="Write to this file, not to stdout.")
def export(path: Path, chosen: Filter, run: str | None, kind: str | None, output: Path | None) -> None:
    """Writes every figure as CSV, or every record whole as JSON."""
    is_json = kind == "json" or (kind is None and output is not None and output.suffix.lower() == ".json")
    write = write_json if is_json else write_csv
    with History(path) as saved:
        chosen = replace(chosen, run=find_run(saved, run).id) if run is not None else chosen
        if output is None or str(output) == "-":
            if isinstance(sys.stdout, io.TextIOWrapper):
                sys.stdout.reconfigure(encoding="utf-8")
            write(saved, chosen, sys.stdout)
            return
        try:
            _refuse_database(output)
            with output.open("w", encoding="utf-8", newline="") as stream:
                write(saved, chosen, stream)
        except OSError as error:
            raise InputError(f"cannot write {output}: {error.strerror}") from None


def _refuse_database(output: Path) -> None:
    if output.is_file():
        with output.open("rb") as stream:
            if stream.read(15) == b"SQLite format 3":
                raise InputError(f"{output} is a database, which the export would destroy; name another file")


@history.command()
@history_option
@filter_options("branch")
@click.option("--keep", type=click.IntRange(0), metavar="N", help="Keep the latest N runs.")
@click.option("--older-than", metavar="AGE", help="Remove only runs older than this, such as 90d.")
@click.option("--dry-run", is_flag=True, help="Say what would go, and change nothing.")
def prune(path: Path, chosen: Filter, keep: int | None, older_than: str | None, dry_run: bool) -> None:
    """Removes old runs. It keeps those that a standing regression is measured against."""
    if keep is None and older_than is None:
        raise InputError("say what may go: --keep N, --older-than 90d, or both")
    seconds = None if older_than is None else amount("--older-than", older_than, Dimension.TIME)
    now = datetime.now(timezone.utc)
    History(path).close()  # it must exist
    with History(path, write=not dry_run) as saved:
        runs = saved.runs(branches=[] if chosen.branch is None else [chosen.branch])
        old = [
            run
            for run in runs[: max(len(runs) - (keep or 0), 0)]
            if seconds is None or (now - run.started).total_seconds() > seconds
        ]
        needed = upkeep.needed_runs(saved, old) if len(old) < len(saved.runs()) else set()
        going = [run for run in old if run.id not in needed]
        if going and not dry_run:
            upkeep.remove(saved, going)
    say(f"{'would remove' if dry_run else 'removed'} {len(going)} of {count(len(runs), 'run')}")
    if spared := len(old) - len(going):
        say(f"kept {spared} more as the baseline of a standing regression; fix or accept it to remove them")


@history.command()
@history_option
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
def merge(path: Path, files: Sequence[Path]) -> None:
    """Adds the runs of other history files to this one. The other files are only read."""
    with ExitStack() as stack:
        for file in files:
            if not file.exists():
                raise InputError(f"there is no file {file}; nothing was merged")
        others = [file for file in files if not (path.exists() and file.samefile(path))]
        sources = [stack.enter_context(History(file)) for file in others]
        added = upkeep.merge(stack.enter_context(History(path, write=True)), sources)
    for file, (runs, records) in zip(others, added, strict=True):
        say(f"{file}: added {count(runs, 'run')} and {count(records, 'record')} to {path}")
    if len(others) < len(files):
        say(f"{path} is the history itself; --hil-history names another to merge into")


@history.command()
@history_option
@click.argument("run", default="latest")
@filter_options("board", "system", "test")
@_metric_option
@click.option("--all", "everything", is_flag=True, help="Also the figures that did not fail the gate.")
@click.option("--reason", default="", metavar="TEXT", help="Why, for those who read the trend later.")
def accept(
    path: Path, run: str, chosen: Filter, metrics: Sequence[str], everything: bool, reason: str
) -> None:
    """Makes the regressions of RUN, by default the latest, the new baseline.

    What is accepted on another branch counts there at once, and on the baseline branch once it arrives.
    """
    History(path).close()  # it must exist
    with History(path, write=True) as saved:
        found = find_run(saved, run)
        reason = printable(reason).encode(errors="backslashreplace").decode()
        accepted = upkeep.accept(
            saved, replace(chosen, run=found.id), metrics, reason, regressed_only=not everything
        )
    if not accepted:
        missing = "valid figure that matches" if everything else "such regression; --all accepts any figure"
        raise InputError(f"run {found.id[:8]} has no {missing}")
    for entry, result in accepted:
        say(f"accepted {_figure(entry, result)}")


@history.command()
@history_option
@filter_options()
@_metric_option
def acceptances(path: Path, chosen: Filter, metrics: Sequence[str]) -> None:
    """Lists the figures that were accepted as a new baseline, oldest first."""
    with History(path) as saved:
        found = upkeep.acceptances(saved, chosen, metrics)
    rows = [
        (
            entry.run.id[:8],
            when(entry.run.started),
            entry.run.branch or "-",
            _figure(entry, result),
            result["accepted"] or "-",
        )
        for entry, result in found
    ]
    if rows:
        print_table([("run", "started", "branch", "figure", "reason"), *rows])
    else:
        say("no acceptances" if chosen == Filter() and not metrics else "no acceptance matches")


@history.command()
@history_option
@click.argument("run")
@filter_options("board", "system", "test")
@_metric_option
def unaccept(path: Path, run: str, chosen: Filter, metrics: Sequence[str]) -> None:
    """Undoes the acceptances of RUN, so that the baseline from before them counts again."""
    History(path).close()  # it must exist
    with History(path, write=True) as saved:
        found = find_run(saved, run)
        undone = upkeep.unaccept(saved, replace(chosen, run=found.id), metrics)
    if not undone:
        raise InputError(
            f"run {found.id[:8]} has no such acceptance; `hilbench history acceptances` lists them"
        )
    for entry, result in undone:
        say(f"no longer accepted: {_figure(entry, result)}")


def _figure(entry: IndexEntry, result: Any) -> str:
    value = with_unit(result["value"], result["unit"])
    return f"{result['metric']} = {value} for {entry.subject.title} on {entry.subject.board}"
