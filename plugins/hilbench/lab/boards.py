"""Builds and boots a run's labgrid targets and boards, each when it is first needed."""

import copy
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from labgrid import target_factory

from hilbench.board.board import Board, Neighbours, Runner
from hilbench.board.journal import Outstanding
from hilbench.board.switcher import Switcher
from hilbench.errors import BoardFault, InputError, InvalidMeasurement
from hilbench.lab.config.targets import HOST, TargetConfig, config_at, read_models
from hilbench.lab.held_board import HeldConnection
from hilbench.lab.locking.manager import LockManager
from hilbench.lab.locking.target_lock import TargetLock
from hilbench.lab.ownership import identity
from hilbench.lab.ownership.conflicts import LockLost
from hilbench.lab.rebuild import rebuild
from hilbench.link.protocol import READ_BOOT_ID
from hilbench.target.access import HostAccess
from hilbench.target.passwords import conceal_resources


class Boards:
    def __init__(
        self,
        environment: Any,
        places: Mapping[str, TargetConfig],
        initial_state: str | None,
        holds: LockManager,
        neighbours: Callable[[str], Neighbours],
        runner: Runner,
    ) -> None:
        self._environment = environment
        self._places = places
        self._initial_state = initial_state
        self._holds = holds
        self._neighbours = neighbours
        self._runner = runner
        self._models = read_models(environment)
        self._boards: dict[str, Board] = {}
        self._switchers: dict[str, Switcher] = {}
        self._hosts: dict[str, Board] = {}
        self._outstanding: dict[str, Outstanding] = {}
        self._built: dict[str, dict[object, Any]] = {}
        """The drivers that each target has had."""
        self._cleanup = ExitStack()

    def board(self, name: str) -> Board:
        """Without touching it."""
        if name not in self._boards:
            place = self._places[name]
            connection = HeldConnection(
                partial(self._require_hold, name),
                name,
                partial(self.build_target, name),
                place.settings,
                self._initial_state,
            )
            self._boards[name] = Board(
                name, place.options, connection, self._neighbours(name), self._models, self._runner
            )
            self._boards[name].journal.outstanding = self._outstanding.setdefault(name, Outstanding())
        return self._boards[name]

    def boot(self, board: Board, hold: TargetLock, system: str | None) -> None:
        if hold.is_brief and hold.was_contested and not hold.is_private:
            board.connection.leave_running()
        if not (hold.is_private or board.connection.is_connected or board.settings.systems):
            # `prepare` would already undo the tuning of a run that knows the board by another link.
            board.connection.bring_up()
            self._lock_running(board, hold, board.link.run(READ_BOOT_ID, 20).stdout.decode().strip())
        while True:
            if board.settings.systems:
                self._reach(board.name, system)
            else:
                board.prepare()
            if hold.is_private or self._lock_running(board, hold, board.fingerprint.boot_id):
                return

    def host(self, name: str, board: Callable[[], Board]) -> Board:
        """The machine that runs pytest, as that board's peer."""
        options = self._places[name].options
        if "host_address" not in options:
            raise InputError(
                f"add the option 'host_address' to {name}: the address at which it reaches this host"
            )
        if name not in self._hosts:
            folder = tempfile.mkdtemp(prefix="hilbench-")
            self._cleanup.callback(shutil.rmtree, folder, ignore_errors=True)
            host_options = {"address": options["host_address"], "workdir": folder}
            neighbours = self._neighbours(name)._replace(peer=board)
            host = Board(HOST, host_options, HostAccess(), neighbours, self._models, self._runner)
            self._cleanup.callback(host.close)
            host.prepare()
            self._hosts[name] = host
        return self._hosts[name]

    def build_target(self, name: str) -> Any:
        """labgrid's own fixtures share the target, since two could not hold one serial port."""
        targets, place, hold = self._environment.targets, self._places[name], self._holds.get(name)
        config = config_at(place, hold.place) if hold and hold.acquisition else copy.deepcopy(place.config)
        if name not in targets:
            targets[name] = target_factory.make_target(name, config, env=self._environment)
        elif name in self._built:
            self._holds.forget(targets[name])
            rebuild(targets[name], config, self._built[name])
        self._built.setdefault(name, {})
        conceal_resources(targets[name])
        return targets[name]

    def used(self) -> list[str]:
        return [name for name in self._built if self._places[name].is_board]

    def disconnect(self, name: str) -> None:
        """Someone else is to have it, after which nothing that we knew of it need be true."""
        self._switchers.pop(name, None)
        if name in self._boards:
            self._boards[name].connection.disconnect()
            self._boards[name].tools.clear()

    def close_board(self, name: str) -> None:
        """Clears up on it, unless that would end another's jobs."""
        self._switchers.pop(name, None)
        if (board := self._boards.pop(name, None)) is not None:
            hold = self._holds.get(name)
            if hold is not None and hold.loss() is not None:
                board.connection.disconnect()
            else:
                board.journal.finish()
            board.close()

    def finish_undoing(self) -> list[str]:
        for name, board in self._boards.items():
            if (hold := self._holds.get(name)) is not None and hold.loss() is None:
                board.journal.finish()
        hosts = (host.journal.outstanding for host in self._hosts.values())
        return [message for each in (*self._outstanding.values(), *hosts) for message in each.messages]

    def close(self) -> None:
        with self._cleanup:
            for name in self._boards:
                self._cleanup.callback(self.close_board, name)

    def _reach(self, name: str, system: str | None) -> None:
        """Raises BoardFault where the board is to blame rather than the system."""
        board = self.board(name)
        if name not in self._switchers:
            self._switchers[name] = Switcher(board, board.connection, Path(self._environment.config.base))
        default = board.settings.system_names[0]
        try:
            self._switchers[name].reach(system or default)
        except InvalidMeasurement as error:
            self._require_hold(name)
            is_dead = not board.connection.is_connected
            # The switcher gives up on a system sooner, and one that never boots says little of the others.
            is_news = isinstance(error.__context__, BoardFault) or system in (None, default)
            if is_dead and is_news and not isinstance(error, BoardFault):
                raise BoardFault(str(error)) from None
            raise

    def _lock_running(self, board: Board, hold: TargetLock, boot_id: str) -> bool:
        """False if it had to wait."""
        attempt = partial(hold.attempt_running, identity.keys_once_running(board.target, boot_id))
        if attempt():
            return True
        self._holds.wait(hold, attempt, may_step_back=False)
        return False

    def _require_hold(self, name: str) -> None:
        if (hold := self._holds.get(name)) is None:
            raise LockLost(f"{name} is not held by this run at present; use it only inside its test")
        hold.require_no_loss()
