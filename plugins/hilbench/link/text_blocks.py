"""Moves bytes over a terminal, where lines are short, characters get lost and the kernel talks in between.

Data travels in blocks of numbered base64 lines of one length, so a damaged line shows and is sent again
alone. Each block is then held to its MD5. fixtures/serial/line.sh is the other end.

On the way to the board, _ stands for q. So no data holds the letters `fiq`, even after a character was lost.
"""

import base64
import binascii
import hashlib
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import TypeVar

from hilbench.errors import BoardFault
from hilbench.link.console import KERNEL_LINE
from hilbench.link.protocol import CommandTimeout, LinkLost
from hilbench.link.terminal import Terminal, Unpaced
from hilbench.payloads import payload

_T = TypeVar("_T")
_UP_WIDTH, _DOWN_WIDTH, _DOWN_BLOCK = 228, 76, 28500  # as in line.sh
_UP_BLOCK = 160 * _UP_WIDTH * 3 // 4
_TYPED_BYTES = 150  # in one piece of line.sh
_MOST_NUMBERS = 100  # keeps a request well under BusyBox's limit of about 1,000 characters a line
_ATTEMPTS = 12
_PATIENCE = 15.0
_SLOWEST_BYTES_PER_SECOND = 800
# sed may read a line ahead, and one end mark may be damaged.
_END_MARKS = b"\n#end\n#end\n#end\n"
_PROGRAMS = ("base64", "dd", "md5sum", "sort", "stty", "tr")
_NOISE = re.compile(KERNEL_LINE.pattern + rb"|\x1b\[[0-9;?]*[A-Za-z]|[\r\x11\x13]")
_NO_ROOM = re.compile(rb"^(?:base64|cat|grep|mkdir|sed|sort): .*No space left on device", re.MULTILINE)
_SUM = re.compile(rb"sum ([0-9a-f]{32})  -")
_NUMBERED = re.compile(rb"^(\d+):([A-Za-z0-9+/=]+)$", re.MULTILINE)


class Unwritable(BoardFault):
    """The spool folder cannot be made, or is someone else's."""


def checksum(data: bytes) -> str:
    """MD5 is the one digest that every BusyBox has. It guards against accidents only."""
    return hashlib.md5(data, usedforsecurity=False).hexdigest()


def without_noise(text: bytes) -> bytes:
    """Kernel messages with a time stamp come out whole, which mends the line that they split."""
    return _NOISE.sub(b"", text)


class TextBlocks:
    def __init__(self, kind: str, terminal: Terminal, spool: str) -> None:
        self._kind = kind
        self._terminal = terminal
        self._spool = shlex.quote(spool)
        self.helper = f"sh {self._spool}/t"
        found = self._ask(
            f"mkdir -p -m 700 {self._spool}; r=$(test -O {self._spool} -a -w {self._spool} && echo spool;"
            f" for p in gzip {' '.join(_PROGRAMS)}; do command -v $p >/dev/null && echo $p; done);"
            " echo has\\: $r ${#r} .",
            _program_list,
            patience=5,
        )
        if "spool" not in found:
            raise Unwritable(f"cannot write {spool}; name a writable folder in the option 'workdir'")
        if missing := [name for name in _PROGRAMS if name not in found]:
            raise BoardFault(f"working over {kind} needs {', '.join(missing)}; install BusyBox or coreutils")
        self.has_gzip = "gzip" in found
        if terminal.is_paced and self._keeps_up():
            terminal.stop_pacing()
        self._install_helper()

    def send(self, name: str, data: bytes) -> None:
        """Leaves it in the spool, as NAME.*.block."""
        for number, start in enumerate(range(0, len(data), _UP_BLOCK)):
            self._send_block(f"{name}.{number:06d}", data[start : start + _UP_BLOCK])

    def receive(self, name: str, size: int, digest: str, shown: bytes) -> bytes:
        """The spool's NAME.reply. A short one may have come whole already, in the text `shown`."""
        with suppress(binascii.Error):
            data = base64.b64decode(b"".join(line for _, line in _NUMBERED.findall(shown)))
            if checksum(data) == digest:
                return data
        starts = enumerate(range(0, size, _DOWN_BLOCK))
        return b"".join(self._receive_block(name, n, min(_DOWN_BLOCK, size - start)) for n, start in starts)

    def _keeps_up(self) -> bool:
        """At full speed. A `txdelay` is often for the boot loader alone, and makes an upload take hours."""
        lines = f"#{'0123456789' * 20}\n".encode() * 20
        line = r"(trap 'stty echo' EXIT; trap exit INT; stty -echo; echo send\ now; sed '/^#end/q' | md5sum)"
        with suppress(CommandTimeout):
            answers = {b"send now": Unpaced(lines, paced_end=_END_MARKS)}
            reply = self._terminal.exchange(line, _PATIENCE, answers=answers)
            return checksum(lines + b"\n#end\n").encode() in without_noise(reply)
        return False

    def _install_helper(self) -> None:
        lines = payload("serial/line.sh").read_text(encoding="utf-8").splitlines()
        script = "".join(f"{line.strip()}\n" for line in lines if not line.startswith("#")).encode()
        if checksum(script).encode() in self._ask(f"md5sum <{self._spool}/t", lambda answer: answer):
            return
        pieces = [script[start : start + _TYPED_BYTES] for start in range(0, len(script), _TYPED_BYTES)]
        for number, piece in enumerate(pieces):
            self._type(piece, f"{self._spool}/t.{number:03d}")
        parts = " ".join(f"t.{number:03d}" for number in range(len(pieces)))
        self._ask(f"(cd {self._spool} && cat {parts} >t && md5sum <t)", _shows(checksum(script)))

    def _type(self, data: bytes, path: str) -> None:
        """The slow way, as part of a command line."""
        line = f"echo {_encoded(data)} | tr _ q | base64 -d >{path}; md5sum <{path}"
        self._ask(line, _shows(checksum(data)))

    def _send_block(self, block: str, data: bytes) -> None:
        text = _encoded(data)
        # As comments, the lines are harmless if they reach the shell instead.
        lines = {
            f"#{number:03d}": f"#{number:03d}:{text[start : start + _UP_WIDTH].ljust(_UP_WIDTH, '.')}\n"
            for number, start in enumerate(range(0, len(text), _UP_WIDTH))
        }
        wanted = list(lines)
        for _ in range(_ATTEMPTS * 2):
            reply = self._offer(block, [lines[label] for label in wanted])
            if checksum(data).encode() in reply:
                return
            had = self._ask(f"{self.helper} have {block}", lambda answer: answer.decode(errors="replace"))
            still_wanted = [label for label in lines if label not in had]
            if not still_wanted and not wanted:
                # Every line looks whole, so a character was changed, not lost.
                self._ask(f"rm {self._spool}/{block}.lines", lambda _: True)
                still_wanted = list(lines)
            wanted = still_wanted
        raise LinkLost(f"data keeps arriving damaged over {self._kind}; check its cable and baud rate")

    def _offer(self, block: str, lines: Sequence[str]) -> bytes:
        command = f"{self.helper} take {block} {block}"
        if not self._terminal.is_interactive:
            for start in range(0, len(lines), 16):
                words = " ".join(shlex.quote(line.strip()) for line in lines[start : start + 16])
                self._terminal.exchange(f"printf '%s\\n' {words} >>{self._spool}/{block}.lines", _PATIENCE)
            return self._terminal.exchange(f"{command} </dev/null", _PATIENCE)
        stream = "".join(lines).encode() + _END_MARKS
        return self._ask(command, lambda answer: answer, _time_for(len(stream)), {b"send now": stream})

    def _receive_block(self, name: str, number: int, size: int) -> bytes:
        count, last = divmod(-(-size // 3) * 4 - 1, _DOWN_WIDTH)
        widths = dict.fromkeys(range(1, count + 1), _DOWN_WIDTH) | {count + 1: last + 1}
        lines: dict[int, bytes] = {}
        digests: set[bytes] = set()
        for _ in range(_ATTEMPTS * 3):
            wanted = [index for index in widths if index not in lines]
            selection = "_".join(f"{index}p" for index in wanted) or "d"
            if len(wanted) > _MOST_NUMBERS:
                selection = "p"
            line = f"{self.helper} give {name} {number} {selection}"
            text = self._ask(line, lambda answer: answer, _time_for(size * 2))
            digests.update(_SUM.findall(text))
            previous = 0
            for match in _NUMBERED.finditer(text):
                # A number that lost a digit is out of order.
                if (index := int(match[1])) > previous and widths.get(index) == len(match[2]):
                    lines.setdefault(index, match[2])
                    previous = index
            if len(lines) == len(widths) and digests:
                with suppress(binascii.Error):
                    data = base64.b64decode(b"".join(lines[index] for index in widths))
                    if checksum(data).encode() in digests:
                        return data
                lines.clear()
        raise LinkLost(f"data keeps arriving damaged over {self._kind}; check its cable and baud rate")

    def _ask(
        self,
        line: str,
        understand: Callable[[bytes], _T | None],
        patience: float = _PATIENCE,
        answers: Mapping[bytes, bytes] | None = None,
    ) -> _T:
        """Only for a line that may run twice."""
        silences = 0
        for _ in range(_ATTEMPTS):
            try:
                text = without_noise(self._terminal.exchange(line, patience, answers=answers))
            except CommandTimeout:
                if (silences := silences + 1) == 3:
                    break
                continue
            if _NO_ROOM.search(text):
                raise BoardFault(
                    f"the disk that holds {self._spool} is full, so no command can be sent over {self._kind};"
                    " log in and make room"
                )
            if (answer := understand(text)) is not None:
                return answer
        raise LinkLost(f"no intact answer came over {self._kind}")


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode().replace("q", "_")


def _time_for(characters: int) -> float:
    return _PATIENCE / 3 + characters / _SLOWEST_BYTES_PER_SECOND


def _shows(digest: str) -> Callable[[bytes], bool | None]:
    return lambda text: digest.encode() in text or None


def _program_list(text: bytes) -> list[str] | None:
    match = re.search(rb"has: ([a-z0-9 ]*?) ?(\d+) \.\n", text)
    return match[1].decode().split() if match and len(match[1]) == int(match[2]) else None
