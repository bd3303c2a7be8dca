"""Removes what a terminal, a logger or a mail program adds to an output. Line numbers stay as they were."""

import re
from collections.abc import Iterable, Iterator

KERNEL_MESSAGE = re.compile(r"(?:<\d>)?\[ *\d+\.\d{6}\]")
"""The start of one. It is left in place: it may have split a figure."""

_ESCAPE = re.compile(
    r"\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|\][^\x07\x1b\n]{0,512}(?:\x07|\x1b\\)|[()][0-9A-B]|[78=>MDEc])"
)
_SPELLED_ESCAPE = re.compile(r"(?:\^\[|␛)\[\??[\d;]{0,32}[A-Za-z]")
_NO_MARK = "\x07\x0e\x0f\x11\x13"

_TIME = r"\d\d?:\d\d:\d\d(?:[.,:]\d{1,9})?"
_DATE = r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d{8}|\d\d[-/]\d\d)"
_NAMED_DATE = r"(?:[A-Z][a-z]{2} )?(?:[A-Z][a-z]{2}|\d\d?月) {1,2}\d\d?"
_ZONE = r"(?:Z| ?[-+]\d\d:?\d\d| UTC)?"
_DATED = rf"(?:{_DATE}(?:[T_-]| {{1,2}})|{_NAMED_DATE} ){_TIME}{_ZONE}"
_STAMPS = (
    rf"\[(?:{_DATED}(?: \d{{4}})?|(?:\d{{1,3}} )?{_TIME})(?: [AP]M)?\]:? ?",  # minicom, Tera Term, MobaXterm
    r"\[\d+\.\d{6} \d+\.\d{6}\] ?",  # grabserial
    r"\[ *\d+\.\d{3}\] ",  # seconds since the start
    r"\[?1\d{9}\.\d{3,9}\]?(?: |$)",  # ts %.s
    rf"{_DATED}(?: \d\d[OE][ +]|(?::| ->| \|)?(?: |$))",  # ts, GitHub, GitLab
    rf"{_TIME}(?::| ->| \|)(?: |$)",
)
_MAY_BE_STAMP = r"(?=[\[\d]|[A-Z][a-z])"
# These begin with the newline before their line: a search for that is many times quicker than one for ^.
_ANY_STAMP = re.compile(rf"\n{_MAY_BE_STAMP}(?:{'|'.join(_STAMPS)}|{_TIME}(?: |$)){{1,3}}", re.MULTILINE)
_NOT_OWN_STAMP = re.compile(
    rf"\n(?:{'|'.join(_STAMPS)}|{_TIME}(?: {{1,2}}(?={_TIME}|Linux |Average:|\s?[\t{{}}]|$)|$)){{1,3}}",
    re.MULTILINE,
)
_UPTIME = re.compile(rf"\n{KERNEL_MESSAGE.pattern} ?")
_LACKS_UPTIME = re.compile(rf"\n(?!{KERNEL_MESSAGE.pattern}).")
_QUOTE = re.compile(r"\n[ \t]*(?:>[ \xa0]?)+")
_SOURCE = re.compile(
    r"\n(?:[\w.-]{1,64} [\w.-]{1,64}\[\d+\]:"  # journalctl, syslog
    r"|\[[A-Za-z_][\w.-]{0,64}-\d+\]"  # ros2 launch
    r"|[A-Za-z][\w.-]{0,64}[-_]\d+ +\|)(?: |$)",  # docker compose
    re.MULTILINE,
)


def unquoted(text: str) -> str:
    """Without the marks that quote a line in a mail or an issue. A shell's second prompt is the same mark."""
    return _without_prefix(_QUOTE, text) if ">" in text else text


def without_source(text: str) -> str:
    """Without the name that a log collector puts before each line, to say which program wrote it."""
    return _without_prefix(_SOURCE, text) if "]" in text or "|" in text else text


def without_uptime(blocks: Iterable[str]) -> Iterator[str]:
    """A stamp like the kernel's is a logger's for as long as every line has had one."""
    stamped = True
    for block in blocks:
        stamped = stamped and not _LACKS_UPTIME.search(f"\n{block}")
        yield _without_prefix(_UPTIME, block) if stamped else block


def clean(text: str, *, own_clock: bool = False) -> str:
    """`own_clock` is for a program whose own lines begin with the time of day."""
    text = _ESCAPE.sub("", text).replace("\xa0", " ")
    for mark in _NO_MARK:
        if mark in text:
            text = text.replace(mark, "")
    if "^" in text or "␛" in text:
        text = _SPELLED_ESCAPE.sub("", text)
    return _without_prefix(_NOT_OWN_STAMP if own_clock else _ANY_STAMP, text)


def _without_prefix(prefix: re.Pattern[str], text: str) -> str:
    return prefix.sub("\n", f"\n{text}")[1:]
