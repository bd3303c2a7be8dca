"""Who may have what, and when. No board is touched: the targets are only read."""

import os
import random
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path

import pytest
import yaml
from labgrid import Environment

import hilbench.instruments  # noqa: F401
from hilbench.errors import BoardFault, InputError
from hilbench.lab.config.targets import read_targets
from hilbench.lab.lab import Lab
from hilbench.lab.locking import host_locks
from hilbench.lab.locking.target_lock import LockOptions, seconds_to_wait
from hilbench.lab.ownership import identity
from hilbench.lab.ownership.owner import Owner, is_dead
from support.places import target
from support.processes import ordinary_python
from support.stock_board import running, wait_until


def serial(port, **options):
    return {"resources": {"RawSerialPort": {"port": str(port)}}, "options": options}


@pytest.fixture
def new_lab(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_LOCKS", str(tmp_path / "locks"))

    def new_lab(targets, wait=30, run=None, **terms):
        (tmp_path / "place.yaml").write_text(yaml.safe_dump({"targets": targets}))
        environment = Environment(str(tmp_path / "place.yaml"))
        owner = replace(Owner.this_process(run), started=random.getrandbits(40))
        lab = Lab(
            environment, read_targets(environment), lock_options=LockOptions(wait, owner=owner, **terms)
        )
        return stack.enter_context(closing(lab))

    with ExitStack() as stack:
        yield new_lab


def waiters(count):
    wait_until(lambda: len(host_locks.requests(awaited_only=True)) == count, f"{count} wait")


def ssh(address, **more):
    return "NetworkService", {"address": address, "username": "root", **more}


def visa(address):
    return "VisaInstrument", {"address": address}


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        (ssh("127.0.0.1"), ssh("LocalHost", port=22, username="pi"), True),
        (ssh("::1"), ssh("0:0::0001"), True),
        (ssh("127.0.0.1"), ssh("127.0.0.1", port=2222), False),
        (ssh("127.0.0.1"), ssh("127.0.0.1", extra={"proxy_required": True, "proxy": "rack"}), False),
        (visa("TCPIP::127.0.0.1::5025::SOCKET"), visa("tcpip0::localhost::inst0::INSTR"), True),
        (visa("TCPIP::127.0.0.1::INSTR"), ("PyVISADevice", {"type": "TCPIP", "url": "127.0.0.1"}), True),
        (visa("TCPIP::127.0.0.1::4001::SOCKET"), visa("TCPIP::127.0.0.1::4002::SOCKET"), False),
        (visa("USB0::0x0957::0x2807::MY1::INSTR"), visa("USB::2391::10247::MY1"), True),
        (visa("USB0::0x0957::0x2807::MY1::INSTR"), visa("USB0::0x0957::0x2807::MY2::INSTR"), False),
        (visa("ASRL/dev/ttyS9::INSTR"), ("RawSerialPort", {"port": "/dev/../dev/ttyS9"}), True),
    ],
)
def test_a_thing_is_known_by_what_it_is_not_by_its_spelling(one, other, is_same):
    assert bool(identity.keys_of([one]) & identity.keys_of([other])) == is_same


def test_a_second_run_waits_visibly_and_for_a_bounded_time_whichever_file_describes_the_board(
    new_lab, tmp_path
):
    (tmp_path / "by-id").symlink_to(tmp_path / "tty")
    first, said = new_lab({"a": serial(tmp_path / "tty")}), []
    second = new_lab({"b": serial(tmp_path / "by-id")}, wait=0.3, say=said.append)
    first.hold("a")
    first.release()
    with pytest.raises(
        BoardFault, match=rf"b did not come free within 0.3 s: a is held by .*pid {os.getpid()}"
    ):
        second.hold("b")
    assert said[0].startswith("waiting for b: a is held by")
    assert second.is_quarantined("b")

    first.close()
    second.hold("b")
    assert not second.is_quarantined("b")
    second.close()
    assert list((tmp_path / "locks").iterdir()) == []


def test_the_queue_is_by_priority_and_then_by_age(new_lab):
    targets, order = {"a": serial("/dev/a")}, []

    def take_turn(name, lab):
        lab.hold("a")
        order.append(name)
        lab.close()

    holder = new_lab(targets)
    holder.hold("a")
    with ThreadPoolExecutor() as threads:
        for number, (name, priority) in enumerate({"old": 0, "last": -1, "new": 0, "urgent": 3}.items(), 1):
            threads.submit(take_turn, name, new_lab(targets, priority=priority))
            waiters(number)
        holder.close()
    assert order == ["urgent", "old", "new", "last"]


def test_an_idle_board_is_lent_to_another_run_as_a_peer_though_its_holder_is_busy_elsewhere(new_lab):
    targets = {"a": serial("/dev/a", peer="b"), "b": serial("/dev/b")}
    holder, borrower = new_lab(targets), new_lab(targets)
    holder.hold("b")
    holder.release()
    borrower.needs = {"peer"}
    borrower.hold("a")
    assert [request.is_brief for request in host_locks.requests() if request.title == "b"] == [True]


@pytest.mark.parametrize("run", [None, "shared"])
def test_a_ring_of_peers_with_one_generator_serves_one_test_at_a_time_without_deadlock(new_lab, run):
    names = "abc"
    targets = {"generator": serial("/dev/generator")} | {
        name: serial(f"/dev/{name}", peer=names[number - 1], generator="generator", pin_volts=3.3)
        for number, name in enumerate(names)
    }
    in_use = {name: threading.Lock() for name in targets}

    def tests_on(name, lab):
        chance = random.Random(name)
        for _ in range(6):
            lab.needs = needs = chance.choice([{"peer"}, {"generator"}, {"peer", "generator"}, set()])
            lab.hold(name)
            used = [in_use[name], *(in_use[targets[name]["options"][role]] for role in needs)]
            assert all(each.acquire(blocking=False) for each in used)
            time.sleep(0.02)
            for each in used:
                each.release()
            lab.release()
        lab.close()

    with ThreadPoolExecutor() as threads:
        list(threads.map(tests_on, names, [new_lab(targets, run=run) for _ in names]))


def test_the_virtual_boards_of_two_runs_do_not_block_one_another(new_lab):
    import hilbench.virtual  # noqa: F401

    for _ in range(2):
        new_lab({"dut": target()}, wait=0).hold("dut")
    assert len(host_locks.requests()) == 2


def test_a_lock_that_something_deleted_is_not_trusted(new_lab, tmp_path):
    lab = new_lab({"a": serial("/dev/a")})
    lab.hold("a")
    lab.confirm()
    (tmp_path / "locks/junk.held").write_text("{")
    next(path for path in (tmp_path / "locks").iterdir() if path.stem != "junk").unlink()
    with pytest.raises(BoardFault, match=r"its lock in .* was deleted"):
        lab.confirm()


def test_another_user_meets_the_lock_and_clears_a_dead_runs_file_away(new_lab, monkeypatch):
    code = (
        "from hilbench.lab.locking.host_locks import LockRequest, HostLock;"
        "print(HostLock(LockRequest('a', frozenset({'serial /dev/a'}), 'them', False, 0)).attempt())"
    )
    with ordinary_python() as python, tempfile.TemporaryDirectory() as shared:
        Path(shared).chmod(0o1777)
        monkeypatch.setenv("HILBENCH_LOCKS", f"{shared}/locks")
        lab = new_lab({"a": serial("/dev/a")})
        lab.hold("a")
        assert subprocess.check_output([*python, "-c", code], text=True) == "False\n"
        held = next(Path(shared).glob("locks/*.held"))
        text = held.read_text()
        lab.close()
        held.write_text(text)
        assert subprocess.check_output([*python, "-c", code], text=True) == "True\n"
        assert not held.exists()


def test_only_a_process_that_is_proven_gone_counts_as_dead():
    code = "from hilbench.lab.ownership.owner import Owner\n"
    code += "print(Owner.this_process().name, flush=True); input()"
    with running([sys.executable, "-c", code], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        owner = Owner.parse(process.stdout.readline().decode().strip())
        assert not is_dead(owner.name)
        assert is_dead(replace(owner, started=owner.started - 1).name), "its pid was used again"
        process.kill()
        wait_until(lambda: is_dead(owner.name), "the zombie counts as dead")
    assert is_dead(owner.name)
    assert not is_dead(replace(owner, pid_space="elsewhere").name)
    assert not is_dead(owner.login)


def test_a_wait_is_a_time():
    assert [seconds_to_wait(text) for text in ("0", "90s", "2 h", None)] == [0, 90, 7200, 1800]
    for text in ("10", "soon", "5 MB", "-1 s"):
        with pytest.raises(InputError, match="--hil-wait"):
            seconds_to_wait(text)


@pytest.mark.parametrize(
    ("targets", "complaint"),
    [
        ({"a": serial("/a", pool="p"), "b": serial("/b", pool="p", model="rk3568")}, "differ in model"),
        ({"a": serial("/a", pool="b"), "b": serial("/b", pool="c")}, "a target outside it"),
        ({"a": serial("/a", slots=2)}, "'slots' .* counts the places"),
        ({"a": serial("/a", seats=2)}, "'seats'. counts the places"),
        ({"a": {"options": {"tags": {"ab": "c"}, "seats": 0}}}, "seats: .*greater than or equal to 1"),
        ({"a": {"options": {"tags": {"ab": "c"}, "slots": 2, "seats": 3}}}, "3 and 2; keep only 'slots'"),
        ({"a": serial("/a", quarantine_after=1, set_aside_after=2)}, "keep only 'quarantine_after'"),
        ({"a": {"resources": {"RemotePlace": {}}}}, "with a 'name', or else the option 'tags'"),
        ({"a": {"resources": {"RemotePlace": {"name": "x"}}, "options": {"tags": {"ab": "c"}}}}, "keep one"),
        ({"a": {"options": {"tags": {"Board": "x"}}}}, "lower-case"),
        ({"a": {"options": {"tag": {"board": "x"}}}}, "use tags"),
    ],
)
def test_a_pool_that_cannot_work_is_refused(new_lab, targets, complaint):
    with pytest.raises(InputError, match=complaint):
        new_lab(targets)


@pytest.mark.parametrize(
    "options",
    [
        {"slots": 2, "quarantine_after": 5},
        {"seats": 2, "set_aside_after": 5},
        {"slots": 2, "seats": 2, "quarantine_after": 5, "set_aside_after": 5},
    ],
)
def test_a_pools_options_work_under_either_name(tmp_path, options):
    file = tmp_path / "pool.yaml"
    file.write_text(yaml.safe_dump({"targets": {"a": {"options": {"tags": {"ab": "c"}, **options}}}}))
    targets = read_targets(Environment(str(file)))
    assert {name: each.settings.quarantine_after for name, each in targets.items()} == {"a": 5, "a#2": 5}
