"""Limits: `METRIC OP QUANTITY`, or `METRIC OP [NAME:]METRIC` with a factor. Parsed, never evaluated."""

import re
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import lru_cache

from hilbench.errors import InputError
from hilbench.measurement.catalogue import some_tool_gives
from hilbench.measurement.names import Metric, may_be_negative, parse_metric
from hilbench.measurement.quantity import NUMBER, Dimension, Quantity, parse_quantity
from hilbench.measurement.spelling import plain
from hilbench.measurement.units import counts_operations

MAX_LENGTH = 500
_OPERATORS = ("<", "<=", ">", ">=", "==")
_LIMIT = re.compile(r"((?:[^<>=!()]|\((?:[^()]|\([^()]*\))*\))+)([<>=!](?: ?[<>=])*)(.*)")
_FIXED = re.compile(r"(.*[<>=] ?)([0-9]{1,15}(?:\.[0-9]{1,15})?)( ?[A-Za-z/%]{0,20})")
_RELATIVE = re.compile(
    rf"(?:(?P<before>{NUMBER}) ?\* ?)?(?:(?P<name>\w[\w.-]*) ?: ?)?"
    rf"(?P<metric>.+?)(?: ?(?P<sign>[*/]) ?(?P<after>{NUMBER}))?"
)


@dataclass(frozen=True)
class Relative:
    """A multiple of another figure."""

    baseline: str | None
    """The measurement that has it. None for the same one."""
    metric: Metric
    factor: Fraction
    in_full: str


@dataclass(frozen=True)
class Limit:
    metric: Metric
    operator: str
    target: Quantity | Relative
    origin: str
    """Where it was written: `budgets.yaml:7`."""

    @property
    def baseline(self) -> str | None:
        """The name of the other measurement that a relative limit needs."""
        return self.target.baseline if isinstance(self.target, Relative) else None

    @property
    def condition(self) -> str:
        return f"{self.operator} {self.target.in_full}"

    def __str__(self) -> str:
        return f"{self.metric.name} {self.condition}"


def parse_limit(text: str, origin: str) -> Limit:
    """Raises InputError, which names the origin."""
    if not isinstance(text, str):
        raise InputError(f"{origin}: a limit is a text such as 'latency.max < 70 us', not {text!r:.60}")
    if len(text) > MAX_LENGTH:
        raise InputError(f"{origin}: the limit {text[:30]!r}... is longer than {MAX_LENGTH} characters")
    try:
        tidy = plain(text)
        return _of_known_form(tidy, origin) or _parse(tidy, origin)
    except InputError as error:
        raise InputError(f"{origin}: in the limit {text!r}: {error}") from None


def bad_limit(limit: Limit, cause: InputError) -> InputError:
    """For a mistake that only the measurement brings to light."""
    return InputError(f"{limit.origin}: in the limit {str(limit)!r}: {cause}")


def _of_known_form(text: str, origin: str) -> Limit | None:
    """Most limits of a large budget file differ only in their number, so the rest is parsed once."""
    match = _FIXED.fullmatch(text)
    form = match and _form(match[1], match[3])
    if not (match and form and isinstance(form.target, Quantity)):
        return None
    quantity = Quantity(value=float(match[2]) if "." in match[2] else int(match[2]), unit=form.target.unit)
    if form.metric.statistic == "share":
        _check_share(form.operator, quantity)
    return Limit(form.metric, form.operator, quantity, origin)


@lru_cache(maxsize=1024)
def _form(before: str, after: str) -> Limit | None:
    try:
        return _parse(f"{before}1{after}", "")
    except InputError:
        return None


def _parse(text: str, origin: str) -> Limit:
    match = _LIMIT.fullmatch(text)
    if match is None or not match[3].strip():
        raise InputError("write a metric, a comparison and a quantity, as in 'latency.max < 70 us'")
    operator, right = match[2].replace(" ", ""), match[3].strip()
    if operator not in _OPERATORS:
        raise InputError(f"{operator!r} is not a comparison; use one of {', '.join(_OPERATORS)}")
    if re.search("[<>=]", re.sub(r"\([^()]*\)", "", right)):
        raise InputError("a limit has one comparison; write each as a limit of its own")
    metric = parse_metric(match[1])
    if ":" in right or _names_a_metric(right, metric):
        return Limit(metric, operator, _relative(right, metric), origin)
    quantity = parse_quantity(right, _dimension(metric, right), signed=may_be_negative(metric.name))
    if metric.statistic == "share":
        _check_share(operator, quantity)
    return Limit(metric, operator, quantity, origin)


def _names_a_metric(text: str, subject: Metric) -> bool:
    """A lone word beside one of our metrics is more likely a slip, which is best told before the run."""
    match = _RELATIVE.fullmatch(text)
    if match is None or not match["metric"][0].isalpha():
        return False
    name = match["metric"]
    is_one = re.fullmatch(r"share ?\(.*\)|[^\s()]+", name) and not re.search("[*+,]", name.partition("[")[0])
    return bool(is_one and (re.search(r"[.\[(]", name) or some_tool_gives(name) or not subject.dimension))


def _dimension(metric: Metric, text: str) -> Dimension | None:
    with suppress(InputError):
        if metric.name == "throughput" and counts_operations(parse_quantity(text).unit):
            return Dimension.FREQUENCY
    return metric.dimension


def _check_share(operator: str, quantity: Quantity) -> None:
    if quantity.exact > 1:
        raise InputError("a share is at most 100 %")
    if quantity.exact == {"<": 0, ">": 1}.get(operator):
        raise InputError(f"no share is {operator} {quantity}; write == {quantity}")


def _relative(text: str, subject: Metric) -> Relative:
    match = _RELATIVE.fullmatch(text)
    if match is None or re.search(r"[*+,]| /| -", re.sub(r"\(.*\)|\[.*\]", "", match["metric"])):
        raise InputError("write a relative limit as in 'copy:latency.mean / 10' or '1.2 * copy:cpu'")
    before, after = Fraction(match["before"] or 1), Fraction(match["after"] or 1)
    if not all(Fraction(1, 10**12) <= factor <= 10**12 for factor in (before, after)):
        raise InputError("a factor must lie between 1e-12 and 1e12")
    metric = parse_metric(match["metric"])
    if subject.changed or metric.changed:
        raise InputError("a change is held to a percentage, as in 'change(latency.mean) < 5 %'")
    require_same(subject.name, subject.dimension, metric.name, metric.dimension)
    if not match["name"] and metric == subject:
        raise InputError(f"{metric.name} is compared with itself; name another metric, or NAME:{metric.name}")
    tidied = f"{match['name']}:{metric.name}" if match["name"] else metric.name
    if match["before"]:
        tidied = f"{match['before']} * {tidied}"
    if match["after"]:
        tidied = f"{tidied} {match['sign']} {match['after']}"
    return Relative(match["name"], metric, before / after if match["sign"] == "/" else before * after, tidied)


def require_same(name: str, kind: Dimension | None, other: str, other_kind: Dimension | None) -> None:
    if kind and other_kind and kind is not other_kind:
        raise InputError(f"{name} is {kind.value}, but {other} is {other_kind.value}")
