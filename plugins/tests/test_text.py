"""Names, wrapped lines and columns."""

import pytest

from hilbench.text import columns, escaped, unescaped, wrap


@pytest.mark.parametrize("parameter", ["相机-1", "😀", "plain"])
def test_a_parameter_is_shown_as_it_was_written(parameter):
    assert unescaped(f"test_it[{escaped(parameter)}]") == f"test_it[{parameter}]"


@pytest.mark.parametrize("name", [escaped(r"C:\u4e2d"), r"\u202e", r"\ud800", r"\x1b[2J", r"\xff", r"\u4e"])
def test_a_backslash_a_byte_and_what_could_steer_a_terminal_stay_escaped(name):
    assert unescaped(name) == name


def test_a_figure_is_never_parted_from_its_unit_or_operator():
    text = "the mean is 44.61 us, limit <= 20 us: over by 24.61 us (123 %)"
    for width in range(20, len(text)):
        lines = wrap(text, width)
        assert " ".join(line.strip() for line in lines) == text
        assert max(map(len, lines)) <= width
        assert all(any(whole in line for line in lines) for whole in ("44.61 us", "<= 20 us", "(123 %)"))


def test_a_long_path_stays_whole():
    path = "/var/lib/some-long-folder/and-another/trace.txt"
    assert wrap(f"see {path} for more", 30) == ["see", f"  {path}", "  for more"]


def test_cells_wrap_in_their_own_columns():
    rows = [("name", "remark", "value"), ("a", "one two three four", "10 us")]
    assert columns(rows, 22) == ["name  remark     value", "a     one two    10 us\n      three\n      four"]


def test_a_long_first_cell_gets_a_line_of_its_own():
    rows = [("cpu", "5 %", "pass"), ("path[drive].max", "20 ms", "fail")]
    assert columns(rows, 20) == ["cpu  5 %    pass", "path[drive].max\n     20 ms  fail"]


def test_a_table_that_cannot_fit_splits_no_word():
    assert columns([("a", "second-word", "third-word")], 20) == ["a  second-word\n    third-word"]


def test_columns_line_up_by_display_width():
    assert columns([("相机", "x"), ("abcde", "y")]) == ["相机   x", "abcde  y"]
    assert wrap("延迟太大 " * 3, 20) == ["延迟太大 延迟太大", "  延迟太大"]
