"""A simulated serial cable to a virtual board: paced, interrupted by the kernel, and lossy."""

import os
import random
import select
import threading
import time
import tty
from contextlib import contextmanager

from support.lab import open_lab
from support.places import DRIVERS, SSH_ONLY, target


class NoisyLine:
    """Clean and at full speed until its attributes are set."""

    def __init__(self, board_end):
        """It takes over the open file `board_end`."""
        self.baud = None
        self.message = b"[  123.456789] usb 1-1: reset high-speed USB device number 2 using ehci\r\n"
        self.message_every = None
        self.drop_rate = 0.0
        self.flip_rate = 0.0
        self.to_board = self.to_host = 0
        """The characters that each end has been sent."""
        self._board = board_end
        self._host, self._terminal = os.openpty()
        tty.setraw(self._terminal)
        self.port = os.ttyname(self._terminal)
        self._open = True
        self._threads = [
            threading.Thread(target=self._carry, args=ends, daemon=True)
            for ends in ((self._board, self._host, True), (self._host, self._board, False))
        ]
        for thread in self._threads:
            thread.start()

    def close(self):
        self._open = False
        for thread in self._threads:
            thread.join(2)
        for descriptor in (self._board, self._host, self._terminal):
            os.close(descriptor)

    def _carry(self, source, sink, from_board):
        chance, sent, free_at = random.Random(from_board), 0, 0.0
        while self._open:
            if not select.select([source], [], [], 0.05)[0]:
                continue
            data = bytearray()
            for byte in os.read(source, 128 if self.baud else 4096):
                sent += 1
                if from_board and self.message_every and sent % self.message_every == 0:
                    data += self.message
                if chance.random() >= self.drop_rate:
                    data.append(byte ^ 2 if chance.random() < self.flip_rate else byte)
            if self.baud:
                # Ten bits a byte. A sleep that overruns is made up for, as a UART's queue would.
                free_at = max(free_at, time.monotonic() - 0.02) + len(data) * 10 / self.baud
                time.sleep(max(0, free_at - time.monotonic()))
            if from_board:
                self.to_host += len(data)
            else:
                self.to_board += len(data)
            os.write(sink, data)


@contextmanager
def board_on_a_noisy_line(folder, **resource):
    """Yields a board that is reached over that line alone, and the line."""
    (folder / "far").mkdir()
    with open_lab(folder / "far", far=target(without=SSH_ONLY, **resource)) as far_lab:
        port = far_lab.take("far").target.get_resource("VirtualBoard").machine.serial_port
        line = NoisyLine(os.open(port, os.O_RDWR | os.O_NOCTTY))
        near = {
            "resources": {"RawSerialPort": {"port": line.port}},
            "drivers": {name: DRIVERS[name] for name in ("SerialDriver", "ShellDriver")},
        }
        try:
            with open_lab(folder, dut=near) as lab:
                yield lab.take("dut"), line
                line.baud = line.message_every = None
                line.drop_rate = line.flip_rate = 0.0
        finally:
            line.close()
