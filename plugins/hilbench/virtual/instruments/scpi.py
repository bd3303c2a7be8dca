"""A SCPI instrument's connections, error queue and faults."""

import contextlib
import os
import re
import select
import socket
import threading
import tty
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum


class Fault(Enum):
    REJECTED = "not carried out, with an error in the queue"
    IGNORED = "not carried out and not answered, with no error"
    LATE = "carried out, but answered only when the next command comes"
    DROPPED = "the connection closes before it is carried out"
    DROPPED_AFTER = "the connection closes after it is carried out"
    CLIPPED = "from here on, a generator silently gives no more than 2.5 V"


class ScpiError(Exception):
    """Its text is the entry for the error queue."""


UNDEFINED = '-113,"Undefined header"'
ILLEGAL = '-224,"Illegal parameter value"'
CONFLICT = '-221,"Settings conflict"'


@dataclass
class _Injection:
    fault: Fault
    on: str
    after: int
    times: float


def short(word: str) -> str:
    """SCPI's short form of a keyword: four letters, or three if the fourth is a vowel."""
    letters = word.rstrip("0123456789")
    if len(letters) <= 4:
        return word
    return letters[: 3 if letters[3] in "AEIOU" else 4] + word[len(letters) :]


def number(text: str) -> float:
    if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)(E[-+]?\d{1,2})?", text):
        raise ScpiError(ILLEGAL)
    return float(text)


def choice(text: str, *choices: str) -> str:
    if short(text) not in choices:
        raise ScpiError(ILLEGAL)
    return short(text)


def switch(text: str) -> bool:
    return choice(text, "ON", "OFF", "1", "0") in ("ON", "1")


class ScpiServer:
    """Listens on a loopback port until `close`. A subclass calls this constructor last."""

    no_error = '+0,"No error"'
    has_error_queue = True

    def __init__(self, identity: str) -> None:
        self.identity = identity
        self.received: deque[str] = deque(maxlen=1000)
        """The latest commands."""
        self.errors: deque[str] = deque(maxlen=20)
        self.lock = threading.RLock()
        self._injections: list[_Injection] = []
        self._closing, self._close = os.pipe()
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.resource_string = f"TCPIP::127.0.0.1::{self._listener.getsockname()[1]}::SOCKET"
        self._threads: list[threading.Thread] = []
        self._spawn(self._accept)

    def inject(self, fault: Fault, *, on: str = "", after: int = 0, times: float = 1) -> None:
        """Of the commands in which the pattern `on` occurs, lets `after` pass and spoils the next `times`."""
        with self.lock:
            self._injections.append(_Injection(fault, on, after, times))

    def heal(self) -> None:
        with self.lock:
            self._injections.clear()

    def open_serial_port(self) -> str:
        """Serves a pseudo-terminal too, and gives its resource string."""
        ours, theirs = os.openpty()
        tty.setraw(theirs)

        def serve() -> None:
            while self._is_readable(ours):
                self._converse(ours, lambda: os.read(ours, 4096))
            os.close(ours)
            os.close(theirs)

        self._spawn(serve)
        return f"ASRL{os.ttyname(theirs)}::INSTR"

    def close(self) -> None:
        if self._listener.fileno() < 0:
            return
        os.write(self._close, b".")
        while self._threads:
            self._threads.pop(0).join(5)
        self._listener.close()
        os.close(self._close)
        os.close(self._closing)

    def execute(self, header: str, argument: str) -> str | None:
        """`header` is in short form and upper case, and ends in ? for a query."""
        raise NotImplementedError

    def clip(self) -> None:
        """Fault.CLIPPED, for an instrument that has an output."""

    def _spawn(self, work: Callable[..., None], *args: object) -> None:
        self._threads.append(thread := threading.Thread(target=work, args=args, daemon=True))
        thread.start()

    def _is_readable(self, descriptor: int) -> bool:
        poller = select.poll()
        poller.register(descriptor, select.POLLIN)
        poller.register(self._closing, select.POLLIN)
        return self._closing not in dict(poller.poll())

    def _accept(self) -> None:
        while self._is_readable(self._listener.fileno()):
            self._spawn(self._serve, self._listener.accept()[0])

    def _serve(self, connection: socket.socket) -> None:
        def receive() -> bytes:
            data = connection.recv(4096)
            # pyvisa holds each command back until the last is acknowledged, which Linux delays by 40 ms.
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_QUICKACK, 1)
            return data

        with connection, contextlib.suppress(OSError):
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._converse(connection.fileno(), receive)

    def _converse(self, descriptor: int, receive: Callable[[], bytes]) -> None:
        unread = unsent = b""
        while self._is_readable(descriptor) and (data := receive()):
            *lines, unread = (unread + data).split(b"\n")
            for line in lines:
                faults, answer = self._take(line.decode(errors="replace").strip())
                if faults & {Fault.DROPPED, Fault.DROPPED_AFTER}:
                    return
                unsent += b"" if answer is None else f"{answer}\n".encode()
                while unsent and Fault.LATE not in faults:
                    unsent = unsent[os.write(descriptor, unsent) :]

    def _take(self, command: str) -> tuple[set[Fault], str | None]:
        with self.lock:
            self.received.append(command)
            faults = self._faults_for(command)
            if Fault.CLIPPED in faults:
                self.clip()
            if Fault.REJECTED in faults:
                self.errors.append('-200,"Execution error"')
            elif command and not faults & {Fault.IGNORED, Fault.DROPPED}:
                try:
                    return faults, self._answer(command)
                except ScpiError as error:
                    self.errors.append(str(error))
            return faults, None

    def _faults_for(self, command: str) -> set[Fault]:
        faults = set()
        for injection in self._injections:
            if re.search(injection.on, command):
                injection.after -= 1
                if -injection.times <= injection.after < 0:
                    faults.add(injection.fault)
        return faults

    def _answer(self, command: str) -> str | None:
        header, _, argument = command.upper().partition(" ")
        header = re.sub(r"\w+", lambda word: short(word[0]), header.lstrip(":"))
        if header == "SYST:ERR?" and self.has_error_queue:
            return self.errors.popleft() if self.errors else self.no_error
        if header == "*CLS":
            self.errors.clear()
            return None
        return {"*IDN?": self.identity, "*OPC?": "1"}.get(header) or self.execute(header, argument.strip())
