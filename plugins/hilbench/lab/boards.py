"""Builds and boots a run's labgrid targets and boards, each when it is first needed."""

import copy
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from labgrid import target_factory

from hilbench.board.board import Board, Neighbours, Runner
from hilbench.board.journal import Outstanding
from hilbench.board.switching.switcher import Switcher
from hilbench.errors import BoardFault, InputError, InvalidMeasurement
from hilbench.lab.config.targets import HOST, TargetConfig, config_at, read_models
from hilbench.lab.locking.manager import LockManager
from hilbench.lab.locking.target_lock import TargetLock
from hilbench.lab.ownership import identity
from hilbench.lab.ownership.conflicts import LockLost
from hilbench.link.labgrid_types import LabgridDriver, LabgridEnvironment, LabgridTarget
from hilbench.link.protocol import READ_BOOT_ID
from hilbench.target.access import HostAccess
from hilbench.target.building import rebuild
from hilbench.target.connection import Connection
from hilbench.target.guarding import guard_consoles
from hilbench.target.models import GENERIC
from hilbench.target.passwords import conceal_resources


class Boards:
    def __init__(
        self,
        environment: LabgridEnvironment,
        targets: Mapping[str, TargetConfig],
        initial_state: str | None,
        locks: LockManager,
        neighbours: Callable[[str], Neighbours],
        runner: Runner,
    ) -> None:
        self._environment = environment
        self._targets = targets
        self._initial_state = initial_state
        self._locks = locks
        self._neighbours = neighbours
        self._runner = runner
        self._models = read_models(environment)
        self._boards: dict[str, Board] = {}
        self._switchers: dict[str, Switcher] = {}
        self._hosts: dict[str, Board] = {}
        self._outstanding: dict[str, Outstanding] = {}
        self._built: dict[str, dict[object, LabgridDriver]] = {}
        """The drivers that each target has had."""
        self._cleanup = ExitStack()

    def board(self, name: str) -> Board:
        """Without touching it."""
        if name not in self._boards:
            target = self._targets[name]
            build, require_lock = partial(self.build_target, name), partial(self._require_lock, name)
            connection = Connection(name, build, require_lock, target.settings, self._initial_state)
            self._boards[name] = Board(
                name, target.options, connection, self._neighbours(name), self._models, self._runner
            )
            self._boards[name].journal.outstanding = self._outstanding.setdefault(name, Outstanding())
        return self._boards[name]

    def boot(self, board: Board, lock: TargetLock, system: str | None) -> None:
        if lock.is_brief and lock.was_contested and not lock.is_private:
            board.connection.leave_running()
        if not (lock.is_private or board.connection.is_connected or board.settings.systems):
            # `prepare` would already undo the tuning of a run that knows the board by another link.
            self._bring_up_unprepared(board, lock)
        while True:
            if board.settings.systems:
                self._reach(board.name, system)
            else:
                board.prepare()
            if lock.is_private or self._lock_running(board, lock, board.fingerprint.boot_id):
                return

    def connect(self, board: Board, lock: TargetLock) -> None:
        """Without a power cycle, if it is running."""
        board.connection.leave_running()
        self._bring_up_unprepared(board, lock)

    def host(self, name: str, board: Callable[[], Board]) -> Board:
        """The machine that runs pytest, as that board's peer."""
        options = self._targets[name].options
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

    def build_target(self, name: str) -> LabgridTarget:
        """labgrid's own fixtures share the target, since two could not hold one serial port."""
        built, target, lock = self._environment.targets, self._targets[name], self._locks.get(name)
        config = config_at(target, lock.place) if lock and lock.acquisition else copy.deepcopy(target.config)
        if name not in built:
            built[name] = target_factory.make_target(name, config, env=self._environment)
        elif name in self._built:
            rebuild(built[name], config, self._built[name])
        self._built.setdefault(name, {})
        conceal_resources(built[name])
        self.guard_consoles(built[name])
        return built[name]

    def guard_consoles(self, built: LabgridTarget) -> None:
        model = self._targets[built.name].settings.model
        if self._models.get(model or GENERIC, self._models[GENERIC]).fiq_debugger:
            guard_consoles(built)

    def used(self) -> list[str]:
        return [name for name in self._built if self._targets[name].is_board]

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
            lock = self._locks.get(name)
            if lock is not None and lock.loss() is not None:
                board.connection.disconnect()
            else:
                board.journal.finish()
            board.close()

    def finish_undoing(self) -> list[str]:
        for name, board in self._boards.items():
            if (lock := self._locks.get(name)) is not None and lock.loss() is None:
                board.journal.finish()
        hosts = (host.journal.outstanding for host in self._hosts.values())
        return [message for each in (*self._outstanding.values(), *hosts) for message in each.messages]

    def close(self) -> None:
        with self._cleanup:
            for name in self._boards:
                self._cleanup.callback(self.close_board, name)

    def _bring_up_unprepared(self, board: Board, lock: TargetLock) -> None:
        board.connection.bring_up()
        if not lock.is_private:
            self._lock_running(board, lock, board.link.run(READ_BOOT_ID, 20).stdout.decode().strip())

    def _reach(self, name: str, system: str | None) -> None:
        """Raises BoardFault where the board is to blame rather than the system."""
        board = self.board(name)
        if name not in self._switchers:
            self._switchers[name] = Switcher(board, Path(self._environment.config.base))
        default = board.settings.system_names[0]
        try:
            self._switchers[name].reach(system or default)
        except InvalidMeasurement as error:
            self._require_lock(name)
            is_dead = not board.connection.is_connected
            # The switcher gives up on a system sooner, and one that never boots says little of the others.
            is_news = isinstance(error.__context__, BoardFault) or system in (None, default)
            if is_dead and is_news and not isinstance(error, BoardFault):
                raise BoardFault(str(error)) from None
            raise

    def _lock_running(self, board: Board, lock: TargetLock, boot_id: str) -> bool:
        """False if it had to wait."""
        attempt = partial(lock.attempt_running, identity.keys_once_running(board.target, boot_id))
        if attempt():
            return True
        self._locks.wait(lock, attempt, may_step_back=False)
        return False

    def _require_lock(self, name: str) -> None:
        if (lock := self._locks.get(name)) is None:
            raise LockLost(f"{name} is not locked by this run at present; use it only inside its test")
        lock.require_no_loss()
