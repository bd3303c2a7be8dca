"""Gathers named figures that arrive bit by bit, in a bounded amount of memory."""

from collections.abc import Collection, Mapping

from hilbench.errors import InputError
from hilbench.measurement.latency import Latency
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.own.figures import Given, gather, samples_of, unusable, vetted
from hilbench.measurement.own.sampling import joined

_MOST_NAMES = 1000


class FigureTally:
    def __init__(self, units: Mapping[str, str], skip_first: int, required: Collection[str]) -> None:
        self.unusable: dict[str, str] = {}
        """The names that no later item can mend, each with the reason."""
        self.units = units
        self._skip_first = skip_first
        self._required = required
        self._held: dict[str, Given] = {}
        """Every name, with its item for as long as that may be its only one."""
        self._skipped: dict[str, int] = {}
        self._samples: dict[str, Latency] = {}
        self._is_full = False

    def add(self, given: Mapping[str, Given]) -> None:
        for name, each in given.items():
            if name not in self._held and len(self._held) >= _MOST_NAMES and name not in self._required:
                self._is_full = True
            elif name not in self.unusable:
                held = self._held.setdefault(name, Given())
                held.items += each.items
                held.is_list |= each.is_list or len(held.items) > 1
                if held.is_list:
                    self._add_samples(name, held.items)
                    held.items = []

    def measurement(self, tool: str) -> Measurement:
        done = self._samples.keys() | self.unusable.keys()
        rest = gather(tool, {name: held for name, held in self._held.items() if name not in done}, self.units)
        distributions = rest.distributions | self._samples
        latency = distributions.pop("latency", rest.latency)
        full = f"only the first {_MOST_NAMES} names in the output were read"
        whole = rest.replace(
            latency=latency,
            distributions=distributions,
            unavailable=self.unusable | rest.unavailable,
            notes=(full,) if self._is_full else (),
        )
        return vetted(whole)

    def _add_samples(self, name: str, items: list[object]) -> None:
        skipped = self._skipped.get(name, 0)
        self._skipped[name] = min(skipped + len(items), self._skip_first)
        if not (items := items[self._skip_first - skipped :]):
            return
        earlier = self._samples.pop(name, None)
        try:
            later = samples_of(name, items, self.units.get(name, ""), earlier.unit if earlier else None)
        except InputError as error:
            self.unusable[name] = unusable(name, error)
        else:
            self._samples[name] = joined(earlier, later) if earlier else later
