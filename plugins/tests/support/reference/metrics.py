"""The page of metrics. Their meanings are in metrics.yaml, which tests compare with the readers."""

import re
from functools import cache
from pathlib import Path

import yaml

from support.reference.markdown import code, table, wrapped

_STATISTIC = r"\.(min|mean|max|count|p[\d.]+)"


@cache
def groups():
    return yaml.safe_load(Path(__file__).with_name("metrics.yaml").read_text(encoding="utf-8"))


def names_in(row):
    return row[0].split(", ")


def unit_of(name, group):
    """The kind of unit that a group of the page gives for a metric. None if the group lacks the metric."""
    for row in group["metrics"]:
        for listed in names_in(row):
            pattern = re.sub(r"(?<=\\\[)N(?=\\\])", r"\\d+", re.escape(listed.removesuffix(".*")))
            pattern = re.sub(r"[A-Z]{2,}", ".+", pattern)
            if re.fullmatch(pattern + (_STATISTIC if listed.endswith(".*") else ""), name):
                return "count" if listed.endswith(".*") and name.endswith(".count") else row[1]
    return None


def parts():
    yield "# Metrics"
    yield wrapped(
        """Look up the names that a [limit](../budgets.md) can use here, by workload or tool. To see the
        metrics of your own test, run it with `--hil-measure-only`. For a [saved log](../saved-logs.md), run
        `hilbench show`. [Formats](../formats.md) says which outputs are read and which are refused."""
    )
    yield wrapped(
        """A name that ends in `.*` has samples. In place of `*`, write `min`, `mean`, `max`, `count` or a
        percentile such as `p99.9`. Such a name also has shares, as in `share(latency >= 70 us)`. A word in
        capitals stands for a name of yours, and `N` for a number that counts from 0."""
    )
    yield wrapped(
        """"Unit" gives the kind of unit that a limit needs: a time such as `us`, a size such as `MiB`, a data
        rate such as `Mbit/s`, a frequency such as `Hz`, or a ratio in `%`. A count has no unit."""
    )
    for group in groups():
        yield f"## {group['title']}"
        sources = [("Workloads", group.get("workloads")), ("Saved logs", group.get("tools"))]
        lines = [f"{label}: {', '.join(map(code, names))}." for label, names in sources if names]
        yield wrapped(" ".join([*lines, group["text"]]))
        rows = [(", ".join(map(code, names_in(row))), *row[1:]) for row in group["metrics"]]
        yield table(["Metric", "Unit", "Meaning"], rows)
        if "invalid" in group:
            yield "A limit on one of these figures is invalid, and the message gives the reason:"
            yield table(["Figure", "Why", "Use instead"], group["invalid"])
