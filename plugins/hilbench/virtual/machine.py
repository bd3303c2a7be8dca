"""One virtual board, as the host sees it."""

import itertools
import json
import shutil
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

from hilbench.virtual import host
from hilbench.virtual.image import Image
from hilbench.virtual.lab import SharedNamespaces
from hilbench.virtual.settings import VirtualSettings


class VirtualMachine:
    """Starts with its serial line there and its power off. Every method is safe in any thread."""

    def __init__(self, lab: SharedNamespaces, name: str, settings: VirtualSettings) -> None:
        self.lab = lab
        self._name = name
        self._lock = threading.RLock()
        self._serials = itertools.count()
        self._closed = False
        self.folder = Path(tempfile.mkdtemp(prefix="", dir=lab.folder))
        for mount_point in "data", "disk", "live":
            (self.folder / mount_point).mkdir()
        namespaces = [
            *lab.network_for(name, settings.address),
            "unshare",
            "--pid",
            "--mount-proc",
            "--kill-child",
        ]
        script = [sys.executable, "-I", "-S", str(Path(__file__).with_name("chassis.py"))]
        self._chassis = host.HelperProcess(
            f"virtual board {name}",
            [*namespaces, *script, str(settings.disk_mib)],
            self.folder,
        )
        self.serial_port, self._console = json.loads(self._chassis.greeting)
        self.pid = self._chassis.pid
        self.enter = host.enter_network_of(self.pid)

    def power_on(self, settings: VirtualSettings) -> None:
        with self._lock:
            if not self._closed and not self.ask("get"):
                Image(self.folder, self._name, settings).write(self.lab, self._console)
                self.ask("on")

    def ask(self, request: str) -> Any:
        """Calls a method of the chassis. Once closed, the board is off and stays so."""
        with self._lock:
            answer = False if self._closed else json.loads(self._chassis.ask(next(self._serials), request))
        if isinstance(answer, str):
            raise host.start_failure(f"virtual board {self._name}", answer)
        return answer

    def close(self) -> None:
        with self._lock:
            self._closed = True
            self._chassis.close()
            shutil.rmtree(self.folder, ignore_errors=True)


class Rack:
    """The boards of one place file in this process. Their lab lasts as long as any of them."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._lab: SharedNamespaces | None = None
        self._machines: dict[str, VirtualMachine] = {}

    def add(self, name: str, settings: VirtualSettings) -> VirtualMachine:
        with self._lock:
            # A target whose clean-up failed half-way still holds the board's address.
            if name in self._machines:
                self.remove(self._machines[name])
            self._lab = self._lab or SharedNamespaces()
            try:
                self._machines[name] = VirtualMachine(self._lab, name, settings)
            finally:
                self._close_idle_lab()
            return self._machines[name]

    def remove(self, machine: VirtualMachine) -> None:
        with self._lock:
            machine.close()
            self._machines = {name: other for name, other in self._machines.items() if other is not machine}
            self._close_idle_lab()

    def _close_idle_lab(self) -> None:
        if self._lab and not self._machines:
            self._lab.close()
            self._lab = None
