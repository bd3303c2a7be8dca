"""Tells how long the run will take, and refuses one that cannot meet its deadline."""

import time
from collections.abc import Iterator, Sequence

import pytest

from hilbench.lab.schedule.forecast import forecast
from hilbench.lab.schedule.shares import SWITCH_SECONDS, length
from hilbench.plugin import deadline
from hilbench.plugin.deadline import spell
from hilbench.plugin.progress import write_wrapped
from hilbench.plugin.schedule.survey import Survey
from hilbench.text import count, display_width, padded, unescaped

_MOST_NAMED = 10


def announce(config: pytest.Config, survey: Survey, nodeids: Sequence[str], workers: int) -> None:
    """Raises UsageError if the tests with an estimate alone would outlast the deadline."""
    tasks, unknown = [task for task in survey.tasks if task.slots], set(survey.unknown)
    whole = forecast(tasks, survey.slots, workers)
    known = [task for task in tasks if task.index not in unknown]
    seconds = forecast(known, survey.slots, workers).seconds if unknown else whole.seconds
    total = _amount(seconds, len(known), len(unknown))
    lines = [f"hilbench: expected length of the run, with {count(workers, 'worker')}: {total}"]
    width = max(map(display_width, whole.shares))
    for name, share in whole.shares.items():
        timed = [task for task in share.tasks if task.index not in unknown]
        untimed = len(share.tasks) - len(timed)
        facts = [count(len(share.tasks), "test")]
        if untimed:
            facts.append(f"{untimed} without an estimate")
        if share.switches:
            facts.append(f"{count(share.switches, 'change')} of system")
        if survey.slots[name].pool != name:
            facts.append(f"in the pool {survey.slots[name].pool}")
        amount = _amount(length(timed) + share.switches * SWITCH_SECONDS, len(timed), untimed)
        lines.append(f"  {padded(name, width)}  expected {amount} ({', '.join(facts)})")
    lines += _without_estimate([nodeids[index] for index in survey.unknown], config.getoption("verbose") > 0)
    terminal = config.pluginmanager.get_plugin("terminalreporter")
    # Other programs read the output of `--collect-only -q`.
    if terminal and not (config.getoption("collectonly") and config.getoption("verbose") < 0):
        for line in lines:
            write_wrapped(terminal, line)
        terminal.flush()
    end = deadline.end(config)
    if end is not None and seconds > end - time.time():
        more = ", use `-n auto`" if workers < len(survey.slots) else ""
        raise pytest.UsageError(
            f"the plan cannot meet its deadline: it needs {total}, and --hil-deadline leaves"
            f" {spell(end - time.time())}; select fewer tests{more} or choose a shorter --hil-length"
        )


def _without_estimate(nodeids: Sequence[str], in_full: bool) -> Iterator[str]:
    if nodeids:
        yield f"hilbench: no estimate for {count(len(nodeids), 'test')}, which the figures above leave out."
        yield "The marker hil_duration or one passed run gives an estimate:"
        named = nodeids if in_full else nodeids[:_MOST_NAMED]
        yield from (f"  {unescaped(nodeid)}" for nodeid in named)
        if len(named) < len(nodeids):
            yield f"  and {len(nodeids) - len(named)} more, which -v lists"


def _amount(seconds: float, timed: int, untimed: int) -> str:
    if not timed:
        return "unknown"
    return f"at least {spell(seconds)}" if untimed else spell(seconds)
