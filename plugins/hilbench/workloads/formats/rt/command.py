"""The command line of a run, where its JSON or the terminal's echo has kept it."""

import re
from dataclasses import dataclass, field, replace

TOOLS = ("cyclictest", "signaltest", "sigwaittest", "svsematest", "ptsematest", "pmqtest", "oslat")

_CALL = re.compile(rf"(?<![\w.=-])({'|'.join(TOOLS)})(?:\s+(-[^|;&<>]*)|\s*$)")
_PROMPT = re.compile(r"(?:[$%❯➜]|\++|[^\s#].{0,200}?[#$%>])(?: +|$)")
_COMMENT = re.compile(r"(?:^|\s)(?:#|//)")
_MENTION = re.compile(r"(?:echo|printf|man|grep|history)\s")
# How a command line can begin where no prompt shows that it is one: a path, a variable, a wrapper, a label.
_LAUNCHER = re.compile(
    r"\S*$|\.{0,2}/[^/]|\w+=|(?:sudo|doas|env|exec|time|timeout|nice|nohup|stdbuf|taskset|chrt|numactl|cgexec"
    r"|ssh|adb|docker|podman|sh|bash|running|executing|command|cmd|cmdline)\b",
    re.IGNORECASE,
)
_WORD_OF_PROSE = re.compile(r"[^\d/]*[^\W\d][^\d/]*")
_LONG = {
    "breaktrace": "b",
    "bucket-width": "W",
    "cpu-list": "c",
    "distance": "d",
    "duration": "D",
    "histofall": "H",
    "histogram": "h",
    "interval": "i",
    "loops": "l",
    "nsecs": "N",
    "threads": "t",
}
_TAKE_VALUES = "aAbcCdDfFhHilopPtTwW"
_SECONDS = {"m": 60, "h": 3600, "d": 86400}


@dataclass(frozen=True)
class Command:
    tool: str = ""
    options: dict[str, str] = field(default_factory=dict)
    """By the short option's letter, or the long name where we need no letter."""
    stray_words: tuple[str, ...] = ()
    """Neither options nor their values."""
    may_be_comment: bool = False
    """It follows a lone `#`, which is also root's prompt."""

    def number(self, option: str) -> int | None:
        """As the tools read one: digits up to the first other character. None for zero, which means off."""
        digits = re.match(r"\d{1,18}", self.options.get(option, ""))
        return (int(digits[0]) or None) if digits else None

    @property
    def seconds(self) -> int | None:
        given = re.match(r"(\d{1,18})(.?)", self.options.get("D", ""))
        return (int(given[1]) * _SECONDS.get(given[2].lower(), 1) or None) if given else None


def echoed_command(line: str) -> Command | None:
    """The command that this line of a log runs. A comment or a sentence only mentions one."""
    if (first := _CALL.search(line)) is None:
        return None
    prompt = _PROMPT.match(line[: first.start()])
    typed = _COMMENT.split(line[prompt.end() :] if prompt else line.removeprefix("#"))[0]
    if (call := _CALL.search(typed)) is None or (command := find_command(typed)) is None:
        return None
    before = re.split("[;&|]", typed[: call.start()])[-1].lstrip()
    if _MENTION.match(before):
        return None
    if prompt:
        return command
    if not _LAUNCHER.match(before) or any(map(_WORD_OF_PROSE.fullmatch, command.stray_words)):
        return None
    return replace(command, may_be_comment=line.startswith("#"))


def find_command(line: str) -> Command | None:
    call = _CALL.search(line[:4096])
    if call is None:
        return None
    words = [word.strip("'\"`") for word in (call[2] or "").split()]
    options: dict[str, str] = {}
    stray_words = []
    value = None
    for word, following in zip(words, [*words[1:], ""], strict=False):
        detached = "" if following.startswith("-") else following
        if word.startswith("--"):
            name, _, attached = word[2:].partition("=")
            # The tools take any unique beginning of a long option.
            letters = [letter for long, letter in _LONG.items() if long.startswith(name)]
            value = "" if letters == ["N"] else attached or detached
            options[letters[0] if len(letters) == 1 else name] = value
        elif word.startswith("-"):
            options |= (found := _letters(word[1:], detached))
            value = next(reversed(found.values()), None)
        elif word != value:
            stray_words.append(word)
    return Command(call[1], options, tuple(stray_words))


def _letters(letters: str, detached: str) -> dict[str, str]:
    options: dict[str, str] = {}
    for end, letter in enumerate(letters, 1):
        if letter in _TAKE_VALUES:
            return {**options, letter: letters[end:] or detached}
        options[letter] = ""
    return options
