"""`hilbench lab`: who holds what in a shared lab, and freeing what dead runs left."""

import json
import logging
import os
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

import click

from hilbench.cli.output import print_table
from hilbench.cli.status import Status
from hilbench.errors import InputError
from hilbench.link.labgrid_types import LabgridEnvironment

if TYPE_CHECKING:
    from hilbench.lab.status import StatusRow


@click.group()
def lab() -> None:
    """Shows who is using which board, and reclaims the places of dead runs."""
    logging.getLogger().addHandler(logging.NullHandler())  # labgrid logs an outage that we explain


def _which_coordinator(command: Callable[..., None]) -> Callable[..., None]:
    command = click.option(
        "--lg-coordinator",
        "-x",
        "address",
        metavar="HOST[:PORT]",
        help="The coordinator (default: the place file's, LG_COORDINATOR, or 127.0.0.1:20408).",
    )(command)
    return click.option("--lg-env", metavar="FILE", envvar="LG_ENV", help="A place file.")(command)


@lab.command()
@_which_coordinator
@click.option("--json", "as_json", is_flag=True, help="For scripts.")
def status(lg_env: str | None, address: str | None, as_json: bool) -> None:
    """Lists the coordinator's places and this host's locks, with their holders and who waits.

    Exits 3 if a coordinator is named, or needed by the place file, and does not answer.
    """
    from hilbench.lab.ownership.conflicts import Outage
    from hilbench.lab.pools import connected
    from hilbench.lab.status import coordinator_rows, host_rows

    environment = _environment(lg_env)
    is_needed = bool(address) or _needs_coordinator(environment)
    places, outage = None, None
    if is_needed or environment is None:
        with connected(environment, address) as coordinator:
            address = coordinator.address
            try:
                places = coordinator_rows(coordinator)
            except Outage as error:
                outage = error
    locks = host_rows()
    if as_json:
        click.echo(json.dumps({"coordinator": address, "places": places, "host_locks": locks}, indent=2))
    else:
        if places is not None:
            _print(f"Places of the coordinator at {address}", places)
        elif outage is not None and not is_needed:
            click.echo(f"No coordinator at {address}.")
        _print("Locks on this host", locks)
    if outage is not None and is_needed:
        click.echo(f"error: {outage}", err=True)
        click.get_current_context().exit(Status.INVALID)


@lab.command()
@click.argument("places", nargs=-1, metavar="[PLACE]...")
@_which_coordinator
@click.option(
    "--silent",
    is_flag=True,
    help="Also take the named places from a run on another host, in another container or from before a"
    " reboot, if it gives no sign of life for 75 s. A run that is only suspended is silent too.",
)
def reclaim(places: Sequence[str], lg_env: str | None, address: str | None, silent: bool) -> None:
    """Frees the places and reservations of runs that died on this host, or only the places named.

    It never takes a place from a live run, or from a person. Exits 1 if a named place stays held.
    Locks on this host need no reclaiming: they end with their process.
    """
    from hilbench.lab.coordinator.reclaim import reclaim_dead, reclaim_silent
    from hilbench.lab.ownership.owner import describe
    from hilbench.lab.pools import connected
    from hilbench.lab.status import coordinator_rows

    if silent and not places:
        raise InputError("--silent needs the names of the places; see `hilbench lab status`")
    with connected(_environment(lg_env), address) as coordinator:
        known = coordinator.refresh()
        for name in (name for name in places if name not in known):
            raise InputError(
                f"the coordinator has no place {name!r}; it has {', '.join(sorted(known)) or 'none'}"
            )
        names = places or list(known)
        done = reclaim_dead(coordinator, names)
        for line in done:
            click.echo(line)
        for line in reclaim_silent(coordinator, names) if silent else ():
            click.echo(line)
        still_held = [
            row for row in coordinator_rows(coordinator) if row["name"] in names and row["state"] == "held"
        ]
    for row in still_held:
        click.echo(f"left {row['name']} with {describe(str(row['owner']))}: {row['note']}")
    if not done and not still_held and not silent:
        click.echo("nothing to reclaim")
    click.get_current_context().exit(Status.FAIL if places and still_held else Status.PASS)


def _environment(path: str | None) -> LabgridEnvironment | None:
    from hilbench.lab.config.environment import open_environment

    return open_environment(path) if path else None


def _needs_coordinator(environment: LabgridEnvironment | None) -> bool:
    from hilbench.lab.config.targets import read_targets

    if os.environ.get("LG_COORDINATOR") or environment is None:
        return bool(os.environ.get("LG_COORDINATOR"))
    return any(
        each.remote_name is not None or each.settings.tags for each in read_targets(environment).values()
    )


def _print(title: str, rows: Sequence["StatusRow"]) -> None:
    click.echo(f"{title}:" if rows else f"{title}: none")
    print_table(map(_cells, rows), indent="  ")


def _cells(row: "StatusRow") -> list[str]:
    from hilbench.lab.ownership.owner import Owner, describe

    # For a run's place, the coordinator knows only its last sign of life.
    is_timed = row["seconds"] is not None and not (row["note"] and Owner.parse(row["owner"] or ""))
    details = [
        f"for {timedelta(seconds=row['seconds'] or 0)}" if is_timed and row["state"] != "reserved" else "",
        "" if row["priority"] is None else f"priority {row['priority']:g}",
        row["note"],
    ]
    cells = [
        row["name"],
        row["state"],
        describe(row["owner"] or ""),
        ", ".join(filter(None, details)),
        ", ".join(each for each in row["what"] if not each.startswith("boot ")),
    ]
    # Other people chose these names.
    return ["".join(each if each.isprintable() else "?" for each in cell) for cell in cells]
