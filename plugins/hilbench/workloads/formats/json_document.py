"""Finds the one JSON object in an output, amid prompts and other lines."""

import json
import math
import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from functools import partial
from itertools import accumulate
from typing import Any

from hilbench.errors import InvalidMeasurement

MAX_SIZE = 512 * 2**20
"""Characters. Twelve hours of iperf3 with twelve streams take under half of that."""
MAX_DEPTH = 64

START = re.compile(r'\s*\{\s*(?:"|$)')
"""Matches the first line of a document."""

_STRING = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?')
_BRACKET = re.compile(r"[][{}]")


def find_json(lines: Iterable[str], repeatable: Container[str] = ()) -> dict[str, Any]:
    """Raises InvalidMeasurement unless there is exactly one object, whole and without duplicate keys.

    `repeatable` names the keys that the tool itself is known to write twice; the last value counts.
    """
    return only_document(documents(lines, repeatable))


def documents(lines: Iterable[str], repeatable: Container[str] = ()) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each object, with the number of its first line."""
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        if START.match(line):
            yield number, take_json(number, line, numbered, repeatable)


def only_document(found: Iterator[tuple[int, dict[str, Any]]]) -> dict[str, Any]:
    if (first := next(found, None)) is None:
        raise InvalidMeasurement("there is no JSON document in this output")
    if second := next(found, None):
        raise InvalidMeasurement(
            f"line {second[0]}: a second JSON document begins; save each run in a file of its own"
        )
    return first[1]


def take_json(
    number: int, line: str, rest: Iterator[tuple[int, str]], repeatable: Container[str] = ()
) -> dict[str, Any]:
    """The object that begins on this line. Takes no more of the numbered lines than belong to it."""
    parts = [line]
    size, depth = len(line), _depth_after(number, line, 0)
    while depth > 0 and (following := next(rest, None)):
        parts.append(following[1])
        size += len(following[1])
        if size > MAX_SIZE:
            raise InvalidMeasurement(f"line {number}: the JSON is over the limit of {MAX_SIZE // 2**20} MiB")
        depth = _depth_after(*following, depth)
    text = "".join(parts)
    decoder = json.JSONDecoder(
        object_pairs_hook=partial(unique_keys, repeatable), parse_float=_finite, parse_constant=_finite
    )
    try:
        document: dict[str, Any] = decoder.raw_decode(text, text.index("{"))[0]
    except json.JSONDecodeError as error:
        at = min(error.lineno, len(parts)) - 1
        if depth > 0 and at == len(parts) - 1:
            raise InvalidMeasurement(
                f"line {number + at}: the JSON is truncated: the file ends before its last bracket"
            ) from None
        raise InvalidMeasurement(
            f"line {number + at}: not valid JSON ({error.msg}): {parts[at].strip()[:120]!r}"
        ) from None
    except ValueError as error:
        raise InvalidMeasurement(f"line {number}: in the JSON that begins here, {error}") from None
    return document


def _depth_after(number: int, line: str, depth: int) -> int:
    if not _BRACKET.search(line):
        return depth
    steps = (1 if bracket in "[{" else -1 for bracket in _BRACKET.findall(_STRING.sub("", line)))
    for level in accumulate(steps, initial=depth):
        if level > MAX_DEPTH:
            raise InvalidMeasurement(f"line {number}: the JSON is nested beyond the limit of {MAX_DEPTH}")
        if level == 0 and depth > 0:
            return 0
        depth = level
    return depth


def unique_keys(repeatable: Container[str], pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        for key, times in Counter(key for key, _ in pairs).items():
            if times > 1 and key not in repeatable:
                raise ValueError(f"there is a duplicate key {key!r}")
    return members


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text[:40]} is not a finite number")
    return number
