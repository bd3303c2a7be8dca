"""The part of a virtual board that outlives a power cycle: its power switch, serial line and disk.

This file runs as a script, with the standard library alone, as process 1 of a PID namespace of its own.
So /proc lists this board's processes only, and the kernel ends them all when the script ends.
"""

import contextlib
import json
import os
import resource
import runpy
import select
import signal
import subprocess
import sys
import termios
import time
import tty
from pathlib import Path

_REBOOT_STATUS = 100
_KERNEL_LINE = b"[  731.042117] usb 1-1: simulated kernel message \xb5\xe7\xd4\xb4 -71\r\n"
_LINES_IN_A_BURST = 6
_FIQ_DEBUGGER = Path(__file__).with_name("vendors") / "fiq_debugger.py"


class SerialLine:
    """Two pseudo-terminals back to back, like a null-modem cable."""

    def __init__(self) -> None:
        (self._host, self._host_tty), (self._board, self._board_tty) = os.openpty(), os.openpty()
        for master, terminal in (self._host, self._host_tty), (self._board, self._board_tty):
            os.set_blocking(master, False)
            os.fchmod(terminal, 0o600)
            tty.setraw(terminal)
        self.paths = [os.ttyname(self._host_tty), os.ttyname(self._board_tty)]
        self._unsent = {self._host: b"", self._board: b""}
        self._far_end = {self._host: self._board, self._board: self._host}
        self._connected = False
        self._noise = 0
        self.has_debugger = False
        self.debugger = runpy.run_path(str(_FIQ_DEBUGGER))["FiqDebugger"]()

    def make_noise(self) -> None:
        """One kernel line now, and one in the middle of each of the board's next few outputs."""
        if self._connected:
            self._unsent[self._host] += _KERNEL_LINE
            self._noise = _LINES_IN_A_BURST

    def connect(self, connected: bool) -> None:
        self._connected, self._noise = connected, 0
        self._unsent = dict.fromkeys(self._unsent, b"")
        self.debugger.reset()
        termios.tcflush(self._board_tty, termios.TCIOFLUSH)

    def carry_until_readable(self, others: list[int]) -> list[int]:
        while True:
            sources = [end for end, far in self._far_end.items() if not self._unsent[far]]
            sinks = [end for end, data in self._unsent.items() if data]
            readable, writable, _ = select.select(sources + others, sinks, [])
            with contextlib.suppress(BlockingIOError):
                for end in writable:
                    self._unsent[end] = self._unsent[end][os.write(end, self._unsent[end]) :]
                for end in set(readable) - set(others):
                    data = os.read(end, 4096)
                    if end == self._board and self._noise:
                        self._noise -= 1
                        data = data[: len(data) // 2] + _KERNEL_LINE + data[len(data) // 2 :]
                    if end == self._host and self.has_debugger and self._connected:
                        data, said = self.debugger.receive(data)
                        self._unsent[self._host] += said
                    self._unsent[self._far_end[end]] += data if self._connected else b""
            if ready := [fd for fd in others if fd in readable]:
                return ready


class Chassis:
    def __init__(self) -> None:
        self.line = SerialLine()
        self._board: subprocess.Popen[bytes] | None = None

    def serve(self) -> None:
        print("ready", json.dumps(self.line.paths), flush=True)
        requests = os.fdopen(0, "rb", buffering=0)
        while True:
            board = self._board
            output = [board.stdout.fileno()] if board and board.stdout else []
            if 0 in self.line.carry_until_readable([0, *output]):
                words = requests.readline().decode().split()
                if len(words) < 2:
                    self.off()
                    return
                print(words[0], json.dumps(getattr(self, words[1])(*words[2:])), flush=True)
            elif board and not os.read(output[0], 4096):
                restart = board.wait() == _REBOOT_STATUS
                self.off()
                if restart:
                    self.on()

    def get(self) -> bool:
        return self._board is not None

    def on(self) -> str | None:
        """Returns what went wrong, if anything did."""
        if self._board:
            return None
        self.line.has_debugger = Path("fiq-debugger").exists()
        self.line.connect(True)
        _set_link("up")
        command = json.loads(Path("power-on.json").read_text())
        self._board = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
        )
        output = b""
        for line in self._board.stdout or ():
            if line == b"ready\n":
                return None
            output += line
        self.off()
        return output.decode(errors="replace")

    def off(self) -> None:
        if not self._board:
            return
        self.line.connect(False)
        # Stopped first, so that no process lives to report the death of another.
        self.hang()
        while processes := _processes():
            for pid in processes:
                _signal(pid, signal.SIGKILL)
            self._board.wait()
            with contextlib.suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
            time.sleep(0.002)
        self._board.communicate()
        self._board = None

    def reboot(self) -> str | None:
        if not self._board:
            return None
        self.off()
        return self.on()

    def hang(self) -> None:
        self.line.connect(False)
        stopped: set[int] = set()
        while running := _processes().keys() - stopped:
            for pid in sorted(running):
                _signal(pid, signal.SIGSTOP)
            stopped |= running
            time.sleep(0.005)  # lets a fork that was under way show its child
        _set_link("down")

    def drop_ssh(self) -> None:
        servers = {pid: parent for pid, (name, parent) in _processes().items() if name == "dropbear"}
        for pid, parent in servers.items():
            if parent in servers:
                _signal(pid, signal.SIGKILL)

    def unplug(self) -> None:
        _set_link("down")

    def plug_in(self) -> None:
        if self._board:
            _set_link("up")

    def noise(self) -> None:
        self.line.make_noise()

    def debugger_visits(self) -> int:
        """How often the console has entered the FIQ debugger."""
        return int(self.line.debugger.visits)

    def kill(self, program: str) -> bool:
        """Returns whether it was running."""
        victims = [pid for pid, (name, _) in _processes().items() if name == program]
        for pid in victims:
            _signal(pid, signal.SIGKILL)
        return bool(victims)

    def processes(self) -> list[str]:
        """The command line of each."""
        lines = []
        for pid in _processes():
            with contextlib.suppress(OSError):
                lines.append(Path(f"/proc/{pid}/cmdline").read_text(errors="replace").replace("\0", " "))
        return [line.strip() for line in lines if line]


def _processes() -> dict[int, tuple[str, int]]:
    """The name and parent of each of the board's processes."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError, IndexError):
            head, _, tail = (folder / "stat").read_text(errors="replace").rpartition(") ")
            found[int(folder.name)] = head.partition("(")[2], int(tail.split()[1])
    del found[1]
    return found


def _signal(pid: int, number: int) -> None:
    with contextlib.suppress(ProcessLookupError):
        os.kill(pid, number)


def _set_link(state: str) -> None:
    # A board without an address has no eth0.
    commands = f"link set eth0 {state}\n"
    if state == "up" and Path("routed").exists():
        commands += "route replace default dev eth0\n"
    subprocess.run(["ip", "-batch", "-"], input=commands.encode(), capture_output=True)


def main(disk_mib: str) -> None:
    if Path("/proc/self").readlink().name != "1":
        sys.exit("the chassis runs only as process 1 of its own PID namespace")
    # The board must not inherit what a shell or nohup told pytest to ignore.
    for number in signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM:
        signal.signal(number, signal.SIG_DFL)
    for limit in resource.RLIMIT_RTPRIO, resource.RLIMIT_MEMLOCK:
        resource.setrlimit(limit, (resource.getrlimit(limit)[1],) * 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    subprocess.run(["mount", "-n", "-t", "tmpfs", "-o", f"size={disk_mib}m", "disk", "disk"], check=True)
    for name, mode in ("root", 0o700), ("tmp", 0o1777):
        Path("disk", name).mkdir()
        Path("disk", name).chmod(mode)
    Chassis().serve()


if __name__ == "__main__":
    main(*sys.argv[1:])
