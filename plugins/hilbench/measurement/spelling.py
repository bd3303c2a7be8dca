"""Text as people type it: other keyboards' signs, and names that are nearly right."""

import unicodedata
from collections.abc import Callable, Iterable
from difflib import SequenceMatcher, get_close_matches

_SIGNS = {
    **dict.fromkeys("≤≦⩽", "<="),
    **dict.fromkeys("≥≧⩾", ">="),
    **dict.fromkeys("《〈", "<"),
    **dict.fromkeys("》〉", ">"),
    **dict.fromkeys("\u200b\u200c\u200d\u2060\ufeff", ""),
    "。": ".",
    "【": "[",
    "】": "]",
    "×": "*",
    "÷": "/",
    **dict.fromkeys("−–", "-"),
    "μ": "u",
    "祍": "us",  # the bytes of Windows-1252's µs, in a file that is read as GBK
    "癈": "°C",  # and those of its °C
}


def plain(text: str) -> str:
    """The same text in ASCII signs and single spaces."""
    if text.isascii():
        return " ".join(text.split())
    # Superscripts and fractions are left to be refused: folding would turn 10² into 102.
    folded = (c if unicodedata.category(c) == "No" else unicodedata.normalize("NFKC", c) for c in text)
    return " ".join("".join(folded).translate(str.maketrans(_SIGNS)).split())


def nearest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    matches = get_close_matches(name.lower()[:100], by_lower_case, n=1, cutoff=cutoff)
    return by_lower_case[matches[0]] if matches else None


def nearness_to(known: str, cutoff: float) -> Callable[[str], bool]:
    """Whether `nearest` would find it, for thousands of names of which few are near."""
    matcher = SequenceMatcher(b=known.lower())

    def is_near(name: str) -> bool:
        matcher.set_seq1(name.lower()[:100])
        may_be = matcher.real_quick_ratio() >= cutoff and matcher.quick_ratio() >= cutoff
        return may_be and bool(nearest(name, [known], cutoff))

    return is_near


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    names = list(known)
    if match := nearest(name, names):
        return f"did you mean {match!r}?"
    return f"use one of {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}"
