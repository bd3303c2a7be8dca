"""A judged test as JUnit properties."""

from hilbench.measurement.metrics import all_metrics
from hilbench.report.judged_test import JudgedTest
from hilbench.report.unobserved import WORD, unobserved_in

PREFIX = "hilbench."


def properties(judged: JudgedTest) -> list[tuple[str, str]]:
    found = [
        ("verdict", judged.verdict),
        ("board", judged.board or ""),
        ("virtual", str(judged.virtual).lower()),
    ]
    found += [("waived", "true")] if judged.waived else []
    found += [("category", judged.category.lower())] if judged.category else []
    found += [("note", text) for text in (*judged.caveats, *judged.notes)]
    found += [("unobserved", f"{WORD}: {line}") for line in unobserved_in(judged)]
    for record in judged.records:
        prefix = f"{record.name}." if record.name else ""
        if not record.measurement.faults:
            metrics = all_metrics(record.measurement)
            found += [(prefix + name, str(value)) for name, value in metrics.items() if "[" not in name]
        for judgement in judged.judgements_of(record):
            found += [(f"{prefix}budget", judgement.entry)] if judgement.entry else []
            found += [(f"{prefix}limit", f"{f.label}: {f.message}") for f in judgement.findings]
            found += [(f"{prefix}history", f"{d.status}: {d.message}") for d in judgement.drifts]
    return [(PREFIX + name, value) for name, value in found]
