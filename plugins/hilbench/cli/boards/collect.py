"""`hilbench collect`: the finished windows of long runs whose host died."""

import json
from collections.abc import Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from hilbench.cli.boards.choice import BoardChoice, board_options
from hilbench.cli.output import tell
from hilbench.cli.show import print_metrics
from hilbench.cli.status import Status
from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.metrics import all_metrics
from hilbench.report.judged_test import VIRTUAL
from hilbench.text import unescaped

if TYPE_CHECKING:
    from hilbench.board.board import Board
    from hilbench.experiment.host_checkpoint import HostCheckpoint, SavedRecord

_WINDOWS_SHOWN = 20
# The board is read as it is found: a reboot could wipe the windows.
_AS_FOUND = {"may_reboot": False, "systems": {}}


@click.command()
@board_options
@click.option("--json", "as_json", is_flag=True, help="Print each whole record as JSON, for scripts.")
@click.option("--forget", is_flag=True, help="Remove what is shown, and whatever cannot be read.")
def collect(as_json: bool, forget: bool, **boards: Any) -> None:
    """Shows the finished windows of each long run whose host died.

    The host keeps those that it had received. Name the boards to fetch the later ones too: a run that still
    goes on there without its host is ended. Nothing is judged. Exits 3 if something cannot be read.
    """
    choice = BoardChoice(**boards)
    problems = list(_visit(choice, forget)) if choice else []
    shown: list[HostCheckpoint] = []
    runs = _saved(forget, problems, shown)
    if as_json:
        runs_as_json = [_as_json(run) for run in runs]
        click.echo(json.dumps({"runs": runs_as_json}, indent=2))
    elif not sum(_show(run) for run in runs):
        click.echo(
            "there is nothing to collect" + ("" if choice else " on this host; --lg-env looks on boards")
        )
    # Only now: output that could not be written must not cost the windows.
    for copy in shown if forget else ():
        copy.remove()
    for problem in problems:
        click.echo(f"invalid: {problem}", err=True)
    click.get_current_context().exit(Status.INVALID if problems else Status.PASS)


def _visit(choice: BoardChoice, forget: bool) -> Iterator[str]:
    """Yields the problems."""
    with choice.opened(_AS_FOUND, say=tell) as (lab, names):
        for name in names:
            try:
                yield from _fetch(lab.take(name), forget)
            except InvalidMeasurement as error:
                yield str(error)


def _fetch(board: "Board", forget: bool) -> Iterator[str]:
    from hilbench.experiment import board_checkpoint
    from hilbench.experiment.host_checkpoint import HostCheckpoint, SavedRecord, checkpoint_folder

    board.run(board.script("clear.sh", board.workdir), timeout=180, check=False)
    for folder in board_checkpoint.folders(board):
        try:
            test, record = board_checkpoint.read(board, folder)
            with closing(HostCheckpoint(record.id)) as copy:
                if len(record.windows) >= copy.windows():
                    copy.save(SavedRecord(test=test, record=record))
        except InputError as error:
            fate = "it is removed" if forget else "it stays there until you give --forget"
            yield f"{folder} on {board.name} cannot be read: {error}; {fate}"
            if not forget:
                continue
        except BlockingIOError:
            continue  # its host is alive after all
        except OSError as error:
            yield f"{folder} stays on {board.name}: cannot write to {checkpoint_folder()} ({error.strerror})"
            continue
        board_checkpoint.discard(board, folder)


def _saved(forget: bool, problems: list[str], shown: list["HostCheckpoint"]) -> Iterator["SavedRecord"]:
    from hilbench.experiment.host_checkpoint import abandoned

    for copy in abandoned():
        try:
            if run := copy.load():
                yield run
        except InputError as error:
            problems.append(f"{error}; {'it is removed' if forget else '--forget removes it'}")
        shown.append(copy)


def _as_json(run: "SavedRecord") -> dict[str, object]:
    metrics = {name: figure.model_dump() for name, figure in all_metrics(run.record.measurement).items()}
    return {"test": run.test, "metrics": metrics, "record": run.record.model_dump(mode="json")}


def _show(run: "SavedRecord") -> bool:
    record, measurement = run.record, run.record.measurement
    subject = unescaped(run.test) + (f", {record.name}" if record.name else "")
    where = record.board.place or record.board.name
    click.echo(f"{subject}: {measurement.tool} on {where}, started {record.started:%Y-%m-%d %H:%M:%S} UTC")
    if measurement.latency is not None and any(window.max is not None for window in record.windows):
        numbered = list(enumerate(record.windows, 1))
        worst = sorted(numbered, key=lambda each: -(each[1].max or 0))[:_WINDOWS_SHOWN]
        click.echo(f"{'window':>6}{'start, s':>11}{'length, s':>11}{'gap, s':>8}{'samples':>12}  max")
        for number, window in sorted(worst, key=lambda each: each[0]):
            times = f"{window.start:11.2f}{window.seconds:11.2f}{window.gap:8.2f}"
            click.echo(f"{number:6}{times}{window.count:12}  {window.max:.10g} {measurement.latency.unit}")
        if len(worst) < len(numbered):
            click.echo(f"(the worst {len(worst)} of {len(numbered)}; --json has them all)")
    if record.windows:
        print_metrics(measurement, [], all_metrics(measurement))
    labels = [VIRTUAL] if record.board.virtual else []
    for line in [*measurement.faults, *labels, "nothing was judged against a budget"]:
        click.echo(f"note: {line}")
    click.echo()
    return True
