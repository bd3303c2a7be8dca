"""How much output the host takes from a board at once. It holds all of that in memory."""

import os
from collections.abc import Mapping, Sequence

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement.quantity import Dimension, parse_quantity

VARIABLE = "HILBENCH_MAX_OUTPUT"
DEFAULT = "64 MiB"


class TooMuchOutput(InvalidMeasurement):
    """None of it is used. It is no fault of the board's or the link's, so nothing is tried again."""


class OversizedFiles(TooMuchOutput):
    sizes: Mapping[str, int]


def oversized_reply(command: str = "a command") -> TooMuchOutput:
    remedy = "send its output to a file and copy that with board.get"
    return TooMuchOutput(_refusal(f"{command} printed too much", remedy))


def oversized_files(sizes: Mapping[str, int], jobs: Sequence[str] = ()) -> OversizedFiles:
    """Each job's files are in the folder that has its number."""
    largest = max(sizes, key=sizes.__getitem__)
    folder, _, name = largest.partition("/")
    owner = {str(number): job for number, job in enumerate(jobs)}.get(folder)
    where = f"the {name} of {owner}" if owner else largest
    total, most = (f"{size / 2**20:.1f} MiB" for size in (sum(sizes.values()), sizes[largest]))
    remedy = "have the program print less, send what is not needed to /dev/null"
    error = OversizedFiles(_refusal(f"the output is {total}, with {most} in {where}", remedy))
    error.sizes = sizes
    return error


def most_bytes() -> int:
    try:
        size = parse_quantity(_setting(), Dimension.SIZE)
    except InputError as error:
        raise InputError(f"{VARIABLE}: {error}") from None
    if not 2**20 <= size.exact <= 2**40:
        raise InputError(f"{VARIABLE} must be from 1 MiB to 1 TiB, not {size}")
    return int(size.exact)


def _refusal(what: str, remedy: str) -> str:
    return f"{what}, and the limit is {_setting()}; {remedy}, or raise the limit with {VARIABLE}"


def _setting() -> str:
    return os.environ.get(VARIABLE) or DEFAULT
