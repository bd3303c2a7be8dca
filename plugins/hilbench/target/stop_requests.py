"""Counts the requests to stop. After one, no board is waited for that does not answer at once."""

_count = 0


def note() -> None:
    global _count
    _count += 1


def count() -> int:
    return _count
