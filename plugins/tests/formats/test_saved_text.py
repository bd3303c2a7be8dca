"""Logs as people save them: encodings, line endings, terminals, and what is too big to be real."""

import codecs
import sys
import tracemalloc

import pytest

from hilbench.errors import InputError, InvalidMeasurement
from hilbench.measurement import text
from hilbench.measurement.quantity import Quantity
from hilbench.workloads.formats import Hints, json_document, read_file, read_output, tools
from hilbench.workloads.formats.json_document import find_json
from hilbench.workloads.formats.terminal import clean
from support.rt_outputs import NAMES, output, read

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "gbk"]
STAMPS = [
    "[2026-03-01 12:00:00] ",
    "[2026-03-01 12:00:00.123] ",
    "[2026-03-01  12:00:00.123]",
    "[Sun Mar 01 12:00:00.123 2026] ",
    "[0 00:00:01.123] ",
    "[12:00:00:123] ",
    "[0.123456 0.000123] ",
    "Mar  1 12:00:00 ",
    "1772366400.123456 ",
    "2026-03-01T12:00:00.1234567Z ",
    "2026-03-01T12:00:00.123456Z 01O ",
    "12:00:00.123 -> ",
    "12:00:00  ",
]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("encoding", ENCODINGS)
def test_any_encoding_and_line_ending(tmp_path, encoding, ending):
    # Odd lengths, so that characters and endings fall across the chunks in which a file is read.
    lines = ["# 实时性能 test\n", "\n", "latency.max < 70 us\n"] * 9000 + ["no end"]
    path = tmp_path / "log"
    path.write_bytes("".join(lines).replace("\n", ending).encode(encoding))
    streamed = list(text.lines_of(text.read_blocks(path)))
    if encoding in ("utf-16-le", "utf-16-be"):  # with no BOM, a log keeps only what is ASCII
        streamed = [lines[0] if line.startswith("# ") else line for line in streamed]
    assert streamed == lines
    assert text.decode(path.read_bytes()) == "".join(lines)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("line", ["where: {board: 板一}\n", "latency.max ≤ 70 μs\n"])
def test_a_few_characters_are_enough_to_tell_the_encoding(encoding, line):
    assert text.decode(f"- test: test_a\n  {line}".encode(encoding)) == f"- test: test_a\n  {line}"


@pytest.mark.parametrize(
    "noise",
    [b"\0" * 4096, b"\xff\x01\x80\x02\x04" * 9, "# 上限\n".encode("gbk") + "# 70 µs".encode("cp1252")],
)
def test_noise_and_mixed_encodings_change_no_figure(noise):
    for name in NAMES:
        assert read(name, noise + b"\n" + output(name) + noise) == read(name), name


def test_utf16_cut_within_a_character_keeps_its_lines():
    assert text.decode(codecs.BOM_UTF16_LE + "a\nb".encode("utf-16-le")[:-1]).startswith("a\n")


@pytest.mark.parametrize("stamp", STAMPS)
def test_terminal_timestamps_and_prompts_change_nothing(stamp):
    for name in NAMES:
        prompt = "\x1b]0;root@board: ~\x07\x1b[?2004h\x1b[01;32mroot@board\x1b[0m:~# "
        session = (
            f"=~=~= PuTTY log 2026.03.01 12:00:00 =~=~=\n\0{prompt}./run\n{output(name).decode()}{prompt}"
        )
        stamped = "".join(stamp + line for line in session.splitlines(keepends=True))
        assert read(name, stamped.encode()) == read(name), name


def test_a_programs_own_clock_and_kernel_messages_are_kept():
    row = "12:00:01     all    1.00\n"
    assert clean(row, own_clock=True) == row
    assert clean(f"12:00:02 {row}", own_clock=True) == row
    assert clean(f"[2026-03-01 12:00:02] {row}", own_clock=True) == row
    assert clean("[  123.456789] usb 1-1\n") == "[  123.456789] usb 1-1\n"


def test_an_endless_line_is_refused_without_being_read_whole():
    endless = iter(lambda: b"x" * 2**20, None)
    with pytest.raises(InvalidMeasurement, match="line 1: longer than the limit of 16 MiB"):
        list(text.blocks_of(endless))


def test_a_live_log_is_streamed(tmp_path):
    frame = b"".join(output("cyclictest-live.txt").splitlines(keepends=True)[-4:])
    path = tmp_path / "live.txt"
    path.write_bytes(frame * 15_000)
    read("cyclictest-live.txt")
    tracemalloc.start()
    try:
        assert read_file("cyclictest", path).latency.series[1].max == 38
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size / 3
    finally:
        tracemalloc.stop()


def test_an_error_names_the_file_and_the_line(tmp_path):
    path = tmp_path / "cut.txt"
    path.write_bytes(output("cyclictest-quiet.txt")[:-2])
    with pytest.raises(InvalidMeasurement, match=r"cut\.txt:3: the output is truncated"):
        read_file("cyclictest", path)


def test_bad_usage_is_an_input_error(tmp_path):
    with pytest.raises(InputError, match="use cyclictest"):
        read_output("cyclitest", b"")
    for path in (tmp_path, tmp_path / "absent"):
        with pytest.raises(InputError, match="cannot read"):
            read_file("cyclictest", path)
    for senseless in ({"unit": "MiB"}, {"unit": ""}, {"duration": Quantity(value=0, unit="s")}):
        with pytest.raises(InputError):
            Hints(**senseless)
    assert Hints(unit="µs").unit == "us"


def test_another_package_adds_a_tool(tmp_path, monkeypatch):
    (tmp_path / "counter_format.py").write_text(
        "from hilbench.measurement.measurement import Measurement\n"
        "def read(lines, hints):\n"
        "    return Measurement(tool='counter', values={'lines': {'value': len(list(lines))}})\n"
    )
    (info := tmp_path / "counter-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: counter\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[hilbench.formats]\ncounter = counter_format\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert "counter" in tools()
    assert read_output("counter", b"a\r\nb\r\n").values["lines"].value == 2
    del sys.modules["counter_format"]


def test_json_is_found_amid_other_lines():
    assert find_json(["$ cat x\n", '{"a": "}[",\n', '"b": [1]}$ \n', "logout\n"]) == {"a": "}[", "b": [1]}
    assert find_json(['{"a": 1, "a": 2}'], repeatable=["a"]) == {"a": 2}


@pytest.mark.parametrize(
    ("document", "cause"),
    [
        ("$ ls\n", "no JSON"),
        ('\n{"a": 1,\n"b": [1', "line 3: the JSON is truncated"),
        ('{"a": 1, "a": 2}', "duplicate key 'a'"),
        ('{"a": NaN}', "not a finite number"),
        ('{"a": 1e999}', "not a finite number"),
        ('{"a": 1}\n{"a": 2}', "line 2: a second JSON document"),
        ('{"a":' + "[" * 100_000, "nested beyond the limit of 64"),
    ],
    ids=lambda value: value[:20],
)
def test_bad_json_is_refused(document, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        find_json(document.splitlines(keepends=True))


def test_endless_json_is_refused(monkeypatch):
    monkeypatch.setattr(json_document, "MAX_SIZE", 2**20)
    lines = iter(lambda: '{"a": "' + "x" * 2**16 + '",\n', None)
    with pytest.raises(InvalidMeasurement, match="over the limit of 1 MiB"):
        find_json(lines)
