"""Real drivers on simulated instruments."""

import contextlib
import itertools

from labgrid import Target

from hilbench.instruments import CounterDriver, SignalGeneratorDriver, VisaInstrument
from hilbench.virtual.instruments.generators import GENERATORS
from hilbench.virtual.instruments.wire import Wire


@contextlib.contextmanager
def driver_on(address, kind=SignalGeneratorDriver, timeout="5 s", **settings):
    with Target("instrument") as target:
        VisaInstrument(target, None, address=address, timeout=timeout)
        driver = kind(target, None, **settings)
        target.activate(driver)
        yield driver


def counter_on(server, timeout="5 s"):
    return driver_on(server.resource_string, CounterDriver, timeout)


def simulated(make="keysight", **settings):
    return contextlib.closing(GENERATORS[make](Wire(itertools.repeat(3000)), **settings))


def connect(driver, is_powered=lambda: True):
    driver.connect_pin(logic_volts=3.3, max_volts=3.3, is_powered=is_powered)
    return driver
