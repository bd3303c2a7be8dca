"""A place file that was copied from a page, or typed on another keyboard, is refused with the cause."""

import pytest

from hilbench import InputError
from hilbench.lab.config.environment import open_environment

PLACE = """\
targets:
  dut:
    options:
      model: rk3568
      os: rt
      address: 127.0.0.1
    drivers: {SSHDriver: {}}
"""
SPACES = "replace the no-break or full-width spaces"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (PLACE.replace("os:", "\u3000os:"), f"place.yaml:5: .*{SPACES}"),
        (PLACE.replace("os:", "os\xa0:"), f"place.yaml:5: .*{SPACES}"),
        (PLACE.replace("  ", "\xa0\xa0"), f"place.yaml:2: .*{SPACES}"),
        (PLACE.replace("model: ", "model:\xa0"), SPACES),
        (PLACE.replace("os: ", "os："), "ASCII forms"),
        (PLACE.replace("  dut", "\tdut"), "use spaces, not tabs"),
        (f"```yaml\n{PLACE}```\n", "remove the Markdown fence"),
    ],
    ids=["before a key", "after a key", "indentation", "after a colon", "colon", "tab", "fence"],
)
def test_the_message_names_the_slip(tmp_path, text, message):
    (tmp_path / "place.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        open_environment(str(tmp_path / "place.yaml"))


def test_such_spaces_may_stand_in_a_comment_or_a_value(tmp_path):
    (tmp_path / "place.yaml").write_text(f"#\u3000板卡：\u3000一\n{PLACE}note: a\xa0b\n")
    assert open_environment(str(tmp_path / "place.yaml")).config.data["note"] == "a\xa0b"


def test_a_utf_8_file_is_not_blamed_for_the_locale(project):
    project.write("place.yaml", f"# 板卡\n{PLACE}")
    project.variables |= {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    run = project.run()
    assert (run.status, "locale's encoding; set PYTHONUTF8=1" in run.output) == (4, True)
