"""Times the reading of a live cyclictest log against an earlier commit, and shows that memory stays flat.

Each reading is a process of its own, timed in CPU seconds. It needs the repository's history.
Usage: large_log.py [MEGABYTES [FORM...]]. The default, 600, is about twelve hours of one thread.
The forms are those in FORMS, and `live` unless any is given.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
BASE = "bffd5cc"
HEADING = "\x1b[3Apolicy: fifo: loadavg: 2.36 1.78 0.86 3/165 18441          \n\n"
ROW = "T: 0 (18440) P:99 I:1000 C:{count:7} Min:      6 Act:{last:5} Avg:   16 Max:{most:8}\n"
LIVE = HEADING + ROW
FORMS = {
    "live": ("cyclictest", LIVE),
    "crlf": ("cyclictest", LIVE.replace("\n", "\r\n")),
    "stamped": ("cyclictest", "".join(f"[2024-05-01 10:00:00.123] {line}" for line in LIVE.splitlines(True))),
    "samples": ("cyclictest", "       0:{cycle:8}:{last:8}\n"),
    "signaltest": (
        "signaltest",
        "\x1b[3A2.17 1.73 1.13 1/223 6542          \n\n" + ROW.replace("I:1000 ", ""),
    ),
    "pmqtest": (
        "pmqtest",
        "\x1b[2A#0: ID19438, P99, CPU1, I1000; #1: ID19439, P99, CPU1, TO 0, Cycles {count}\n"
        "#1 -> #0, Min    6, Cur {last:4}, Avg   16, Max {most:4}\n",
    ),
}
READ = """
import pathlib, sys
sys.path.insert(0, sys.argv[1])
from hilbench.workloads import formats
assert formats.__file__.startswith(sys.argv[1])
print(formats.read_file(sys.argv[2], pathlib.Path(sys.argv[3])).latency.series[0].count)
"""


def write_log(path: Path, frame: str, megabytes: float) -> int:
    count, size = 0, int(megabytes * 1e6)
    step = 1 if "{cycle" in frame else 10
    with path.open("w", newline="") as log:
        while size > 0:
            count += step
            most = 40 + count // 200_000
            size -= log.write(frame.format(count=count, cycle=count - 1, last=6 + count % 31, most=most))
    return count


def measure(checkout: Path, tool: str, path: Path, count: int) -> tuple[float, float]:
    """CPU seconds and peak memory in MB."""
    command = [sys.executable, "-c", READ, checkout / "plugins", tool, path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as reader:
        printed = reader.stdout.read()
        usage = os.wait4(reader.pid, 0)[2]
    if printed.strip() != str(count):
        sys.exit(f"the log has {count} samples, but the reader printed {printed!r}")
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def compare(form: str, megabytes: float, base: Path) -> None:
    (tool, frame), path = FORMS[form], base / "log.txt"
    count = write_log(path, frame, megabytes / 10)
    measure(CHECKOUT, tool, path, count)  # compiles the package
    _, least_memory = measure(CHECKOUT, tool, path, count)
    count = write_log(path, frame, megabytes)
    (before, _), (seconds, memory) = (measure(checkout, tool, path, count) for checkout in (base, CHECKOUT))
    print(
        f"{form}, {megabytes:g} MB: {seconds:.1f} s against {before:.1f} s at {BASE},"
        f" {before / seconds:.1f} times faster; {memory:.0f} MB of memory,"
        f" {memory / least_memory:.2f} times that for a tenth of the log"
    )


def main(megabytes: str = "600", *forms: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "-C", CHECKOUT, "archive", BASE, "plugins/hilbench"])
        subprocess.run(["tar", "-x", "-C", folder], input=archive, check=True)
        subprocess.run([sys.executable, "-m", "compileall", "-q", folder], check=True)
        for form in forms or ["live"]:
            compare(form, float(megabytes), Path(folder))


if __name__ == "__main__":
    main(*sys.argv[1:])
