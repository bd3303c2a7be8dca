"""Kernel traces that were recorded on the QEMU machine's PREEMPT_RT kernel, each with one seeded spike."""

import gzip
from pathlib import Path

FOLDER = Path(__file__).parent / "recorded_traces"
TRACING = "/sys/kernel/debug/tracing"
_EVENTS = ("sched/sched_switch", "sched/sched_wakeup")
_EVENTS += tuple(f"irq/{kind}_{end}" for kind in ("irq_handler", "softirq") for end in ("entry", "exit"))


def recorded(name):
    return gzip.decompress((FOLDER / f"{name}.txt.gz").read_bytes()).decode()


def stand_in_ftrace(trace):
    """For a virtual board's `files`. They stand in for ftrace's, and no kernel is behind them."""
    files = {"tracing_on": "1\n", "trace_marker": "", "trace": "", "per_cpu/cpu0/trace": trace}
    files |= {f"events/{event}/enable": "0\n" for event in _EVENTS}
    return {f"{TRACING}/{name}": text for name, text in files.items()}
