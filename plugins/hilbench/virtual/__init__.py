"""Stand-in boards behind the real protocols. A place file loads them with `imports: [hilbench.virtual]`."""

from hilbench.virtual.instrument_resources import (
    VirtualCaptureMeter,
    VirtualCounter,
    VirtualGenerator,
    VirtualPowerMeter,
)
from hilbench.virtual.power import VirtualPowerDriver
from hilbench.virtual.resource import VirtualBoard
from hilbench.virtual.ssh import VirtualSSHDriver

__all__ = [
    "VirtualBoard",
    "VirtualCaptureMeter",
    "VirtualCounter",
    "VirtualGenerator",
    "VirtualPowerDriver",
    "VirtualPowerMeter",
    "VirtualSSHDriver",
]
