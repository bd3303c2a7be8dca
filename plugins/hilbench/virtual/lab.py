"""What the boards of one place file share: a user namespace, a folder, keys and cables."""

import re
import tempfile
from ipaddress import IPv4Address
from pathlib import Path

from hilbench.payloads import payload
from hilbench.virtual import host
from hilbench.virtual.cable import Cable


class SharedNamespaces:
    def __init__(self, parent: Path | None = None) -> None:
        host.require_programs()
        script: list[str | Path] = [payload("virtual/lab.sh"), parent or temporary_folder()]
        command: list[str | Path] = ["unshare", *host.user_namespace(), "--net", "sh", *script]
        self._process = host.HelperProcess("the virtual lab", command)
        self._enter = host.enter_network_of(self._process.pid)
        self._cables: dict[bytes, Cable] = {}
        self.folder = Path(self._process.greeting)
        self.client_key = self.folder / "client_key"
        self.host_key = self.folder / "host_key"
        host.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-C", "hilbench", "-f", self.client_key)
        host.run("dropbearkey", "-t", "ed25519", "-f", self.host_key)

    def network_for(self, board: str, address: IPv4Address | None) -> list[str]:
        """The prefix that starts a board in a network namespace of its own. Each /24 is one cable."""
        if address is None:
            return [*self._enter, "unshare", "--net"]
        subnet = address.packed[:3]
        if subnet not in self._cables:
            self._cables[subnet] = Cable(self._enter)
        return self._cables[subnet].plug_in(board, address)

    def close(self) -> None:
        for cable in self._cables.values():
            cable.close()
        self._process.close()


def temporary_folder() -> str:
    """SSH's control socket lives below it: its path must be short, and labgrid splits it at spaces."""
    preferred = tempfile.gettempdir()
    return preferred if re.fullmatch(r"[\w/.-]{1,40}", preferred, re.ASCII) else "/tmp"
