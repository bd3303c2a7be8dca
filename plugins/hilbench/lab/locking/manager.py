"""All that this process holds. What no test is using is handed over to those who need it more."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

from hilbench.lab.config.targets import TargetConfig
from hilbench.lab.locking import host_locks
from hilbench.lab.locking.target_lock import LockOptions, TargetLock
from hilbench.lab.locking.waiting import TimedOut, Wait
from hilbench.lab.ownership.conflicts import BEAT, LockRequest, Unavailable, waiting_for
from hilbench.lab.ownership.owner import Owner

if TYPE_CHECKING:
    from hilbench.lab.coordinator.remote_targets import RemoteTargets
    from hilbench.lab.coordinator.requests import Coordinator

# Seconds between the keeper's looks at the queues. During a test it must cost next to nothing.
_LOOK, _LOOK_IN_TEST = 1, 5
_LOOK_FAR = 2
_RESTED = 3


class LockManager:
    def __init__(
        self,
        environment: Any,
        terms: LockOptions,
        disconnect: Callable[[str], None],
        is_suspect: Callable[[str], bool],
    ) -> None:
        """`disconnect` must let go of a target's console and links, from any thread."""
        self.timed_out: set[str] = set()
        self._environment = environment
        self._terms = terms
        self._disconnect = disconnect
        self._is_suspect = is_suspect
        self._holds: dict[str, TargetLock] = {}
        self._mutex = threading.RLock()
        self._outages: dict[str, float] = {}
        self._coordinator: Coordinator | None = None
        self._remote_targets: RemoteTargets | None = None
        self._closing = threading.Event()
        self._keeper = threading.Thread(target=self._keep, name="hilbench-keeper", daemon=True)

    def get(self, name: str) -> TargetLock | None:
        return self._holds.get(name)

    def in_use(self) -> list[TargetLock]:
        return [hold for hold in list(self._holds.values()) if hold.idle_since is None]

    def use(
        self, place: TargetConfig, pinned: str | None, *, is_brief: bool, may_step_back: bool
    ) -> TargetLock:
        """Waits for it if need be. It is then the present test's, until `rest`."""
        with self._mutex:
            hold = self._holds.get(place.name)
            if hold is not None and (hold.idle_since is None or self._is_still_good(hold, pinned)):
                hold.is_brief, hold.idle_since = hold.is_brief and is_brief, None
                return hold
            self.drop(place.name)
        hold = TargetLock(place, self._terms, self._connect, is_brief=is_brief, pinned=pinned)
        try:
            self.wait(hold, hold.attempt, may_step_back=may_step_back)
            self._holds[place.name] = hold
        except BaseException:
            hold.release()
            raise
        if self._keeper.ident is None:
            self._keeper.start()
        return hold

    @contextmanager
    def if_free(self, place: TargetConfig) -> Iterator[bool]:
        """Holds it for the block, unless that would mean waiting."""
        if place.name in self._holds:
            yield self._holds[place.name].idle_since is None
            return
        hold = TargetLock(place, self._terms, self._connect, is_brief=True)
        with ExitStack() as stack:
            stack.callback(hold.release)
            if is_held := hold.attempt():
                self._holds[place.name] = hold
                stack.callback(self.drop, place.name)
            yield is_held

    def wait(self, hold: TargetLock, attempt: Callable[[], bool], *, may_step_back: bool) -> None:
        name = hold.target.name
        # One wait that ran out is enough: later tests only ask once.
        wait = Wait(hold, self._terms, 0 if name in self.timed_out else self._terms.wait, self._outages)
        try:
            wait.until(attempt, self._look_while_waiting, may_step_back=may_step_back)
        except TimedOut:
            self.timed_out.add(name)
            raise
        self.timed_out.discard(name)

    def undisturbed(self) -> AbstractContextManager[object]:
        """Meanwhile, the keeper hands nothing over."""
        return self._mutex

    def rest(self, names: Collection[str]) -> None:
        """The test is done with those."""
        ended = [hold for name in names if (hold := self.get(name))]
        for hold in ended:
            hold.idle_since = time.monotonic()
        if ended:
            self._hand_over(self._queue(far=True))

    def drop(self, name: str) -> None:
        with self._mutex:
            if (hold := self._holds.pop(name, None)) is not None:
                try:
                    if not hold.is_private:
                        self._disconnect(name)
                finally:
                    hold.release()

    def forget(self, target: Any) -> None:
        if self._remote_targets is not None:
            self._remote_targets.forget(target)

    def close(self) -> None:
        self._closing.set()
        with self._mutex:
            holds, self._holds = list(self._holds.values()), {}
            for hold in holds:
                hold.unlock()
            coordinator, self._coordinator = self._coordinator, None
            if coordinator is None or self._remote_targets is None:
                return
            try:
                coordinator.release_all()
            except Unavailable:
                if places := [
                    hold.place for hold in holds if hold.acquisition and not hold.acquisition.is_borrowed
                ]:
                    self._terms.say(
                        f"could not release {', '.join(places)}: the coordinator does not answer;"
                        " run `hilbench lab reclaim` when it does"
                    )
            finally:
                self._remote_targets.close()
                coordinator.close()

    def _connect(self) -> "Coordinator":
        if self._coordinator is None:
            from hilbench.lab.coordinator.client import coordinator_address
            from hilbench.lab.coordinator.remote_targets import RemoteTargets
            from hilbench.lab.coordinator.requests import Coordinator

            self._coordinator = Coordinator(coordinator_address(self._environment), self._terms.owner)
            self._remote_targets = RemoteTargets(self._coordinator)
        return self._coordinator

    def _is_still_good(self, hold: TargetLock, pinned: str | None) -> bool:
        if hold.target.settings.tags and pinned not in (None, hold.place):
            return False
        try:
            if hold.acquisition is not None:
                self._connect().refresh()
        except Unavailable:
            return False
        return hold.loss() is None and (hold.acquisition is None or hold.acquisition.is_served())

    def _look_while_waiting(self) -> list[LockRequest]:
        claims = [*host_locks.claims(), *self._far_claims()]
        self._hand_over(claims, is_waiting=True)
        return claims

    def _queue(self, *, far: bool) -> list[LockRequest]:
        idle = [hold for hold in list(self._holds.values()) if hold.idle_since is not None]
        near = host_locks.claims(awaited_only=True) if idle else []
        return (
            [*near, *self._far_claims(awaited_only=True)]
            if far and any(hold.acquisition for hold in idle)
            else near
        )

    def _far_claims(self, *, awaited_only: bool = False) -> list[LockRequest]:
        with suppress(Unavailable):
            return (
                self._coordinator.claims(awaited_only=awaited_only) if self._coordinator is not None else []
            )
        return []

    def _hand_over(self, claims: Sequence[LockRequest], *, is_waiting: bool = False) -> None:
        with self._mutex:
            for name, hold in list(self._holds.items()) if claims else ():
                if any(self._owes(hold, each, is_waiting) for each in waiting_for(claims, hold.keys)):
                    self.drop(name)

    def _owes(self, hold: TargetLock, waiter: LockRequest, is_waiting: bool) -> bool:
        """A run keeps its boards from other runs' tests, unless it is waiting itself: that could deadlock."""
        if hold.idle_since is None:
            return False
        owner = Owner.parse(waiter.owner)
        is_sibling = owner is not None and owner.run == self._terms.owner.run
        if is_sibling and waiter.is_for_any and not waiter.is_brief:
            # Another seat of the pool gains nothing from a board that fails, or that has work to do here.
            has_rested = time.monotonic() - hold.idle_since > _RESTED
            return (is_waiting or has_rested) and not self._is_suspect(hold.target.name)
        return is_waiting or is_sibling or hold.is_brief or waiter.is_brief

    def _keep(self) -> None:
        """The main thread may be in a long test on another board, or waiting for its next test."""
        last_look = last_beat = time.monotonic()
        while not self._closing.wait(_LOOK_IN_TEST if self.in_use() else _LOOK):
            now = time.monotonic()
            with suppress(Exception):  # the main thread meets the same trouble, and reports it
                if is_due := now - last_look >= (BEAT if self.in_use() else _LOOK_FAR):
                    last_look = now
                self._hand_over(self._queue(far=is_due))
                if now - last_beat >= BEAT and self._coordinator is not None:
                    last_beat = now
                    self._coordinator.show_life()
