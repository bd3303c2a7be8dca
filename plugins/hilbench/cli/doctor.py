"""`hilbench doctor`: checks boards before their first test."""

from typing import Any

import click

from hilbench.cli.boards import BoardChoice, board_options
from hilbench.cli.status import Status
from hilbench.target.passwords import mask
from hilbench.text import count


@click.command()
@board_options
@click.option("--hil-reboot", is_flag=True, help="Allow reboots where the place forbids them.")
def doctor(hil_reboot: bool, **boards: Any) -> None:
    """Checks each board's links, privileges, tools and instruments, and says how to mend each fault.

    It waits for a board, holds it and boots it as a test would. Exits 1 if there is a fault.
    """
    from hilbench.lab.doctor import examine

    overrides, faults = {"may_reboot": True} if hil_reboot else None, 0
    with BoardChoice(**boards).opened(overrides, say=lambda text: click.echo(f"  {text}")) as (lab, names):
        for name in names:
            click.echo(name)
            for finding in examine(lab, name):
                click.echo(f"  {finding.level:5}  {finding.subject:12} {mask(finding.text)}")
                faults += finding.level == "FAULT"
    click.echo(count(faults, "fault"))
    click.get_current_context().exit(Status.FAIL if faults else Status.PASS)
