"""The responder on Debian's standard and RT kernels, with QEMU's PL061 as its pins. Logic only, no timing."""

import shutil
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import pytest
import yaml
from labgrid import Environment

from hilbench.lab.config.targets import read_targets
from hilbench.lab.lab import Lab
from hilbench.payloads import payload
from hilbench.workloads.interrupts.responder import interrupt_count, loaded
from support.kernel_modules import build_module, fetch_headers, image_releases

CHIP, INPUT, OUTPUT = "9030000.pl061", 0, 1
LEVELS, DIRECTIONS, PENDING = 0x090303FC, 0x09030400, 0x09030414
SYSTEMS = ("rt", "standard")
TRACING = "/sys/kernel/tracing"
WIRING = {"input": {"chip": CHIP, "line": INPUT}, "output": {"chip": CHIP, "line": OUTPUT}}


class Pins:
    """The outside of the PL061, through QEMU's qtest protocol."""

    def __init__(self, stream, monitor):
        self._stream = stream
        devices = monitor("qom-list", {"path": "/machine/unattached"})
        (name,) = [device["name"] for device in devices if device["type"] == "child<pl061>"]
        self._device = f"/machine/unattached/{name}"

    def ask(self, command):
        print(command, file=self._stream, flush=True)
        while (reply := self._stream.readline().split())[0] == "IRQ":
            pass
        assert reply[0] == "OK", reply
        return reply[1:]

    def set_input(self, level):
        self.ask(f"set_irq_in {self._device} unnamed-gpio-in {INPUT} {level}")

    def output_bit(self, register):
        return int(self.ask(f"readl {register:#x}")[0], 16) >> OUTPUT & 1

    def is_interrupt_pending(self):
        return int(self.ask(f"readl {PENDING:#x}")[0], 16) >> INPUT & 1


@pytest.fixture(scope="module")
def modules(qemu_place, tmp_path_factory):
    """Futures: they compile while the machine boots."""
    releases = image_releases()
    headers, folder = fetch_headers(list(releases.values())), tmp_path_factory.mktemp("modules")
    builds = {system: (payload("responder"), releases[system]) for system in SYSTEMS}
    builds["sleepy"] = (Path(__file__).parent / "sleepy_chip", releases["rt"])
    with ThreadPoolExecutor(1) as pool:
        yield {
            name: pool.submit(build_module, source, headers / f"linux-headers-{release}", folder / name)
            for name, (source, release) in builds.items()
        }


@pytest.fixture(scope="module", params=SYSTEMS)
def system(request):
    return request.param


@pytest.fixture(scope="module")
def bench(system, qemu_place, modules):
    with ExitStack() as stack:
        # Not under pytest's own folder: a socket's path must be short.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        place = yaml.safe_load(qemu_place.read_text())
        target = place["targets"]["qemu"]
        target["options"]["irq"] = WIRING | {"module": str(folder / "responder.ko")}
        machine = target["drivers"]["VirtualQEMUDriver"]
        machine["machine"] = "virt,acpi=off"  # with ACPI and firmware, the machine has no PL061
        machine["extra_args"] = f"-accel tcg -qtest unix:{folder}/qtest,server=on,wait=off -qtest-log none"
        (folder / "place.yaml").write_text(yaml.safe_dump(place, sort_keys=False))

        environment = Environment(str(folder / "place.yaml"))
        lab = stack.enter_context(closing(Lab(environment, read_targets(environment))))
        board = lab.take("qemu", system)
        shutil.copy(modules[system].result(), folder / "responder.ko")
        line = stack.enter_context(socket.socket(socket.AF_UNIX))
        line.settimeout(60)
        line.connect(str(folder / "qtest"))
        monitor = board.target.get_driver("VirtualQEMUDriver").monitor_command
        yield board, Pins(stack.enter_context(line.makefile("rw")), monitor)


def wait_until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def sections(board, *commands):
    """Each command's output. One round trip for them all, since the emulated machine is slow."""
    return board.run("; echo ---; ".join(commands), check=False).stdout.split("---\n")


def test_each_rise_toggles_the_output_from_a_hard_interrupt(bench, system):
    board, pins = bench
    with loaded(board):
        assert (pins.output_bit(DIRECTIONS), pins.output_bit(LEVELS)) == (1, 0)
        for level in (1, 0) * 10:
            pins.set_input(1)
            wait_until(lambda level=level: pins.output_bit(LEVELS) == level)
            pins.set_input(0)
        assert interrupt_count(board) == 20  # the first load since boot; the count outlasts a load
        version, threaded_runs, threads, complaints = sections(
            board,
            "uname -v",
            "cat /sys/module/hilbench_responder/parameters/threaded_runs",
            "grep -hs ^irq/ /proc/[0-9]*/comm",
            "dmesg | grep -E 'BUG|WARNING:'",
        )
    assert pins.output_bit(DIRECTIONS) == 0
    assert (threaded_runs, complaints) == ("0\n", "")
    assert "hilbench" not in threads
    # RT did put another handler, the console's, into a thread.
    assert ("PREEMPT_RT" in version, "uart" in threads) == (system == "rt",) * 2


@pytest.mark.parametrize("system", ["rt"], indirect=True)
class TestOnOneKernel:
    def test_a_pulse_rises_and_falls_for_each_edge(self, bench):
        board, pins = bench
        with loaded(board, pulse=True):
            board.run(f"mount -t tracefs tracefs {TRACING} && echo gpio_value > {TRACING}/set_event")
            for _ in range(2):
                pins.set_input(1)
                wait_until(lambda: not pins.is_interrupt_pending())
                pins.set_input(0)
            writes = board.run(f"grep -o 'set [01]' {TRACING}/trace").stdout.splitlines()
        assert writes == ["set 1", "set 0"] * 2

    def test_unusable_lines_are_refused_with_the_reason(self, bench, modules):
        board, pins = bench
        board.put(modules["sleepy"].result(), "/tmp/sleepy.ko")
        board.put(modules["rt"].result(), "/tmp/responder.ko")
        insmod = f"insmod /tmp/responder.ko input_chip={CHIP} input_line={INPUT} output_chip={CHIP}"
        refusals = {
            "": "give output_chip, a GPIO chip's label, and output_line",
            "output_line=0 output_chip=sleepy": "the output, line 0 of 'sleepy', can sleep",
            "output_line=1 input_chip=sleepy": "the input, line 0 of 'sleepy', can sleep",
            "output_line=0 output_chip=typo": "line 0 of 'typo', is on no known chip",
            "output_line=8": f"line 8 of '{CHIP}', cannot be had; check the offset",
            "output_line=0": f"the output, line 0 of '{CHIP}', is in use",
        }
        _, *messages, afterwards = sections(
            board,
            f"insmod /tmp/sleepy.ko; dmesg -c; load() {{ {insmod} $*; }}",
            *(f"load {parameters} || dmesg -c" for parameters in refusals),
            "load output_line=1 && rmmod hilbench_responder && echo no line was kept",
        )
        for reason, message in zip(refusals.values(), messages, strict=True):
            assert reason in message
        assert afterwards == "no line was kept\n"
        assert pins.output_bit(DIRECTIONS) == 0
