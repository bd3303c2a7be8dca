"""The schedule itself, on a simulated clock."""

import random
from collections import Counter

import pytest

from hilbench.lab.schedule.dispatcher import Dispatcher
from hilbench.lab.schedule.forecast import forecast
from hilbench.lab.schedule.shares import PoolSlot, Task

SYSTEMS = ("std", "rt")
PAIR = ("a", "b")


def pool(*names):
    return {name: PoolSlot("rack", SYSTEMS) for name in names}


def tasks_of(*lengths):
    return [Task(index, seconds, PAIR) for index, seconds in enumerate(lengths)]


def played(outcome, field="seconds"):
    return {name: [getattr(task, field) for task in share.tasks] for name, share in outcome.shares.items()}


def comparisons(number):
    return [Task(i, 600, PAIR, SYSTEMS[i % 2], str(i // 2), is_compared=True) for i in range(2 * number)]


def test_the_longest_tests_start_first():
    outcome = forecast(tasks_of(1, 2, 10, 3, 4), pool(*PAIR), workers=2)
    assert (played(outcome), outcome.seconds) == ({"a": [10], "b": [4, 3, 2, 1]}, 10)


def test_one_worker_keeps_to_one_board_and_to_the_order_of_collection():
    assert played(forecast(tasks_of(1, 9, 2), pool(*PAIR), workers=1)) == {"a": [1, 9, 2]}


def test_no_test_waits_behind_one_that_outlasts_its_estimate():
    outcome = forecast(tasks_of(*[1] * 6), pool(*PAIR), 2, lambda task: 100 if task.index == 0 else 1)
    assert (outcome.seconds, played(outcome, "index")["a"]) == (100, [0])


def test_each_system_gets_its_own_board_where_the_work_allows():
    tasks = [Task(index, 600, PAIR, SYSTEMS[index // 4]) for index in range(8)]
    outcome = forecast(tasks, pool(*PAIR), workers=2)
    assert played(outcome, "system") == {"a": ["std"] * 4, "b": ["rt"] * 4}


def test_a_comparison_stays_on_one_board_which_boots_each_system_once():
    outcome = forecast(comparisons(4), pool(*PAIR), 2, lambda task: 9000 if task.index == 0 else 1)
    assert all(set(Counter(names).values()) == {2} for names in played(outcome, "bundle").values())
    assert outcome.shares["a"].switches == 1


def test_a_comparison_that_has_begun_does_not_leave_a_board_that_is_quarantined():
    dispatcher = Dispatcher(comparisons(4), pool(*PAIR), workers=2)
    begun = dispatcher.advance("worker")
    second = dispatcher.advance("worker")
    assert (second.slot, dispatcher.move("worker", "dead").slot) == ("a", "b")
    assert [(task.bundle, task.system) for task in dispatcher.queues.queue("a")] == [
        (begun.task.bundle, "rt")
    ]


def test_a_worker_keeps_its_board_when_it_takes_over_from_one_that_crashed():
    dispatcher = Dispatcher(tasks_of(5, 5), pool(*PAIR), workers=2)
    assert [dispatcher.advance(worker).slot for worker in ("kept", "lost")] == ["a", "b"]
    dispatcher.remove("lost", has_begun=False)
    assert dispatcher.advance("kept")[:2] == (Task(1, 5, PAIR), "a")


def test_a_shared_peer_serves_one_test_at_a_time():
    slots = {name: PoolSlot(name, peer="server") for name in PAIR}
    tasks = [Task(index, 10, (name,), needs_peer=True) for index, name in enumerate(PAIR)]
    assert forecast(tasks, slots, workers=2).seconds == 20


@pytest.mark.parametrize("seed", range(100))
def test_every_test_runs_once_and_alone_on_its_board_whatever_fails(seed):
    chance = random.Random(seed)
    pools = [tuple(f"{name}{n}" for n in range(chance.randint(1, 4))) for name in "pq"]
    names = [name for members in pools for name in members]
    slots = {name: PoolSlot(name[0], SYSTEMS, chance.choice(names)) for name in names}
    tasks = []
    for index in range(40):
        choice = chance.choice([*pools, ()])
        bundle = chance.choice([None, f"{choice} {chance.randrange(6)}"])
        traits = chance.choice(SYSTEMS), bundle, seed % 2 == 0, chance.random() < 0.3
        tasks.append(Task(index, chance.uniform(1, 999), choice, *traits))
    workers = [str(number) for number in range(chance.randint(1, 9))]
    dispatcher, running, ran = Dispatcher(tasks, slots, len(workers)), [], []

    def ask(worker):
        if dispatcher.advance(worker) is None:
            dispatcher.remove(worker, has_begun=True)

    for worker in workers:
        ask(worker)
    while running := running + dispatcher.starters():
        in_use = [name for worker in running for name in dispatcher.orders[worker].needs]
        assert len(in_use) == len(set(in_use))
        worker = running.pop(chance.randrange(len(running)))
        (task, slot, needs), luck = dispatcher.orders[worker], chance.random()
        assert slot in (task.slots or [None])
        if luck < 0.05 and needs:
            dispatcher.move(worker, "dead")
            continue
        if slot in dispatcher.queues.quarantined and not task.is_compared:
            assert set(task.slots) <= dispatcher.queues.quarantined.keys()
        if luck < 0.9:
            ran.append(task.index)
        else:
            dispatcher.remove(worker, has_begun=False)
            worker += "'"
        ask(worker)
    assert sorted(ran) == [*range(len(tasks))]
