"""The stand-in lab's network: this namespace routes between the boards, and leads nowhere else."""

from collections.abc import Sequence
from ipaddress import IPv4Address
from pathlib import Path

from hilbench.virtual import host
from hilbench.virtual.machine import VirtualMachine

LAB_ADDRESS = IPv4Address("10.78.0.1")


def prepare(host_addresses: Sequence[str]) -> None:
    host.run("ip", "link", "set", "lo", "up")
    for address in host_addresses:
        host.run("ip", "address", "replace", f"{address}/32", "dev", "lo")
    _set("conf/all/forwarding", 1)
    # Older kernels log each time that a link with IPv6 comes up.
    if (ipv6 := Path("/proc/sys/net/ipv6/conf/default/disable_ipv6")).exists():
        ipv6.write_text("1")


def connect(machine: VirtualMachine, number: int, other_address: str | None) -> str:
    """Returns the board's address. A bridge would be simpler, but it writes to the host's kernel log."""
    port, address = f"port{number}", str(LAB_ADDRESS + 9 + number)
    # With equal indexes, the kernel may take a second to notice the carrier.
    near, far = [port, "index", str(1000 + number)], ["eth0", "index", "100", "netns", str(machine.pid)]
    host.run("ip", "link", "add", *near, "type", "veth", "peer", *far)
    host.run("ip", "address", "add", f"{LAB_ADDRESS}/32", "dev", port)
    host.run("ip", "link", "set", port, "up")
    _set(f"conf/{port}/proxy_arp", 1)
    _set(f"neigh/{port}/proxy_delay", 0)
    for each in filter(None, (address, other_address)):
        host.run("ip", "route", "replace", f"{each}/32", "dev", port)
        host.run(*machine.enter, "ip", "address", "replace", f"{each}/32", "dev", "eth0")
    (machine.folder / "routed").touch()
    return address


def _set(name: str, value: int) -> None:
    """These settings belong to the namespace."""
    Path("/proc/sys/net/ipv4", name).write_text(str(value))
