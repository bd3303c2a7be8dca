"""perf_test's command line for each family of releases. The helps here list only the flags that each has."""

import shlex

import pytest

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.workloads.ros2 import PerfTest, Variant
from hilbench.workloads.ros2.perf_test.flags import PerfTestFlags
from hilbench.workloads.site import Tool

SHARED = "--rate --history-depth --max-runtime --ignore --expected-num-pubs --expected-num-subs --zero-copy"
OLD_QOS, NEW_QOS = "--reliable --keep-last", "--reliability --history"
OLD_LOG = "--output --csv-logfile --json-logfile"
EXECUTORS = "<rclcpp-single-threaded-executor|\n    rclcpp-waitset>"
BEFORE_2 = f"{SHARED} --dds-domain_id --msg <type> --msg-list --communication {EXECUTORS}"
HELPS = {
    "rdk": f"{BEFORE_2} {OLD_QOS} {OLD_LOG}",
    "1.0": f"{BEFORE_2} {OLD_QOS} {NEW_QOS} {OLD_LOG}",
    "1.2.1": f"{BEFORE_2} {OLD_QOS} {NEW_QOS} --logfile",
    "2.3": f"{SHARED} {NEW_QOS} --logfile --dds-domain-id --loaned-samples --shared-memory"
    f" --msg <Array1k|\n    Array4m> --communicator {EXECUTORS}",
}
LOANED = Variant(transport="loaned", unproven=True)


def command(release, **settings):
    return (
        shlex.join(PerfTest(**settings).arguments(Tool("perf_test", HELPS[release]), 17)["perf_test"]) + " "
    )


@pytest.mark.parametrize(
    ("release", "qos", "log", "domain", "loans"),
    [
        ("rdk", "--reliable --keep-last", "--output json --json-logfile", "--dds-domain_id", "--zero-copy"),
        ("1.0", "--reliability RELIABLE", "--output json --json-logfile", "--dds-domain_id", "--zero-copy"),
        ("1.2.1", "--reliability RELIABLE", "--logfile", "--dds-domain_id", "--zero-copy"),
        ("2.3", "--reliability RELIABLE", "--logfile", "--dds-domain-id", "--loaned-samples"),
    ],
)
def test_each_release_gets_its_own_spelling(release, qos, log, domain, loans):
    line = command(release, variant=LOANED)
    for part in (qos, f"{log} log.json", f"{domain} 17", loans, "--msg Array4m", "--history-depth 10"):
        assert f" {part} " in line
    assert " --ignore 2 " in line
    assert " --max-runtime 32 " in line
    assert all(Tool("", HELPS[release]).supports(word) for word in line.split() if word.startswith("--"))
    assert loans not in command(release)


def test_best_effort_is_the_absence_of_a_flag_on_the_rdk():
    variant = Variant(reliability="best-effort", size="1 KiB")
    assert "--reliable" not in command("rdk", variant=variant)
    assert "--msg Array1k --rate 100 --reliability BEST_EFFORT" in command("2.3", variant=variant)


@pytest.mark.parametrize(
    ("variant", "complaint"),
    [
        (Variant(size="4 MB"), "no message type Array4000000; use one of Array1k, Array4m"),
        (Variant(executor="static"), "no executor rclcpp-static-single-threaded-executor"),
    ],
)
def test_what_the_build_lacks_is_named(variant, complaint):
    with pytest.raises(InvalidMeasurement, match=complaint):
        command("2.3", variant=variant)


def test_only_a_build_whose_help_names_no_message_types_is_asked_for_them():
    apart = {release for release, text in HELPS.items() if PerfTestFlags(Tool("", text)).lists_messages_apart}
    assert apart == {"rdk", "1.0", "1.2.1"}
    with pytest.raises(InvalidMeasurement, match="no message type Array256; use one of Array1k, Array4m"):
        PerfTest(variant=Variant(size="256 B")).arguments(Tool("", HELPS["rdk"]), 1, ["Array1k", "Array4m"])


def test_a_program_that_cannot_start_is_quoted():
    with pytest.raises(InvalidMeasurement, match=r"no --max-runtime.*librclcpp.so is missing"):
        PerfTest().arguments(Tool("perf_test", "librclcpp.so is missing"), 1)


@pytest.mark.parametrize(
    "settings",
    [
        {"variant": Variant(transport="intra-process")},
        {"variant": Variant(executor="multi")},
        {"variant": Variant(rate="0.5 Hz")},
        {"duration": "1 s"},
        {"least_rate": "0 %"},
    ],
)
def test_what_no_release_can_do_is_refused(settings):
    with pytest.raises(InputError, match="PerfTest: "):
        PerfTest(**settings)
