"""A wait for something that others hold: visible, bounded, and aware of deadlock."""

import time
from collections.abc import Callable, Sequence

from hilbench.lab.locking.target_lock import OUTAGE_SECONDS, LockOptions, TargetLock
from hilbench.lab.ownership.conflicts import Busy, LockRequest, Outage, Unavailable, blockers, deadlocked_with
from hilbench.lab.ownership.owner import Owner, describe

_REPEAT = 30
_QUIET_WITHIN_RUN = 5
# Seconds in a deadlock before its first member steps back, before any other does, and before one gives up.
_FIRST_STEPS_BACK, _ANY_STEPS_BACK, _GIVES_UP = 0.3, 3, 10


class TimedOut(Unavailable):
    pass


class Deadlock(Unavailable):
    """Whoever gets it must let go of what it holds."""


class Wait:
    def __init__(
        self, lock: TargetLock, options: LockOptions, limit: float, outages: dict[str, float]
    ) -> None:
        """`outages` tells when each was first seen, so that only the first test waits one out."""
        self._lock = lock
        self._options = options
        self._limit = limit
        self._outages = outages
        self._began = self._last = time.monotonic()
        self._counted = 0.0
        self._said: tuple[str, float] | None = None
        self._deadlocked_since: float | None = None

    def until(
        self, attempt: Callable[[], bool], poll: Callable[[], Sequence[LockRequest]], *, may_step_back: bool
    ) -> None:
        """`poll` is called between attempts, for everyone's requests."""
        tries = 0
        while True:
            tries += 1
            try:
                if attempt():
                    break
                requests = poll()
                self._outages.clear()
                self._consider(requests, tries, may_step_back=may_step_back)
            except Outage as outage:
                since = self._outages.setdefault(str(outage), time.monotonic())
                if time.monotonic() - since >= min(OUTAGE_SECONDS, self._limit):
                    raise
                self._report(outage.what, min(OUTAGE_SECONDS, self._limit))
            except Busy as busy:
                poll()
                self._go_on(str(busy), is_within_run=False)
            self._lock.was_contested = True
            quick = self._lock.acquisition is None or time.monotonic() - self._began < 2
            time.sleep(0.1 if quick else 0.5)
        self._outages.clear()
        if self._said is not None:
            self._options.say(f"got {self._lock.place} after {time.monotonic() - self._began:.0f} s")

    def _consider(self, requests: Sequence[LockRequest], tries: int, *, may_step_back: bool) -> None:
        me = self._options.owner
        held = blockers(requests, me.name)
        reason = ", ".join(sorted({f"{each.title} is held by {describe(each.owner)}" for each in held}))
        self._break_deadlock(deadlocked_with(requests, me.name), reason, may_step_back=may_step_back)
        owners = [Owner.parse(request.owner) for request in held]
        # A test of this run ends by itself, however long it is.
        is_within_run = not self._lock.takes_any and all(
            owner is not None and owner.run == me.run and owner != me for owner in owners
        )
        if not held and tries < 3:
            return  # it has just come free
        self._go_on(reason or "others are ahead in the queue", is_within_run=is_within_run and bool(held))

    def _go_on(self, reason: str, *, is_within_run: bool) -> None:
        now = time.monotonic()
        self._counted += 0 if is_within_run else now - self._last
        self._last = now
        if is_within_run:
            if now - self._began > _QUIET_WITHIN_RUN:
                self._report(reason, None)
        elif self._counted >= self._limit:
            raise TimedOut(
                f"{self._lock.target.name} did not come free within {self._options.wait:g} s: {reason};"
                " see `hilbench lab status`, or raise --hil-wait"
            )
        else:
            self._report(reason, self._limit)

    def _break_deadlock(self, others: set[str], reason: str, *, may_step_back: bool) -> None:
        if not others:
            self._deadlocked_since = None
            return
        self._deadlocked_since = self._deadlocked_since or time.monotonic()
        turn = _FIRST_STEPS_BACK if self._options.owner.name > max(others) else _ANY_STEPS_BACK
        if time.monotonic() - self._deadlocked_since >= (turn if may_step_back else _GIVES_UP + turn):
            raise Deadlock(
                f"{reason}, which waits for something that this test holds; declare what the test needs,"
                " as in @pytest.mark.hil_needs('peer'), so that it gets everything at its start"
            )

    def _report(self, reason: str, limit: float | None) -> None:
        now = time.monotonic()
        if self._said is None or self._said[0] != reason or now - self._said[1] >= _REPEAT:
            self._said = reason, now
            bound = f" of at most {limit:g} s, at priority {self._options.priority}" if limit else ""
            self._options.say(
                f"waiting for {self._lock.target.name}: {reason} ({now - self._began:.0f} s{bound})"
            )
