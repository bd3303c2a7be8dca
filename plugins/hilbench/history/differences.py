"""What was not the same in two measurements, apart from their figures."""

from collections.abc import Iterator, Mapping

from hilbench.budget.judgement import Difference
from hilbench.measurement.record import Fingerprint, Record

# These differ in any two runs, and would bury what matters.
_FLEETING = {"name", "boot_id", "frequencies_khz", "temperatures_celsius"}
_NAMES = {
    "place": "board",
    "os": "system",
    "command_line": "kernel command line",
    "realtime": "PREEMPT_RT",
    "governors": "governor",
    "tools": "tool",
}
_WARMER_BY = 10


def differences(before: Record, after: Record) -> list[Difference]:
    """Between the fingerprints of board and peers, then between the settings."""
    old, new = dict(_facts(before)), dict(_facts(after))
    found = [
        Difference(name=name, before=old.get(name, ""), after=new.get(name, ""))
        for name in {**old, **new}
        if old.get(name, "") != new.get(name, "")
    ]
    return found + _conditions(before.board, after.board)


def _facts(record: Record) -> Iterator[tuple[str, str]]:
    for prefix, board in (("", record.board), *(("peer ", peer) for peer in record.peers)):
        facts = board.model_dump(exclude=_FLEETING) | {
            "place": board.place or board.name,
            "memory": f"{board.memory / 2**30:.2g} GiB",  # the kernel's share varies from boot to boot
        }
        for name, value in facts.items():
            yield from _flatten(prefix + _NAMES.get(name, name), value)
    yield "workload", record.workload
    if search := record.measurement.search:
        yield "winner", search.winner or ""
    yield from _flatten("setting", record.settings)
    for number, load in enumerate(record.loads, 1):
        yield from _flatten("load" if number == 1 else f"load {number}", load)


def _flatten(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, Mapping) and set(value) == {"value", "unit"}:
        yield name, f"{value['value']} {value['unit']}".strip()
    elif isinstance(value, Mapping):
        for key, inner in value.items():
            yield from _flatten(f"{name} {key}", inner)
    elif isinstance(value, list | tuple):
        yield name, ", ".join(map(str, value))
    elif isinstance(value, bool):
        yield name, "yes" if value else "no"
    elif value is not None:
        yield name, str(value)


def _conditions(before: Fingerprint, after: Fingerprint) -> list[Difference]:
    """Clocks and temperatures, where they differ by more than they usually do."""
    found = []
    for name, (_, old) in before.frequencies_khz.items():
        new = after.frequencies_khz.get(name, (old, old))[1]
        if abs(new - old) > old / 20:
            found.append((f"top frequency {name}", f"{old / 1000:g} MHz", f"{new / 1000:g} MHz"))
    for name, (_, cooler) in before.temperatures_celsius.items():
        warmer = after.temperatures_celsius.get(name, (cooler, cooler))[1]
        if abs(warmer - cooler) >= _WARMER_BY:
            found.append((f"top temperature {name}", f"{cooler:.0f} C", f"{warmer:.0f} C"))
    return [Difference(name=name, before=old, after=new) for name, old, new in found]
