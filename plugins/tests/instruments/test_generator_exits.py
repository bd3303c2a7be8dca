"""The output goes off however a real process ends."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from hilbench.virtual.instruments.scpi import Fault
from support.instruments import connect, driver_on, simulated

PROGRAM = """
import os, signal, sys
from labgrid import Target
from hilbench.errors import BoardFault
from hilbench.instruments import SignalGeneratorDriver, VisaInstrument

signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
target = Target("generator")
VisaInstrument(target, None, address=sys.argv[1], timeout="20 s")
driver = SignalGeneratorDriver(target, None)
target.activate(driver)
driver.connect_pin(logic_volts=3.3, max_volts=3.3, is_powered=lambda: True)

def wait():
    print("ready", flush=True)
    sys.stdin.readline()
"""
SQUARE = "driver.square('1 kHz'); wait()"


@pytest.fixture
def server():
    with simulated() as server:
        yield server


@pytest.fixture
def start(server):
    processes = []

    def start(code):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        command = [sys.executable, "-c", PROGRAM + code, server.resource_string]
        processes.append(process := subprocess.Popen(command, text=True, cwd=Path(__file__).parent, **pipes))
        assert process.stdout.readline() == "ready\n", process.communicate()
        assert server.wire.is_driven
        return process

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.mark.parametrize(
    ("number", "code"),
    [
        (signal.SIGTERM, SQUARE),
        (
            signal.SIGHUP,
            "raw = driver.resource; driver.off(); raw.write('OUTP ON'); raw.query('*OPC?'); wait()",
        ),
    ],
    ids=["SIGTERM", "SIGHUP after raw use"],
)
def test_a_signal_switches_off_and_then_ends_the_process(server, start, number, code):
    process = start(code)
    process.send_signal(number)
    assert process.wait(30) == -number
    assert not server.wire.is_driven


def test_ctrl_c_switches_off_before_any_clean_up_runs(server, start):
    process = start(f"try:\n  {SQUARE}\nexcept KeyboardInterrupt:\n  os._exit(7)")
    process.send_signal(signal.SIGINT)
    assert process.wait(30) == 7
    assert not server.wire.is_driven


def test_an_earlier_handler_runs_after_it_even_in_the_midst_of_a_query(server, start):
    server.inject(Fault.LATE, on=r"OUTP1\?", after=3)
    process = start(
        "signal.signal(signal.SIGTERM, lambda *_: os._exit(9))\n"
        f"{SQUARE}\n"
        "signal.signal(signal.SIGALRM, lambda *_: signal.raise_signal(signal.SIGTERM))\n"
        "signal.setitimer(signal.ITIMER_REAL, 0.1)\n"
        "driver.verify()"
    )
    assert process.communicate("\n", 15) == ("", "")
    assert (process.returncode, server.wire.is_driven) == (9, False)


def test_the_interpreters_exit_switches_off_but_not_a_forked_childs(server, start):
    process = start(
        "driver.square('1 kHz')\n"
        "if not os.fork(): signal.raise_signal(signal.SIGTERM)\n"
        "os.wait(); wait(); sys.exit(3)"
    )
    assert process.communicate("\n", 30) == ("", "")
    assert (process.returncode, server.wire.is_driven) == (3, False)


def test_an_output_that_stays_on_at_sigterm_is_announced(server, start):
    process = start(SQUARE)
    server.inject(Fault.REJECTED, on="OFF", times=1000)
    process.terminate()
    assert process.wait(30) == -signal.SIGTERM
    assert "MAY STILL BE ON" in process.stderr.read()


def test_the_handlers_are_there_only_while_an_output_is_on(server):
    before = signal.getsignal(signal.SIGTERM)
    with driver_on(server.resource_string) as driver:
        connect(driver).square("1 kHz")
        assert signal.getsignal(signal.SIGTERM) != before
        driver.off()
        assert signal.getsignal(signal.SIGTERM) == before


@pytest.mark.parametrize("check", [1, 2, 3])
def test_ctrl_c_within_the_set_up_leaves_it_off(server, check):
    checks = iter(range(1, 4))

    def is_powered():
        if next(checks) == check:
            raise KeyboardInterrupt
        return True

    with driver_on(server.resource_string) as driver:
        with pytest.raises(KeyboardInterrupt):
            connect(driver, is_powered).square("1 kHz")
        assert not server.wire.is_driven
