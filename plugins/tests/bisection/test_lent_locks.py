from hilbench.lab.locking.host_locks import HostLock
from hilbench.lab.ownership.conflicts import LockRequest


def test_the_borrower_goes_before_those_who_wait_for_the_lender(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_LOCKS", str(tmp_path))
    lender, waiter, borrower = (
        HostLock(LockRequest("dut", frozenset({"dut"}), owner, False, since), *lent)
        for since, (owner, *lent) in enumerate([["lender"], ["waiter"], ["borrower", "lender"]])
    )
    assert [lock.attempt() for lock in (lender, waiter, borrower)] == [True, False, True]
    borrower.release()
    assert not waiter.attempt()
    lender.release()
    assert waiter.attempt()
    waiter.release()
