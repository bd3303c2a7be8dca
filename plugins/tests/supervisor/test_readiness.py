from hilbench.workloads import Cyclictest, Stress

# It is slow for the first job to start, which is the load.
SLOW_TASKSET = """#!/bin/sh
[ "$3" != "$(cat 0.pid 1.pid 2>/dev/null)" ] || sleep 1
exec REAL "$@"
"""


def test_a_slow_taskset_is_not_taken_for_a_loads_worker(dut):
    real = dut.run("command -v taskset").stdout.strip()
    first_on_path = dut.run('echo "${PATH%%:*}"').stdout.strip()
    assert not real.startswith(f"{first_on_path}/")
    script = 'printf %s "$1" >"$2/taskset" && chmod +x "$2/taskset"'
    dut.run(["sh", "-c", script, "sh", SLOW_TASKSET.replace("REAL", real), first_on_path])
    result = dut.measure(Cyclictest(duration="2 s", cpu=0), load=Stress(cpu=1))
    assert "load at work" in {check.name for check in result.record.measurement.checks if check.passed}
