"""labgrid drivers for generators, meters and supplies. Place files name this package under `imports`."""

from hilbench.instruments.capture import CaptureMeterDriver
from hilbench.instruments.counter import CounterDriver
from hilbench.instruments.dialects import DIALECTS, KEYSIGHT
from hilbench.instruments.generator import SignalGeneratorDriver
from hilbench.instruments.output import OutputMayBeOn
from hilbench.instruments.power.drivers import PowerMeterDriver, PowerSupplyDriver
from hilbench.instruments.power.meter import PowerMeter
from hilbench.instruments.setting import scpi
from hilbench.instruments.visa import VisaInstrument

__all__ = [
    "DIALECTS",
    "KEYSIGHT",
    "CaptureMeterDriver",
    "CounterDriver",
    "OutputMayBeOn",
    "PowerMeter",
    "PowerMeterDriver",
    "PowerSupplyDriver",
    "SignalGeneratorDriver",
    "VisaInstrument",
    "scpi",
]
