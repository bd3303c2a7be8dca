"""No password reaches any output, and masking harms nothing else."""

import json
import re
import shlex
import subprocess
import sys

import pytest
from labgrid import Target
from labgrid.driver.fake import FakeConsoleDriver

from hilbench.target import passwords
from hilbench.target.passwords import MASK, conceal, mask
from support.places import target

TESTS = """
import logging
import allure
from support.workloads import Scripted

def test_traceback(board):
    board.target.get_driver("ShellDriver").run_check("false")

def test_comparison(board):
    assert board.target.get_driver("ShellDriver").password == "other"

def test_used_everywhere(board, budget, env, record_property):
    given = f"{board.options['sudo_password']}"
    settings = env.config.data
    print(given, settings)
    logging.getLogger().error("%s", given, exc_info=ValueError(given))
    record_property("given", given)
    allure.attach(given)
    board.target.get_driver("ShellDriver").run(f"echo '{given}'")
    with allure.step(given):
        result = board.measure(Scripted(script=f"echo '{given}' >&2; echo 1 1"))
    budget.check(result, "latency.max < 1 s")
    board.run(["ls", given])

def test_measured(board, budget):
    workload = Scripted(script=f": '{board.options['sudo_password']}'; echo 1 1")
    budget.check(board.measure(workload), "latency.max < 1 s")
"""


@pytest.fixture(autouse=True)
def only_these_passwords(monkeypatch):
    monkeypatch.setattr(passwords, "_known", {})


@pytest.mark.parametrize("options", [["-n1"], ["-s", "--log-cli-level=DEBUG"]], ids=" ".join)
def test_no_output_has_a_password(project, options):
    project.place(dut=target(options={"sudo_password": "Zq7&kettle9", "pdu": "http://admin:Xw4kettle@pdu/"}))
    project.write("test_it.py", TESTS)
    project.variables["HILBENCH_HISTORY"] = str(project.folder / "history.db")
    logs = ["--log-level=DEBUG", "--log-file=debug.log", "--lg-log=consoles", "-o", "junit_logging=all"]
    run = project.run("-l", "--full-trace", "-rA", "--hil-markdown=summary.md", *logs, *options, allure=True)
    assert run.verdicts["test_measured[dut]"] == "pass"
    assert [case.outcome for case in run.cases.values()].count("failure") == 3
    written = {path.name: path.read_bytes() for path in project.folder.rglob("*") if path.is_file()}
    assert {"history.db", "summary.md", "debug.log", "console_dut"} <= written.keys()
    del written["place.yaml"]
    # The console's password is "hilbench".
    leak = re.compile(r"kettle|password\W{1,6}hilbench\\?'|> hilbench␤|b'hilbench\\+n|\+ hilbench".encode())
    written["terminal"] = run.output.encode()
    assert {name: found for name, data in written.items() if (found := leak.findall(data))} == {}
    assert "hilbench.errors.CommandFailed" in run.output


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_the_reason_for_an_exit_is_masked_too(project, workers):
    project.place(dut=target(options={"sudo_password": "Zq7&kettle9"}))
    leaving = "pytest.exit(f\"sudo refused {board.options['sudo_password']}\")"
    project.write("test_it.py", f"import pytest\ndef test_it(board, budget): {leaving}")
    run = project.run(workers, "--hil-markdown=summary.md", "--hil-history=history.db", allure=True)
    assert f"sudo refused {MASK}" in run.output
    written = [path for path in project.folder.rglob("*") if path.is_file()]
    assert [path.name for path in written if b"kettle" in path.read_bytes()] == ["place.yaml"]
    assert "kettle" not in run.output


def test_a_password_that_arrives_in_pieces_is_not_logged(caplog):
    conceal({"password": "Zq7&kettle9"})
    console = FakeConsoleDriver(Target("dut"), None)
    console.target.activate(console)
    pieces = [b"Zq", b"7&kett", b"le9\r\n"]
    console._read = lambda **_: pieces.pop(0)
    with caplog.at_level("DEBUG"):
        assert b"".join(console.read() for _ in range(3)) == b"Zq7&kettle9\r\n"
    assert caplog.text.count("(not shown)") == 3
    assert "kett" not in caplog.text


def test_doctor_hides_the_password_that_labgrid_refuses(project):
    board = target()
    board["drivers"]["ShellDriver"]["password"] = 471147
    project.place(dut=board)
    command = [sys.executable, "-m", "hilbench.cli", "doctor", "--lg-env", project.folder / "place.yaml"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "FAULT" in done.stdout
    assert "471147" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "text",
    [
        "password='{}', port=22",
        "('sudo_password', '{}')",
        '{{\\"password\\": \\"{}\\"}}',
        "HILBENCH_PASSWORD={} pytest",
        "http://admin:{}@pdu/",
        "data = b'{}\\n'",
        "SerialDriver(name=None) > {}␤",
        "echo {} | sudo -S true",
    ],
)
def test_a_common_word_is_masked_where_it_is_the_password(text):
    conceal({"username": "jetson", "password": "jetson"})
    assert mask(text.format("jetson")) == text.format(MASK)


@pytest.mark.parametrize("word", ["root", "hilbench", "sunrise", "jetson"])
def test_a_common_word_is_left_alone_elsewhere(word):
    conceal({"username": "jetson", "password": word})
    text = f"{word}.verdict /{word}/x username='{word}' Password: \n{word}@board log in as {word}; {word}: ok"
    assert mask(text) == text


@pytest.mark.parametrize("password", ["swordfish", "Zq7'kettle\"\\ 9", "Zq7ékettle/9"])
@pytest.mark.parametrize("quote", [str, repr, json.dumps, shlex.quote, lambda text: repr(text.encode())])
def test_a_distinctive_one_is_masked_however_it_is_quoted(password, quote):
    conceal({"password": password})
    assert re.sub(r"""[b'"\\]""", "", mask(quote(quote(password)))) == MASK


def test_the_ends_of_a_shortened_one_are_masked():
    conceal({"password": "Zq7-kettle-9"})
    assert mask("'a Zq7-ke...b' 'c...ttle-9 d'") == f"'a {MASK}...b' 'c...{MASK} d'"
