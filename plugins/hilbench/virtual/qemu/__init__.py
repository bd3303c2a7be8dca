"""The emulated machines. A place file loads their drivers with `imports: [hilbench.virtual.qemu]`."""

from hilbench.virtual.qemu.debian_driver import VirtualDebianDriver
from hilbench.virtual.qemu.driver import VirtualQEMUDriver

__all__ = ["VirtualDebianDriver", "VirtualQEMUDriver"]
