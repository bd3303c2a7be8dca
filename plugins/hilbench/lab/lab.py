"""The boards of one run: each is held and built when first needed, and recovered between tests."""

import threading
from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from typing import Any

from hilbench.board.board import Board, Neighbours
from hilbench.errors import BoardFault, HilbenchError, InputError, InvalidMeasurement
from hilbench.experiment.runner import MeasurementRunner
from hilbench.lab.boards import Boards
from hilbench.lab.config.targets import HOST, ROLES, TargetConfig
from hilbench.lab.instruments import Instruments
from hilbench.lab.locking.manager import LockManager
from hilbench.lab.locking.target_lock import LockOptions, TargetLock
from hilbench.lab.locking.waiting import Deadlock
from hilbench.lab.ownership.conflicts import LockLost, Unavailable
from hilbench.lab.quarantine import Quarantine


class Lab:
    def __init__(
        self,
        environment: Any,
        places: Mapping[str, TargetConfig],
        initial_state: str | None = None,
        terms: LockOptions | None = None,
    ) -> None:
        self.needs: Collection[str] = ()
        """What the present test declared. A peer or an instrument among them is held with the board."""
        self._places = places
        self._quarantine = Quarantine()
        self._holds = LockManager(
            environment,
            terms or LockOptions(),
            self._disconnect,
            lambda name: self._quarantine.count(name) > 0,
        )
        self.runner = MeasurementRunner(self._exclusively)
        self._boards = Boards(environment, places, initial_state, self._holds, self._neighbours, self.runner)
        self._in_use: dict[str, Board] = {}
        self._ready: dict[str, str | None] = {}
        """The system that each was asked for."""
        self._pinned: dict[str, str | None] = {}
        self._measuring = threading.RLock()
        self._mishap: InvalidMeasurement | None = None
        self.instruments = Instruments(self._boards.build_target, places, self._hold_for_test)

    def take(self, seat: TargetConfig | str, system: str | None = None) -> Board:
        """The board, at a shell of that system or of its default one. Raises InvalidMeasurement."""
        place = self._place(seat)
        if place.name in self._ready:
            return self._in_use[place.name]
        before = {hold.target.name for hold in self._holds.in_use()}
        try:
            self.hold(place)
            return self._bring_up(place, system)
        except BaseException:
            # A sibling may be tried next, and must not wait with these in hand.
            self._holds.rest([name for name in self._names_in_use() if name not in before])
            raise

    def restore_targets(self, needed: str | None) -> None:
        """For a test that uses labgrid's fixtures: recovers each held board that was lost.

        Raises InvalidMeasurement only for the needed one.
        """
        for name in filter(self._holds.get, self._boards.used()):
            connection = self._boards.board(name).connection
            with nullcontext() if name == needed else suppress(InvalidMeasurement):
                if connection.is_lost:
                    self.take(name)
                    del self._ready[name]  # the test may yet ask for another system
                connection.reactivate_drivers()

    def pin(self, seat: str, place: str | None) -> None:
        """For the present test, a seat that names tags means that very place of the coordinator."""
        self._pinned[seat] = place

    def hold(self, seat: TargetConfig | str) -> None:
        """Waits for the board and for what the test declared, without touching them."""
        place = self._place(seat)
        self._quarantine.require_in(place)
        helpers = {getattr(place.settings, role) for role in ROLES if role in self.needs}
        # In one order for all, so that two boards that are each other's peers cannot deadlock.
        for name in sorted({place.name, *helpers} & self._places.keys()):
            self._hold_for_test(name, is_brief=name != place.name)

    def is_set_aside(self, seat: TargetConfig | str) -> bool:
        """It kept failing, so `take` refuses it for the rest of the run; or the wait for it ran out."""
        place = self._place(seat)
        return self._quarantine.is_out(place) or place.name in self._holds.timed_out

    def confirm(self) -> None:
        """Raises InvalidMeasurement unless all that the test uses has been its own throughout."""
        if self._mishap is not None:
            raise self._mishap
        for hold in self._holds.in_use():
            hold.confirm()

    def board(self, name: str) -> Board:
        """Without touching it."""
        return self._boards.board(name)

    def console_logs(self) -> dict[str, str]:
        """What the consoles of the boards in use have printed since the last call."""
        return {name: board.connection.console_text() for name, board in self._in_use.items()}

    def crash_logs(self) -> dict[str, str]:
        return {name: text for name, board in self._in_use.items() if (text := board.crash_logs())}

    def release(self) -> None:
        """Ends a test's use of its boards: the next `take` checks them again."""
        for name in self._ready:
            board, hold = self._in_use[name], self._holds.get(name)
            if board.connection.loss and hold and not hold.loss():
                self._quarantine.lost(name, board.connection.loss)
            elif board.has_measured:
                self._quarantine.measured(name)
        for name in self._names_in_use():
            if self._is_instrument(name) and not self.instruments.is_driving:
                self._holds.drop(name)
        self._in_use.clear()
        self._ready.clear()
        self._pinned.clear()
        self.needs, self._mishap = (), None
        self._holds.rest(self._names_in_use())

    def give_up(self, seat: TargetConfig | str) -> None:
        """Between tests: closes the board and lets others have it. A later `take` starts afresh."""
        place = self._place(seat)
        with self._holds.undisturbed():
            self._boards.close_board(place.name)
            # Once released, a bad board would come straight back as another seat of its pool.
            if not (
                place.settings.tags and self._quarantine.is_out(place) and self._has_sibling_in_play(place)
            ):
                self._holds.drop(place.name)

    def done_with(self, seat: TargetConfig | str) -> None:
        """It has no tests left, but may still serve as a peer while nobody else wants it."""
        name = self._place(seat).name
        if (hold := self._holds.get(name)) is None or hold.is_private:
            return
        if any(place.settings.peer == name for place in self._places.values()):
            hold.is_brief = True
            self._holds.rest([name])
        else:
            self.give_up(name)

    def finish_undoing(self) -> list[str]:
        """After the last test: tries what is still to be undone, and returns what the user must know."""
        with self._holds.undisturbed():
            return self._boards.finish_undoing()

    def close(self) -> None:
        with self._holds.undisturbed(), ExitStack() as stack:
            stack.callback(self._holds.close)
            stack.callback(self._boards.close)
            self.instruments.close()

    def _place(self, seat: TargetConfig | str) -> TargetConfig:
        return self._places[seat if isinstance(seat, str) else seat.name]

    def _has_sibling_in_play(self, place: TargetConfig) -> bool:
        return any(each.pool == place.pool and not self.is_set_aside(each) for each in self._places.values())

    def _is_instrument(self, name: str) -> bool:
        return any(name in (each.settings.generator, each.settings.meter) for each in self._places.values())

    def _names_in_use(self) -> list[str]:
        return [hold.target.name for hold in self._holds.in_use()]

    def _bring_up(self, place: TargetConfig, system: str | None) -> Board:
        name, hold = place.name, self._hold_for_test(place.name)
        board = self._in_use[name] = self._boards.board(name)
        if place.settings.tags:
            board.connection.call_it(f"{name} (at {hold.place})")
        if not (hold.is_private or board.connection.is_connected):
            self._silence_generator(board)
        try:
            self._boards.boot(board, hold, system)
        except (Unavailable, LockLost):
            raise
        except BoardFault as fault:
            self._quarantine.failed_to_boot(name, str(fault))
            raise
        self._quarantine.booted(name)
        board.connection.loss, board.has_measured = None, False
        board.fingerprint = board.fingerprint.model_copy(update={"name": place.pool, "place": hold.place})
        self._ready[name] = system
        return board

    def _silence_generator(self, board: Board) -> None:
        """A run that was killed leaves the output on, and the board's power is about to be switched."""
        if (name := board.settings.generator) is not None:
            with suppress(HilbenchError), self._holds.if_free(self._places[name]) as is_free:
                if is_free:
                    self.instruments.open_generator(board)

    def _hold_for_test(self, name: str, *, is_brief: bool = True) -> TargetLock:
        can_pause = not self.instruments.is_driving and all(
            each.tuner.can_pause for each in self._in_use.values()
        )
        try:
            return self._holds.use(
                self._places[name], self._pinned.get(name), is_brief=is_brief, may_step_back=can_pause
            )
        except Deadlock:
            if not can_pause:
                raise
        try:
            return self._step_back(name, is_brief=is_brief)
        except InvalidMeasurement as error:
            self._mishap = error
            raise

    def _step_back(self, name: str, *, is_brief: bool) -> TargetLock:
        """Lets the other side of a deadlock go first, and then takes everything up as it was."""
        held = {hold.target.name: hold.is_brief for hold in self._holds.in_use()}
        paused = [(self._in_use[each], self._in_use[each].fingerprint) for each in self._ready]
        for board, _ in paused:
            board.tuner.pause()
        for each in held:
            self._holds.drop(each)
        hold = self._hold_for_test(name, is_brief=is_brief)
        for each, was_brief in held.items():
            self._hold_for_test(each, is_brief=True).is_brief = was_brief
        for board, before in paused:
            board.connection.leave_running()
            self._bring_up(self._places[board.name], self._ready[board.name])
            if board.fingerprint.boot_id != before.boot_id:
                raise Unavailable(
                    f"{board.name} was rebooted while this test waited for {name}; declare what the test"
                    " needs, as in @pytest.mark.hil_needs('peer'), so that it gets everything at its start"
                )
            board.tuner.resume()
        return hold

    @contextmanager
    def _exclusively(self) -> Iterator[None]:
        """A test's threads take turns too."""
        with self._measuring:
            self.confirm()
            yield
            self.confirm()

    def _disconnect(self, name: str) -> None:
        self._boards.disconnect(name)
        self.instruments.disconnect(name)

    def _neighbours(self, name: str) -> Neighbours:
        return Neighbours(
            peer=partial(self._peer_of, name),
            generator=lambda: self.instruments.generator(self.board(name)),
            meter=lambda: self.instruments.meter(self.board(name)),
        )

    def _peer_of(self, name: str) -> Board:
        peer = self._places[name].settings.peer
        if peer is None:
            raise InputError(f"{name} has no peer; add the option 'peer', naming another target or '{HOST}'")
        if peer not in self._places:
            return self._boards.host(name, partial(self.take, name))
        if peer in self._ready:
            return self._in_use[peer]
        self._quarantine.require_in(self._places[peer])
        return self._bring_up(self._places[peer], None)
