"""An account as JUnit properties."""

from hilbench.measurement.metrics import all_metrics
from hilbench.report.account import Account
from hilbench.report.unobserved import WORD, unobserved_in

PREFIX = "hilbench."


def properties(account: Account) -> list[tuple[str, str]]:
    found = [
        ("verdict", account.verdict),
        ("board", account.board or ""),
        ("virtual", str(account.virtual).lower()),
    ]
    found += [("category", account.category.lower())] if account.category else []
    found += [("note", text) for text in (*account.caveats, *account.notes)]
    found += [("unobserved", f"{WORD}: {line}") for line in unobserved_in(account)]
    for record in account.records:
        prefix = f"{record.name}." if record.name else ""
        if not record.measurement.faults:
            metrics = all_metrics(record.measurement)
            found += [(prefix + name, str(value)) for name, value in metrics.items() if "[" not in name]
        for judgement in account.judgements_of(record):
            found += [(f"{prefix}budget", judgement.entry)] if judgement.entry else []
            found += [(f"{prefix}limit", f"{f.verdict}: {f.message}") for f in judgement.findings]
            found += [(f"{prefix}history", f"{d.status}: {d.message}") for d in judgement.drifts]
    return [(PREFIX + name, value) for name, value in found]
