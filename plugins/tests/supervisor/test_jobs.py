"""What the supervisor promises to a workload."""

import pytest

from hilbench import InputError, InvalidMeasurement
from hilbench.supervisor import run_files
from hilbench.workloads.plan import Job
from support.lab import leftovers, open_lab
from support.places import target
from support.workloads import planned


def shell(name, script, **fields):
    return Job(name, ["sh", "-c", script], **fields)


def test_the_window_opens_only_when_background_jobs_are_ready(dut):
    server = shell(
        "server", "sleep 0.5; touch /tmp/up ready; sleep 60", background=True, ready="test -e ready"
    )
    workload, outcomes = planned(shell("client", "ls /tmp/up"), server)
    dut.measure(workload)
    assert outcomes[0].jobs["client"].text() == "/tmp/up\n"


def test_a_job_that_never_gets_ready(dut):
    server = shell("server", "echo waiting >&2; sleep 60", background=True, ready="false", ready_timeout=1)
    with pytest.raises(InvalidMeasurement, match=r"server on dut failed to start: .* within 1 s: waiting"):
        dut.measure(planned(server)[0])
    assert leftovers(dut) == []


def test_a_background_job_gets_its_signal_and_time_to_write_its_results(dut):
    # A shell cannot trap a signal that was ignored when it started.
    script = "trap 'sleep 0.3; echo saved >result; exit' INT; touch ready; while :; do sleep 0.1; done"
    job = shell("node", script, background=True, ready="test -e ready", stop_signal="INT", outputs=["result"])
    workload, outcomes = planned(job, seconds=0.2)
    dut.measure(workload)
    assert outcomes[0].jobs["node"].text("result") == "saved\n"


def test_a_job_that_ignores_its_signal_is_killed(dut):
    job = shell("mule", "trap '' TERM; touch ready; sleep 600", background=True, ready="test -e ready")
    workload, outcomes = planned(job)
    dut.measure(workload)
    assert outcomes[0].jobs["mule"].status == 137
    assert leftovers(dut) == []


def test_a_job_is_killed_at_its_deadline(dut, monkeypatch):
    monkeypatch.setattr(run_files, "job_deadline", lambda plan: 1)
    with pytest.raises(InvalidMeasurement, match=r"slow on dut was still running after \d+ s"):
        dut.measure(planned(shell("slow", "sleep 600"))[0])
    assert leftovers(dut) == []


def test_snapshots_show_a_jobs_threads_and_its_stray_children(dut):
    job = shell("tool", "setsid sleep 61 & exec taskset -c 0 sleep 2")
    workload, outcomes = planned(job, seconds=2)
    dut.measure(workload)
    tool, (during,) = outcomes[0].jobs["tool"], outcomes[0].window.during
    first, stray = sorted(tool.processes(during), key=lambda process: process.id)
    assert (first.id, first.name, stray.name) == (tool.session, "sleep", "sleep")
    assert [(thread.policy, thread.cpus) for thread in first.threads] == [("other", {0})]
    assert first.rss_peak > 0
    assert tuple(during.cores) == dut.cpus
    assert leftovers(dut) == []


def test_the_environment_stays_text(dut):
    value = "a 'b' $(c)\n"
    workload, outcomes = planned(shell("echo", 'printf %s "$WORD$LC_ALL"', env={"WORD": value}))
    dut.measure(workload)
    assert outcomes[0].jobs["echo"].text() == value + "C"


def test_a_scratch_directory_is_used_and_removed(dut):
    dut.run(["mkdir", "/var/tmp/my disk"])
    workload, outcomes = planned(shell("writer", "touch file; pwd", scratch="/var/tmp/my disk"))
    dut.measure(workload)
    assert outcomes[0].jobs["writer"].text().startswith("/var/tmp/my disk/hilbench-")
    assert dut.run(["ls", "-A", "/var/tmp/my disk"]).stdout == ""


@pytest.mark.parametrize(
    "jobs",
    [
        [Job("a b", ["true"])],
        [Job("a", ["true"]), Job("a", ["true"])],
        [Job("a", "true")],
        [Job("a", ["true"], env={"A;B": ""})],
    ],
)
def test_a_malformed_plan_is_refused(dut, jobs):
    with pytest.raises(InputError):
        dut.measure(planned(*jobs)[0])


@pytest.fixture(scope="module", params=["other", "host"])
def paired(request, tmp_path_factory):
    boards = {"dut": target(options={"peer": request.param, "host_address": "127.0.0.1"}), "other": target()}
    with open_lab(tmp_path_factory.mktemp("lab"), **boards) as lab:
        yield lab.take("dut")


def test_a_peers_job_runs_there_through_the_window(paired):
    server = shell(
        "server", "uname -n; exec sleep 60", background=True, on=paired.peer, ready="test -s stdout"
    )
    workload, outcomes = planned(server, shell("client", "uname -n; sleep 0.5"))
    record = paired.measure(workload).record
    jobs = outcomes[0].jobs
    assert jobs["server"].text() == paired.peer.run("uname -n").stdout != jobs["client"].text()
    assert outcomes[0].peers[paired.peer.name].seconds >= 0.5
    assert [peer.name for peer in record.peers] == [paired.peer.name]


@pytest.mark.parametrize(("script", "cause"), [("exit 1", "failed to start"), ("echo; sleep 2", "died")])
def test_a_peers_job_that_ends_early(paired, script, cause):
    server = shell("server", script, background=True, on=paired.peer, ready="test -s stdout")
    with pytest.raises(InvalidMeasurement, match=f"server on {paired.peer.name} {cause}"):
        paired.measure(planned(server, shell("client", "sleep 3"))[0])
