"""A broken limit on a boot names the stage that took the time."""

import pytest

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Quantity

BOOTS = [
    {"loader": 1, "kernel": 5, "login": 7, "ready": 8},
    {"loader": 1, "kernel": 3, "login": 6, "ready": 16},
]


def message(metric, boots=BOOTS):
    values = {f"boot[{n}].{stage}": at for n, boot in enumerate(boots) for stage, at in boot.items()}
    values = {name: Quantity(value=at, unit="s") for name, at in ({metric: 5} | values).items()}
    (finding,) = judge(
        Measurement(tool="boot", values=values), [parse_limit(f"{metric} < 0.5 s", "here")]
    ).findings
    return finding.message


@pytest.mark.parametrize(
    ("metric", "stage"),
    [
        ("boot.ready", "boot.login to boot.ready, took 10 s"),
        ("boot.ready.min", "boot.loader to boot.kernel, took 4 s"),
        ("boot.ready.mean", "boot.login to boot.ready, took 5.5 s"),
        ("boot.login.max", "boot.loader to boot.kernel, took 4 s"),
        ("boot[1].login", "boot.kernel to boot.login, took 3 s"),
    ],
)
def test_the_stage_is_from_the_boot_that_gave_the_figure(metric, stage):
    assert f"; the longest stage, from {stage} (here)" in message(metric)


def test_a_figure_of_one_stage_names_none():
    assert "stage" not in message("boot.loader")
    assert "stage" not in message("boot.login", [{"login": 7, "ready": 8}])
    assert "stage" not in message("boot.login", [])
