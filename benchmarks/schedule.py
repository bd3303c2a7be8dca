"""How near to the ideal length 10,000 tests end on 200 boards, and how often a board changes its system.

The boards and the clock are simulated; the scheduler is the one that pytest uses. No schedule can beat the
ideal: in the slowest pool, the work divided evenly with no boot at all, or its longest test.
Run: python benchmarks/schedule.py
"""

import math
import random
import time
from collections import defaultdict

from hilbench.lab.schedule.forecast import forecast
from hilbench.lab.schedule.shares import PoolSlot, Task, bundles

TESTS, BOARDS, SEEDS = 10_000, 200, range(3)
SYSTEMS = ("standard", "rt", "candidate")
CASES = {
    "one pool": {},
    "ten pools": {"pools": 10},
    "1 % soak tests of 12 h": {"soaks": 0.01},
    "three systems": {"systems": 3},
    "three systems, compared": {"systems": 3, "compared": True},
    "estimates off by up to 2x": {"error": 2},
    "three systems, off by up to 2x": {"systems": 3, "error": 2},
    "no estimates": {"error": None},
}


def simulate(seed, pools=1, soaks=0.0, systems=1, compared=False, error=1):
    """Tests last from 10 s to 1 h, evenly on a logarithmic scale."""
    chance = random.Random(seed)
    members = [tuple(f"pool{pool}-{n}" for n in range(BOARDS // pools)) for pool in range(pools)]
    slots = {name: PoolSlot(names[0], SYSTEMS) for names in members for name in names}
    tasks, truth = [], []
    for index in range(TESTS):
        if not compared or index % systems == 0:
            seconds = 12 * 3600 if chance.random() < soaks else 10 * 360 ** chance.random()
            pool, bundle = chance.choice(members), str(index) if compared else None
        estimate = 60 if error is None else seconds * error ** chance.uniform(-1, 1)
        tasks.append(Task(index, estimate, pool, SYSTEMS[index % systems], bundle, compared))
        truth.append(seconds)
    cpu = time.process_time()
    played = forecast(tasks, slots, BOARDS, lambda task: truth[task.index])
    cpu = time.process_time() - cpu
    assert sorted(task.index for share in played.shares.values() for task in share.tasks) == [*range(TESTS)]
    work = defaultdict(list)
    for bundle in bundles(tasks):
        work[bundle[0].slots].append(math.fsum(truth[task.index] for task in bundle))
    ideal = max(max(sum(lengths) / len(pool), *lengths) for pool, lengths in work.items())
    return played.seconds / ideal, sum(share.switches for share in played.shares.values()) / BOARDS, cpu


def main():
    print(f"{'worst of three seeds':32} length/ideal  switches/board  CPU s")
    for title, case in CASES.items():
        ratio, switches, cpu = map(max, zip(*(simulate(seed, **case) for seed in SEEDS), strict=True))
        print(f"{title:32} {ratio:12.3f} {switches:15.2f} {cpu:6.1f}")


if __name__ == "__main__":
    main()
