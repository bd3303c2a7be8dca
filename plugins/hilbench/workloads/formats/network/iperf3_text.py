"""iperf3's text, whose figures have three digits."""

import re
from collections.abc import Iterable
from dataclasses import replace

from hilbench.errors import InvalidMeasurement
from hilbench.workloads.formats.intact import UnreadableLine, rows_of
from hilbench.workloads.formats.network.iperf3_run import SERVER_STOPPED, Datagrams, Iperf3Flow, Iperf3Run

_NUMBER = r"\d{1,15}(?:\.\d{1,6})?"
_SUMMARY = re.compile(
    rf"\[ *(?P<stream>\d+|SUM)\](?:\[(?P<role>[TR]X-[CS])\])? +{_NUMBER}-(?P<end>{_NUMBER}) +sec +{_NUMBER} "
    rf"[KMGT]?Bytes +(?P<rate>{_NUMBER}) (?P<prefix>[KMGT]?)(?P<unit>bits|Bytes)/sec +"
    rf"(?:(?P<retransmits>\d{{1,15}}) +|(?P<jitter>{_NUMBER}) ms +(?P<lost>\d{{1,15}})/(?P<sent>\d{{1,15}}) "
    r"\(\S+%\) *)?(?P<side>sender|receiver)?$"
)
_ERROR = re.compile(r"iperf3: (?:error - )?(?!OUT OF ORDER)(.*)")
_CONNECTED = re.compile(r"\[ *\d+\] local \S+ port \d+ connected to ")
_BEGINNING = re.compile(r"Connecting to host|Accepted connection from")
_SENT = re.compile(r"\] Sent \d+ datagrams")
_BEFORE_SUMMARY = ("- - - - -", "Summary Results:")


class _Output:
    def __init__(self) -> None:
        self.rows: list[re.Match[str]] = []
        """Those of the summary."""
        self.streams = 0
        self.is_client = False
        self.is_server = False
        self._in_summary = False
        self._names_no_side = False
        """Before 3.2, a UDP summary's row looks like that of an interval."""
        self._listens_again = False
        self._in_server_output = False
        self._previous = ""

    def take(self, number: int, text: str) -> None:
        if (error := _ERROR.search(text)) and not (self._listens_again and SERVER_STOPPED in text):
            raise InvalidMeasurement(f"line {number}: iperf3 reports: {error[1][:200]}")
        if text.endswith(("Server output:", "iperf Done.")):
            self._in_server_output = text.endswith("Server output:")
        if self._in_server_output and "Connecting to host" not in text:
            return
        if _BEGINNING.search(text) and (self.rows or self.streams):
            raise InvalidMeasurement(
                f"line {number}: a second output of iperf3 begins; save each in a file of its own"
            )
        if "^C" in text and self.streams and not (self.rows or self._in_summary):
            raise InvalidMeasurement(f"line {number}: the test was interrupted with ^C")
        self.is_client |= "Connecting to host" in text or "X-C]" in text
        self.is_server |= "Accepted connection from" in text
        self.streams += bool(_CONNECTED.search(text))
        self._listens_again |= bool(self.rows) and "Server listening on" in text
        self._in_summary |= "[ ID]" in text and self._previous.endswith(_BEFORE_SUMMARY)
        self._names_no_side |= "[ ID]" in text and "Bandwidth" in text
        sideless = self._in_summary and self._names_no_side and text.endswith("%)") and " ms " in text
        if sideless or text.endswith((" sender", " receiver")):
            self.rows.append(_summary(number, text))
        elif _SENT.search(text) and not self.rows:
            self.rows.append(_summary(number - 1, self._previous))
            self._in_summary = self._names_no_side = True
        self._previous = text


def read_text(lines: Iterable[str]) -> Iperf3Run:
    output = _Output()
    for number, text in rows_of(lines):
        output.take(number, text)
    rows = output.rows
    if not rows:
        raise InvalidMeasurement(
            "the output is truncated: it ends before iperf3's summary"
            if output.streams
            else "there is no summary of iperf3 in this output"
        )
    if (summed := len({row["stream"] for row in rows} - {"SUM"})) != (output.streams or summed):
        raise InvalidMeasurement(f"{output.streams} streams connected, but the summary has {summed}")
    back = [row for row in rows if row["role"] in ("RX-C", "TX-S")]
    forth = [row for row in rows if row["role"] not in ("RX-C", "TX-S")]
    return Iperf3Run(_flow(forth, output), _flow(back, output) if output.is_client and back else None)


def _summary(number: int, text: str) -> re.Match[str]:
    row = _SUMMARY.search(text)
    if row is None:
        raise UnreadableLine(number, text, "the summary")
    return row


def _flow(rows: list[re.Match[str]], output: _Output) -> Iperf3Flow:
    receivers = [row for row in rows if row["side"] != "sender" and row["stream"] != "SUM"]
    names = {row["stream"] for row in rows} - {"SUM"}
    if len(receivers) > len(names):
        raise InvalidMeasurement("there is a second summary; save each test in a file of its own")
    summed = len(names) > 1 or any(row["stream"] == "SUM" for row in rows)
    totals = {row["side"] or "receiver": row for row in rows if (row["stream"] == "SUM") == summed}
    received, sent = totals.get("receiver"), totals.get("sender")
    if output.is_server and (sent or received) and not (received and _rate(received)):
        raise InvalidMeasurement(
            "this server's summary has no rate of what arrived; read the client's output"
        )
    if received is None or len(receivers) < len(names):
        lacking = "a receiver's row" if len(receivers) < len(names) else "the receiver's [SUM] row"
        raise InvalidMeasurement(f"the summary lacks {lacking}; save the whole of the client's output")
    if sent and not _rate(sent) and _rate(received):
        if output.is_client:
            raise InvalidMeasurement("the sender's row shows 0: the client did not get the server's results")
        sent = None  # an old server prints 0 for what it does not know
    datagrams = None
    if received["sent"]:
        seen = int(received["sent"])
        total = max(seen, int(sent["sent"] or 0) if sent else 0)
        datagrams = Datagrams(total, int(received["lost"]), float(received["jitter"]), total - seen)
    flow = Iperf3Flow(
        received=_rate(received),
        seconds=float(received["end"]),
        streams=tuple(map(_rate, receivers)),
        sent=_rate(sent) if sent else None,
        retransmits=int(sent["retransmits"]) if sent and sent["retransmits"] else None,
        datagrams=datagrams,
    )
    return flow if received["side"] else _less_the_loss(flow)


def _less_the_loss(flow: Iperf3Flow) -> Iperf3Flow:
    """For a row that has the sender's rate beside the receiver's counts."""
    datagrams = flow.datagrams
    if not datagrams or datagrams.lost >= datagrams.sent or not (datagrams.jitter_ms or datagrams.lost):
        raise InvalidMeasurement("nothing in the summary shows that the receiver saw any datagram")
    arrived = flow.received * (1 - datagrams.lost / datagrams.sent)
    return replace(flow, received=round(arrived, 3), streams=(), sent=flow.received, estimated=True)


def _rate(row: re.Match[str]) -> float:
    """Prefixes are decimal for bits and binary for bytes."""
    power = " KMGT".index(row["prefix"] or " ")
    scale: int = 1000**power if row["unit"] == "bits" else 8 * 1024**power
    return round(float(row["rate"]) * scale, 3)
