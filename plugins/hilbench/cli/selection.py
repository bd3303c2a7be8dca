"""Chooses a budget entry from what `--where` says, which may be less than a test run knows."""

from collections.abc import Mapping
from dataclasses import dataclass

from hilbench.budget.files import BudgetFile, Entry
from hilbench.budget.where import BUILT_IN, CHOICES, TRUTH
from hilbench.errors import InputError
from hilbench.measurement.spelling import nearest, suggest


@dataclass(frozen=True)
class Selection:
    entry: Entry | None
    notes: tuple[str, ...]
    """Entries that might have applied in its place, or why there is none."""


def select(budgets: BudgetFile, test: str, where: Mapping[str, str]) -> Selection:
    entries = budgets.entries_of(test)
    if not entries:
        tests = dict.fromkeys(entry.test for entry in budgets.entries)
        remedy = suggest(test, tests) if tests else "the file is empty"
        return Selection(None, (f"{budgets.path} has no entry for {test!r}; {remedy}",))
    _check_keys(entries, where)
    context = {key: _value(key, text) for key, text in where.items()}
    notes = [
        f"{entry.origin} is for {entry.test}, so it was passed over; did you mean {test}?"
        for entry in budgets.near_misses(test)
    ]
    for entry in reversed(entries):
        if not all(
            c.matches(context[c.key]) or c.matches(where[c.key]) for c in entry.where if c.key in where
        ):
            continue
        missing = [c.key for c in entry.where if c.key not in where]
        if not missing:
            break
        wanted = " ".join(f"--where {key}=..." for key in missing)
        notes.append(f"passed over {entry.description} for lack of {wanted}")
    else:
        return Selection(None, (*notes, f"no entry for {test} in {budgets.path} matches"))
    return Selection(entry, (*notes, *_unheard_of(entries, context)))


def _check_keys(entries: list[Entry], where: Mapping[str, str]) -> None:
    """A parameter that was not given cannot be told from a mistyped key, so both are refused."""
    conditions = [condition for entry in entries for condition in entry.where]
    for condition in conditions:
        if condition.key not in (*BUILT_IN, *where):
            match = nearest(condition.key, (*BUILT_IN, *where))
            raise InputError(
                f"{condition.origin}: unknown where key {condition.key!r}; "
                + (f"did you mean {match!r}? If" if match else "if")
                + f" it is a parameter of the test, give --where {condition.key}=VALUE"
            )
    known = dict.fromkeys([*BUILT_IN, *(condition.key for condition in conditions)])
    for key in where:
        if key not in known:
            raise InputError(f"--where: no entry for this test has the key {key!r}; {suggest(key, known)}")


def _value(key: str, text: str) -> object:
    if key in CHOICES and text.lower() not in CHOICES[key]:
        raise InputError(f"--where: {key} is never {text!r}; {suggest(text, CHOICES[key])}")
    return TRUTH[text.lower()] if key == "virtual" or text.lower() in ("true", "false") else text


def _unheard_of(entries: list[Entry], context: Mapping[str, object]) -> list[str]:
    """A mistyped value leads to a general entry as surely as a missing one."""
    notes = []
    for key, value in context.items():
        conditions = [condition for entry in entries for condition in entry.where if condition.key == key]
        if conditions and key not in CHOICES and not any(c.matches(value) for c in conditions):
            named = ", ".join(dict.fromkeys(choice for c in conditions for choice in c.choices))
            notes.append(f"no entry names {key}={value}; the entries name {named}")
    return notes
