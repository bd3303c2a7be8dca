"""All locks of this process. What no test is using is handed over to those who need it more."""

import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Protocol

from hilbench.lab.config.targets import TargetConfig
from hilbench.lab.locking import host_locks
from hilbench.lab.locking.target_lock import LockOptions, TargetLock
from hilbench.lab.locking.waiting import TimedOut, Wait
from hilbench.lab.ownership.conflicts import BEAT, LockRequest, Unavailable, waiting_for
from hilbench.lab.ownership.owner import Owner
from hilbench.link.labgrid_types import LabgridEnvironment

if TYPE_CHECKING:
    from hilbench.lab.coordinator.client import Coordinator
    from hilbench.lab.coordinator.remote_targets import RemoteTargets

# Seconds between polls of the queues. During a test, polling must cost next to nothing.
_POLL, _POLL_IN_TEST = 1, 5
_POLL_COORDINATOR = 2
_IDLE_SECONDS = 3


class Occupant(Protocol):
    """What this run has left running on some of its targets between tests."""

    def __contains__(self, name: str) -> bool: ...

    def end(self, name: str) -> None:
        """The target is still ours, but about to go."""


class LockManager:
    def __init__(
        self,
        environment: LabgridEnvironment,
        options: LockOptions,
        disconnect: Callable[[str], None],
        is_suspect: Callable[[str], bool],
        occupant: Occupant,
    ) -> None:
        """`disconnect` must let go of a target's console and links, from any thread."""
        self.timed_out: set[str] = set()
        self._environment = environment
        self._options = options
        self._disconnect = disconnect
        self._is_suspect = is_suspect
        self._occupant = occupant
        self._locks: dict[str, TargetLock] = {}
        self._mutex = threading.RLock()
        self._outages: dict[str, float] = {}
        self._coordinator: Coordinator | None = None
        self._remote_targets: RemoteTargets | None = None
        self._closing = threading.Event()
        self._poller = threading.Thread(target=self._poll, name="hilbench-lock-poller", daemon=True)

    def get(self, name: str) -> TargetLock | None:
        return self._locks.get(name)

    def in_use(self) -> list[TargetLock]:
        return [lock for lock in list(self._locks.values()) if lock.idle_since is None]

    def use(
        self, target: TargetConfig, pinned: str | None, *, is_brief: bool, may_step_back: bool
    ) -> TargetLock:
        """Waits for it if need be. It is then the present test's, until `rest`."""
        with self._mutex:
            lock = self._locks.get(target.name)
            if lock is not None and (lock.idle_since is None or self._is_still_good(lock, pinned)):
                lock.is_brief, lock.idle_since = lock.is_brief and is_brief, None
                return lock
            self.drop(target.name)
        lock = TargetLock(target, self._options, self._connect, is_brief=is_brief, pinned=pinned)
        try:
            self.wait(lock, lock.attempt, may_step_back=may_step_back)
            self._locks[target.name] = lock
        except BaseException:
            lock.release()
            raise
        if self._poller.ident is None:
            self._poller.start()
        return lock

    @contextmanager
    def if_free(self, target: TargetConfig) -> Iterator[bool]:
        """Locks it for the block, unless that would mean waiting."""
        if target.name in self._locks:
            yield self._locks[target.name].idle_since is None
            return
        lock = TargetLock(target, self._options, self._connect, is_brief=True)
        with ExitStack() as stack:
            stack.callback(lock.release)
            if is_held := lock.attempt():
                self._locks[target.name] = lock
                stack.callback(self.drop, target.name)
            yield is_held

    def wait(self, lock: TargetLock, attempt: Callable[[], bool], *, may_step_back: bool) -> None:
        name = lock.target.name
        # One wait that ran out is enough: later tests only ask once.
        wait = Wait(lock, self._options, 0 if name in self.timed_out else self._options.wait, self._outages)
        try:
            wait.until(attempt, self._poll_while_waiting, may_step_back=may_step_back)
        except TimedOut:
            self.timed_out.add(name)
            raise
        self.timed_out.discard(name)

    def undisturbed(self) -> AbstractContextManager[object]:
        """Meanwhile, no lock is handed over."""
        return self._mutex

    def rest(self, names: Collection[str]) -> None:
        """The test is done with those."""
        ended = [lock for name in names if (lock := self.get(name))]
        for lock in ended:
            lock.idle_since = time.monotonic()
        if ended:
            self._hand_over(self._queue(ask_coordinator=True))

    def drop(self, name: str) -> None:
        with self._mutex:
            self._occupant.end(name)
            if (lock := self._locks.pop(name, None)) is not None:
                try:
                    if not lock.is_private:
                        self._disconnect(name)
                finally:
                    lock.release()

    def close(self) -> None:
        self._closing.set()
        with self._mutex:
            locks, self._locks = list(self._locks.values()), {}
            for lock in locks:
                lock.unlock()
            coordinator, self._coordinator = self._coordinator, None
            if coordinator is None or self._remote_targets is None:
                return
            try:
                coordinator.release_all()
            except Unavailable:
                if places := [
                    lock.place for lock in locks if lock.acquisition and not lock.acquisition.is_borrowed
                ]:
                    self._options.say(
                        f"could not release {', '.join(places)}: the coordinator does not answer;"
                        " run `hilbench lab reclaim` when it does"
                    )
            finally:
                self._remote_targets.close()
                coordinator.close()

    def _connect(self) -> "Coordinator":
        if self._coordinator is None:
            from hilbench.lab.coordinator.client import Coordinator, coordinator_address
            from hilbench.lab.coordinator.remote_targets import RemoteTargets

            self._coordinator = Coordinator(coordinator_address(self._environment), self._options.owner)
            self._remote_targets = RemoteTargets(self._coordinator)
        return self._coordinator

    def _is_still_good(self, lock: TargetLock, pinned: str | None) -> bool:
        if lock.target.settings.tags and pinned not in (None, lock.place):
            return False
        try:
            if lock.acquisition is not None:
                self._connect().refresh()
        except Unavailable:
            return False
        return lock.loss() is None and (lock.acquisition is None or lock.acquisition.is_served())

    def _poll_while_waiting(self) -> list[LockRequest]:
        requests = [*host_locks.requests(), *self._coordinator_requests()]
        self._hand_over(requests, is_waiting=True)
        return requests

    def _queue(self, *, ask_coordinator: bool) -> list[LockRequest]:
        idle = [lock for lock in list(self._locks.values()) if lock.idle_since is not None]
        on_host = host_locks.requests(awaited_only=True) if idle else []
        return (
            [*on_host, *self._coordinator_requests(awaited_only=True)]
            if ask_coordinator and any(lock.acquisition for lock in idle)
            else on_host
        )

    def _coordinator_requests(self, *, awaited_only: bool = False) -> list[LockRequest]:
        with suppress(Unavailable):
            return (
                self._coordinator.lock_requests(awaited_only=awaited_only)
                if self._coordinator is not None
                else []
            )
        return []

    def _hand_over(self, requests: Sequence[LockRequest], *, is_waiting: bool = False) -> None:
        with self._mutex:
            for name, lock in list(self._locks.items()) if requests else ():
                if any(
                    self._must_hand_over(lock, each, is_waiting) for each in waiting_for(requests, lock.keys)
                ):
                    self.drop(name)

    def _must_hand_over(self, lock: TargetLock, waiter: LockRequest, is_waiting: bool) -> bool:
        """A run keeps its boards from other runs' tests, unless it is waiting itself: that could deadlock."""
        if lock.idle_since is None:
            return False
        # Undoing runs commands, and labgrid's steps take one thread at a time. It is done after the test.
        if (
            lock.target.name in self._occupant
            and threading.current_thread() is self._poller
            and self.in_use()
        ):
            return False
        owner = Owner.parse(waiter.owner)
        is_same_run = owner is not None and owner.run == self._options.owner.run
        if is_same_run and waiter.is_for_any and not waiter.is_brief:
            # Another slot of the pool gains nothing from a board that fails, or that has work to do here.
            is_idle = time.monotonic() - lock.idle_since > _IDLE_SECONDS
            return (is_waiting or is_idle) and not self._is_suspect(lock.target.name)
        return is_waiting or is_same_run or lock.is_brief or waiter.is_brief

    def _poll(self) -> None:
        """The main thread may be in a long test on another board, or waiting for its next test."""
        last_poll = last_beat = time.monotonic()
        while not self._closing.wait(_POLL_IN_TEST if self.in_use() else _POLL):
            now = time.monotonic()
            with suppress(Exception):  # the main thread meets the same trouble, and reports it
                if is_due := now - last_poll >= (BEAT if self.in_use() else _POLL_COORDINATOR):
                    last_poll = now
                self._hand_over(self._queue(ask_coordinator=is_due))
                if now - last_beat >= BEAT and self._coordinator is not None:
                    last_beat = now
                    self._coordinator.show_life()
