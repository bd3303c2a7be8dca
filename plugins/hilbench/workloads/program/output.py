"""Finds named figures in what a program printed: in JSON, in `name: value` lines, or by a pattern."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

from hilbench.errors import InvalidMeasurement
from hilbench.measurement.own.figures import Given
from hilbench.workloads.formats.json_document import MAX_DEPTH, unique_keys

_Item = tuple[str, object, bool]
"""A name, what was given for it, and whether that was in a list."""

_LINE = re.compile(
    r"[ \t]*(?P<name>[^\W\d][\w ./-]{0,79}?)(?: ?[(\[](?P<unit>[^()\[\]]{1,20})[)\]])?"
    r"[ \t]*[:=：](?P<value>.*)"
)
_JSON = re.compile(r'(?:\[\s*)?\{\s*"')
_NUMBER_BEGUN = re.compile(r"(?:\d[\d.,]*(?:[eE][+-]?)?|(?<![^\s:=(])[-−]\.?|(?<![^\s:=(])\.)\Z")
_NUMBER_GOES_ON = re.compile(r"(?:[.,]?\d|[eE][+-]?\d)+")
_LONGEST_NUMBER = 30
_NO_SAMPLE = object()


def json_in(text: str, *, is_whole_output: bool = True) -> Iterator[Any]:
    """Every document, whatever stands between them. One that was passed over might be the worst sample."""
    decoder = json.JSONDecoder(object_pairs_hook=partial(unique_keys, ()))
    with suppress(ValueError, RecursionError):
        if is_whole_output and isinstance(whole := decoder.decode(text), list):
            yield whole
            return
    end = 0
    while start := _JSON.search(text, end):
        try:
            document, end = decoder.raw_decode(text, start.start())
        except (ValueError, RecursionError) as error:
            line = text.count("\n", 0, start.start()) + 1
            raise InvalidMeasurement(
                f"the JSON that begins on line {line} is broken or truncated ({error});"
                " if the figures are not in JSON, set read='lines'"
            ) from None
        yield document


def end_of_whole_json(text: str) -> int:
    """Where a document begins that the text, which ends with a line, has only the start of. Or its end."""
    decoder, end = json.JSONDecoder(), 0
    while start := _JSON.search(text, end):
        try:
            end = decoder.raw_decode(text, start.start())[1]
        except json.JSONDecodeError as error:
            return len(text) if text[error.pos :].strip() else start.start()
        except (ValueError, RecursionError):
            break  # `json_in` will say what is wrong
    return end + len(text[end:].rstrip("[{ \t\n")) if text.rstrip().endswith(("[", "{")) else len(text)


def from_json(found: Iterable[Any]) -> dict[str, Given]:
    """Nested keys are joined with dots. A list without a key is named `samples`."""
    return _by_name(item for document in found for item in _walk("", document, False, 0))


def from_lines(text: str) -> dict[str, Given]:
    """`Frame time (ms): 12` is read as `Frame_time: 12 ms`."""
    matches = filter(None, map(_LINE.match, text.splitlines()))
    return _by_name(
        (_spellable(each["name"]), f"{each['value']} {each['unit'] or ''}".strip(), False) for each in matches
    )


def from_matches(matches: Iterable[re.Match[str]]) -> dict[str, Given]:
    """Each named group is a figure."""
    return _by_name(
        (name, _whole_figure(match, name), False)
        for match in matches
        for name, value in match.groupdict().items()
        if value is not None
    )


def _whole_figure(match: re.Match[str], name: str) -> str:
    r"""`\d+ ms` finds 5 ms in 912.5 ms. What the pattern itself steps over is the user's choice."""
    text, figure, (start, end) = match.string, match[name], match.span(name)
    before = after = None
    if start == match.start() and figure[:1].isdigit():
        before = _NUMBER_BEGUN.search(text, max(start - _LONGEST_NUMBER, 0), start)
    if end == match.end() and figure[-1:].isdigit():
        after = _NUMBER_GOES_ON.match(text, end)
    if before or after:
        whole = text[before.start() if before else start : after.end() if after else end]
        raise InvalidMeasurement(
            f"the pattern takes only {figure!r} of {whole!r} as {name}; let it match the whole number,"
            r" as \S+ does, or the sign that stands between two numbers"
        )
    return figure.strip()


def _by_name(items: Iterable[_Item]) -> dict[str, Given]:
    found: defaultdict[str, Given] = defaultdict(Given)
    for name, item, is_in_list in items:
        given = found[name or "samples"]
        given.is_list |= is_in_list
        if item is not _NO_SAMPLE:
            given.items.append(item)
    return dict(found)


def _walk(name: str, node: object, is_in_list: bool, depth: int) -> Iterator[_Item]:
    if depth > MAX_DEPTH:
        raise InvalidMeasurement(f"the JSON is nested beyond the limit of {MAX_DEPTH}")
    if isinstance(node, list):
        yield from [] if node else [(name, _NO_SAMPLE, True)]
        for element in node:
            if isinstance(element, dict) and isinstance(label := element.get("name"), str):
                rest = {key: inner for key, inner in element.items() if key != "name"}
                yield from _walk(f"{name or 'samples'}[{_spellable(label)}]", rest, is_in_list, depth + 1)
            else:
                yield from _walk(name, element, True, depth + 1)
    elif isinstance(node, dict) and node.keys() == {"value", "unit"}:
        for _, item, is_sample in _walk(name, node["value"], is_in_list, depth + 1):
            yield name, item if item is _NO_SAMPLE else f"{item} {node['unit']}", is_sample
    elif isinstance(node, dict):
        for key, inner in node.items():
            yield from _walk(f"{name}.{_spellable(key)}".removeprefix("."), inner, is_in_list, depth + 1)
    else:
        yield name, node, is_in_list


def _spellable(name: str) -> str:
    return re.sub(r"[^\w./-]+", "_", name.strip())
