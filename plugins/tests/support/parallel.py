"""A project whose tests write down where and when they ran."""

import json
from collections import defaultdict
from itertools import pairwise

from support.places import SSH_ONLY, target

CONFTEST = """
import json, os, time
import pytest
from support.workloads import Scripted

@pytest.fixture
def note(request):
    def write(**facts):
        facts |= {"test": request.node.name, "worker": os.environ.get("PYTEST_XDIST_WORKER")}
        with open("diary.jsonl", "a") as diary:
            diary.write(json.dumps(facts) + "\\n")
    return write

@pytest.fixture
def work(board, budget, note):
    def measure(seconds=0, limit="latency.max < 1 ms"):
        start = time.time()
        time.sleep(seconds)
        result = board.measure(Scripted())
        note(board=board.name, start=start, end=time.time())
        budget.check(result, limit)
    return measure
"""


def member(pool="rack", **options):
    return target(without=SSH_ONLY, options={"pool": pool, **options} if pool else options)


def dead_member(pool="rack"):
    return target(boots=False, patience=1, options={"pool": pool, "quarantine_after": 2})


def diary(project):
    path = project.folder / "diary.jsonl"
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def overlap(entries):
    return any(a["end"] > b["start"] for a, b in pairwise(sorted(entries, key=lambda each: each["start"])))


def by(key, entries):
    groups = defaultdict(list)
    for entry in entries:
        groups[entry.get(key)].append(entry)
    return groups
