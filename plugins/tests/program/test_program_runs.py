"""A user's own program on a virtual board."""

import shutil

import pytest

from hilbench import InputError, InvalidMeasurement, SoftwareCrash
from hilbench.workloads import Program
from support.manual import example, run_example
from support.workloads import Scripted


def test_the_manuals_examples(project, detect, bench):
    (project.folder / "build").mkdir()
    for binary in detect, bench:
        shutil.copyfile(binary, project.folder / "build" / binary.name)  # without the right to execute
    project.write("test_copy.py", example("programs.md", "def test_copy"))
    project.write("test_load.py", example("programs.md", "def test_jitter_beside"))
    run = run_example(
        project, "programs.md", "def test_inference", "test_copy.py", "test_load.py", allure=True
    )
    assert (run.status, list(run.verdicts.values())) == (0, ["pass"] * 3)
    attached = dict(run.attachments("test_inference[dut]"))
    assert attached["inference histogram"].startswith(b"\x89PNG")
    assert [
        b"before the first" in data for title, data in attached.items() if title.startswith("detect")
    ] == [False, True]
    (record,) = run.records("test_inference[dut]")
    assert record["settings"]["send"] == "detect"
    assert record["board"]["tools"]["detect"]


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "my app's"
    (folder / "data").mkdir(parents=True)
    (tmp_path / "elsewhere").write_text("size: 1\n")
    (folder / "data/the model").symlink_to(tmp_path / "elsewhere")
    (folder / "run").write_text('#!/bin/sh\ncat "data/the model"\necho log >log\n')
    (folder / "run").chmod(0o755)
    return folder


def test_a_folder_is_sent_again_only_if_either_copy_changed(dut, folder, monkeypatch):
    sent, put = [], dut.put
    monkeypatch.setattr(dut, "put", lambda *paths: (sent.append(paths), put(*paths)))

    def size(command="run"):
        return dut.measure(Program(command, send=folder))["size"].value, len(sent)

    assert [size(), size(["./run"])] == [(1, 1), (1, 1)]
    assert [size("run; echo size: 9 >data/the\\ model"), size()] == [(1, 1), (1, 2)]
    for number in range(2, 5):
        (folder / "data/the model").write_text(f"size: {number}\n")
        assert size() == (number, number + 1)
    assert len(dut.run(f"ls {dut.workdir}/programs/my*").stdout.split()) == 3


def test_figures_in_a_file_are_never_those_of_an_earlier_run(dut, folder):
    written = Program("""echo "{\\"t\\": $T}" >out.json""", output="out.json", env={"T": "4"}, send=folder)
    assert dut.measure(written)["t"].value == 4
    with pytest.raises(InvalidMeasurement, match=r"did not write out\.json"):
        dut.measure(Program("true", output="out.json", send=folder))
    (folder / "out.json").write_text('{"t": 1}')
    with pytest.raises(InputError, match=r"has a file out\.json"):
        dut.measure(Program("true", output="out.json", send=folder))


def test_arguments_stay_text(dut):
    assert dut.measure(Program(["printf", "n: %.1s", "7; $(reboot)"]))["n"].value == 7


@pytest.mark.parametrize(
    ("settings", "error", "cause"),
    [
        ({"command": "echo t: 1; kill -SEGV $$"}, SoftwareCrash, "SIGSEGV"),
        ({"command": "ls /missing; echo t: 1"}, SoftwareCrash, "/missing"),
        ({"command": "echo t: 1", "duration": "20 s"}, InvalidMeasurement, "cut short"),
        (
            {"command": "./own", "send": "/no/build/own"},
            InputError,
            "cannot send /no/build/own.*build it first",
        ),
        ({"command": "true", "ros": True}, InputError, "needs the `ros` fixture"),
    ],
)
def test_what_is_not_a_measurement(dut, settings, error, cause):
    with pytest.raises(error, match=cause):
        dut.measure(Program(**settings))


def test_a_binary_for_another_cpu_is_explained(dut, detect, tmp_path):
    data = detect.read_bytes()
    (tmp_path / "detect").write_bytes(data[:18] + b"\x4b\x00" + data[20:])  # the ELF header's machine: a VAX
    with pytest.raises(InvalidMeasurement, match="built for this board's CPU"):
        dut.measure(Program("./detect", send=tmp_path / "detect"))


@pytest.mark.parametrize(
    ("load", "cause"),
    [
        (Program("sleep 0.5"), "the load sleep-load on dut (died|failed to start)"),
        (Program("echo up; exec sleep 600", ready="grep -q up stdout && sleep 0.5"), "only slept"),
    ],
)
def test_a_load_that_does_not_load(dut, load, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        dut.measure(Scripted(script="sleep 2.1; echo 10 9"), load=load)


@pytest.mark.parametrize(
    ("command", "cause"),
    [("sh -c 'echo t: 1 ms; exit 3' | cat", "exit status 3"), ("yes t: 1 | head -n 2", "stopped reading")],
)
def test_a_pipeline_hides_no_failure(dut, command, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        dut.measure(Program(command))
    assert dut.measure(Program("echo t: 1 | cat"))["t"].value == 1
