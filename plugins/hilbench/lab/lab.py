"""The boards of one run: each is locked and built when first needed, and recovered between tests."""

import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from hilbench.board.board import Board, Neighbours
from hilbench.errors import BoardFault, HilbenchError, InputError, InvalidMeasurement
from hilbench.experiment.listener import Listener
from hilbench.experiment.policy import Policy
from hilbench.experiment.runner import MeasurementRunner
from hilbench.lab.boards import Boards
from hilbench.lab.config.targets import HOST, TargetConfig
from hilbench.lab.instruments import Instruments
from hilbench.lab.locking.manager import LockManager
from hilbench.lab.locking.target_lock import LockOptions, TargetLock
from hilbench.lab.locking.waiting import Deadlock
from hilbench.lab.ownership.conflicts import LockLost, Unavailable
from hilbench.lab.quarantine import Quarantine
from hilbench.lab.setups import Setups
from hilbench.link.labgrid_types import LabgridConsole, LabgridEnvironment, LabgridTarget
from hilbench.target.connection import Connection
from hilbench.target.links import console_of


class Lab:
    def __init__(
        self,
        environment: LabgridEnvironment,
        targets: Mapping[str, TargetConfig],
        initial_state: str | None = None,
        lock_options: LockOptions | None = None,
    ) -> None:
        self.needs: Collection[str] = ()
        """What the present test declared. A peer or an instrument among them is locked with the board."""
        self._targets = targets
        self._quarantine = Quarantine()
        self.setups = Setups()
        self._locks = LockManager(
            environment,
            lock_options or LockOptions(),
            self._disconnect,
            lambda name: self._quarantine.count(name) > 0,
            self.setups,
        )
        self.runner = MeasurementRunner(self._exclusively)
        self._boards = Boards(environment, targets, initial_state, self._locks, self._neighbours, self.runner)
        self._serving = ExitStack()
        self._in_use: dict[str, Board] = {}
        self._ready: dict[str, str | None] = {}
        """The system that each was asked for."""
        self._systems: dict[str, str | None] = {}
        """The same, from test to test."""
        self._pinned: dict[str, str | None] = {}
        self._measuring = threading.RLock()
        self._lock_error: InvalidMeasurement | None = None
        self.instruments = Instruments(self._boards.build_target, targets, self._lock_for_test)

    def take(self, slot: TargetConfig | str, system: str | None = None) -> Board:
        """The board, at a shell of that system or of its default one. Raises InvalidMeasurement."""
        target = self._target(slot)
        if target.name in self._ready:
            return self._in_use[target.name]
        before = {lock.target.name for lock in self._locks.in_use()}
        try:
            self.hold(target)
            return self._bring_up(target, system)
        except BaseException:
            # Another board of the pool may be tried next, and must not wait with these locked.
            self._locks.rest([name for name in self._names_in_use() if name not in before])
            raise

    def connect(self, name: str) -> Connection:
        """For a person: the board at a shell, left as it runs. Nothing is checked, deployed or undone."""
        board, lock = self._hold_for_person(name)
        self._boards.connect(board, lock)
        return board.connection

    def open_console(self, name: str) -> LabgridConsole:
        """For a person: nothing is typed on it, and the board need not boot."""
        drivers = self._hold_for_person(name)[0].connection.target_drivers
        console = console_of(drivers.target)
        if drivers.is_powered() is False:
            drivers.switch_on()
        return console

    def restore_targets(self, needed: str | None) -> None:
        """For a test that uses labgrid's fixtures: recovers each locked board that was lost.

        Raises InvalidMeasurement only for the needed one.
        """
        for name in filter(self._locks.get, self._boards.used()):
            connection = self._boards.board(name).connection
            with nullcontext() if name == needed else suppress(InvalidMeasurement):
                if connection.is_lost:
                    self.take(name)
                    del self._ready[name]  # the test may yet ask for another system
                connection.reactivate_drivers()

    def guard_consoles(self, built: LabgridTarget) -> None:
        """For a target that labgrid's own fixture has built."""
        self._boards.guard_consoles(built)

    def pin(self, slot: str, place: str | None) -> None:
        """For the present test, a slot that names tags means that very place of the coordinator."""
        self._pinned[slot] = place

    def hold(self, slot: TargetConfig | str) -> None:
        """Waits for the board and for what the test declared, without touching them."""
        target = self._target(slot)
        self._quarantine.refuse_if_quarantined(target)
        needs = set(self.needs)
        with suppress(InputError):  # a role that cannot be loaded says so when it is used
            needs.update(self.instruments.monitors_of(target.name))
        helpers = {name for role, name in target.neighbours.items() if role in needs}
        # In one order for all, so that two boards that are each other's peers cannot deadlock.
        for name in sorted({target.name, *helpers} & self._targets.keys()):
            self._lock_for_test(name, is_brief=name != target.name)

    def lend(self, name: str) -> str:
        """Holds the board for other runs, which get a `Loan`. Returns its place."""
        return self._lock_for_test(name, is_brief=False).place

    def is_quarantined(self, slot: TargetConfig | str) -> bool:
        """It kept failing, so `take` refuses it for the rest of the run; or the wait for it ran out."""
        target = self._target(slot)
        return self._quarantine.is_quarantined(target) or target.name in self._locks.timed_out

    def confirm(self) -> None:
        """Raises InvalidMeasurement unless all that the test uses has been its own throughout."""
        if self._lock_error is not None:
            raise self._lock_error
        for lock in self._locks.in_use():
            lock.confirm()

    def board(self, name: str) -> Board:
        """Without touching it."""
        return self._boards.board(name)

    def console_logs(self) -> dict[str, str]:
        """What the consoles of the boards in use have printed since the last call."""
        return {name: board.connection.console_text() for name, board in self._in_use.items()}

    def crash_logs(self) -> dict[str, str]:
        return {name: text for name, board in self._in_use.items() if (text := board.crash_logs())}

    def serve(self, listener: Listener, policy: Policy) -> None:
        """Until `release`, so that the test also answers for what any fixture measures in its teardown."""
        self._serving.enter_context(self.runner.serving(listener, policy))

    def release(self) -> None:
        """Ends a test's use of its boards: the next `take` checks them again."""
        self._serving.close()
        for name in self._ready:
            board, lock = self._in_use[name], self._locks.get(name)
            board.journal.end_test()
            if board.connection.loss:
                self.setups.note_loss(name)
            if board.connection.loss and lock and not lock.loss():
                self._quarantine.lost(name, board.connection.loss)
            elif board.has_measured:
                self._quarantine.measured(name)
        for name in self._names_in_use():
            if self._is_instrument(name) and not self.instruments.is_driving:
                self._locks.drop(name)
        self._in_use.clear()
        self._ready.clear()
        self._pinned.clear()
        self.needs, self._lock_error = (), None
        self._locks.rest(self._names_in_use())

    def end_setups(self, module: str) -> None:
        """After its last test. Raises InvalidMeasurement if one could not be undone."""
        with self._locks.undisturbed():
            self.setups.end_module(module)

    def give_up(self, slot: TargetConfig | str) -> None:
        """Between tests: closes the board and lets others have it. A later `take` starts afresh."""
        target = self._target(slot)
        with self._locks.undisturbed():
            self.setups.end(target.name)
            self._boards.close_board(target.name)
            # Once released, a bad board would come straight back as another slot of its pool.
            if not (
                target.settings.tags
                and self._quarantine.is_quarantined(target)
                and self._pool_has_another_board(target)
            ):
                self._locks.drop(target.name)

    def done_with(self, slot: TargetConfig | str) -> None:
        """It has no tests left, but may still serve as a peer while nobody else wants it."""
        name = self._target(slot).name
        if (lock := self._locks.get(name)) is None or lock.is_private:
            return
        if any(target.settings.peer == name for target in self._targets.values()):
            lock.is_brief = True
            self._locks.rest([name])
        else:
            self.give_up(name)

    def finish_undoing(self) -> list[str]:
        """After the last test: tries what is still to be undone, and returns what the user must know."""
        with self._locks.undisturbed():
            return [*self.setups.warnings, *self._boards.finish_undoing()]

    def close(self) -> None:
        with self._locks.undisturbed(), ExitStack() as stack:
            stack.callback(self._locks.close)
            stack.callback(self._boards.close)
            self.instruments.close()

    def _target(self, slot: TargetConfig | str) -> TargetConfig:
        return self._targets[slot if isinstance(slot, str) else slot.name]

    def _pool_has_another_board(self, target: TargetConfig) -> bool:
        return any(
            each.pool == target.pool and not self.is_quarantined(each) for each in self._targets.values()
        )

    def _is_instrument(self, name: str) -> bool:
        return any(name in each.instruments.values() for each in self._targets.values())

    def _names_in_use(self) -> list[str]:
        return [lock.target.name for lock in self._locks.in_use()]

    def _bring_up(self, target: TargetConfig, system: str | None) -> Board:
        name, lock = target.name, self._lock_for_test(target.name)
        board = self._in_use[name] = self._boards.board(name)
        if target.settings.tags:
            board.connection.name = f"{name} (at {lock.place})"
        if not (lock.is_private or board.connection.is_connected):
            self._switch_outputs_off(board)
        if self._systems.get(name, system) != system:
            self.setups.end(name)  # on the system that it was made on
        self._systems[name] = system
        try:
            self._boards.boot(board, lock, system)
        except (Unavailable, LockLost):
            raise
        except BoardFault as fault:
            self._quarantine.failed_to_boot(name, str(fault))
            raise
        self._quarantine.booted(name)
        if board.connection.loss:
            self.setups.note_loss(name)
        board.connection.loss, board.has_measured = None, False
        board.fingerprint = board.fingerprint.model_copy(update={"name": target.pool, "place": lock.place})
        self._ready[name] = system
        return board

    def _hold_for_person(self, name: str) -> tuple[Board, TargetLock]:
        lock, board = self._lock_for_test(name, is_brief=False), self._boards.board(name)
        if not lock.is_private:
            self._switch_outputs_off(board)
        return board, lock

    def _switch_outputs_off(self, board: Board) -> None:
        """A run that was killed leaves the output on, and the board's power is about to be switched."""
        for role, name in self._targets[board.name].instruments.items():
            with suppress(HilbenchError):
                if self.instruments.drives_pin(role):
                    with self._locks.if_free(self._targets[name]) as is_free:
                        if is_free:
                            self.instruments.open(board.name, role)

    def _lock_for_test(self, name: str, *, is_brief: bool = True) -> TargetLock:
        can_pause = not self.instruments.is_driving and all(
            each.tuner.can_pause and each.name not in self.setups for each in self._in_use.values()
        )
        try:
            return self._locks.use(
                self._targets[name], self._pinned.get(name), is_brief=is_brief, may_step_back=can_pause
            )
        except Deadlock:
            if not can_pause:
                raise
        try:
            return self._step_back(name, is_brief=is_brief)
        except InvalidMeasurement as error:
            self._lock_error = error
            raise

    def _step_back(self, name: str, *, is_brief: bool) -> TargetLock:
        """Lets the other side of a deadlock go first, and then takes everything up as it was."""
        held = {lock.target.name: lock.is_brief for lock in self._locks.in_use()}
        paused = [(self._in_use[each], self._in_use[each].fingerprint) for each in self._ready]
        for board, _ in paused:
            board.tuner.pause()
        for each in held:
            self._locks.drop(each)
        lock = self._lock_for_test(name, is_brief=is_brief)
        for each, was_brief in held.items():
            self._lock_for_test(each, is_brief=True).is_brief = was_brief
        for board, before in paused:
            board.connection.leave_running()
            self._bring_up(self._targets[board.name], self._ready[board.name])
            if board.fingerprint.boot_id != before.boot_id:
                raise Unavailable(
                    f"{board.name} was rebooted while this test waited for {name}; declare what the test"
                    " needs, as in @pytest.mark.hil_needs('peer'), so that it gets everything at its start"
                )
            board.tuner.resume()
        return lock

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        """A test's threads take turns too."""
        with self._measuring:
            self.confirm()
            for name in list(self._ready):
                self.setups.renew(self._in_use[name])
            yield
            self.confirm()

    def _disconnect(self, name: str) -> None:
        self._boards.disconnect(name)
        self.instruments.disconnect(name)

    def _neighbours(self, name: str) -> Neighbours:
        def instrument(role: str) -> Any:
            return self.instruments.get(self.board(name), role)

        peer = partial(self._peer_of, name)
        return Neighbours(
            peer,
            partial(instrument, "generator"),
            partial(instrument, "meter"),
            instrument,
            self.instruments.start_monitors,
            partial(self._switch_system, name),
        )

    def _switch_system(self, name: str, system: str) -> None:
        if self.setups.is_running:
            raise InputError("a set-up is made for one system; switch the system in a test")
        with self.setups.suspended(name):
            self._bring_up(self._targets[name], system)

    def _peer_of(self, name: str) -> Board:
        peer = self._targets[name].settings.peer
        if peer is None:
            raise InputError(f"{name} has no peer; add the option 'peer', naming another target or '{HOST}'")
        if self.setups.is_running:
            raise InputError("a set-up has only its own board; use the peer in a test or a fixture")
        if peer not in self._targets:
            return self._boards.host(name, partial(self.take, name))
        if peer in self._ready:
            return self._in_use[peer]
        self._quarantine.refuse_if_quarantined(self._targets[peer])
        self._lock_for_test(peer)
        self.setups.end(peer)  # a peer is the same whichever test it had before
        return self._bring_up(self._targets[peer], None)
