"""The whole interrupt experiment, on a virtual board with simulated instruments."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, cycle, repeat
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from hilbench import BoardFault, InputError, InvalidMeasurement
from hilbench.budget.files import BudgetFile
from hilbench.budget.preflight import preflight
from hilbench.supervisor.follower import Follower
from hilbench.target.options import Options
from hilbench.virtual.instrument_resources import responder_of
from hilbench.virtual.instruments.generators import GENERATORS
from hilbench.workloads import InterruptLatency, Stress
from hilbench.workloads.interrupts.responder import interrupt_count, loaded
from support.lab import leftovers, open_lab, power
from support.places import bench
from support.project import CHECKOUT

METERS = ("VirtualCaptureMeter", "VirtualCounter")
SHORT = InterruptLatency(edges=1000)


@contextmanager
def wired(folder, meter=METERS[0], **settings):
    """Yields the board with its responder loaded, and the simulated far side of its pins."""
    with open_lab(folder, **bench(meter=meter, **settings)) as lab:
        board = lab.take("dut")
        with loaded(board, pulse=not board.meter.follows_a_toggle):
            yield board, responder_of(board.target.env, "dut")


def test_the_shipped_test_passes_with_each_generator_and_each_meter(project):
    targets = {}
    for dialect, meter in zip(GENERATORS, cycle(METERS)):
        targets |= bench(dialect, dialect=dialect, meter=meter)
    project.place(**targets)
    run = project.run(CHECKOUT / "tests/irq", "--noconftest", f"--rootdir={project.folder}")
    assert (run.status, sorted(run.verdicts.values())) == (0, ["pass"] * len(GENERATORS))
    (note,) = [line for line in run.output.splitlines() if "the delays are simulated" in line]
    assert f"test_interrupt_latency on {', '.join(GENERATORS)}: " in note


@pytest.mark.parametrize("meter", METERS)
def test_rare_outliers_come_back_exactly(tmp_path, meter):
    with wired(tmp_path, meter) as (board, pins):
        # The wiring check takes about the first 300. A 16-bit timer would wrap within the last.
        pins.wire._delays = chain(repeat(3000, 1500), [24_200, 3000, 700_000], repeat(3000))
        result = board.measure(InterruptLatency(edges=2000), load=Stress(cpu=1))
        assert not pins.wire.is_driven
        assert pins.wire.peak_volts == pytest.approx(3.3)
    count = result["latency.count"].value
    assert count >= 2000
    assert (result["latency.min"].to("ns"), result["latency.max"].to("ns")) == (3000, 700_000)
    assert result["share(latency >= 10 us)"].to("%") * count == pytest.approx(200)
    assert result["latency.mean"].to("ns") * count == pytest.approx(3000 * (count - 2) + 724_200)


@pytest.mark.parametrize("meter", METERS)
def test_the_wiring_check_names_the_wire(tmp_path, meter, monkeypatch):
    with wired(tmp_path, meter) as (board, pins):
        for owner, name, value, cause in [
            (pins.wire, "_speed", 0, "no stimulus: neither"),
            (pins, "is_interrupted", False, "no response: the stimulus does not interrupt dut"),
            (pins, "is_heard", False, "no response reaches the meter"),
        ]:
            with monkeypatch.context() as patch:
                patch.setattr(owner, name, value)
                with pytest.raises(InvalidMeasurement, match=cause):
                    board.measure(InterruptLatency(edges=50_000_000))
                assert not pins.wire.is_driven


@pytest.mark.parametrize("meter", METERS)
def test_one_missed_response_is_invalid(tmp_path, meter):
    with wired(tmp_path, meter) as (board, pins):
        pins.wire._delays = chain(repeat(3000, 1500), [None], repeat(3000))
        with pytest.raises(InvalidMeasurement, match=r"1 of \d+ edges got no response"):
            board.measure(InterruptLatency(edges=2000))


def test_counts_that_disagree(tmp_path, monkeypatch):
    with wired(tmp_path) as (board, pins):
        monkeypatch.setattr(pins.wire, "_speed", 0.8)
        with pytest.raises(InvalidMeasurement, match="the counts disagree"):
            board.measure(SHORT)
        monkeypatch.undo()
        ringing = (
            "sleep 0.8; sed 's/: [0-9]*/: 5000/' /proc/interrupts >/tmp/more; cat /tmp/more >/proc/interrupts"
        )
        board.run(
            f"(until [ -e /tmp/hilbench-0/run-*/0.pid ]; do sleep 0.05; done; {ringing}) >/dev/null 2>&1 &"
        )
        with pytest.raises(InvalidMeasurement, match="the counts disagree"):
            board.measure(InterruptLatency(edges=4000), load=Stress(cpu=1))


def test_the_stimulus_ends_when_the_board_loses_power(tmp_path):
    with open_lab(tmp_path, **bench()) as lab:
        board = lab.take("dut")
        pins, cut = responder_of(board.target.env, "dut"), threading.Timer(4, power(board).cut_power)

        def measure():
            with loaded(board):
                cut.start()
                board.measure(InterruptLatency(edges=600_000))

        with pytest.raises(BoardFault):
            measure()
        assert not pins.wire.is_driven
        with pytest.raises(InvalidMeasurement, match="power"):
            board.generator.square("1 kHz")


def test_the_stimulus_ends_before_labgrid_switches_the_power_off(tmp_path):
    with open_lab(tmp_path, **bench()) as lab:
        board = lab.take("dut")
        wire, was_on = responder_of(board.target.env, "dut").wire, []
        board.generator.square("1 kHz")
        wire.on_change = lambda: was_on.append(power(board).get())
        power(board).off()
        assert (wire.is_driven, was_on[0]) == (False, True)


def test_the_fixtures_clean_up_after_a_failed_test(project):
    project.place(**bench())
    project.write(
        "test_it.py",
        """
        import pytest
        from hilbench.virtual.instrument_resources import responder_of

        @pytest.fixture
        def slow_to_end(board):
            yield
            assert not responder_of(board.target.env, "dut").wire.is_driven

        def test_fails(board, signal_generator, responder, slow_to_end):
            signal_generator.square("1 kHz")
            assert "simulated" in signal_generator.resource.query("*IDN?").lower()
            assert responder_of(board.target.env, "dut").wire.is_driven
            raise KeyError("on purpose")

        def test_after(board):
            assert not responder_of(board.target.env, "dut").wire.is_driven
            assert "hilbench_responder" not in board.run("cat /proc/interrupts").stdout

        def test_too_high(signal_generator):
            signal_generator.square("1 kHz", high="5 V")
        """,
    )
    run = project.run()
    assert "on purpose" in run.cases["test_fails[dut]"].message
    assert "ERROR at teardown" not in run.output
    assert run.cases["test_after[dut]"].outcome == "passed"
    assert "3.3 V" in run.cases["test_too_high[dut]"].message


def test_without_the_responder(tmp_path):
    with open_lab(tmp_path, **bench()) as lab, pytest.raises(InvalidMeasurement, match="`responder` fixture"):
        lab.take("dut").measure(SHORT)


def test_the_module_is_built_once_and_never_loaded_half_built(tmp_path, monkeypatch):
    targets = bench()
    del targets["dut"]["options"]["irq"]["module"]
    insmod = '#!/bin/sh\ngrep -q IRQF_NO_THREAD "$1" && modprobe "$@"\n'
    targets["dut"]["resources"]["VirtualBoard"]["files"] = {"/opt/board/bin/insmod": insmod}
    monkeypatch.setattr("hilbench.workloads.interrupts.responder._KERNELS", "/tmp/kernels")
    with open_lab(tmp_path, **targets) as lab:
        board = lab.take("dut")
        with pytest.raises(InvalidMeasurement, match="install the kernel's headers"), loaded(board):
            pass
        assert leftovers(board) == []

        def stand_in_for_kbuild(recipe):
            (tmp_path / "Makefile").write_text(f"include $(M)/Makefile\nall:\n\tcd $(M) && {recipe}\n")
            board.put(tmp_path / "Makefile", f"/tmp/kernels/{board.run('uname -r').stdout.strip()}/build/")

        stand_in_for_kbuild("touch $(obj-m:.o=.ko) && echo disk full >&2 && false")
        with pytest.raises(InvalidMeasurement, match="does not build on dut: disk full"), loaded(board):
            pass
        for recipe in "cp $(obj-m:.o=.c) $(obj-m:.o=.ko)", "false":
            stand_in_for_kbuild(recipe)
            with loaded(board):
                assert interrupt_count(board) == 0


def test_a_stray_edge_or_a_threaded_handler_is_invalid(tmp_path, monkeypatch):
    with wired(tmp_path) as (board, _):
        finish = board.meter.finish
        monkeypatch.setattr(board.meter, "finish", lambda: replace(finish(), spurious=1))
        with pytest.raises(InvalidMeasurement, match="1 responses had no stimulus"):
            board.measure(InterruptLatency(edges=100))
        monkeypatch.setattr("hilbench.workloads.interrupts.responder._THREADED_RUNS", "/tmp/threaded_runs")
        board.run("echo 300 >/tmp/threaded_runs")
        with pytest.raises(InvalidMeasurement, match="300 times in a thread"):
            board.measure(SHORT)


@pytest.mark.parametrize("pace", [0.995, 1.0])
def test_fourteen_hours_end_by_the_hosts_clock(monkeypatch, pace):
    clock = SimpleNamespace(now=0.0, listens=0)

    def sleep(seconds):
        clock.now += seconds

    def listen(seconds, _, on_beat):
        clock.listens += 1
        on_beat(b"")
        sleep(int(seconds) * pace)
        return SimpleNamespace(status=4)

    time = SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep)
    monkeypatch.setattr("hilbench.supervisor.follower.time", time)
    machine = Mock(script=lambda *words: words[-1], link=Mock(listen=listen))
    assert Follower(machine, "run", 50_000, 52_530).attend(Mock(), 50_000)
    assert 50_000 <= clock.now < 50_001
    assert clock.listens <= 2


def test_a_shared_generator_may_not_exceed_what_the_weakest_pin_takes(tmp_path):
    targets = bench() | bench("other")
    targets["other"]["options"] |= {"generator": "dut-generator", "pin_volts": 1.8}
    with open_lab(tmp_path, **targets) as lab, pytest.raises(InputError, match="whose pin takes 1"):
        lab.board("dut").generator.square("1 kHz")


def test_an_output_that_stays_on_is_never_passed_over(project):
    project.place(**bench())
    project.write(
        "test_it.py",
        """
        from hilbench.virtual.instruments.scpi import Fault

        def jam(generator):
            generator.square("1 kHz")
            server = generator.instrument.instrument
            server.inject(Fault.REJECTED, on="OFF", times=1000)
            return server

        def test_power_cut(board, signal_generator):
            server = jam(signal_generator)
            board.target.get_driver("VirtualPowerDriver").off()
            server.heal()
        """,
    )
    run = project.run("--show-capture=no")
    assert "MAY STILL BE ON" in run.cases["test_power_cut[dut]"].message
    assert "\nhilbench: THE SIGNAL GENERATOR'S OUTPUT MAY STILL BE ON" in run.output


def test_a_generator_needs_the_pins_level():
    with pytest.raises(InputError, match="pin_volts"):
        Options(generator="one")


@pytest.mark.parametrize(("length", "edges"), [("smoke", 3_000), ("nightly", 600_000), ("soak", 50_000_000)])
def test_each_shipped_budget_can_be_answered_at_its_length(length, edges):
    budgets = BudgetFile.load(CHECKOUT / "tests/irq/budgets.yaml")
    for system in ("oee", "oee-rt", "oee-rt-jailhouse", "other"):
        context = {"model": "rk3568", "os": system, "length": length, "virtual": False}
        entry = budgets.entry_for("test_interrupt_latency", context)
        assert entry.fallback == (system == "other")
        preflight(entry.limits, samples=[edges], seconds=edges / 1000, distribution=True)
