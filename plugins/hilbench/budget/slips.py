"""Tells a mistyped name from the name of something else, such as another lab's board."""

import re
from collections.abc import Iterable
from functools import lru_cache

from hilbench.measurement.spelling import plain

_PART_NUMBER_DIGITS = 4
_SHORT_NAME = 3


def is_respelling(written: str, real: str) -> bool:
    """They differ only in case and separators, as `oee_rt` and `OEE-RT` do."""
    ours, theirs = _words(written), _words(real)
    if "".join(ours) != "".join(theirs):
        return False
    same_numbers = list(filter(str.isdigit, ours)) == list(filter(str.isdigit, theirs))
    return same_numbers and any(map(str.isalpha, ours))


def meant_by(written: str, real: Iterable[str]) -> str | None:
    """The real name that `written`, which is not one, is a slip for."""
    names = sorted(set(real))
    for is_meant in (is_respelling, _is_typo):
        for name in names:
            if is_meant(written, name):
                return name
    return None


def _is_typo(written: str, real: str) -> bool:
    """One character is wrong, missing or extra, or two are swapped; but not as siblings' names differ."""
    ours, theirs = _words(written), _words(real)
    typed, wanted = _differing_parts("".join(ours), "".join(theirs))
    is_swap = len(typed) == 2 and typed == wanted[::-1]
    if not is_swap and max(len(typed), len(wanted)) != 1:
        return False
    is_replaced = len(typed) == len(wanted) == 1
    if len(ours) != len(theirs):
        return is_swap or is_replaced  # otherwise a variant: rk3588 and rk3588s
    our_word, their_word = next(pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1])
    longest = max(len(our_word), len(their_word))
    if our_word.isdigit() and their_word.isdigit():
        is_padded = our_word.lstrip("0") == their_word.lstrip("0")
        return is_padded or (longest >= _PART_NUMBER_DIGITS and not is_replaced)  # not rk3568 and rk3588
    if our_word.isdigit() or their_word.isdigit():
        return is_replaced
    return longest > 1 and not (is_replaced and len(real) <= _SHORT_NAME)  # not rig-a and rig-b, gpu and npu


@lru_cache(maxsize=256)
def _words(name: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\W\d_]+|\d+", plain(name).casefold()))


def _differing_parts(one: str, other: str) -> tuple[str, str]:
    while one and one[0] == other[:1]:
        one, other = one[1:], other[1:]
    while one and one[-1] == other[-1:]:
        one, other = one[:-1], other[:-1]
    return one, other
