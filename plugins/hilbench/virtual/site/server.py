"""The stand-in lab itself: process 1 of a PID namespace, so that nothing of it outlives this script."""

import json
import os
import random
import select
import socket
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

from hilbench.errors import HilbenchError, InputError
from hilbench.virtual.lab import SharedNamespaces
from hilbench.virtual.machine import VirtualMachine
from hilbench.virtual.site import network, power_strip, services
from hilbench.virtual.site.plan import StandIn, read_plan, write_pool


class Slot:
    """One board in the rack."""

    def __init__(self, lab: SharedNamespaces, number: int, stand_in: StandIn) -> None:
        self.stand_in = stand_in
        self.settings = stand_in.settings
        self.machine = VirtualMachine(lab, stand_in.place, self.settings)
        self.address = network.connect(self.machine, number, stand_in.address)
        self.switch(self.settings.powered)

    def is_on(self) -> bool:
        return bool(self.machine.ask("get"))

    def switch(self, on: bool) -> None:
        if on:
            self.machine.power_on(self.settings)
        else:
            self.machine.ask("off")

    def act(self, request: str) -> Any:
        if request in ("break_boot", "mend_boot"):
            self.settings = self.settings.model_copy(update={"boots": request == "mend_boot"})
            return None
        return self.machine.ask("off" if request == "cut_power" else request)

    def resources(self, strip: str, outlet: int) -> dict[str, Any]:
        login = {"username": self.stand_in.username, "password": self.stand_in.password}
        return {
            "NetworkPowerPort": {"model": "rest", "host": strip, "index": outlet},
            "RawSerialPort": {"port": self.machine.serial_port},
            "NetworkService": {"address": self.address, **login},
        }


class SiteServer:
    def __init__(self, folder: Path, file: str | None, boards: int) -> None:
        # Locks on this host know a place by its coordinator's address, so two labs should differ in that.
        address = os.environ["LG_COORDINATOR"] = f"127.0.0.1:{random.randrange(10000, 32000)}"
        file = file or str(write_pool(folder))
        plan = read_plan(file, boards)
        network.prepare(plan.host_addresses)
        coordinator = services.start_coordinator(folder, address, {b.place: b.tags for b in plan.boards})
        lab = SharedNamespaces(folder)
        self.slots = {board.place: Slot(lab, number, board) for number, board in enumerate(plan.boards, 1)}
        strip = power_strip.serve(list(self.slots.values()))
        groups = {name: slot.resources(strip, n) for n, (name, slot) in enumerate(self.slots.items())}
        coordinator.await_saying("listening on")
        services.start_exporter(folder, address, groups).await_saying("creating poll task")
        self.description = {
            "file": file,
            "coordinator": address,
            "addresses": {name: slot.address for name, slot in self.slots.items()},
            "key": str(lab.client_key),
            "lacks": plan.lacks,
            "left_out": plan.left_out,
        }

    def serve(self, control: socket.socket, *, detached: bool) -> None:
        """Until `down`, or until the input closes, as it does when the lab's owner is killed."""
        while 0 not in select.select([control.fileno(), *([] if detached else [0])], [], [])[0]:
            client = control.accept()[0]
            client.settimeout(5)
            with suppress(OSError, ValueError), client, client.makefile("rw") as stream:
                request, place = json.loads(stream.readline())
                if request == "down":
                    break
                stream.write(json.dumps(self._answer(request, place)))
        # An SSH client that a killed run left would otherwise wait a minute for its board.
        for slot in self.slots.values():
            slot.act("drop_ssh")

    def _answer(self, request: str, place: str | None) -> dict[str, Any]:
        try:
            return {"answer": self.description if place is None else self.slots[place].act(request)}
        except HilbenchError as error:
            return {"error": str(error)}


def main(folder: Path, file: str | None, boards: int, detached: bool) -> None:
    if os.getpid() != 1:
        sys.exit("the virtual lab runs only in namespaces of its own: use `hilbench virtual up`")
    try:
        site = SiteServer(folder, file, boards)
    except HilbenchError as error:
        print("failed", json.dumps([isinstance(error, InputError), str(error)]), flush=True)
        return
    with socket.socket(socket.AF_UNIX) as control:
        control.bind(str(folder / "control"))
        control.listen()
        print("ready", flush=True)
        with (folder / "lab.log").open("wb") as log:
            for descriptor in 1, 2:
                os.dup2(log.fileno(), descriptor)
        site.serve(control, detached=detached)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *json.loads(sys.argv[2]))
