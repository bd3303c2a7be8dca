"""Measurements on a pool of virtual boards behind a coordinator, while seeded faults strike them.

Run: python benchmarks/chaos.py [--seed N] [--measurements N] [--boards N] [--keep FOLDER]
The seed fixes each measurement's fault and its moment. Which board gets which is up to the run.
"""

import argparse
import json
import os
import random
import re
import secrets
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import chaos_meddling as meddling
import chaos_oracle as oracle
from chaos_oracle import Sighting, Trial

from hilbench.virtual.site import VirtualLab

WEIGHTS = {
    "none": 36,
    "drop_ssh": 5,
    "unplug": 2,
    "unplug_and_noise": 2,
    "noise": 3,
    "cut_power": 4,
    "hang": 2,
    "reboot": 3,
    "kill_tool": 5,
    "kill_load": 3,
    "freeze_tool": 8,
    "freeze_load": 4,
    "move": 6,
    "demote": 6,
    "retune": 5,
    "hang_node": 6,
}
UNPLUGGED_SECONDS = 14
NODE_SECONDS = 6
PLACE = """\
imports: [hilbench.board.login]
targets:
  pool:
    options: {tags: {board: chaos}, quarantine_after: 1000}
    features: [ros2]
    drivers:
      NetworkPowerDriver: {delay: 0.2}
      SerialDriver: {}
      BoardShellDriver: {username: root, password: hilbench, login_timeout: 60}
      SSHDriver: {}
"""
RUNNING = re.compile(
    r"^tail .*/trial-(\d+)\."
    r"|^\S*(?:cyclictest|ptsematest) .*(?:-i ?|--interval[= ])1(\d{4})\b"
    r"|^\S*python3 \S*/beat .*trial:=(?P<node>\d+)"
)


def deal(seed, count):
    """Each kind of fault comes once before any comes twice."""
    dice = random.Random(seed)
    faults = [*WEIGHTS, *dice.choices(list(WEIGHTS), list(WEIGHTS.values()), k=count)][:count]
    dice.shuffle(faults)
    return [_trial(dice, number, fault) for number, fault in enumerate(faults)]


def _trial(dice, number, fault):
    tools = ["cyclictest", "ptsematest"] + ([] if fault in ("move", "demote") else ["tail"])
    is_node = fault == "hang_node" or (fault == "none" and dice.random() < 0.15)
    tool = "node" if is_node else dice.choice(tools)
    # A thread lives for one window only.
    windowed = (
        tool in ("cyclictest", "ptsematest") and fault not in ("move", "demote") and dice.random() < 0.3
    )
    seconds = NODE_SECONDS if is_node else 4 if windowed or fault in oracle.MEDDLINGS else 3
    # A fault may come at any moment from which it can take effect, and a little later.
    latest = seconds - 1.8 if fault in oracle.MEDDLINGS else 1.05 * seconds
    return Trial(
        number=number,
        seconds=seconds,
        tool=tool,
        loaded=fault.endswith("_load") or (not is_node and dice.random() < 0.1),
        meets_budget=dice.random() < 0.75,
        fault=fault,
        moment=dice.uniform(0, latest),
        windowed=windowed,
        journalled=dice.random() < 0.5,
    )


def _trials_in(command_lines):
    """A node starts before its window, which a `sleep` on the board then times."""
    in_window = f"sleep {NODE_SECONDS}" in command_lines
    matches = filter(None, map(RUNNING.match, command_lines))
    return {int(match[match.lastindex]) for match in matches if in_window or not match["node"]}


class Saboteur(threading.Thread):
    """Watches one board's processes from outside, and deals each measurement its fault."""

    def __init__(self, lab, place, trials):
        super().__init__(daemon=True)
        self.lab, self.place, self.trials = lab, place, trials
        self.sightings = {}
        self.stopping = threading.Event()
        self.finished = False
        self._noisy_until = self._unplugged_until = 0
        self._meddling = None

    def run(self):
        before = time.monotonic()
        while not self.stopping.wait(0.1):
            asked = time.monotonic()
            for number in _trials_in(self.lab.processes(self.place)):
                seen = self.sightings.setdefault(number, Sighting(self.place, before, time.monotonic()))
                seen.last = asked
                trial = self.trials[number]
                if seen.struck is None and time.monotonic() >= seen.first + trial.moment:
                    if trial.fault in oracle.MEDDLINGS:
                        self._meddle(trial, seen)
                    else:
                        seen.missed = not self._strike(trial)
                        seen.struck = time.monotonic()
            before = asked
            self._carry_on()
        while self._meddling is not None:
            time.sleep(0.1)
            self._carry_on()
        self.lab.inject(self.place, "plug_in")
        self.finished = True

    def _strike(self, trial):
        if trial.fault.startswith("kill"):
            return self.lab.kill(self.place, "stress" if trial.fault == "kill_load" else trial.tool)
        if "noise" in trial.fault:
            self._noisy_until = time.monotonic() + UNPLUGGED_SECONDS
        if "unplug" in trial.fault:
            self._unplugged_until = time.monotonic() + UNPLUGGED_SECONDS
        if trial.fault != "none":
            self.lab.inject(self.place, trial.fault.partition("_and_")[0])
        return True

    def _meddle(self, trial, seen):
        def is_the_tool(line):
            return _trials_in([line, f"sleep {NODE_SECONDS}"]) == {trial.number}

        if self._meddling is None and (begun := meddling.begin(trial.fault, self.lab, is_the_tool)):
            seen.struck = time.monotonic()
            self._meddling = seen, *begun

    def _carry_on(self):
        now = time.monotonic()
        if self._meddling is not None:
            seen, victim, end = self._meddling
            if victim is None or Path(f"/proc/{victim}").exists():
                seen.spoiled_until = now
            if now >= seen.struck + oracle.SPOILED_SECONDS + 0.1:
                self._meddling = None
                with suppress(ProcessLookupError):
                    end()
        if now < self._noisy_until and int(now * 10) % 5 == 0:
            self.lab.inject(self.place, "noise")
        if 0 < self._unplugged_until < now:
            self._unplugged_until = 0
            self.lab.inject(self.place, "plug_in")


def run(folder, trials, boards):
    """Returns the verdicts, the sightings and the oracle's objections."""
    shutil.copytree(Path(__file__).with_name("chaos_project"), folder, dirs_exist_ok=True)
    (folder / "trials.json").write_text(json.dumps([asdict(trial) for trial in trials]))
    (folder / "place.yaml").write_text(PLACE)
    (folder / "pytest.ini").write_text("[pytest]\naddopts = -p no:launch_testing -p no:launch_ros\n")
    (folder / "locks").mkdir()
    mark = secrets.token_hex(8)
    pytest = [sys.executable, "-m", "pytest", "-n", "auto", "--lg-env=place.yaml", "--tb=short"]
    pytest += ["--junitxml=junit.xml", "--alluredir=allure", "--hil-history=history.db"]
    with VirtualLab.start(folder / "place.yaml", boards=boards) as lab, (folder / "log").open("w") as log:
        saboteurs = [Saboteur(lab, place, trials) for place in lab.places]
        for saboteur in saboteurs:
            saboteur.start()
        variables = {**os.environ, "CHAOS_RUN": mark, "HILBENCH_LOCKS": str(folder / "locks")}
        variables["XDG_STATE_HOME"] = str(folder / "state")
        status = subprocess.call([*lab.enter, *pytest], cwd=folder, env=variables, stdout=log, stderr=log)
        for saboteur in saboteurs:
            saboteur.stopping.set()
            saboteur.join()
        sightings = [pair for saboteur in saboteurs for pair in saboteur.sightings.items()]
        results = oracle.read_results(folder)
        objections = [f"the saboteur of {each.place} died" for each in saboteurs if not each.finished]
        objections += oracle.judge_results(trials, sightings, results, status)
        objections += oracle.find_leftovers(lab, trials, sightings, folder, mark)
    return results.junit, dict(sightings), objections


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--measurements", type=int, default=500)
    parser.add_argument("--boards", type=int, default=4)
    parser.add_argument("--keep", type=Path, help="a new folder for the run's log and results")
    arguments = parser.parse_args()
    trials, began = deal(arguments.seed, arguments.measurements), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.keep or Path(scratch, "run")).absolute()
        folder.mkdir()
        verdicts, sightings, objections = run(folder, trials, arguments.boards)
        if objections:
            print((folder / "log").read_text()[-6000:])
    tally = Counter((trial.fault, *verdicts.get(trial.number, ())) for trial in trials)
    print(f"{'fault':<18}   pass    fail invalid")
    for fault in WEIGHTS:
        print(f"{fault:<18}", *(f"{tally[fault, word]:>7}" for word in ("pass", "fail", "invalid")), sep="")
    certain = sum(len(oracle.allowed(trial, sightings.get(trial.number))) == 1 for trial in trials)
    print(f"seed {arguments.seed}: {len(trials)} measurements on {arguments.boards} virtual boards", end=" ")
    print(f"in {time.monotonic() - began:.0f} s; {certain} had only one right verdict")
    undisturbed = [verdicts.get(trial.number) for trial in trials if trial.fault == "none"]
    print(f"{undisturbed.count(['invalid'])} of the {len(undisturbed)} undisturbed ones were invalid")
    print(f"{sum(trial.journalled for trial in trials)} made a journalled change")
    print("\n".join(objections) or "no false pass, no lost result, no leftover process, lock or setting")
    return bool(objections)


if __name__ == "__main__":
    sys.exit(main())
