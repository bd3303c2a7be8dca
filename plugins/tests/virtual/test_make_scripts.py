"""The scripts behind `make`, with recording stand-ins for the programs that they call."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[3] / "scripts"


@pytest.fixture
def project(tmp_path):
    """A folder whose PATH holds only a few plain tools and the stand-ins that a test adds."""

    class Project:
        def stand_in(self, path, body=""):
            file = tmp_path / path
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(f'#!/bin/sh\necho "CALLED {file.name} $*"\n{body}\n')
            file.chmod(0o755)

        def become_user(self):
            (tmp_path / "bin/id").write_text("#!/bin/sh\necho 1000\n")
            (tmp_path / "bin/id").chmod(0o755)

        def run(self, script, *arguments, prefix=()):
            done = subprocess.run(
                [*prefix, SCRIPTS / script, *arguments],
                cwd=tmp_path,
                env={"PATH": str(tmp_path / "bin")},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )
            return done.returncode, done.stdout

    (tmp_path / "bin").mkdir()
    for tool in "cat", "cksum", "env", "flock", "grep", "mkdir", "readlink", "rm", "uname":
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    made = Project()
    made.become_user()
    return made


@pytest.fixture
def apt_host(project):
    for program in "bin/apt-get", "bin/git", "bin/java", "bin/npm", ".venv/bin/pip":
        project.stand_in(program)
    return project


def test_nothing_is_installed_when_all_is_there(apt_host):
    apt_host.stand_in("bin/shellcheck")
    apt_host.stand_in("bin/sudo")
    assert apt_host.run("install-packages.sh", "demo", "development") == (0, "")


def test_sudo_is_announced_and_installs_only_what_is_missing(apt_host):
    apt_host.stand_in("bin/sudo")
    status, output = apt_host.run("install-packages.sh", "demo", "development")
    announcement, update, install = output.splitlines()
    assert (status, announcement) == (0, "Using sudo to install system packages: shellcheck")
    assert update.startswith("CALLED sudo")
    assert install.endswith(" install shellcheck")


def test_without_sudo_the_command_for_root_is_shown(apt_host):
    status, output = apt_host.run("install-packages.sh", "demo", "development")
    assert status == 1
    assert "As root, run: apt-get install --no-install-recommends shellcheck" in output


def test_the_demo_does_not_install_what_only_development_needs(apt_host):
    apt_host.stand_in("bin/sudo")
    assert apt_host.run("install-packages.sh", "demo") == (0, "")


def test_an_unknown_group_of_packages_is_refused(apt_host):
    status, output = apt_host.run("install-packages.sh", "dev")
    assert status == 2
    assert "Unknown group 'dev'" in output


def test_an_extra_is_installed_only_when_asked_for_and_only_once(apt_host, tmp_path):
    apt_host.stand_in(".venv/bin/python")
    apt_host.stand_in("bin/chmod")
    apt_host.stand_in("bin/ln")
    for name in "pyproject.toml", "constraints.txt":
        (tmp_path / name).touch()

    def installed(*extra):
        status, output = apt_host.run("install-venv.sh", *extra)
        assert status == 0, output
        return re.findall(r"--editable (\S+)", output)

    assert [installed(), installed("dev"), installed(), installed("dev")] == [["."], [".[dev]"], [], []]


@pytest.mark.parametrize(
    ("target", "groups", "has_dev_extra"),
    [
        ("demo", ["demo"], False),
        ("qemu", ["demo", "qemu"], False),
        *(
            (target, ["demo", "development"], True)
            for target in ("lint", "quick", "test", "test-kilted", "install-check")
        ),
    ],
)
def test_each_make_target_sets_up_what_it_needs(target, groups, has_dev_extra):
    plan = subprocess.check_output(["make", "--dry-run", target], cwd=SCRIPTS.parent, text=True)
    assert re.findall(r"install-packages\.sh (\w+)", plan) == groups
    assert ("install-venv.sh dev" in plan) is has_dev_extra


@pytest.mark.parametrize("sudo_status", [0, 1])
def test_a_user_without_a_realtime_limit_is_told_before_sudo(project, sudo_status):
    project.stand_in(".venv/bin/python")
    project.stand_in("bin/sudo", f"exit {sudo_status}")
    project.stand_in("bin/work", "exit 3")
    status, output = project.run(
        "with-virtual-lab.sh", "work", prefix=[shutil.which("prlimit"), "--rtprio=0"]
    )
    assert status == 3
    assert output.index("Using sudo") < output.index("CALLED sudo prlimit") < output.index("CALLED work")
    assert ("will not pass" in output) is bool(sudo_status)


@pytest.mark.parametrize(
    ("pytest_status", "allure_status", "expected"), [(0, 0, 0), (1, 0, 1), (4, 0, 4), (0, 9, 1)]
)
def test_the_demo_reports_each_run_that_started_and_hides_no_failure(
    project, pytest_status, allure_status, expected
):
    project.stand_in(".venv/bin/pytest", f"mkdir -p reports/allure-results; exit {pytest_status}")
    project.stand_in(".venv/bin/hilbench", f"exit {allure_status}")
    status, output = project.run("demo.sh")
    assert status == expected
    assert ("CALLED hilbench report" in output) is (pytest_status != 4)
    assert ("reports/allure-report/index.html" in output) is (allure_status == 0 and pytest_status != 4)
