"""How often hilbench names the right cause of a seeded spike, on the QEMU machine's PREEMPT_RT kernel.

Each spike stops one traced measurement, as in the second pass of --hil-explain.
Run: hilbench qemu build && python benchmarks/spike_causes.py [SEED]
"""

import random
import signal
import sys
import tempfile
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from typing import ClassVar, NamedTuple

from labgrid import Environment

from hilbench import BudgetExceeded, InvalidMeasurement
from hilbench.extend import Job
from hilbench.lab.config.targets import read_targets
from hilbench.lab.lab import Lab
from hilbench.workloads import Cyclictest, Load

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "plugins/tests"))
from support.kernel_modules import build_module, fetch_headers, image_releases  # noqa: E402
from support.watcher import Watcher  # noqa: E402

SPIKES = 20
LIMIT = "latency.max < 200 ms"
PRIORITY = 40
"""Below that of interrupt threads, so that they can hold it up."""
BUSY = "/sys/module/spikes/parameters/busy"
# A script's name is its task's name. It spins for $1 hundredths of a second, at FIFO priority $2.
SPINNER = f"""#!/bin/sh
[ -z "$2" ] || echo "fifo $2" >{BUSY}
now() {{ read -r up _ </proc/uptime; now=$((${{up%.*}} * 100 + 1${{up#*.}} - 100)); }}
now; end=$((now + $1)); while now; [ $now -lt $end ]; do :; done
"""
WRITER = f'#!/bin/sh\necho "$*" >{BUSY}\n'
# For each kind: the command that causes it, and the kind and the words of the right answer.
KINDS = {
    "real-time task": ("taskset 2 /tmp/hog {hundredths} {priority}", "task", "behind `hog`"),
    "hard interrupt": ("/tmp/driver irq {ms}", "interrupt", "(slow-hard)"),
    "interrupt thread": ("/tmp/driver irq-thread {ms}", "interrupt", "(slow;"),
    "softirq": ("/tmp/driver softirq {ms}", "softirq", "TASKLET"),
    "RT throttling": ("taskset 2 /tmp/hog 150 10", "throttling", ""),
    "CPU taken away": (":", "late timer", "nothing running"),
    "interrupts off": ("taskset 2 /tmp/driver irqs-off {ms}", "late timer", "`driver`"),
    "preemption off": ("taskset 2 /tmp/driver preempt-off {ms}", "task", "behind `driver`"),
}


class Seeded(NamedTuple):
    kind: str
    ms: int
    priority: int
    pause: float
    has_bystander: bool
    """A normal task keeps the measured CPU busy, and is not to blame."""


def seeded(seed):
    chance = random.Random(seed)
    kinds = [*KINDS, *KINDS, *chance.sample(list(KINDS), SPIKES - 2 * len(KINDS))]
    chance.shuffle(kinds)
    return [
        Seeded(
            kind,
            ms=chance.randrange(400, 700, 10),
            priority=chance.randrange(PRIORITY + 1, 100),
            pause=round(chance.uniform(1.2, 2), 1),
            has_bystander=chance.random() < 0.4 and kind != "CPU taken away",
        )
        for kind in kinds
    ]


class Repeated(Load):
    tool: ClassVar[str] = "seeded"
    script: str

    def job(self, board):
        return Job(self.tool, ["taskset", "1", "sh", "-c", self.script], background=True)

    def verify(self, job, window):
        return []


@contextmanager
def taking_the_cpus_away(board, spike):
    """As a hypervisor or firmware would: QEMU is stopped, and the guest's clock runs on."""
    qemu, done = board.target.get_driver("VirtualQEMUDriver")._child, threading.Event()

    def interrupt():
        while not done.wait(spike.pause):
            qemu.send_signal(signal.SIGSTOP)
            done.wait(spike.ms / 1000)
            qemu.send_signal(signal.SIGCONT)

    (thread := threading.Thread(target=interrupt)).start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def install(board, folder):
    releases = image_releases()
    headers = fetch_headers(list(releases.values())) / f"linux-headers-{releases['rt']}"
    (files := folder / "files").mkdir()
    build_module(HERE / "spike_module", headers, folder / "build").rename(files / "spikes.ko")
    for name, text in {"hog": SPINNER, "bystander": SPINNER, "driver": WRITER}.items():
        (files / name).write_text(text)
        (files / name).chmod(0o755)
    board.put(files, "/tmp")
    board.run("insmod /tmp/spikes.ko")


def measure(board, spike):
    command = KINDS[spike.kind][0].format(hundredths=spike.ms // 10, **spike._asdict())
    bystander = "taskset 2 /tmp/bystander 100000 & " if spike.has_bystander else ""
    load = Repeated(script=f"{bystander}while sleep {spike.pause}; do {command}; done")
    with ExitStack() as stack:
        if spike.kind == "RT throttling":
            runtime = 1_000_000 - 1000 * spike.ms
            stack.enter_context(board.tuned(sysctls={"kernel.sched_rt_runtime_us": runtime}))
        if spike.kind == "CPU taken away":
            stack.enter_context(taking_the_cpus_away(board, spike))
        cyclictest = Cyclictest(duration="25 s", interval="20 ms", priority=PRIORITY, cpu=1)
        # On a busy host, the watch on the emulated machine makes some runs invalid. They are explained too.
        with suppress(BudgetExceeded, InvalidMeasurement):
            board.measure(cyclictest, load=load, stop_on=LIMIT)


def main(seed="1"):
    environment, rows = Environment(str(HERE.parent / "places/qemu.yaml")), []
    with tempfile.TemporaryDirectory() as folder, closing(Lab(environment, read_targets(environment))) as lab:
        install(board := lab.take("qemu", "rt"), Path(folder))
        for spike in seeded(int(seed)):
            with lab.runner.serving(watcher := Watcher()):
                measure(board, spike)
            _, kind, words = KINDS[spike.kind]
            found = watcher.trace and watcher.trace.spike
            is_right = bool(found) and found.causes[0].kind == kind and words in found.causes[0].phrase
            rows.append((is_right, bool(found) and not found.doubt))
            bystander = " beside a busy task" if spike.has_bystander else ""
            answer = found or watcher.record.measurement.faults
            print(f"{'right' if is_right else 'WRONG'}: {spike.kind}{bystander}: {answer}", flush=True)
    print(f"the right cause first: {sum(right for right, _ in rows)} of {len(rows)}")
    print(f"of those, stated as sure: {rows.count((True, True))}")
    print(f"a wrong cause stated as sure: {rows.count((False, True))}")


if __name__ == "__main__":
    main(*sys.argv[1:])
