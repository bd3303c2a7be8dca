"""Boot, on virtual boards with a simulated boot loader. Times are held only to what the board sleeps."""

import re
from time import monotonic as now
from time import sleep

import pytest
from labgrid import target_factory
from labgrid.strategy import ShellStrategy

from hilbench import InputError, InvalidMeasurement, SoftwareCrash
from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.report.boot_plot import boot_stages
from hilbench.workloads import Boot, Stress
from hilbench.workloads.boot.attempt import STAGES
from support.boots import READY, at_boot, boots_so_far, staged_target
from support.lab import open_lab, power
from support.manual import run_example
from support.places import SERIAL_ONLY, SSH_ONLY
from support.project import CHECKOUT
from support.watcher import Watcher
from support.workloads import Scripted


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), dut=staged_target()) as lab:
        yield lab


def verdict(result, limit):
    (finding,) = judge(result.measurement, [parse_limit(limit, "here")]).findings
    return finding.verdict


def test_the_manual_s_example(project):
    """In the starter project's place file, changed as the page says."""
    board = re.search(r"```yaml\n(.*?)```", (CHECKOUT / "docs/boot-time.md").read_text(), re.DOTALL)[1]
    starter = (CHECKOUT / "fixtures/starter/places/virtual.yaml").read_text()
    project.write("place.yaml", starter.replace("      VirtualBoard: {}\n", board))
    run = run_example(project, "boot-time.md", "def test_boot_time", allure=True)
    assert (run.status, run.verdicts) == (0, {"test_boot_time[virtual]": "pass"})
    assert dict(run.attachments("test_boot_time[virtual]"))["boot stages"].startswith(b"\x89PNG")


def test_each_figure_is_that_of_the_slowest_boot(dut):
    before = boots_so_far(dut)
    at_boot(dut, 2, "sleep 2")
    result = dut.measure(Boot(ready=READY, boots=3))
    assert boots_so_far(dut) - before == result["boot.count"].value == 3
    for number, late in enumerate((0, 2, 0)):
        times = [result[f"boot[{number}].{stage}"].to("s") for stage in STAGES]
        assert times == sorted(times)
        assert all(
            time >= least for time, least in zip(times, (0.3, 0.6, 0.9 + late, 1.9 + late), strict=True)
        )
    logins = [result[f"boot[{number}].login"].to("s") for number in range(3)]
    assert result["boot.login"].to("s") == result["boot.login.max"].to("s") == max(logins)
    assert result["boot.login.min"].to("s") == min(logins)
    assert result["boot.login.mean"].to("s") == pytest.approx(sum(logins) / 3, abs=0.002)
    assert [verdict(result, f"boot.{stage} < 2.5 s") for stage in ("login", "ready")] == ["fail", "fail"]
    assert result.record.board.boot_id == dut.fingerprint.boot_id
    dut.measure(Scripted())


def test_a_limit_that_falls_between_the_login_and_the_first_try_is_not_judged(dut):
    result = dut.measure(Boot(ready="true", boots=1))
    known = result.measurement.ranges["boot.ready"]
    low, high = known.low.to("s"), known.high.to("s")
    assert result["boot.login"].to("s") <= low < high
    limits = (low - 0.01, (low + high) / 2, high + 0.01)
    assert [verdict(result, f"boot.ready < {limit:.4f} s") for limit in limits] == ["fail", "invalid", "pass"]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("echo 'U-Boot 2017.09'; echo 'Starting kernel ...'", "reset itself"),
        ("echo 'Kernel panic - not syncing: no init'", "panicked"),
    ],
    ids=["reset", "panic"],
)
def test_a_boot_that_went_wrong_is_not_left_out_though_the_board_came_up(dut, watcher, script, cause):
    at_boot(dut, 2, script)
    with pytest.raises(SoftwareCrash, match=f"boot 2 of 3 on dut failed: .*{cause}"):
        dut.measure(Boot())
    measurement = watcher.record.measurement
    assert {"boot[0].login", "boot[1].failed"} <= measurement.values.keys()
    assert "boot.login" not in measurement.values
    assert boot_stages(watcher.record, [])


def test_a_command_that_never_succeeds(dut):
    with pytest.raises(SoftwareCrash, match=r"boot 1 of 3 .* had not succeeded after 8 s"):
        dut.measure(Boot(ready="echo inactive; exit 3", timeout="8 s"))
    dut.measure(Scripted())


def test_a_board_that_hangs_in_a_boot_is_recovered_for_the_next_test(tmp_path):
    with open_lab(tmp_path, dut=staged_target(without=SERIAL_ONLY)) as lab:
        board = lab.take("dut")
        at_boot(board, 1, "sleep 600")
        board.target.get_driver("ShellDriver").login_timeout = 3
        with (
            lab.runner.serving(watcher := Watcher()),
            pytest.raises(SoftwareCrash, match="boot 1 of 3 on dut"),
        ):
            board.measure(Boot())
        assert "boot[0].login" not in watcher.record.measurement.values
        lab.release()
        result = lab.take("dut").measure(Boot(boots=1))
        assert result["boot.login"].to("s") >= 0.9
        with pytest.raises(InvalidMeasurement, match=r"Boot\(ready="):
            result["boot.ready"]


def test_a_prompt_from_before_the_power_cut_is_not_the_login(dut):
    at_boot(dut, 1, "sleep 1")
    switch = power(dut)
    with pytest.MonkeyPatch.context() as patch:
        # As a console server that delivers late.
        on = switch.on
        patch.setattr(
            switch, "on", lambda: (on(), dut.connection.power_watch._trace.hear(b"x login: ", now()))
        )
        result = dut.measure(Boot(boots=1))
    assert result["boot.login"].to("s") >= 1.9


def test_a_switch_that_does_not_cut_the_power(dut, monkeypatch):
    monkeypatch.setattr(power(dut), "cut_power", lambda: None)
    with pytest.raises(InvalidMeasurement, match="ran on through the power cycle") as raised:
        dut.measure(Boot())
    assert not isinstance(raised.value, SoftwareCrash)


def test_a_switch_whose_off_is_only_a_reset(dut, monkeypatch):
    switch = power(dut)
    monkeypatch.setattr(switch, "cut_power", lambda: (switch.reboot(), sleep(8)))
    with pytest.raises(InvalidMeasurement, match=r"already running .* before it was switched on"):
        dut.measure(Boot())


def test_without_a_console_only_the_later_stages_are_known(tmp_path):
    with open_lab(tmp_path, dut=staged_target(without=SSH_ONLY)) as lab:
        result = lab.take("dut").measure(Boot(ready=READY, boots=1))
    assert 0.9 <= result["boot.login"].to("s") <= result["boot.ready"].to("s")
    assert verdict(result, "boot.kernel < 1 h") == "invalid"
    assert [each.name for each in result.measurement.unobserved] == ["no reset during a boot"]


def test_by_command_and_with_a_banner_that_never_shows(dut):
    result = dut.measure(Boot(power=False, boots=1, loader="Das Boot"))
    assert 0.6 <= result["boot.kernel"].to("s") < result["boot.login"].to("s")
    assert "include the shutdown" in result.measurement.notes[0]
    with pytest.raises(InvalidMeasurement, match=r"nothing like 'Das Boot'.*Boot\(loader="):
        result["boot.loader"]


def test_a_strategy_that_does_more_than_switch_is_followed(tmp_path):
    description = staged_target(without=("ShellStrategy",))
    description["drivers"]["PreparingStrategy"] = {}
    with open_lab(tmp_path, dut=description) as lab:
        board = lab.take("dut")
        result = board.measure(Boot(boots=1))
        assert board.run("cat /root/prepared").stdout.split() == ["yes", "yes"]
    assert result["boot.login"].to("s") >= 0.9


def test_a_strategy_that_tries_again_does_not_hide_the_first_boot(tmp_path):
    description = staged_target(without=("ShellStrategy",))
    description["drivers"]["RetryingStrategy"] = {}
    with open_lab(tmp_path, dut=description) as lab:
        board = lab.take("dut")
        at_boot(board, 1, "echo hung; sleep 600")
        board.target.get_driver("RetryingStrategy").gives_up_at = "hung"
        with pytest.raises(SoftwareCrash, match="boot 1 of 1 on dut failed: its strategy restarted it"):
            board.measure(Boot(boots=1))


@target_factory.reg_driver
class RetryingStrategy(ShellStrategy):
    gives_up_at = None

    def transition(self, status):
        if status == "shell" and self.gives_up_at:
            self.target.activate(self.console)
            self.power.on()
            self.console.expect(self.gives_up_at, timeout=60)
        super().transition(status)


@target_factory.reg_driver
class PreparingStrategy(ShellStrategy):
    def transition(self, status):
        was = self.status
        super().transition(status)
        if self.status is not was and status == "shell":
            self.shell.run_check("echo yes >>/root/prepared")


@pytest.mark.parametrize(
    "settings", [{"boots": 0}, {"ready": " "}, {"loader": "("}, {"kernel": "x*"}, {"timeout": "5"}], ids=str
)
def test_settings_that_cannot_be_meant(settings):
    with pytest.raises(InputError, match=f"Boot: {next(iter(settings))}"):
        Boot(**settings)


def test_it_takes_no_load(dut):
    with pytest.raises(InputError, match="takes no load"):
        dut.measure(Boot(), load=Stress(cpu=1))
