"""No sequence of faults lets too much through, or leaves an output on in silence."""

import contextlib
import math
import os
import random
import re

import pytest
from labgrid import Target

from hilbench.errors import BoardFault
from hilbench.instruments import OutputMayBeOn, SignalGeneratorDriver, VisaInstrument
from hilbench.virtual.instruments.generators import GENERATORS
from hilbench.virtual.instruments.scpi import Fault
from support.instruments import connect, simulated

FAULTS = list(Fault)
# A round begins one sequence at each step. Six bring every fault to every step, and 18 with every wave.
ROUNDS = int(os.environ.get("HILBENCH_FAULT_ROUNDS", "1"))
WAVES = [
    lambda driver: driver.square("1 kHz"),
    lambda driver: driver.pulse("20 kHz", width="5 us"),
    lambda driver: driver.burst("1 kHz", cycles=1000),
]


def run(make, wave, faults, capfd, timeout="15 ms"):
    """Activates, switches on, verifies and switches off. Gives the commands, and how it ended."""
    with simulated(make) as server:
        for fault, where in faults:
            server.inject(fault, **where)
        target = Target("generator")
        VisaInstrument(target, None, address=server.resource_string, timeout=timeout)
        driver = SignalGeneratorDriver(target, None)
        try:
            target.activate(driver)
            wave(connect(driver))
            driver.verify()
            with server.lock:
                is_as_asked = server.wire.is_driven and (server.output.pin_high, server.output.pin_low) == (
                    3.3,
                    0,
                )
            assert is_as_asked or any(fault is Fault.CLIPPED for fault, _ in faults), faults
            driver.off()
            ending = "measured"
        except OutputMayBeOn:
            ending = "loud"
        except BoardFault:
            ending = "refused"
        finally:
            commands, is_on = list(server.received), server.wire.is_driven
            server.heal()
            for _ in range(100):  # A busy host adds timeouts of its own.
                with contextlib.suppress(OutputMayBeOn):
                    target.cleanup()
                    break
        assert server.wire.peak_volts <= 3.3, faults
        assert server.lowest_volts >= 0, faults
        assert not is_on or ending == "loud", faults
        assert not server.wire.is_driven, faults
        assert "MAY STILL BE ON" in capfd.readouterr().err or ending != "loud", faults
        return commands, ending


@pytest.mark.parametrize("make", GENERATORS)
def test_sequences_of_faults_from_every_step(make, capfd):
    chance = random.Random(make)
    endings = set()
    for turn in range(ROUNDS):
        wave = WAVES[(turn // len(FAULTS) + list(GENERATORS).index(make)) % len(WAVES)]
        commands, ending = run(make, wave, [], capfd, timeout="5 s")
        assert ending == "measured"
        for step in range(len(commands)):
            faults = [(FAULTS[(step + turn) % len(FAULTS)], {"after": step})]
            for _ in range(chance.randrange(3)):
                where = {"after": step + chance.randint(1, 12), "times": chance.choice([1, 1, 2, math.inf])}
                faults.append((chance.choice(FAULTS), where))
            endings.add(run(make, wave, faults, capfd)[1])
    assert {"refused", "loud"} <= endings


@pytest.mark.parametrize("make", GENERATORS)
def test_any_one_command_that_never_takes_effect(make, capfd):
    commands, _ = run(make, WAVES[0], [], capfd, timeout="5 s")
    endings = {
        command: run(
            make, WAVES[0], [(Fault.IGNORED, {"on": re.escape(command), "times": math.inf})], capfd, "5 s"
        )[1]
        for command in set(commands)
        if "?" not in command
    }
    vital = [ending for command, ending in endings.items() if re.search("LOAD|IMP|HIGH|LOW|LEV", command)]
    assert vital == ["refused"] * 3
    assert "loud" in endings.values()
