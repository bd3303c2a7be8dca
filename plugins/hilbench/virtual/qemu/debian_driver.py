"""The power switch, console, disk and network cable of the Debian machine."""

import re
import subprocess
import tempfile
import weakref
from pathlib import Path
from typing import IO

import attr
from labgrid import target_factory

from hilbench.errors import BoardFault
from hilbench.virtual.qemu.busybox_image import FIRMWARE
from hilbench.virtual.qemu.debian_image import DISK, image_folder, is_built
from hilbench.virtual.qemu.driver import VirtualQEMUDriver

_RUN_DISKS: "weakref.WeakKeyDictionary[object, IO[bytes]]" = weakref.WeakKeyDictionary()
"""By target. A recovery makes the driver anew, and the disk must outlast that."""


@target_factory.reg_driver
@attr.s(eq=False)
class VirtualDebianDriver(VirtualQEMUDriver):
    """It forwards the port of the target's NetworkService to the machine's SSH server. 0 takes a free one."""

    bindings = {"service": "NetworkService"}

    disk_file: str | None = attr.ib(
        default=None, validator=attr.validators.optional(attr.validators.instance_of(str))
    )
    """Keeps the disk from one run to the next. It is made from the image if it is not there."""

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        self._wanted_port = self.service.port

    def unplug(self) -> None:
        """Pulls the network cable, until `plug_in` or the next power cycle."""
        self.monitor_command("set_link", {"name": "cable", "up": False})

    def plug_in(self) -> None:
        self.monitor_command("set_link", {"name": "cable", "up": True})

    def _hardware(self) -> list[str]:
        image = image_folder()
        if not is_built(image):
            raise BoardFault(
                f"the Debian image in {image} is missing or out of date: run `hilbench qemu build --debian`"
            )
        if self.service.address != "127.0.0.1":
            raise BoardFault(
                "the Debian machine is reached at 127.0.0.1; give its NetworkService that address"
            )
        disk = self._disk(image / DISK).replace(",", ",,")
        # With "restrict", nothing that the machine sends by itself leaves QEMU.
        network = f"user,id=cable,restrict=on,ipv6=off,hostfwd=tcp:127.0.0.1:{self._wanted_port}-:22"
        return [
            *("-bios", str(image / FIRMWARE)),
            *("-drive", f"if=none,id=disk,format=raw,cache=unsafe,file={disk}"),
            *("-device", "virtio-blk-device,drive=disk"),
            *("-netdev", network, "-device", "virtio-net-device,netdev=cable"),
        ]

    def _disk(self, original: Path) -> str:
        if self.disk_file is not None:
            kept = Path(self.target.env.config.resolve_path(self.disk_file))
            if not kept.exists():
                draft = kept.with_name(f"{kept.name}.part")
                _copy(original, str(draft))
                draft.rename(kept)
            return str(kept)
        if self.target not in _RUN_DISKS:
            # It has no name, so nothing is left of it, however this process ends.
            file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self.target, file.close)
            _copy(original, f"/dev/fd/{file.fileno()}", file.fileno())
            _RUN_DISKS[self.target] = file
        self._shared_files = (_RUN_DISKS[self.target].fileno(),)
        return f"/dev/fd/{self._shared_files[0]}"

    def _start(self) -> None:
        super()._start()
        table = self.qmp.execute("human-monitor-command", {"command-line": "info usernet"})
        self.service.port = int(re.findall(r"HOST_FORWARD\]\s+\d+\s+127\.0\.0\.1\s+(\d+)", table)[0])


def _copy(original: Path, copy: str, *files: int) -> None:
    """Most of the image is holes, which shutil would fill."""
    command = ["cp", "--sparse=always", str(original), copy]
    done = subprocess.run(command, pass_fds=files, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise BoardFault(f"cannot make the Debian machine's disk: {done.stderr.strip()}")
