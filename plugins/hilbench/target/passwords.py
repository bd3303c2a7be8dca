"""Keeps passwords out of all output.

A password from the place file shows no value in a repr. Any other text goes through `mask`.
"""

import json
import logging
import re
from collections import UserString
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple
from urllib.parse import unquote

from hilbench.link.labgrid_types import LabgridTarget

MASK = "********"
_KEY = "(?i:password|passwd|passphrase|secret|token)"
_IN_URL = re.compile(r"(?<=://)[^\s:/@]*:([^\s/]+)@")
_NAMING_KEYS = ("username", "user", "prompt", "login_prompt", "model", "name", "os", "place", "pool")
# Factory settings, and words of our own output.
_COMMON = re.compile(
    r".{,5}|\d{,7}|hilbench|password|default|raspberry|sunrise|ubuntu|debian|openeuler|nvidia|xilinx"
    r"|virtual|invalid|passed|failed|broken|skipped|latency|labgrid|pytest|python",
    re.IGNORECASE,
)
_QUOTING = "'\"\\"
_QUOTE = r"""\\*['"]"""
# What comes before and after a common word where it is a password.
_USES = [
    (re.compile(rf"(?:{before})\Z"), re.compile(after))
    for before, after in (
        (rf"{_KEY}(?:{_QUOTE},|(?:{_QUOTE})? *(?:==?|:)) *b?(?:{_QUOTE})?", r"(?![\w@/-]|\.\w)"),
        (r"://[^\s:/@]*:", "@"),
        (rf"\bb{_QUOTE}", rf"\\+n{_QUOTE}"),  # a line that is typed on a console
        (r"\) > ", "␤"),  # the same, in labgrid's log
        (rf"\becho (?:{_QUOTE})?", rf"(?:{_QUOTE})? *\| *sudo"),
        (rf"\bsshpass -p ?(?:{_QUOTE})?", r"(?!\w)"),
        (r"\(got ", " that is a"),  # labgrid refuses a number as a password
    )
]
# An exporter's password can be logged before any target has it.
_IN_REPR = re.compile(r"""(password(?:=|': )')(?:[^'"\\\n]|\\.)+(?=')""")
# A read may end in the middle of a password. labgrid logs the same text again, in whole lines.
_CONSOLE_READ = "Read %i bytes"


class Password(str):
    __slots__ = ()

    def __repr__(self) -> str:
        return repr(MASK)


class _UrlWithPassword(str):
    __slots__ = ()

    def __repr__(self) -> str:
        return repr(mask(str(self)))


class Found(NamedTuple):
    text: str
    is_common: bool
    """It also occurs with other meanings, so it is masked only where it is used as a password."""


_known: dict[str, Found] = {}


def found_in(config: object) -> Iterator[Found]:
    settings = [(str(key), holder[key]) for holder, key in _settings(config)]
    targets = config.get("targets") if isinstance(config, Mapping) else None
    names = [str(value) for key, value in settings if key in _NAMING_KEYS]
    names += map(str, targets if isinstance(targets, Mapping) else ())
    for key, value in settings:
        texts = [str(value)] if _is_password(key, value) else _IN_URL.findall(str(value))
        for text in {*texts, *map(unquote, texts)}:
            is_name = any(re.search(rf"(?<!\w){re.escape(text)}(?!\w)", name) for name in names)
            yield Found(text, is_name or _COMMON.fullmatch(text) is not None)


def conceal(config: object) -> None:
    """Protects the passwords in these settings, and replaces each with a text that has no telling repr."""
    protect(found_in(config))
    for holder, key in _settings(config):
        value = holder[key]
        if isinstance(value, str) and _is_password(str(key), value):
            holder[key] = Password(value)
        elif isinstance(value, str) and _IN_URL.search(value):
            holder[key] = _UrlWithPassword(value)


def conceal_resources(target: LabgridTarget) -> None:
    """Those of a remote place come from its exporter, and not from the place file."""
    conceal([vars(resource) for resource in target.resources])


def protect(passwords: Iterable[Found]) -> None:
    """Masks them from now on, also in log records: labgrid logs what it types, and its drivers' settings."""
    for password in passwords:
        if password.is_common or password.text not in _known:
            _known[password.text] = password
    _mask_log_records()


def mask(text: str) -> str:
    for password in sorted(_known.values(), key=lambda each: -len(each.text)):
        text = _masker(password)(text)
    return _IN_REPR.sub(rf"\1{MASK}", text)


def mask_bytes(data: bytes) -> bytes:
    return mask(data.decode(errors="surrogateescape")).encode(errors="surrogateescape")


def _is_password(key: str, value: object) -> bool:
    return re.search(f"{_KEY}$", key) is not None and type(value) is not bool and value not in (None, "")


def _settings(config: object) -> Iterator[tuple[Any, Any]]:
    """Each plain value, as the mapping or list that holds it and its key there."""
    if isinstance(config, dict | list):
        for key, value in list(config.items() if isinstance(config, dict) else enumerate(config)):
            if isinstance(value, str | UserString | int | float):
                yield config, key
            yield from _settings(value)


@cache
def _masker(password: Found) -> Callable[[str], str]:
    # A quote at either end cannot be told from those around it, which JSON needs.
    core = password.text.strip(_QUOTING) or password.text
    pattern = _however_quoted(core)
    is_word = core.isalpha() or core.isdecimal()
    if not password.is_common:
        # pytest cuts the middle out of a long repr, and labgrid its end.
        cuts = range(4, len(core))
        starts = "|".join(re.escape(core[:length]) for length in cuts)
        ends = "|".join(re.escape(core[-length:]) for length in reversed(cuts))
        pattern += rf"|(?:{starts})(?=\.\.\.|…)|(?<=\.\.\.)(?:{ends})" if cuts else ""
    compiled = re.compile(pattern)

    def replacement(match: re.Match[str]) -> str:
        before = match.string[max(0, match.start() - 80) : match.start()]
        after = match.string[match.end() : match.end() + 20]
        if not password.is_common:
            # Inside a longer word it is not the password, and masking would give it away.
            is_part = re.search(r"(?<!\\)[^\W_]\Z", before) or after[:1].isalnum()
            return match[0] if is_word and is_part else MASK
        is_used = any(end.match(after) and start.search(before) for start, end in _USES)
        return MASK if is_used else match[0]

    return lambda text: compiled.sub(replacement, text)


def _however_quoted(text: str) -> str:
    """A pattern for the text as it is, or escaped for Python, JSON, a shell or a URL."""
    parts = []
    for piece in re.findall(r"""[A-Za-z0-9]+|['"\\]+|.""", text, re.DOTALL):
        if piece.isascii() and piece.isalnum():
            parts.append(piece)
            continue
        escaped = {piece, json.dumps(piece)[1:-1], repr(piece.encode())[2:-1], ascii(piece)[1:-1]}
        forms = [re.escape(form).replace(r"\\", r"\\+") for form in escaped]
        in_url = "".join(f"%{byte:02X}" for byte in piece.encode())
        if piece[0] in _QUOTING:
            forms = [f"[{re.escape(_QUOTING)}]+"]
        parts.append(f"(?:{'|'.join([*forms, in_url])})")
    return "".join(parts)


@cache
def _mask_log_records() -> None:
    make_record = logging.getLogRecordFactory()

    def make_masked_record(*args: Any, **kwargs: Any) -> logging.LogRecord:
        record = make_record(*args, **kwargs)
        if record.exc_info:
            record.exc_text = mask(logging.Formatter().formatException(record.exc_info))
        if _known and str(record.msg).startswith(_CONSOLE_READ) and isinstance(record.args, tuple):
            record.args = tuple("(not shown)" if isinstance(each, bytes) else each for each in record.args)
        try:
            text = record.getMessage()
        except (TypeError, ValueError, KeyError):
            return record  # logging reports a malformed call itself
        if (masked := mask(text)) != text:
            record.msg, record.args = masked, ()
        return record

    logging.setLogRecordFactory(make_masked_record)
