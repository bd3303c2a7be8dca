"""The options by which a command names boards, and the lab that they open."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

from hilbench.errors import InputError
from hilbench.link.labgrid_types import LabgridEnvironment
from hilbench.target.passwords import conceal, mask
from hilbench.target.signals import interrupting

if TYPE_CHECKING:
    from hilbench.lab.config.targets import TargetConfig
    from hilbench.lab.lab import Lab

_OPTIONS = (
    click.option("--lg-env", metavar="FILE", envvar="LG_ENV", help="The place file."),
    click.option("--hil-board", metavar="NAME", multiple=True, help="Only this board of the place file."),
    click.option(
        "--hil-ssh", metavar="USER@HOST[:PORT]", help="A desk board's SSH login, or a name in ~/.ssh/config."
    ),
    click.option("--hil-key", metavar="FILE", help="The private key of that login."),
    click.option("--hil-serial", metavar="DEVICE", help="A desk board's serial console."),
    click.option("--hil-user", metavar="NAME", help="Who logs in on that console."),
    click.option("--hil-baud", type=click.IntRange(1), metavar="N", help="Its baud rate."),
    click.option("--hil-model", metavar="NAME", help="The desk board's model."),
    click.option(
        "--hil-wait",
        metavar="TIME",
        envvar="HILBENCH_WAIT",
        help="How long to wait for a board that a run is using (default: 30 min).",
    ),
    click.option(
        "--hil-priority",
        type=int,
        default=0,
        metavar="N",
        envvar="HILBENCH_PRIORITY",
        help="The highest goes first.",
    ),
)


def board_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """The command gets the fields of BoardChoice."""
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


@dataclass(frozen=True)
class BoardChoice:
    lg_env: str | None
    hil_board: Sequence[str]
    hil_ssh: str | None
    hil_key: str | None
    hil_serial: str | None
    hil_user: str | None
    hil_baud: int | None
    hil_model: str | None
    hil_wait: str | None
    hil_priority: int

    def __bool__(self) -> bool:
        return bool(self.lg_env or self.hil_ssh or self.hil_serial or self.hil_board)

    @contextmanager
    def opened(
        self, overrides: Mapping[str, object] | None, say: Callable[[str], None]
    ) -> Iterator[tuple["Lab", Iterator[str]]]:
        """The lab, and each board's name in turn. A board is let go when the next name is asked for."""
        with self._open(overrides, say, may_ask=True) as (lab, members):

            def in_turn() -> Iterator[str]:
                for name in members:
                    yield name
                    lab.release()
                    lab.done_with(name)

            yield lab, in_turn()

    @contextmanager
    def opened_one(self, say: Callable[[str], None], *, may_ask: bool = True) -> Iterator[tuple["Lab", str]]:
        """The lab, and the name of the only board that was chosen."""
        with self._open(None, say, may_ask=may_ask) as (lab, members):
            if len(members) != 1:
                raise InputError(f"choose one board with --hil-board: {', '.join(members.values())}")
            yield lab, next(iter(members))

    @contextmanager
    def _open(
        self, overrides: Mapping[str, object] | None, say: Callable[[str], None], *, may_ask: bool
    ) -> Iterator[tuple["Lab", dict[str, str]]]:
        """The lab, and for each chosen board's name, the --hil-board that chooses that board alone."""
        # The other commands start without labgrid.
        from hilbench.lab.config.targets import read_targets
        from hilbench.lab.lab import Lab
        from hilbench.lab.locking.target_lock import LockOptions, seconds_to_wait

        lock_options = LockOptions(seconds_to_wait(self.hil_wait), self.hil_priority, say=say)
        environment = self._environment(may_ask=may_ask)
        conceal(environment.config.data)
        targets = read_targets(environment, overrides, count=lambda _: 1)
        members = self._chosen(environment, targets)
        choosers = {
            member.name: member.name if member.name in targets else str(member.remote_name)
            for member in members
        }
        targets |= {member.name: member for member in members}

        with interrupting(), closing(Lab(environment, targets, lock_options=lock_options)) as lab:
            try:
                yield lab, choosers
            finally:
                for message in lab.finish_undoing():
                    click.echo(mask(f"WARNING: {message}"), err=True)

    def _chosen(
        self, environment: LabgridEnvironment, targets: Mapping[str, "TargetConfig"]
    ) -> list["TargetConfig"]:
        """A name that is not in the place file may be that of one place in a pool of tags."""
        from hilbench.lab.config.targets import choose_boards, chosen_slots, slots_of
        from hilbench.lab.pools import every_place

        unknown = {name for name in self.hil_board if not slots_of(targets, name)}
        tagged = [each for each in targets.values() if unknown and each.is_board and each.settings.tags]
        places = {
            place.remote_name: place
            for target in tagged
            for place in every_place(environment, target)
            if place.remote_name in unknown
        }
        names = [name for name in self.hil_board if name not in places]
        pools = choose_boards(environment.config_file, targets, names) if names or not places else []
        slots = [slot for pool in pools for slot in chosen_slots(targets, pool, names)]
        return [*(member for slot in slots for member in every_place(environment, slot)), *places.values()]

    def _environment(self, *, may_ask: bool) -> LabgridEnvironment:
        from hilbench.lab.config.desk import Desk
        from hilbench.lab.config.environment import open_environment

        if self.hil_ssh or self.hil_serial:
            # As in pytest, a desk board goes before a place file that only the environment names.
            if self.lg_env and self.lg_env != os.environ.get("LG_ENV"):
                raise InputError(
                    "give either a place file (--lg-env) or a desk board (--hil-ssh, --hil-serial)"
                )
            return Desk(
                self.hil_ssh, self.hil_serial, self.hil_user, self.hil_baud, self.hil_model, key=self.hil_key
            ).environment(may_ask=may_ask)
        if self.lg_env:
            given = {
                "--hil-key": self.hil_key,
                "--hil-user": self.hil_user,
                "--hil-baud": self.hil_baud,
                "--hil-model": self.hil_model,
            }
            for name in filter(given.get, given):
                raise InputError(f"{name} describes a desk board; with a place file, set it in {self.lg_env}")
            return open_environment(self.lg_env)
        raise InputError("name a place file with --lg-env, or a desk board with --hil-ssh or --hil-serial")
