"""iperf3's `-J` and `--json-stream`, from a client or from a server that received."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from pydantic import AliasChoices, Field

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.formats.json_document import START, documents, only_document, take_json
from hilbench.workloads.formats.network.iperf3_run import SERVER_STOPPED, Datagrams, Iperf3Flow, Iperf3Run
from hilbench.workloads.formats.shapes import Figure, Shape, Tally, shaped

# iperf3 writes these once for each stream or direction.
_REPEATED = (
    *("sock_bufsize", "sndbuf_actual", "rcvbuf_actual", "target_bitrate", "fq_rate", "tcp_mss_default"),
    *("tcp_mss", "sum", "sum_sent", "sum_received", "sender_tcp_congestion", "receiver_tcp_congestion"),
)


class _Total(Shape):
    end: Figure = Field(validation_alias=AliasChoices("end", "seconds"))
    bytes: Figure
    bits_per_second: Figure
    retransmits: int | None = Field(None, ge=-1, le=2**64)
    omitted: bool = False
    packets: Tally = 0
    lost_packets: Tally = 0
    jitter_ms: Figure = 0


class _Stream(Shape):
    sender: _Total | None = None
    receiver: _Total | None = None


class _Settings(Shape):
    protocol: str
    num_streams: int = Field(1, ge=1, le=2**16)
    blksize: Tally = 0
    duration: Figure = 0
    bytes: Figure = 0
    blocks: Figure = 0
    reverse: bool = False


class _Start(Shape):
    test_start: _Settings
    accepted_connection: object = None
    tcp_mss_default: Tally | None = None
    sndbuf_actual: Tally | None = None
    rcvbuf_actual: Tally | None = None


class _Cpu(Shape):
    host_total: Figure


class _End(Shape):
    streams: list[_Stream] = []
    sum: _Total | None = None
    sum_sent: _Total | None = None
    sum_received: _Total | None = None
    cpu_utilization_percent: _Cpu | None = None


class _Interval(Shape):
    sum: _Total


class _ServerOutput(Shape):
    start: _Start


class _Document(Shape):
    start: _Start
    intervals: list[_Interval] = []
    end: _End
    server_output_json: _ServerOutput | None = None


def read_json(lines: Iterable[str], *, streamed: bool = False) -> Iperf3Run:
    data = _from_events(lines) if streamed else only_document(_tests(lines))
    if "error" in data:
        raise InvalidMeasurement(f"iperf3 reports: {str(data['error'])[:200]}")
    if "start" in data and not data.get("end"):
        raise InvalidMeasurement(
            "the test did not finish in this output: its 'end' is empty; see iperf3's stderr for any reason"
        )
    document = shaped(_Document, data, "iperf3's JSON")
    start, end, settings = document.start, document.end, document.start.test_start
    if start.accepted_connection and settings.reverse:
        raise InvalidMeasurement("this server only sent, and knows nothing of what arrived; read the client")
    flow, reverse = (_udp(document), None) if settings.protocol == "UDP" else _tcp(end, settings.num_streams)
    if start.accepted_connection:
        flow, reverse = replace(flow, sent=None, retransmits=None), None
    sums = [interval.sum for interval in document.intervals if not interval.sum.omitted]
    server = document.server_output_json
    return Iperf3Run(
        flow=flow,
        reverse=reverse,
        asked_seconds=None if settings.bytes or settings.blocks else settings.duration,
        # A UDP sender's intervals say nothing about what arrived.
        intervals=()
        if flow.datagrams and not (settings.reverse or start.accepted_connection)
        else tuple((total.end, total.bits_per_second) for total in sums),
        cpu=end.cpu_utilization_percent.host_total if end.cpu_utilization_percent else None,
        segment=start.tcp_mss_default,
        write_size=settings.blksize,
        receive_buffer=start.rcvbuf_actual,
        server_send_buffer=server.start.sndbuf_actual if server else None,
    )


def _tests(lines: Iterable[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    """A server that is stopped while it waits for the next client writes one more document."""
    for index, (number, data) in enumerate(documents(lines, _REPEATED)):
        began = "test_start" in start if isinstance(start := data.get("start"), dict) else False
        if index == 0 or began or SERVER_STOPPED not in str(data.get("error")):
            yield number, data


def _from_events(lines: Iterable[str]) -> dict[str, Any]:
    data: dict[str, Any] = {"intervals": []}
    for number, line in enumerate(lines, 1):
        if not START.match(line):
            continue
        event = take_json(number, line, iter(()), _REPEATED)
        kind = str(event.get("event"))
        if kind == "error" and data.get("end") and SERVER_STOPPED in str(event.get("data")):
            break
        if kind == "interval":
            data["intervals"].append(event.get("data"))
        elif kind in data:
            raise InvalidMeasurement(f"line {number}: a second test begins; save each in a file of its own")
        else:
            data[kind] = event.get("data")
    return data


def _tcp(end: _End, streams: int) -> tuple[Iperf3Flow, Iperf3Flow | None]:
    if len(end.streams) == 2 * streams:
        # With --bidir, versions before 3.11 overwrite the first direction's sums with the second's.
        return _sum_of(end.streams[:streams]), _sum_of(end.streams[streams:])
    if len(end.streams) not in (0, streams) or end.sum_received is None or end.sum_sent is None:
        raise InvalidMeasurement("iperf3's JSON lacks the results of the sender or of the receiver")
    received = end.sum_received
    # Some versions count the omitted seconds' bytes, or leave a last interval out, but not by half.
    if not 0.5 * received.bytes <= received.bits_per_second * received.end / 8 <= 2 * received.bytes:
        raise InvalidMeasurement(
            "the figures contradict each other: the receiver's bytes and seconds do not give its rate"
        )
    if not end.streams:
        return replace(_sum_of([_Stream(sender=end.sum_sent, receiver=received)]), streams=()), None
    flow = _sum_of(end.streams)
    return replace(flow, received=received.bits_per_second, sent=end.sum_sent.bits_per_second), None


def _sum_of(streams: list[_Stream]) -> Iperf3Flow:
    senders = [stream.sender for stream in streams if stream.sender]
    receivers = [stream.receiver for stream in streams if stream.receiver]
    if not len(senders) == len(receivers) == len(streams):
        raise InvalidMeasurement("iperf3's JSON lacks a stream's sender or receiver")
    counts = [each.retransmits for each in senders if each.retransmits is not None and each.retransmits >= 0]
    return Iperf3Flow(
        received=sum(receiver.bits_per_second for receiver in receivers),
        seconds=min(receiver.end for receiver in receivers),
        streams=tuple(receiver.bits_per_second for receiver in receivers),
        sent=sum(sender.bits_per_second for sender in senders),
        retransmits=sum(counts) if len(counts) == len(senders) else None,
    )


def _udp(document: _Document) -> Iperf3Flow:
    end, total = document.end, document.end.sum
    if total is None or not total.packets or total.lost_packets > total.packets:
        raise InvalidMeasurement("iperf3's JSON has no believable count of datagrams")
    if end.sum_received is not None:
        unaccounted = max(0, total.packets - end.sum_received.packets)
        datagrams = Datagrams(total.packets, total.lost_packets, total.jitter_ms, unaccounted)
        return Iperf3Flow(
            end.sum_received.bits_per_second, total.end, (), total.bits_per_second, None, datagrams
        )
    if len(end.streams) != document.start.test_start.num_streams:
        raise InvalidMeasurement(
            f"the UDP results cover {len(end.streams)} streams, not the test's "
            f"{document.start.test_start.num_streams}, and have no receiver's sum; test one direction"
        )
    if not total.jitter_ms:
        raise InvalidMeasurement("the jitter is 0, so nothing shows that the receiver saw any datagram")
    datagrams = Datagrams(total.packets, total.lost_packets, total.jitter_ms)
    sent = total.bits_per_second
    if document.start.accepted_connection and total.end > 1e-3:
        sent = 8 * total.packets * document.start.test_start.blksize / total.end
    return Iperf3Flow(
        sent * (1 - total.lost_packets / total.packets), total.end, (), sent, None, datagrams, True
    )
