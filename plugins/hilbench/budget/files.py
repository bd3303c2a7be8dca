"""Budget files: which limits apply to which test, and where."""

import gc
import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from hilbench.budget.judgement import Judgement
from hilbench.budget.limit import Limit, parse_limit
from hilbench.budget.min_change import MinChanges, parse_min_changes
from hilbench.budget.nodes import Document
from hilbench.budget.waivers import Waiver, read_waivers
from hilbench.budget.where import CHOICES, TRUTH, Condition
from hilbench.errors import InputError
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.spelling import nearness_to, suggest

FILE_NAME = "budgets.yaml"
_KEYS = ("test", "where", "limits", "bound", "fallback", "min_change", "require", "waivers")
_LIST_SIGN = re.compile("[,，、：]")
_PREFIX = re.compile("^(test_|Test)")


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """A large file makes many objects and no garbage. Looking for some would take a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@dataclass(frozen=True)
class Entry:
    test: str
    where: tuple[Condition, ...]
    limits: tuple[Limit, ...]
    origin: str
    bound: bool = False
    """The 95 % bound of each share and percentile must hold, not just the observed value."""
    fallback: bool = False
    """A general entry, not tuned to a board."""
    min_change: MinChanges = field(default_factory=dict, hash=False)
    require: tuple[str, ...] = ()
    """Checks that must have been observed."""
    waivers: tuple[Waiver, ...] = ()

    @property
    def limits_in_force(self) -> list[Limit]:
        """What fails the run today: a waiver's ceiling stands in for the limits that it covers."""
        waivers = [waiver for waiver in self.waivers if not waiver.has_ended]
        kept = [limit for limit in self.limits if not any(limit in waiver.covers for waiver in waivers)]
        return [*kept, *(waiver.ceiling for waiver in waivers)]

    def with_waivers(self, judgement: Judgement, measurement: Measurement, bound: bool) -> Judgement:
        for waiver in self.waivers:
            judgement = waiver.applied_to(judgement, measurement, bound)
        return judgement

    def with_requirements(self, measurement: Measurement) -> Measurement:
        """The measurement to judge: invalid, unless each required check was observed."""
        return measurement.with_checks(*measurement.unmet(self.require, self.origin))

    @property
    def description(self) -> str:
        return f"{self.origin} where {', '.join(map(str, self.where))}" if self.where else self.origin


@dataclass(frozen=True)
class BudgetFile:
    path: Path
    entries: tuple[Entry, ...]

    @classmethod
    @_without_garbage_collection()
    def load(cls, path: Path) -> "BudgetFile":
        """Checks every entry. Raises InputError with the file, the line and the cause."""
        document = Document(path)
        root = document.root
        if root is None or root.value == "":
            return cls(path, ())
        if not isinstance(root, yaml.SequenceNode):
            raise document.error(root, "a budget file is a list of entries; start each with '- test: NAME'")
        return cls(path, tuple(_entry(document, node) for node in root.value))

    def entries_of(self, test: str) -> list[Entry]:
        """`test` is `function` or `Class::function`."""
        names = names_of(test)
        return [entry for entry in self.entries if entry.test in names]

    def near_misses(self, test: str) -> list[Entry]:
        """The entries whose `test` may be this one's name, mistyped."""
        parts = [_slip_test(part) for part in reversed(test.split("::"))]
        near = {
            name
            for name in {entry.test for entry in self.entries}.difference(names_of(test))
            if all(is_slip(part) for is_slip, part in zip(parts, reversed(name.split("::")), strict=False))
        }
        return [entry for entry in self.entries if entry.test in near]

    def entry_for(self, test: str, context: Mapping[str, object]) -> Entry | None:
        """The last entry that matches. Raises InputError for a `where` key that the context lacks."""
        entries = self.entries_of(test)
        for condition in (condition for entry in entries for condition in entry.where):
            if condition.key not in context:
                raise InputError(
                    f"{condition.origin}: unknown where key {condition.key!r} for {test}; "
                    + suggest(condition.key, context)
                )
        matching = [entry for entry in entries if all(c.matches(context[c.key]) for c in entry.where)]
        return matching[-1] if matching else None


def names_of(test: str) -> list[str]:
    """What an entry may call the test. A method's bare name stands for that method in every class."""
    parts = test.split("::")
    return ["::".join(parts[start:]) for start in range(len(parts))]


def find_budget_file(folder: Path) -> Path | None:
    """The nearest one at or above the folder."""
    folder = folder.absolute()
    for candidate in (above / FILE_NAME for above in (folder, *folder.parents)):
        if candidate.exists() or candidate.is_symlink():  # a broken link must not give way to a laxer file
            return candidate
        if (misnamed := candidate.with_suffix(".yml")).exists():
            raise InputError(f"{misnamed} would be ignored; rename it to {FILE_NAME}")
    return None


def _slip_test(real: str) -> Callable[[str], bool]:
    # Every name has the prefix, which would make short ones look alike.
    is_near_bare, is_near = nearness_to(_PREFIX.sub("", real), 0.8), nearness_to(real, 0.9)
    return lambda name: is_near_bare(_PREFIX.sub("", name)) or is_near(name)


def _entry(document: Document, node: yaml.Node) -> Entry:
    fields = document.mapping(node, "an entry", _KEYS)
    for key in ("test", "limits"):
        if key not in fields:
            raise document.error(node, f"this entry has no {key!r}")
    test = document.text(fields["test"], "'test'")
    if not all(part.isidentifier() for part in test.split("::")):
        raise document.error(
            fields["test"],
            f"{test!r} is not a function's name; give the bare name or Class::name,"
            " and parameters in 'where'",
        )
    limits = _limits(document, fields["limits"])
    return Entry(
        test=test,
        where=_where(document, fields["where"]) if "where" in fields else (),
        limits=limits,
        origin=document.origin(node),
        bound=_flag(document, fields, "bound"),
        fallback=_flag(document, fields, "fallback"),
        min_change=_min_change(document, fields["min_change"], limits) if "min_change" in fields else {},
        require=_require(document, fields["require"]) if "require" in fields else (),
        waivers=read_waivers(document, fields["waivers"], limits) if "waivers" in fields else (),
    )


def _require(document: Document, node: yaml.Node) -> tuple[str, ...]:
    return tuple(" ".join(name.split()) for name in _texts(document, node, "a required check"))


def _texts(document: Document, node: yaml.Node, what: str) -> tuple[str, ...]:
    """One value, or a list of them."""
    texts = tuple(document.text(item, what) for item in document.items(node))
    for item, text in zip(document.items(node), texts, strict=True):
        if not getattr(item, "style", None) and _LIST_SIGN.search(text):
            raise document.error(item, f"{text!r} is one value; write a list as [a, b], or quote it")
    return texts


def _min_change(document: Document, node: yaml.Node, limits: tuple[Limit, ...]) -> MinChanges:
    setting: object
    if isinstance(node, yaml.MappingNode):
        pairs = document.mapping(node, "'min_change'").items()
        setting = {name: document.text(value, f"the least change of {name}") for name, value in pairs}
    else:
        setting = document.text(node, "'min_change'")
    try:
        return parse_min_changes(setting, (limit.metric.name for limit in limits))
    except InputError as error:
        raise document.error(node, f"in 'min_change': {error}") from None


def _limits(document: Document, node: yaml.Node) -> tuple[Limit, ...]:
    items = document.items(node)
    if not node.value:
        raise document.error(node, "'limits' is empty, which would check nothing; give at least one limit")
    texts = [document.text(item, "a limit") for item in items]
    for item, text, following in zip(items, texts, texts[1:], strict=False):
        if text[-1].isdigit() and "0" <= following[0] <= "9":
            raise document.error(
                item, f"a comma splits '{text},{following}'; write a decimal point and no separators"
            )
    return tuple(parse_limit(text, document.origin(item)) for item, text in zip(items, texts, strict=True))


def _where(document: Document, node: yaml.Node) -> tuple[Condition, ...]:
    conditions = []
    for key, value in document.mapping(node, "'where'").items():
        choices = _texts(document, value, f"the value of {key!r}")
        if not choices:
            raise document.error(value, f"the list for {key!r} is empty, so the entry would never apply")
        for choice in choices:
            if key in CHOICES and choice.lower() not in CHOICES[key]:
                raise document.error(value, f"{key} is never {choice!r}; {suggest(choice, CHOICES[key])}")
        conditions.append(Condition(key, choices, document.origin(value)))
    return tuple(conditions)


def _flag(document: Document, fields: Mapping[str, yaml.Node], key: str) -> bool:
    if key not in fields:
        return False
    text = document.text(fields[key], repr(key))
    if text.lower() not in TRUTH:
        raise document.error(fields[key], f"{key!r} is true or false, not {text!r}")
    return TRUTH[text.lower()]
