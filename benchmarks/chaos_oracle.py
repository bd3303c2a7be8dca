"""Judges a chaos run from what was seen outside the boards. It imports nothing of hilbench's."""

import json
import re
import sqlite3
import subprocess
import sys
from collections import defaultdict
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

SPOILERS = ("cut_power", "hang", "reboot", "kill_tool", "kill_load")
MEDDLINGS = ("freeze_tool", "freeze_load", "move", "demote", "retune", "hang_node")
SPOILED_SECONDS = 2
# So close to the planned end, the tool may have done all of its work.
END_SECONDS = 0.1
ALLURE_VERDICTS = {"passed": "pass", "failed": "fail", "broken": "invalid"}
AT_REST = re.compile(r"dropbear |init\.sh|getty|/login|^sleep 86400$|^(/bin/|-)sh$|bwrap |^unshare ")
UNTUNED = ["schedutil", "60"]
INSPECT = (
    "cat /sys/devices/system/cpu/cpufreq/policy0/scaling_governor /proc/sys/vm/swappiness;"
    " ls -d /tmp/hilbench-*/run-* /tmp/hilbench-*/journal/* /var/tmp/hilbench-*/journal/* /var/tmp/change-*"
    " 2>/dev/null; true"
)


@dataclass
class Trial:
    number: int
    seconds: int
    tool: str
    loaded: bool
    meets_budget: bool
    fault: str
    moment: float
    windowed: bool = False
    journalled: bool = False


@dataclass
class Sighting:
    """A trial's tool started between `absent` and `first`, and still ran at `last`."""

    place: str
    absent: float
    first: float
    last: float = 0
    struck: float | None = None
    missed: bool = False
    spoiled_until: float = 0


@dataclass
class Results:
    """By trial, each verdict that an output holds, and each record in Allure."""

    junit: dict
    allure: dict
    history: dict
    records: dict


def allowed(trial, sighting):
    honest = "pass" if trial.meets_budget else "fail"
    is_harmless = trial.fault not in (*SPOILERS, *MEDDLINGS)
    if is_harmless or sighting is None or sighting.struck is None or sighting.missed:
        return {honest}
    if trial.fault in MEDDLINGS:
        is_certain = min(sighting.spoiled_until, sighting.last) - sighting.struck >= SPOILED_SECONDS
    else:
        is_certain = sighting.struck - sighting.absent < trial.seconds - END_SECONDS
    return {"invalid"} if is_certain else {"invalid", honest}


def read_results(folder):
    results = Results(*(defaultdict(list) for _ in range(4)))
    for case in ElementTree.parse(folder / "junit.xml").iter("testcase"):
        # What CI shows counts: a green case is a pass, whatever its property says.
        word = case.find(".//property[@name='hilbench.verdict']")
        is_green = all(case.find(tag) is None for tag in ("failure", "error"))
        if is_green or word is not None:
            results.junit[_number(case.get("name"))].append("pass" if is_green else word.get("value"))
    for path in (folder / "allure").glob("*-result.json"):
        result = json.loads(path.read_text())
        results.allure[_number(result["name"])].append(ALLURE_VERDICTS.get(result["status"]))
        for source in _records_of(result):
            results.records[_number(result["name"])].append(json.loads((path.parent / source).read_text()))
    with closing(sqlite3.connect(folder / "history.db")) as history:
        for nodeid, verdict in history.execute("SELECT nodeid, verdict FROM tests"):
            results.history[_number(nodeid)].append(verdict)
    return results


def judge_results(trials, sightings, results, status):
    for trial in trials:
        seen = [sighting for number, sighting in sightings if number == trial.number]
        if len(seen) == 1:
            yield from _judge_trial(trial, seen[0], results)
        else:
            yield f"trial {trial.number} was seen to run on {len(seen)} boards"
    in_order = sorted((sighting for _, sighting in sightings), key=lambda each: (each.place, each.first))
    for earlier, later in pairwise(in_order):
        if earlier.place == later.place and earlier.last > later.first:
            yield f"two measurements overlapped on {later.place}"
    if status != int(any(verdicts != ["pass"] for verdicts in results.junit.values())):
        yield f"pytest exited with {status}"


def _judge_trial(trial, sighting, results):
    what, right = f"trial {trial.number} ({trial.fault})", allowed(trial, sighting)
    for output in ("junit", "allure", "history"):
        verdicts = getattr(results, output).get(trial.number, [])
        if "pass" in verdicts and "pass" not in right:
            yield f"FALSE PASS: {what} in {output}"
        elif len(verdicts) != 1 or verdicts[0] not in right:
            yield f"lost result: {what} is {verdicts} in {output}, not {' or '.join(sorted(right))}"
    if results.junit.get(trial.number) in (["pass"], ["fail"]):
        for problem in _check_record(trial, sighting, results.records.get(trial.number, [])):
            yield f"wrong record: {what} {problem}"


def _check_record(trial, sighting, records):
    if len(records) != 1:
        yield f"has {len(records)} records"
        return
    board, (series,) = records[0]["board"], records[0]["measurement"]["latency"]["series"]
    if (board["place"], board["virtual"]) != (sighting.place, True):
        yield f"ran on the virtual {sighting.place}, but its record says {board}"
    if trial.tool == "tail" and series["max"] != 1000 + trial.number:
        yield f"printed {1000 + trial.number}, but its record says {series['max']}"
    if trial.tool in ("cyclictest", "ptsematest") and series["count"] < 0.8 * trial.seconds * 1e6 / (
        10_000 + trial.number
    ):
        yield f"has only {series['count']} samples"


def find_leftovers(lab, trials, sightings, folder, mark):
    def inside(*command):
        return subprocess.run([*lab.enter, *command], capture_output=True, text=True, timeout=120)

    for environ in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            if mark.encode() in environ.read_bytes() or _is_ssh_in_lab(environ.parent, lab):
                yield f"leftover process on the host: {environ.with_name('cmdline').read_bytes()}"
    yield from (f"leftover lock: {path.name}" for path in folder.glob("locks/[!.]*.*"))
    yield from (f"leftover change, {path.name}: {path.read_text()}" for path in folder.glob("found-by-*"))
    for listing, header_lines in ("who", 1), ("reservations", 0):
        done = inside(sys.executable, "-m", "labgrid.remote.client", listing)
        if done.returncode or done.stdout.splitlines()[header_lines:]:
            yield f"leftover lock at the coordinator: {done.stdout}{done.stderr}"
    in_order = sorted(sightings, key=lambda pair: pair[1].first)
    last_fault = {each.place: trials[number].fault for number, each in in_order if each.struck}
    for place, address in lab.addresses.items():
        # A board that ended the run hung or off runs nothing, and loses its settings when it boots.
        if last_fault.get(place) == "hang" or not (processes := lab.processes(place)):
            continue
        yield from (f"leftover process on {place}: {line}" for line in processes if not AT_REST.search(line))
        trusting = ["-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oConnectionAttempts=20"]
        found = inside("ssh", "-Fnone", "-i", lab.key, *trusting, f"root@{address}", INSPECT)
        # The change of a test that lost its board stays until the board is next taken, and the run says so.
        is_pending = last_fault.get(place) in ("cut_power", "reboot") and "/var/tmp/change-" in _ending(
            folder
        )
        if found.stdout.split() != UNTUNED and not is_pending:
            yield f"leftover setting or file on {place}: {found.stdout.split() or found.stderr}"


def _ending(folder):
    return (folder / "log").read_text().rpartition("= hilbench =")[2]


def _is_ssh_in_lab(process, lab):
    """labgrid gives the ssh that logs in with a password an environment of its own."""
    network = Path("/proc", str(lab.pid), "ns/net").readlink()
    return (process / "comm").read_text() == "ssh\n" and (process / "ns/net").readlink() == network


def _number(name):
    return int(re.search(r"trial(\d+)", name)[1])


def _records_of(step):
    yield from (each["source"] for each in step.get("attachments", ()) if each["name"] == "record")
    for inner in step.get("steps", ()):
        yield from _records_of(inner)
