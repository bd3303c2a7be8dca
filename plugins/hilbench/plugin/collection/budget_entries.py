"""Finds the budget file's entry for a test's measurement."""

from collections.abc import Collection
from pathlib import Path

import pytest

from hilbench.budget.files import BudgetFile, Entry, find_budget_file, names_of
from hilbench.errors import InputError
from hilbench.measurement.record import Fingerprint
from hilbench.measurement.spelling import nearest
from hilbench.plugin import slips
from hilbench.plugin.collection import where_slips
from hilbench.plugin.collection.known_tests import defined_under
from hilbench.plugin.collection.selection import parameters, qualified_name

_FILES = pytest.StashKey[dict[Path, BudgetFile]]()
_FOUND = pytest.StashKey[dict[object, tuple[Entry | None, list[str]]]]()
_ORPHANS = pytest.StashKey[dict[Path, set[str]]]()


def find_entry(
    item: pytest.Item, board: Fingerprint, measurement: str | None, warnings: list[str]
) -> Entry | None:
    """Raises InputError for a slip that is sure, and adds the others to `warnings`."""
    path = find_budget_file(item.path.parent)
    if path is None:
        return None
    loaded = item.config.stash.setdefault(_FILES, {})
    if path not in loaded:
        loaded[path] = BudgetFile.load(path)
    budgets, test, context = loaded[path], qualified_name(item), _context(item, board, measurement)
    # Each measurement asks several times, and the search for slips takes long in a large file.
    found, key = (
        item.stash.setdefault(_FOUND, {}),
        (path, board.name, board.model, board.os, board.virtual, measurement),
    )
    if key not in found:
        _refuse_mistyped_names(item, budgets)
        entry, known = budgets.entry_for(test, context), len(warnings)
        where_slips.check_values(item, budgets.entries_of(test), context, warnings)
        found[key] = entry, warnings[known:]
        return entry
    entry, complaints = found[key]
    warnings += complaints
    return entry


def measurement_slips(item: pytest.Item, names: Collection[str]) -> list[str]:
    """Once the test has ended, and its measurements' names are known."""
    files = item.config.stash.get(_FILES, {})
    above = (budgets for path, budgets in files.items() if item.path.is_relative_to(path.parent))
    budgets = max(above, key=lambda each: len(each.path.parts), default=None)
    entries = budgets.entries_of(qualified_name(item)) if budgets else []
    return list(where_slips.measurement_slips(item, entries, names))


def explain_absence(item: pytest.Item, board: Fingerprint, measurement: str | None) -> str:
    path = find_budget_file(item.path.parent)
    if path is None:
        found = f"there is no budgets.yaml at or above {item.path.parent}"
    else:
        context = _context(item, board, measurement)
        where = ", ".join(f"{key}={value}" for key, value in context.items() if value is not None)
        found = f"{path} has no entry for it that matches {where}"
    return (
        f"no limit for {qualified_name(item)}: {found}; add an entry, pass limits to budget.check,"
        " or use --hil-measure-only to see the figures first"
    )


def _refuse_mistyped_names(item: pytest.Item, budgets: BudgetFile) -> None:
    """A strict entry under a mistyped name would leave a laxer one to apply."""
    test, orphans = qualified_name(item), _orphans(item, budgets)
    for entry in budgets.near_misses(test) if orphans else ():
        if entry.test in orphans and nearest(entry.test, _collected(item, budgets)) in names_of(test):
            raise InputError(f"{_no_such_test(entry)}; did you mean {test!r}?")


def _orphans(item: pytest.Item, budgets: BudgetFile) -> set[str]:
    """The names in the file that no test has. The first call warns of them."""
    known = item.config.stash.setdefault(_ORPHANS, {})
    if budgets.path not in known:
        uncollected = {entry.test for entry in budgets.entries} - _collected(item, budgets)
        known[budgets.path] = uncollected - defined_under(budgets.path.parent, uncollected)
        for entry in budgets.entries:
            if entry.test in known[budgets.path]:
                remedy = "if the test was renamed or moved, do the same with this entry; otherwise remove it"
                slips.warn(item.config, f"{_no_such_test(entry)}; {remedy}")
    return known[budgets.path]


def _collected(item: pytest.Item, budgets: BudgetFile) -> set[str]:
    served = (each for each in item.session.items if each.path.is_relative_to(budgets.path.parent))
    return {name for each in served for name in names_of(qualified_name(each))}


def _no_such_test(entry: Entry) -> str:
    return f"{entry.origin}: no test that uses this file is named {entry.test!r}"


def _context(item: pytest.Item, board: Fingerprint, measurement: str | None) -> dict[str, object]:
    known = {
        "model": board.model,
        "os": board.os,
        "length": item.config.getoption("hil_length"),
        "virtual": board.virtual,
        "measurement": measurement,
    }
    # A parameter that shares a name with one of these is what its test's author means by it.
    return {**known, **parameters(item), "board": board.name}
