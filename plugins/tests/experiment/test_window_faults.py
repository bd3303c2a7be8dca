"""A fault in a long measurement loses no finished window, and never passes."""

import pytest

from hilbench import BoardFault, InvalidMeasurement
from hilbench.experiment import board_checkpoint
from hilbench.experiment.windows import window_total
from hilbench.supervisor.window_stream import WindowStream
from hilbench.workloads import Stress
from support.lab import leftovers, power
from support.workloads import Windowed


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("echo 10 1; exit", "cut short"),
        ("exit 3", r"scripted on dut failed .*status 3"),
        ("kill $(grep -lsx stress /proc/*/comm | cut -d/ -f3)", "the load stress on dut died"),
    ],
)
def test_a_spoilt_window_ends_the_run_and_the_earlier_ones_are_kept(dut, second, cause, watcher):
    workload = Windowed(script=f"[ $W != 2 ] || {{ {second}; }}; sleep $1; echo 51 1", seconds=3600)
    with pytest.raises(InvalidMeasurement, match=f"in window 2 of 1800, .*{cause}"):
        dut.measure(workload, load=Stress(cpu=1) if "stress" in second else None, window="2 s")
    assert watcher.maxima_seen == [51]
    assert watcher.record.measurement.faults
    assert (leftovers(dut), board_checkpoint.folders(dut)) == ([], [])


def test_a_board_that_stalls_between_windows(dut, monkeypatch):
    monkeypatch.setattr(window_total, "_LONGEST_GAP", 0.9)
    stall = (
        'read s <../supervisor.pid; kill -STOP $s; setsid sh -c "sleep 3; kill -CONT $s" >/dev/null 2>&1 &'
    )
    with pytest.raises(InvalidMeasurement, match="in window 2 of 2, too much went unmeasured"):
        dut.measure(
            Windowed(script=f"[ $W = 2 ] || {{ {stall} }}; sleep 2; echo 1 1", seconds=4), window="2 s"
        )


def test_a_power_cut_loses_only_the_open_window(dut, watcher):
    watcher.after = {2: power(dut).cut_power}
    with pytest.raises(BoardFault, match=r"in window 3 of 1800, .*lost power"):
        dut.measure(Windowed(seconds=3600), window="2 s")
    assert watcher.maxima_seen == [51, 52]
    assert watcher.record.measurement.latency.series[0].count == 200


def test_a_dropped_link_and_a_damaged_window_lose_nothing(dut, monkeypatch, watcher):
    hear = WindowStream.hear
    monkeypatch.setattr(
        WindowStream,
        "hear",
        lambda self, line: hear(self, line[:-2] if self.next == 1 and line[:1] == b":" else line),
    )
    watcher.after = {2: power(dut).drop_ssh}
    result = dut.measure(Windowed(seconds=6), window="2 s")
    assert watcher.maxima_seen == [51, 52, 53]
    assert any("The link to dut was lost" in note for note in result.measurement.notes)
