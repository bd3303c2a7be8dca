"""The script that waits on the board for a stage of a run."""

import os
import subprocess
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from hilbench.payloads import payload


@pytest.mark.parametrize("shell", [["dash"], ["bash"], ["busybox", "sh"]], ids=" ".join)
def test_a_wait_whose_time_is_up_at_once_says_so(tmp_path, shell):
    os.mkfifo(tmp_path / "running")
    # On one CPU the script's two processes overtake each other most often.
    cpu = str(min(os.sched_getaffinity(0)))
    command = ["taskset", "-c", cpu, *shell, payload("board/follow.sh"), tmp_path, "running", "0"]

    def status(_):
        return subprocess.run(command, stdout=subprocess.DEVNULL, timeout=30).returncode

    with (tmp_path / "running").open("r+b", buffering=0), ThreadPoolExecutor(2) as threads:
        assert Counter(threads.map(status, range(150))) == {4: 150}
