"""The power switch and console of the QEMU machine."""

import atexit
import queue
import shutil
import socket
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress

import attr
from labgrid import target_factory
from labgrid.driver import QEMUDriver
from labgrid.step import step
from labgrid.util.qmp import QMPError, QMPMonitor
from pexpect import TIMEOUT

from hilbench.errors import BoardFault
from hilbench.virtual.qemu.busybox_image import DISK, FIRMWARE, image_folder, is_built

_WRITE_PATIENCE = 60
_CHUNK = 65536


@target_factory.reg_driver
@attr.s(eq=False)
class VirtualQEMUDriver(QEMUDriver):  # type: ignore[misc]
    """labgrid's driver, with the built image, and with a process that cannot outlive this one.

    The stock driver leaves QEMU and a folder behind when it is killed, and waits for ever for a QEMU that
    does not start.
    """

    qemu_bin: str = attr.ib(default="qemu-system-aarch64", validator=attr.validators.instance_of(str))
    machine: str = attr.ib(default="virt", validator=attr.validators.instance_of(str))
    cpu: str = attr.ib(default="cortex-a53", validator=attr.validators.instance_of(str))
    memory: str = attr.ib(default="512M", validator=attr.validators.instance_of(str))

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        atexit.unregister(self._atexit)
        self._running = ExitStack()
        self._line: socket.socket | None = None
        self._heard: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._unread = b""
        self._shared_files: tuple[int, ...] = ()

    def on_activate(self) -> None:
        if not shutil.which(self.target.env.config.get_tool(self.qemu_bin)):
            raise BoardFault(f"{self.qemu_bin} is missing: run `sudo apt-get install qemu-system-arm`")
        hardware = self._hardware()
        self._cmd = [*self.get_qemu_base_args(), "-nodefaults", "-qmp", "stdio", *hardware]

    def on_deactivate(self) -> None:
        self._cut_power()

    @step()  # type: ignore[untyped-decorator]
    def on(self) -> None:
        if not self.get():
            self._cut_power()
            try:
                self._start()
            except BaseException:
                self._cut_power()
                raise

    @step()  # type: ignore[untyped-decorator]
    def off(self) -> None:
        self._cut_power()

    def get(self) -> bool:
        return bool(self.status) and self._child.poll() is None

    def _hardware(self) -> list[str]:
        """QEMU's arguments for the firmware and the devices."""
        image = image_folder()
        if not is_built(image):
            raise BoardFault(
                f"the QEMU image in {image} is missing or out of date: run `hilbench qemu build`"
            )
        disk = str(image / DISK).replace(",", ",,")
        return [
            *("-bios", str(image / FIRMWARE)),
            *("-drive", f"if=none,id=boot,format=raw,readonly=on,file=fat:{disk}"),
            *("-device", "virtio-blk-device,drive=boot"),
        ]

    def _start(self) -> None:
        messages = self._running.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
        self._line, far_end = socket.socketpair()
        self._running.enter_context(self._line).settimeout(_WRITE_PATIENCE)
        with far_end:
            serial = ["-chardev", f"socket,id=line,fd={far_end.fileno()}", "-serial", "chardev:line"]
            files = (far_end.fileno(), *self._shared_files)
            self._child = self._spawn([*self._cmd, *serial], messages.fileno(), *files)
        threading.Thread(target=_listen, args=(self._line.dup(), self._heard), daemon=True).start()
        # Its input ends only when this process does, however that comes about.
        self._spawn(["sh", "-c", 'read -r _; kill -s KILL "$0"', str(self._child.pid)], subprocess.DEVNULL)
        try:
            self.qmp = QMPMonitor(self._child.stdout, self._child.stdin)
        except (QMPError, OSError):
            messages.seek(0)
            said = " ".join(messages.read().decode(errors="replace").split())
            raise BoardFault(f"QEMU did not start: {said}") from None
        self.status = 1

    def _spawn(self, command: list[str], stderr: int, *files: int) -> "subprocess.Popen[bytes]":
        # In a session of its own, it is still there for the clean-up after a Ctrl-C.
        process = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=stderr,
            pass_fds=files,
            start_new_session=True,
        )
        self._running.enter_context(process)
        self._running.callback(process.kill)
        return process

    def _cut_power(self) -> None:
        self.status, self._line = 0, None
        self._heard, self._unread = queue.SimpleQueue(), b""
        self._running.close()

    def _read(self, size: int = 1, timeout: float = 10, max_size: int | None = None) -> bytes:
        """A machine that is off is silent, as a board would be."""
        try:
            data = self._unread or self._heard.get(timeout=max(timeout, 0))
        except queue.Empty:
            raise TIMEOUT(f"Timeout of {timeout:.2f} seconds exceeded") from None
        most = max_size or _CHUNK
        while len(data) < most and not self._heard.empty():
            data += self._heard.get()
        self._unread = data[most:]
        return data[:most]

    def _write(self, data: bytes) -> int:
        """The stock driver drops what does not fit into the socket."""
        try:
            if self._line:
                self._line.sendall(data)
        except ConnectionError:
            self._line = None
        return len(data)


def _listen(line: socket.socket, heard: "queue.SimpleQueue[bytes]") -> None:
    """QEMU stops the whole machine once a few hundred characters are unread, which a board never does."""
    with line, suppress(ConnectionResetError):
        while True:
            with suppress(TimeoutError):
                if not (data := line.recv(_CHUNK)):
                    return
                heard.put(data)
