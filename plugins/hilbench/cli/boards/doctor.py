"""`hilbench doctor`: checks boards before their first test."""

import os
from pathlib import Path
from typing import Any

import click

from hilbench.cli.boards.choice import BoardChoice, board_options
from hilbench.cli.output import print_labelled
from hilbench.cli.status import Status
from hilbench.errors import InputError
from hilbench.target.passwords import mask
from hilbench.text import count


@click.command()
@board_options
@click.option("--hil-reboot", is_flag=True, help="Allow reboots where the place forbids them.")
@click.option(
    "--report",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE",
    help="Also write all that is needed to add the board's model, without passwords.",
)
def doctor(hil_reboot: bool, report: Path | None, **boards: Any) -> None:
    """Checks each board's links, privileges, tools and instruments, and says how to fix each fault.

    It waits for a board, locks it and boots it as a test would. Exits 1 if there is a fault.
    """
    from hilbench.lab.description import describe
    from hilbench.lab.doctor import examine

    if report is not None and not (report.parent.is_dir() and os.access(report.parent, os.W_OK)):
        raise InputError(f"--report {report}: its folder does not exist, or cannot be written")
    described = ""
    overrides, faults = {"may_reboot": True} if hil_reboot else None, 0
    with BoardChoice(**boards).opened(overrides, say=lambda text: click.echo(f"  {text}")) as (lab, names):
        for name in names:
            click.echo(name)
            lines = []
            for finding in examine(lab, name):
                label, text = f"  {finding.level:5}  {finding.subject:12} ", mask(finding.text)
                lines.append(label + text)
                print_labelled(label, text)
                faults += finding.level == "FAULT"
            if report is not None:
                described += describe(lab.board(name), lines)
                report.write_text(described, encoding="utf-8")
    click.echo(count(faults, "fault"))
    click.get_current_context().exit(Status.FAIL if faults else Status.PASS)
