"""Runs pytest for the benchmarks that compare the host's memory at two sizes of a run."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

PLACE = Path(__file__).resolve().parent / "beside_plain" / "place.yaml"


def peak_of_pytest(folder, *arguments):
    """In MiB. It runs in that folder, which also takes its checkpoints. A failure ends the benchmark."""
    command = [sys.executable, "-m", "pytest", "-q", *arguments]
    environment = {**os.environ, "XDG_STATE_HOME": folder}
    with tempfile.TemporaryFile("w+") as output:
        process = subprocess.Popen(command, cwd=folder, env=environment, stdout=output, stderr=output)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode:
            output.seek(0)
            sys.exit(output.read()[-3000:])
    return usage.ru_maxrss / 1024
