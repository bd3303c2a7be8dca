"""`board.find_highest` and `board.find_cheapest`, from their arguments to their record."""

import secrets
from collections.abc import Callable, Mapping
from functools import partial

from pydantic import JsonValue

from hilbench.board.board import Board
from hilbench.board.requests import CheapestRequest, HighestRequest, SearchRequest, Side
from hilbench.budget.judge import judge
from hilbench.budget.judgement import Judgement
from hilbench.budget.limit import Limit
from hilbench.errors import BudgetExceeded, InputError, InvalidMeasurement
from hilbench.experiment.listener import Listener, RawOutput
from hilbench.experiment.policy import Policy
from hilbench.experiment.repeating import strategies
from hilbench.experiment.repeating.parts import Collecting, PartPolicy, Parts, parse_limits, require_side
from hilbench.measurement.measurement import Search, Try
from hilbench.measurement.metrics import metric
from hilbench.measurement.names import parse_metric
from hilbench.measurement.quantity import Quantity
from hilbench.measurement.record import RECORDING, Record
from hilbench.workloads.base import Workload

_PREFIX = "search."


class Searcher:
    def __init__(
        self, board: Board, request: SearchRequest, policy: Policy, listener: Listener, collecting: Collecting
    ) -> None:
        self._request = request
        self._listener = listener
        self._entry = policy.entry(request.name)
        self._limits = self._limits_to_meet()
        of_parts = PartPolicy(policy, request.name, self._limits)
        self._parts = Parts(board, request.load, of_parts, listener, collecting)
        self._tries: list[Try] = []
        self._judged: list[tuple[Record, Judgement]] = []
        """The tries that were valid."""

    def highest(self, request: HighestRequest) -> tuple[Record, str | float]:
        """The winner's record, and its value as the function was given it."""
        __tracebackhide__ = True
        if not callable(request.trial):
            raise InputError(f"pass a function that takes the value to try, not {request.trial!r:.60}")
        scale = strategies.Scale.parse(request.between, request.precision)

        def meets(value: float) -> bool:
            __tracebackhide__ = True
            return self._try(str(scale.quantity(value)), partial(request.trial, scale.argument(value)))

        ends: list[JsonValue] = [str(scale.quantity(end)) for end in (scale.low, scale.high)]
        settings: dict[str, JsonValue] = {"between": ends, "precision": scale.precision}
        winner = strategies.highest(scale, meets)
        if winner is None:
            raise self._no_winner("board.find_highest", settings)
        figures = {"highest": scale.quantity(winner)}
        remark = ", the top of the range, so the true highest may be more" if winner == scale.high else ""
        return self._winner_record("board.find_highest", settings, figures, remark), scale.argument(winner)

    def cheapest(self, request: CheapestRequest) -> tuple[Record, str]:
        """The winner's record, and its name."""
        __tracebackhide__ = True
        variants, cost = _checked(request.variants), request.cost and parse_metric(request.cost).name
        names = list(variants)

        def meets(name: str) -> bool:
            __tracebackhide__ = True
            return self._try(name, variants[name], cost)

        def cost_of(name: str) -> float | None:
            __tracebackhide__ = True
            found = self._tries[-1].cost if meets(name) else None
            return None if found is None else float(found.exact)

        settings: dict[str, JsonValue] = {"variants": [*names], "cost": cost}
        winner = strategies.cheapest(names, cost_of) if cost else strategies.first(names, meets)
        if winner is None:
            raise self._no_winner("board.find_cheapest", settings)
        figures = {"position": Quantity(value=names.index(winner) + 1)}
        if (paid := self._tries[-1].cost) is not None:
            figures["cost"] = paid
        return self._winner_record("board.find_cheapest", settings, figures), winner

    def _limits_to_meet(self) -> list[Limit]:
        if self._request.meets:
            limits = parse_limits(self._request.meets, "meets")
            if stray := next(filter(_is_on_winner, limits), None):
                raise InputError(f"meets: {str(stray)!r} is about the winner; give it to budget.check")
            return limits
        if limits := [
            each for each in (self._entry.limits_in_force if self._entry else ()) if not _is_on_winner(each)
        ]:
            return limits
        raise InputError(
            "the search has no limit to meet; pass meets='lost == 0', or put one in budgets.yaml"
        )

    def _try(self, label: str, side: Side | Callable[[], Workload], cost: str | None = None) -> bool:
        __tracebackhide__ = True
        is_repeat = any(each.label == label for each in self._tries)
        title = f"{'Confirm' if is_repeat else 'Try'} {label}"
        try:
            record = self._parts.measure(title, side)
            judgement = self._judge(record)
            paid = metric(record.measurement, cost) if cost and judgement.verdict == "pass" else None
        except InvalidMeasurement as error:
            if type(error) is not InvalidMeasurement:  # a crash, or a fault of the lab
                raise
            self._tries.append(Try(label=label, verdict="invalid", detail=" ".join(str(error).splitlines())))
            if not self._request.reject_invalid:
                advice = "if such a try only shows that too much was asked, pass reject_invalid=True"
                self._listener.dismissed(error, keep_record=True)
                raise InvalidMeasurement(
                    self._with_tries(f"the search ended at an invalid try; {advice}")
                ) from None
            self._listener.dismissed(error, keep_record=False)
            return False
        self._require_like_cost(paid)
        telling = [finding for finding in judgement.findings if finding.verdict == judgement.verdict]
        detail = "; ".join(f"{each.metric} is {each.shown}, limit {each.condition}" for each in telling)
        self._tries.append(Try(label=label, verdict=judgement.verdict, detail=detail, cost=paid))
        self._judged.append((record, judgement))
        return judgement.verdict == "pass"

    def _judge(self, record: Record) -> Judgement:
        """Raises InvalidMeasurement for a try that cannot answer its limits."""
        measurement, entry = record.measurement, None if self._request.meets else self._entry
        if entry is not None:
            measurement = entry.with_requirements(measurement)
        judgement = judge(measurement, self._limits, bound=entry is not None and entry.bound)
        if isinstance(error := judgement.error(), InvalidMeasurement):
            raise error
        return judgement

    def _require_like_cost(self, paid: Quantity | None) -> None:
        for other in self._tries:
            if paid is not None and other.cost is not None and other.cost.dimension is not paid.dimension:
                raise InputError(f"the costs {other.cost} and {paid} do not compare; give both one unit")

    def _with_tries(self, headline: str) -> str:
        return "\n".join([headline, *(f"tried {each}" for each in self._tries)])

    def _winner_record(
        self, kind: str, settings: dict[str, JsonValue], figures: Mapping[str, Quantity], remark: str = ""
    ) -> Record:
        winner, measurement = self._tries[-1].label, self._judged[-1][0].measurement
        rejected = (f"rejected {each}" for each in self._tries if each.verdict != "pass")
        headline = f"the winner is {winner}{remark}; confirmed by the last of {len(self._tries)} tries"
        values = {_PREFIX + name: value for name, value in figures.items()}
        return self._publish(
            kind,
            settings,
            values={**measurement.values, **values},
            notes=(headline, *rejected, *measurement.notes),
            search=Search(tries=tuple(self._tries), winner=winner),
        )

    def _no_winner(self, kind: str, settings: dict[str, JsonValue]) -> BudgetExceeded | InvalidMeasurement:
        """A fail, unless an invalid try might have met the limits."""
        if self._judged:
            record = self._publish(kind, settings, search=Search(tries=tuple(self._tries)))
            self._listener.judged(self._judged[-1][1].model_copy(update={"records": (record.id,)}))
        if any(each.verdict == "invalid" for each in self._tries):
            return InvalidMeasurement(self._with_tries("the search found no winner among its valid tries"))
        return BudgetExceeded(self._with_tries("the search found nothing that meets its limits twice"))

    def _publish(self, kind: str, settings: dict[str, JsonValue], **fields: object) -> Record:
        """The last valid try's record. Its settings are the search's, so any winner continues one history."""
        first, last = self._judged[0][0], self._judged[-1][0]
        setup = first.model_dump(mode="json", include={"workload", "settings", "loads"})
        meets: list[JsonValue] = [str(limit) for limit in self._limits]
        record = last.model_copy(
            update={
                "id": secrets.token_hex(16),
                "name": self._request.name,
                "workload": RECORDING if last.is_recorded else kind,
                "settings": {**settings, "meets": meets, "first_try": setup},
                "loads": (),
                "defaults": tuple(f"settings.first_try.{path}" for path in first.defaults or ()),
                "measurement": last.measurement.replace(**fields),
            }
        )
        self._listener.recorded(record, RawOutput())
        return record


def _is_on_winner(limit: Limit) -> bool:
    return limit.metric.name.startswith(_PREFIX)


def _checked(variants: object) -> Mapping[str, Side]:
    if not isinstance(variants, Mapping) or not variants or not all(isinstance(n, str) for n in variants):
        raise InputError("give the variants by name, as in {'shm': workload, 'udp': other_workload}")
    for name, side in variants.items():
        require_side(f"the variant {name}", side)
    return variants
