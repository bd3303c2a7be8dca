"""`python -m hilbench.virtual` boots one board, to show early whether this host can."""

import sys

from hilbench.errors import HilbenchError
from hilbench.virtual.machine import Rack
from hilbench.virtual.settings import VirtualSettings

if __name__ == "__main__":
    rack, settings = Rack(), VirtualSettings()
    try:
        machine = rack.add("trial", settings)
        machine.power_on(settings)
        rack.remove(machine)
    except HilbenchError as error:
        sys.exit(str(error))
