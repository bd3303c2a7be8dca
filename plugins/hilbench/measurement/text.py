"""Text as people save it: UTF-8, UTF-16, UTF-32 or GBK, with any line ending.

Every line ending becomes "\\n" and stays on its line, so a reader can tell that a file stops in mid-line.
"""

import codecs
import io
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from pathlib import Path
from typing import cast

from hilbench.errors import InputError, InvalidMeasurement

MAX_LINE = 16 * 2**20
"""Characters. Minified JSON is the only real thing that comes near it."""

_CHUNK = 2**16
_LOG_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-32", "gb18030")
# A serial line's zero bytes look like these two. A log that really is in one reads well without its zeros.
_DOCUMENT_ENCODINGS = (*_LOG_ENCODINGS, "utf-16-le", "utf-16-be")


def decode(data: bytes) -> str:
    """The whole of a small file."""
    return _with_plain_endings(data.decode(_encoding(data, _DOCUMENT_ENCODINGS), "replace"))


def read_blocks(path: Path) -> Iterator[str]:
    """Runs of whole lines, for work that is quicker on many lines at once."""
    try:
        with path.open("rb") as file:
            yield from blocks_of(iter(partial(file.read, _CHUNK), b""))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


def blocks_of(chunks: Iterable[bytes]) -> Iterator[str]:
    rest = iter(chunks)
    first = next(rest, b"")
    pending = ""
    lines = 0
    for decoded in codecs.iterdecode(chain([first], rest), _encoding(first, _LOG_ENCODINGS), "replace"):
        chunk = decoded.replace("\0", "") if "\0" in decoded else decoded
        # A CR near the end of a chunk may be the start of a CRLF.
        end = max(chunk.rfind("\n"), chunk[:-2].rstrip("\r").rfind("\r")) + 1
        if end:
            block = _with_plain_endings(pending + chunk[:end])
            pending = ""
            lines += block.count("\n")
            yield block
        pending += chunk[end:]
        if len(pending) > MAX_LINE:
            raise InvalidMeasurement(f"line {lines + 1}: longer than the limit of {MAX_LINE // 2**20} MiB")
    if pending:
        yield _with_plain_endings(pending)


class BlockLines(chain[str]):
    """An iterator of lines. A reader that is quicker on many lines at once takes `blocks` instead."""

    blocks: Iterable[str]


def lines_of(blocks: Iterable[str]) -> BlockLines:
    # str.splitlines would also split at form feeds and other noise, and so miscount lines.
    lines = cast(BlockLines, BlockLines.from_iterable(map(io.StringIO, blocks)))
    lines.blocks = blocks
    return lines


def _encoding(start: bytes, candidates: Sequence[str]) -> str:
    import chardet  # late, since the plugin loads into every pytest run

    found = chardet.detect(
        start, include_encodings=candidates, no_match_encoding="gb18030", compat_names=False
    )
    return found["encoding"] or "utf-8"  # it names none where there are control characters, as on a console


def _with_plain_endings(text: str) -> str:
    text = text.replace("\ufeff", "")
    if "\r" not in text:
        return text
    # Two terminals in a row, as with ssh inside script, each add a CR.
    return io.IncrementalNewlineDecoder(None, translate=True).decode(text.replace("\r\r\n", "\n"), final=True)
