"""Whose listener a measurement goes to."""

from concurrent.futures import ThreadPoolExecutor

from support.workloads import Scripted


def test_an_unrecorded_pass_hides_no_measurement_of_another_thread(dut, module_lab, watcher):
    with module_lab.runner.unrecorded(), ThreadPoolExecutor() as pool:
        pool.submit(dut.measure, Scripted(), name="theirs").result()
        dut.measure(Scripted(), name="profile")
    assert watcher.record.name == "theirs"
