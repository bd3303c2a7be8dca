"""Places of labgrid's own coordinator, held without touching a board."""

import re
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import replace
from types import SimpleNamespace

import pytest
import yaml
from click.testing import CliRunner
from labgrid import Environment
from labgrid.resource.remote import RemotePlaceManager

from hilbench.cli.main import main
from hilbench.errors import BoardFault
from hilbench.lab.config.targets import read_targets
from hilbench.lab.coordinator import reclaim
from hilbench.lab.coordinator.acquisition import PlaceAcquisition
from hilbench.lab.coordinator.client import Coordinator
from hilbench.lab.lab import Lab
from hilbench.lab.locking.target_lock import LockOptions
from hilbench.lab.ownership.conflicts import Busy, Loan
from hilbench.lab.ownership.owner import Owner
from hilbench.lab.pools import count_slots
from support.stock_board import running, wait_until

PLACES = {
    "a": {"matches": [], "aliases": ["favourite"], "tags": {"board": "x"}},
    "b": {"matches": [], "tags": {"board": "x"}},
    "c": {"matches": []},
    "unplugged": {"matches": [{"exporter": "*", "group": "gone", "cls": "*"}], "tags": {"board": "x"}},
}


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    folder = tmp_path_factory.mktemp("coordinator")
    (folder / "places.yaml").write_text(yaml.safe_dump(PLACES))
    command = [sys.executable, "-m", "labgrid.remote.coordinator", "-l", "127.0.0.1:0"]
    with running(command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        found = re.fullmatch(r"listening on (\S+)\n", server.stdout.readline())[1]
        with ThreadPoolExecutor() as threads:
            threads.submit(server.stdout.read)  # it prints each request
            yield found
            server.kill()


@pytest.fixture
def site(address, tmp_path, monkeypatch):
    monkeypatch.setenv("LG_COORDINATOR", address)
    monkeypatch.delenv("LG_ENV", raising=False)
    monkeypatch.setenv("HILBENCH_LOCKS", str(tmp_path / "locks"))
    for name in ("session", "loop"):  # several labs in one process end in any order
        monkeypatch.setattr(RemotePlaceManager.get(), name, None)

    def client(owner=None):
        coordinator = stack.enter_context(closing(Coordinator(address, owner or Owner.this_process())))
        stack.callback(coordinator.release_all)
        return coordinator

    def lab(wanted, wait=60, **terms):
        by_tags = isinstance(wanted, dict)
        dut = {"options": {"tags": wanted}} if by_tags else {"resources": {"RemotePlace": {"name": wanted}}}
        (tmp_path / "place.yaml").write_text(yaml.safe_dump({"targets": {"dut": dut}}))
        environment = Environment(str(tmp_path / "place.yaml"))
        places = read_targets(environment, count=lambda place: count_slots(environment, place))
        return stack.enter_context(closing(Lab(environment, places, lock_options=LockOptions(wait, **terms))))

    def holders():
        return {name: place.acquired for name, place in watcher.refresh().items() if place.acquired}

    with ExitStack() as stack:
        watcher = client()
        yield SimpleNamespace(client=client, lab=lab, holders=holders, watcher=watcher)


def hilbench_lab(*arguments):
    result = CliRunner().invoke(main, ["lab", *arguments])
    return result.exit_code, result.output


def test_the_highest_priority_goes_first_and_nothing_is_left(site):
    holder, order = site.lab("a"), []

    def take_turn(priority, lab):
        lab.hold("dut")
        order.append(priority)
        lab.close()

    holder.hold("dut")
    with ThreadPoolExecutor() as threads:
        for count, priority in enumerate((0, 5, -1), 1):
            threads.submit(take_turn, priority, site.lab("a", priority=priority))
            wait_until(lambda count=count: len(site.watcher.reservations()) == count, "it waits")
        holder.close()
    assert (order, site.holders(), site.watcher.reservations()) == ([5, 0, -1], {}, [])


def test_a_place_that_is_deleted_as_it_is_taken_is_named(site, monkeypatch):
    client = site.client()
    acquisition = PlaceAcquisition(client, "c", 0, say=print)
    monkeypatch.setattr(acquisition, "_allocation", lambda _: "deleted")
    with pytest.raises(Busy, match="the place deleted was deleted"):
        acquisition.attempt(lambda _: True)


def test_a_pool_has_a_slot_for_each_place_with_an_exporter(site):
    lab = site.lab({"board": "x"})
    for slot in ("dut", "dut#2"):
        lab.hold(slot)
    assert list(site.holders()) == ["a", "b"]
    with pytest.raises(KeyError):
        lab.hold("dut#3")


@pytest.mark.parametrize("wanted", ["favourite", {"name": "a"}])
def test_a_persons_place_is_used_by_one_of_their_runs_at_a_time_and_left_held(site, wanted):
    me = Owner.this_process()
    site.client(SimpleNamespace(name=me.login)).acquire("a")
    own = site.lab(wanted)
    own.hold("dut")
    own.confirm()
    for owner in (Owner.this_process(), replace(me, login="elsewhere/ada")):
        with pytest.raises(BoardFault, match=r"did not come free within 0\.2 s: a is held by"):
            site.lab(wanted, wait=0.2, owner=owner).hold("dut")
    own.close()
    assert hilbench_lab("reclaim", "--silent", "a") == (1, f"left a with {me.login}: by hand\n")
    assert (site.holders(), site.watcher.reservations()) == ({"a": me.login}, [])


@pytest.mark.parametrize(
    ("wanted", "complaint"),
    [
        ("nowhere", "nowhere matches nothing on the coordinator"),
        ({"board": "none"}, "has the tags board=none"),
        ("unplugged", r"no exporter offers \*/gone/\* for the place unplugged"),
    ],
)
def test_what_is_missing_is_named(site, wanted, complaint):
    with pytest.raises(BoardFault, match=complaint):
        site.lab(wanted, wait=0).hold("dut")


def test_a_coordinator_that_does_not_answer_is_named(site, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("LG_COORDINATOR", address := "{}:{}".format(*closed.getsockname()))
        with pytest.raises(BoardFault, match=f"the coordinator at {address} does not answer"):
            site.lab({"board": "x"}, wait=0).hold("dut")
        assert hilbench_lab("status")[0] == 3


def test_a_dead_runs_places_and_reservations_are_reclaimed(site):
    dead = site.client(replace(Owner.this_process(), started=1))
    dead.acquire("a")
    dead.reserve({"name": "b"}, 0)
    site.lab("c").hold("dut")
    states = re.findall(r"^  (\w) +(\w+)", hilbench_lab("status")[1], re.MULTILINE)
    assert states == [("a", "abandoned"), ("b", "reserved"), ("c", "held"), ("c", "held")]
    assert hilbench_lab("reclaim")[0] == 0
    assert (list(site.holders()), site.watcher.reservations()) == (["c"], [])


def test_a_run_elsewhere_loses_its_place_only_on_request_and_only_if_it_stays_silent(site, monkeypatch):
    monkeypatch.setattr(reclaim, "SILENCE", 1)
    beating, silent = (site.client(replace(Owner.this_process(), started=1, pid_space="far")) for _ in "12")
    for run, name in zip((beating, beating, silent), "abc", strict=True):
        run.acquire(name)
    beating.refresh()
    assert hilbench_lab("reclaim", "c")[0] == 1

    watch = reclaim.reclaim_silent(site.watcher, list("abc"))
    assert next(watch).startswith("watching a, b, c")
    beating.show_life()
    assert list(watch) == [f"reclaimed c from {silent.owner}, which stayed silent"]
    assert list(site.holders()) == ["a", "b"]


def test_a_pinned_slot_changes_to_that_place_or_waits_for_it(site):
    lab, other = site.lab({"board": "x"}, wait=0.2), site.lab("a")
    lab.hold("dut")
    lab.release()
    lab.pin("dut", "b")
    lab.hold("dut")
    assert list(site.holders()) == ["b"]
    lab.release()
    other.hold("dut")
    lab.pin("dut", "a")
    with pytest.raises(BoardFault, match="a is held by"):
        lab.hold("dut")


@pytest.mark.parametrize("wanted", ["b", {"board": "x"}])
def test_a_lent_place_serves_the_borrower_alone_and_stays_held(site, wanted):
    lender = Owner.this_process()
    place = site.lab(wanted, owner=lender).lend("dut")
    for _ in range(2):
        borrower = site.lab(wanted, wait=0, loan=Loan(lender.name, "dut", place))
        borrower.hold("dut")
        borrower.confirm()
        assert site.holders() == {place: lender.name}
        borrower.close()
        with pytest.raises(BoardFault, match=lender.run):
            site.lab(place, wait=0).hold("dut")
