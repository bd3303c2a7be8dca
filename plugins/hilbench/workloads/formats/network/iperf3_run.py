"""One iperf3 test, whichever layout it was read from."""

from dataclasses import dataclass

SERVER_STOPPED = "interrupt - the server has terminated"
"""A server says this at ^C, also when its test has long finished."""


@dataclass(frozen=True)
class Datagrams:
    sent: int
    lost: int
    jitter_ms: float
    unaccounted: int = 0
    """Sent after the last one that arrived. The receiver sees no gap there, so it counts no loss."""


@dataclass(frozen=True)
class Iperf3Flow:
    """All the streams of one direction. Rates are in bit/s."""

    received: float
    seconds: float
    streams: tuple[float, ...] = ()
    sent: float | None = None
    retransmits: int | None = None
    datagrams: Datagrams | None = None
    estimated: bool = False
    """`received` is the sending rate less the share that was lost."""


@dataclass(frozen=True)
class Iperf3Run:
    flow: Iperf3Flow
    reverse: Iperf3Flow | None = None
    """The second direction of `--bidir`."""
    asked_seconds: float | None = None
    intervals: tuple[tuple[float, float], ...] = ()
    """The end of each interval, and the rate within it."""
    cpu: float | None = None
    """Of the process that wrote the output, in percent of one core."""
    segment: int | None = None
    write_size: int | None = None
    receive_buffer: int | None = None
    """As the kernel reports it to the process that wrote the output."""
    server_send_buffer: int | None = None
