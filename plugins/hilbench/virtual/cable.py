"""An Ethernet cable between two virtual boards."""

from collections.abc import Sequence
from ipaddress import IPv4Address

from hilbench.errors import InputError
from hilbench.virtual import host

# Older kernels log each time that a link with IPv6 comes up.
_HOLD_NAMESPACE = "echo 1 2>/dev/null >/proc/sys/net/ipv6/conf/default/disable_ipv6; echo 'ready '; read -r _"


class Cable:
    """A veth pair, each end in a network namespace that outlives its board.

    A bridge would take more boards, but it writes to the host's kernel log, as does renaming a link.
    """

    def __init__(self, enter_lab: Sequence[str]) -> None:
        hold = [*enter_lab, "unshare", "--net", "sh", "-c", _HOLD_NAMESPACE]
        self._ends = [host.HelperProcess("the virtual lab's network", hold) for _ in range(2)]
        self._addresses: dict[str, IPv4Address] = {}
        near, far = self._ends
        # With equal indexes, the kernel may take a second to notice the carrier.
        link = ["ip", "link", "add", "eth0", "index", "100", "type", "veth"]
        host.run(
            *host.enter_network_of(near.pid), *link, "peer", "eth0", "index", "101", "netns", str(far.pid)
        )

    def plug_in(self, board: str, address: IPv4Address) -> list[str]:
        """Returns the prefix that runs a command at this board's end."""
        others = {name: taken for name, taken in self._addresses.items() if name != board}
        if len(others) == 2 or address in others.values():
            holders = " and ".join(f"{name} has {taken}" for name, taken in others.items())
            raise InputError(
                f"{board} cannot have the address {address}: {holders}. "
                "Give each pair of virtual boards two addresses in a /24 of its own."
            )
        self._addresses[board] = address
        enter = host.enter_network_of(self._ends[list(self._addresses).index(board)].pid)
        host.run(*enter, "ip", "address", "replace", f"{address}/24", "dev", "eth0")
        return enter

    def close(self) -> None:
        for end in self._ends:
            end.close()
