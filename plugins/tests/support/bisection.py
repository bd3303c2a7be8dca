"""Real git histories, and made-up noisy runs of their commits."""

import random
import subprocess

from hilbench.bisection.exchange import Sample
from hilbench.bisection.repository import Repository
from hilbench.bisection.search import CommitSearch


def git(folder, *arguments, **options):
    done = subprocess.run(
        ["git", *arguments], cwd=folder, check=True, capture_output=True, text=True, **options
    )
    return done.stdout.strip()


def make_history(folder, contents, parents=None):
    """One commit on main for each text of the file `source`. `parents` goes by index."""
    git(folder, "init", "-q", "-b", "main")
    stream = ""
    for index, text in enumerate(contents):
        subject = f"change {index}"
        stream += (
            f"commit refs/heads/main\nmark :{index + 1}\ncommitter t <t@t.invalid> {10**9 + index} +0000\n"
        )
        stream += f"data {len(subject)}\n{subject}\n"
        for word, parent in zip(("from", "merge"), (parents or {}).get(index, ()), strict=False):
            stream += f"{word} :{parent + 1}\n"
        stream += f"M 644 inline source\ndata {len(text)}\n{text}\n"
    stream += "".join(f"get-mark :{index + 1}\n" for index in range(len(contents)))
    commits = git(folder, "fast-import", "--quiet", input=stream).split()
    git(folder, "reset", "-q", "--hard")
    return commits


class NoisyRuns:
    """`level(index, runs_so_far)` is a commit's true figure, or None if it does not build."""

    def __init__(self, commits, level, noise=0.05, seed=1):
        self.commits, self.level, self.noise, self.random = commits, level, noise, random.Random(seed)
        self.made = {}

    def run(self, commit, number, only):
        if (commit, number) not in self.made:
            level = self.level(self.commits.index(commit), len(self.made))
            figures = {"latency.mean": level, "cpu": 10}
            self.made[commit, number] = (
                "it does not build" if level is None else [self._sample(*pair) for pair in figures.items()]
            )
        return self.made[commit, number]

    def _sample(self, metric, level):
        value = level * self.random.gauss(1, self.noise)
        return Sample(test="test_it", measurement="", metric=metric, value=value, unit="us", worse=(1,))

    def find(self, folder):
        search = CommitSearch(Repository(folder), self, 12, lambda _: None)
        return self.commits.index(search.find(self.commits[0], self.commits[-1]).commit)
