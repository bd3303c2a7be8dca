"""The lock on one target: its place on the coordinator, if it has one, and its host locks."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from hilbench.errors import InputError
from hilbench.lab.config.targets import TargetConfig
from hilbench.lab.locking import host_locks
from hilbench.lab.locking.host_locks import HostLock
from hilbench.lab.ownership import identity
from hilbench.lab.ownership.conflicts import BRIEF, Loan, LockLost, LockRequest, Outage, Unavailable, key_of
from hilbench.lab.ownership.owner import Owner
from hilbench.measurement.quantity import parse_quantity
from hilbench.measurement.units import Dimension

if TYPE_CHECKING:
    from hilbench.lab.coordinator.acquisition import PlaceAcquisition
    from hilbench.lab.coordinator.client import Coordinator

_DEFAULT_WAIT = 1800
OUTAGE_SECONDS = 20
"""How long a coordinator or an exporter gets to come back."""


@dataclass(frozen=True)
class LockOptions:
    """How a run asks for what it needs."""

    wait: float = _DEFAULT_WAIT
    """Seconds, for each thing that another run holds."""
    priority: int = 0
    owner: Owner = field(default_factory=Owner.this_process)
    say: Callable[[str], None] = lambda text: None
    loan: Loan | None = None


def seconds_to_wait(text: str | None) -> float:
    if text is None:
        return _DEFAULT_WAIT
    try:
        seconds = 0.0 if text.strip() == "0" else float(parse_quantity(text, Dimension.TIME).exact)
    except InputError as error:
        raise InputError(f"--hil-wait: {error}") from None
    if seconds < 0:
        raise InputError(f"--hil-wait: {text!r} is negative; 0 does not wait")
    return seconds


class TargetLock:
    def __init__(
        self,
        target: TargetConfig,
        options: LockOptions,
        coordinator: Callable[[], "Coordinator"],
        *,
        is_brief: bool,
        pinned: str | None = None,
    ) -> None:
        """`pinned` narrows a target's tags to one place."""
        loan = options.loan if options.loan and options.loan.target == target.name else None
        pinned = loan.place if loan else pinned
        self._lender = options.loan.lender if options.loan else ""
        self.target = target
        self.takes_any = bool(target.settings.tags) and pinned is None
        self.is_brief = is_brief
        """It goes to whoever asks for it between two tests."""
        self.is_private = identity.is_private(target)
        self.idle_since: float | None = None
        """None while a test uses it."""
        self.was_contested = False
        self.acquisition: PlaceAcquisition | None = None
        self._options = options
        self._coordinator = coordinator
        self._lock: HostLock | None = None
        self._running_lock: HostLock | None = None
        wanted = (pinned or target.settings.tags) if target.settings.tags else target.remote_name
        if wanted is not None:
            from hilbench.lab.coordinator import acquisition

            priority = options.priority + BRIEF if is_brief else float(options.priority)
            self.acquisition = acquisition.PlaceAcquisition(
                coordinator(), wanted, priority, options.say, self._lender
            )

    @property
    def keys(self) -> frozenset[str]:
        keys = {key for lock in self._locks() if lock.request.is_held for key in lock.request.keys}
        is_ours = self.acquisition is not None and self.acquisition.place and not self.acquisition.is_borrowed
        return frozenset(keys | {key_of(self.place)} if is_ours else keys)

    @property
    def place(self) -> str:
        """The physical board's name."""
        return (self.acquisition and self.acquisition.place) or self.target.settings.place or self.target.name

    def attempt(self) -> bool:
        """Never blocks for long."""
        if self.acquisition is not None and not self.acquisition.attempt(self._is_unused):
            return False
        self._lock = self._lock or self._new_lock(self._host_keys())
        if self._lock.attempt():
            return True
        if self.acquisition is not None and self.acquisition.is_borrowed and self.takes_any:
            self.release()  # someone was quicker, and the pool may have another
        return False

    def attempt_running(self, keys: frozenset[str]) -> bool:
        """Adds what only the running board could tell."""
        if self._running_lock is not None and self._running_lock.request.keys != keys:
            self._running_lock.release()
            self._running_lock = None
        self._running_lock = self._running_lock or self._new_lock(keys)
        return self._running_lock.attempt()

    def loss(self) -> str | None:
        """By what was last heard, so it costs next to nothing."""
        if not all(lock.is_intact() for lock in self._locks() if lock.request.is_held):
            return f"its lock in {host_locks.folder()} was deleted"
        return self.acquisition.loss() if self.acquisition is not None and self.acquisition.place else None

    def require_no_loss(self) -> None:
        if loss := self.loss():
            raise LockLost(f"{self.target.name} is no longer this run's alone: {loss}; run the test again")

    def confirm(self) -> None:
        """Raises BoardFault unless it has been ours all along."""
        deadline = time.monotonic() + min(OUTAGE_SECONDS, self._options.wait)
        while self.acquisition is not None:
            try:
                self._coordinator().refresh()
                break
            except Outage:
                if time.monotonic() >= deadline:
                    raise LockLost(
                        f"the coordinator at {self._coordinator().address} does not answer, so nothing shows"
                        f" that {self.place} is still this run's alone; start it, and run the test again"
                    ) from None
                time.sleep(0.5)
        self.require_no_loss()

    def unlock(self) -> None:
        for lock in self._locks():
            lock.release()
        self._lock = self._running_lock = None

    def release(self) -> None:
        self.unlock()
        if self.acquisition is not None:
            # The end of the run tries again.
            with suppress(Unavailable):
                self.acquisition.release()

    def _locks(self) -> list[HostLock]:
        return [lock for lock in (self._lock, self._running_lock) if lock is not None]

    def _new_lock(self, keys: frozenset[str]) -> HostLock:
        options = self._options
        return HostLock(
            LockRequest(
                self.place, keys, options.owner.name, False, time.time(), options.priority, self.is_brief
            ),
            self._lender,
        )

    def _host_keys(self) -> frozenset[str]:
        if self.is_private:
            return frozenset({f"{self.target.name} of run {self._options.owner.run}"})
        keys = identity.keys_of(identity.resources_of(self.target))
        if self.acquisition is not None:
            # The coordinator does not keep two runs of one person off a place that the person holds.
            return keys | identity.keys_of(self.acquisition.resources()) | self._place_keys(self.place)
        return keys or frozenset({identity.key_of_description(self.target)})

    def _place_keys(self, name: str) -> frozenset[str]:
        return frozenset(f"place {name} at {each}" for each in self._coordinator().endpoints)

    def _is_unused(self, name: str) -> bool:
        keys = self._place_keys(name)
        return not any(request.is_held and request.keys & keys for request in host_locks.requests())
