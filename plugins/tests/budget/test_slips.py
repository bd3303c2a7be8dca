"""Which names are slips, and what limits in a test's code hide of an entry."""

import pytest

from hilbench import InputError
from hilbench.budget.files import BudgetFile
from hilbench.budget.inline import InlineCheck
from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.budget.slips import is_respelling, meant_by
from hilbench.measurement.measurement import Check, Measurement, Unobserved
from hilbench.measurement.quantity import Quantity

BUSY = Measurement(tool="top", values={"cpu": Quantity(value=5, unit="%")})


def budgets(folder, text):
    (folder / "budgets.yaml").write_text(text)
    return BudgetFile.load(folder / "budgets.yaml")


@pytest.mark.parametrize(
    ("written", "real", "is_sure"),
    [
        ("rdk_x5", "rdk-x5", True),
        ("Bench 2", "bench-2", True),
        ("rk3658", "rk3568", False),
        ("rk356", "rk3568", False),
        ("kr3568", "rk3568", False),
        ("rk35b8", "rk3568", False),
        ("bench-02", "bench-2", False),
        ("bench-l", "bench-1", False),
        ("virtaul-1", "virtual-1", False),
        ("oee-r", "oee-rt", False),
        ("cyclondds", "cyclonedds", False),
    ],
)
def test_a_slip_is_traced_to_its_name(written, real, is_sure):
    assert meant_by(written, ["other", real]) == real
    assert is_respelling(written, real) is is_sure


@pytest.mark.parametrize(
    "names",
    [
        ("rk3568", "rk3588"),
        ("rk3588", "rk3588s"),
        ("virtual-1", "virtual-2"),
        ("virtual-1", "virtual-10"),
        ("virtual-12", "virtual-21"),
        ("rack-1-11", "rack-11-1"),
        ("rig-a", "rig-b"),
        ("oee", "oee-rt"),
        ("gpu", "npu"),
        ("loaded", "unloaded"),
        ("ubuntu-22.04", "ubuntu-24.04"),
    ],
)
def test_siblings_are_not_slips(names):
    assert (meant_by(names[0], names[1:]), meant_by(names[1], names[:1])) == (None, None)


@pytest.mark.parametrize(
    ("inline", "filed", "is_hidden"),
    [
        ("cpu < 20 %", "cpu < 10 %", True),
        ("cpu <= 10 %", "cpu < 10 %", True),
        ("cpu > 1 %", "cpu < 10 %", True),
        ("cpu > 1 %", "cpu > 2 %", True),
        ("cpu < 9 %", "cpu == 9 %", True),
        ("cpu < 5 %", "rss.max < 1 MiB", True),
        ("cpu < 5 %", "cpu < idle:cpu", True),
        ("cpu < 10 %", "cpu <= 10 %", False),
        ("cpu < 5 %", "cpu < 10 %", False),
        ("cpu == 5 %", "cpu > 2 %", False),
        ("cpu < idle:cpu", "cpu < idle:cpu", False),
        ("latency.max < 70 us", "latency.max < 0.07 ms", False),
    ],
)
def test_inline_limits_hide_only_what_they_do_not_imply(tmp_path, inline, filed, is_hidden):
    (entry,) = budgets(tmp_path, f"- test: test_it\n  limits: {filed}").entries
    warning = InlineCheck(BUSY, entry, [parse_limit(inline, "here")], False).warning(entry_is_used=False)
    assert (warning is not None) is is_hidden


def test_a_class_has_its_own_entries_and_shares_those_of_the_bare_name(tmp_path):
    names = ["test_it", "TestFast::test_it", "TestOuter::TestSlow::test_it"]
    file = budgets(tmp_path, "".join(f"- test: {name}\n  limits: cpu < 1 %\n" for name in names))
    asked = ["test_it", "TestFast::test_it", "TestSlow::test_it", "TestOuter::TestSlow::test_it"]
    assert [file.entry_for(test, {}).test for test in asked] == [names[0], names[1], names[0], names[2]]


@pytest.mark.parametrize(
    ("checks", "fault"),
    [
        ([Check(name="no throttling", passed=True, detail="cool")], None),
        ([Unobserved(name="no throttling", detail="there is no sensor")], "there is no sensor"),
        ([Check(name="no throtling", passed=True, detail="cool")], "has no such check"),
    ],
)
def test_a_required_check_must_have_been_observed(tmp_path, checks, fault):
    (entry,) = budgets(tmp_path, "- {test: test_it, limits: cpu < 9 %, require: [no throttling]}").entries
    judgement = judge(entry.with_requirements(BUSY.with_checks(*checks)), entry.limits)
    assert judgement.verdict == ("invalid" if fault else "pass")
    assert all(fault in each and "budgets.yaml:1" in each for each in judgement.faults)


def test_required_checks_without_brackets_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"budgets.yaml:3: .* write a list"):
        budgets(tmp_path, "- test: test_it\n  limits: cpu < 9 %\n  require: no throttling, no OOM kill")
