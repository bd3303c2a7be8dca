"""Shows that saving a run and drawing one trend take no longer with ten times the history.

Builds two histories of made-up runs, each of 50 tests with 10 metrics, and times both in turn.
Usage: history_size.py [RESULTS]. The default is a million in the larger one, which takes about five minutes.
"""

import statistics
import sys
import tempfile
import time
from datetime import timedelta
from functools import partial
from pathlib import Path
from random import Random

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "plugins/tests"))
from hilbench.history.readiness import require_usable
from hilbench.history.regression.baseline import Rule
from hilbench.history.regression.gate import Gate
from hilbench.history.run import Run
from hilbench.history.store import History
from hilbench.history.subject import Subject
from hilbench.history.writer import Writer
from hilbench.report.trend_plot import plot
from support.history import START, account_of, judged, nodeid_of, record_of

TESTS, METRICS, ROUNDS = 50, ["latency.max", *(f"stage{n}" for n in range(9))], 15
RANDOM = Random(1)


class Sample:
    def __init__(self, path, results):
        self.path, self.count = path, 0
        with History(path, write=True) as history:
            while self.count * TESTS * len(METRICS) < results:
                history.save(*self._next_run())

    def _next_run(self):
        self.count += 1
        started = START + timedelta(hours=self.count)
        self.run = Run(started=started, commit=f"{self.count:040x}", branch="main", baseline_branch="main")
        accounts = []
        for number in range(TESTS):
            self.record = record_of({name: f"{RANDOM.gauss(100, 3):.2f} us" for name in METRICS}, started)
            accounts.append(account_of(self.record, test=f"test_{number}"))
        return self.run, *accounts

    def save(self):
        """As the plugin does: the check before the run, then a transaction for each test."""
        run, *accounts = self._next_run()
        start = time.perf_counter()
        require_usable(self.path, write=True)
        writer = Writer(self.path, run)
        for account in accounts:
            writer.add(account, {})
        assert not writer.finish(complete=True)
        return time.perf_counter() - start

    def trend(self, draw=False):
        start = time.perf_counter()
        with History(self.path) as history:
            trend = history.trend(self.record.id, "latency.max")
        assert len(trend.points) == min(self.count, 100)
        if draw:
            plot(self.record, [trend])
        return time.perf_counter() - start

    def gate(self):
        subject = Subject.of(nodeid_of(self.record, f"test_{TESTS - 1}"), self.record)
        findings, start = judged(self.record).findings, time.perf_counter()
        with History(self.path, check=False) as history:
            (drift,) = Gate(history, self.run, Rule()).drifts(subject, self.record, findings, {})
        assert drift.runs >= 4
        return time.perf_counter() - start

    def first_open(self):
        self.path.touch()
        start = time.perf_counter()
        History(self.path).close()
        return time.perf_counter() - start


STEPS = {
    "Save a run of 50 tests": Sample.save,
    "Read one trend": Sample.trend,
    "Read and draw it": partial(Sample.trend, draw=True),
    "Gate one metric": Sample.gate,
    "Check a file that was copied in": Sample.first_open,
}

if __name__ == "__main__":
    results = int(sys.argv[1]) if len(sys.argv) > 1 else 1_000_000
    with tempfile.TemporaryDirectory() as folder:
        samples = [Sample(Path(folder, f"{size}.db"), size) for size in (results // 10, results)]
        print(f"{'Results':32} {results // 10:>10,} {results:>10,}  ratio")
        print(f"{'File':32}", *(f"{sample.path.stat().st_size / 1e6:7.0f} MB" for sample in samples))
        for title, step in STEPS.items():
            rounds = [[step(sample) for sample in samples] for _ in range(ROUNDS)]
            small, large = map(statistics.median, zip(*rounds, strict=True))
            print(f"{title:32} {small * 1000:7.1f} ms {large * 1000:7.1f} ms  {large / small:.2f}")
