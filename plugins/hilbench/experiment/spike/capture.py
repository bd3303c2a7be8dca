"""Fetches the trace of a run that stopped at a spike, and explains the spike."""

from collections.abc import Sequence
from typing import NamedTuple

from hilbench.board import tracing
from hilbench.board.board import Board
from hilbench.budget.explanation import Spike
from hilbench.experiment.spike import perfetto
from hilbench.experiment.spike.analysis import analyse
from hilbench.experiment.spike.blame import Policies
from hilbench.experiment.spike.events import KernelEvent, as_text, parse
from hilbench.workloads.thread_span import ThreadSpan

# For each CPU. A serial line takes seconds for the first, so the second is only for a spike that needs it.
_LINES = (1000, 50_000)


class Capture(NamedTuple):
    text: bytes
    spike: Spike | None = None
    """None if the text does not show it."""
    perfetto: bytes | None = None


def capture(
    board: Board, tool: str, worst: int, began: float, threads: Sequence[ThreadSpan]
) -> Capture | None:
    """None if the tool did not stop the trace. `threads` are the run's own, which have ended by now."""
    policies = {
        (span.thread, span.placement.priority): span.placement.policy.upper() for span in threads
    } | tracing.real_time_policies(board)
    for lines in _LINES:
        text = tracing.frozen_trace(board, lines)
        if text is None:
            return None
        events = parse(text.decode(errors="backslashreplace"))
        if not events:
            return Capture(text)
        found, is_cut_off = explained(events, tool, worst, began, policies)
        if not is_cut_off or len(events) < lines:
            break
    return found


def explained(
    events: Sequence[KernelEvent], tool: str, worst: int, began: float, policies: Policies
) -> tuple[Capture, bool]:
    """And whether earlier events could tell more."""
    analysis = analyse(events, tool, worst, began, policies)
    if analysis is None:
        return Capture(as_text(events).encode()), True
    text = as_text(events)
    return Capture(text.encode(), analysis.spike, perfetto.document(analysis, events)), analysis.is_cut_off
