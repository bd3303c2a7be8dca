"""OpenSSH's real server, set up in ways that keep hilbench out. Each must be named as the cause."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from support.sudo_board import PASSWORD, USER, sudo_board

OPENSSH = Path(sys.prefix, "openssh")
pytestmark = [
    pytest.mark.skipif(os.geteuid() != 0, reason="the stand-in for a board with OpenSSH needs root"),
    pytest.mark.skipif(not OPENSSH.is_dir(), reason="run `make test-tools` for OpenSSH's server"),
]

USUAL, ONE_SESSION, TWO_SESSIONS = 2200, 2201, 2202
BASHRC = {
    "reader": "read -r answer",
    "nibbler": "read -r -n 1 -t 5 key",
    "swallower": "cat >/dev/null",
    "switcher": "exec sh",
    "talker": "echo Welcome; echo 'no tty' >&2",
    "leaver": "echo 'This account is closed'; exit 1",
}
START_OPENSSH = f"""
cp -a openssh key.pub /run/; mkdir /run/sshd
grep -q ^sshd: /etc/passwd || echo sshd:x:4700:4700::/run/sshd:/bin/false >>/etc/passwd
number=4720
for user in {" ".join(BASHRC)}; do
    echo "$user:*:$((number += 1)):4711::/home/$user:/bin/bash" >>/etc/passwd
    install -d -o "$user" "/home/$user"; cp "$user.bashrc" "/home/$user/.bashrc"
done
ssh-keygen -q -N '' -t ed25519 -f /run/host_key
set -- -f /dev/null -h /run/host_key -E /run/sshd.log -o AuthorizedKeysFile=/run/key.pub -o StrictModes=no
for helper in Session:session Auth:auth; do
    program=/run/openssh/usr/lib/openssh/sshd-${{helper#*:}}
    [ ! -e "$program" ] || set -- "$@" -o "Sshd${{helper%:*}}Path=$program"
done
for server in {USUAL}:10 {ONE_SESSION}:1 {TWO_SESSIONS}:2; do
    port=${{server%:*}} sessions=${{server#*:}}
    /run/openssh/usr/sbin/sshd "$@" -o "ListenAddress=127.0.0.1:$port" -o "MaxSessions=$sessions"
done
"""
TEST = """
from support.workloads import Scripted

def test_it(board, budget, tmp_path):
    (tmp_path / "file").write_text("text")
    board.put(tmp_path / "file", f"{board.workdir}/file")
    assert board.run(["cat", f"{board.workdir}/file"]).stdout == "text"
    assert board.address == "127.0.0.1"
    budget.check(board.measure(Scripted(script="sleep 1; echo 7 1")), "latency.max == 7 us")
"""


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    folder = tmp_path_factory.mktemp("openssh")
    for name in ("key", "stranger"):
        subprocess.run(["ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", folder / name], check=True)
    shutil.copy(folder / "key", folder / "readable").chmod(0o644)
    (folder / "putty.ppk").write_text("PuTTY-User-Key-File-3: ssh-ed25519\n")
    (folder / "putty.ppk").chmod(0o600)
    return folder


@pytest.fixture(scope="module")
def server(keys):
    shutil.copytree(OPENSSH, keys / "openssh", symlinks=True)
    for user, text in BASHRC.items():
        (keys / f"{user}.bashrc").write_text(f"{text}\n")
    with sudo_board(keys, "", f"({START_OPENSSH})") as board:
        yield board


@pytest.fixture
def desk(project, server, keys):
    """Its ssh reads the project's `ssh_config`, in place of the file in this user's home."""
    project.prefix = server.enter
    project.write("test_it.py", TEST)
    project.write("ssh_config", "")
    project.write("bin/ssh", f'#!/bin/sh\nexec {shutil.which("ssh")} -F {project.folder}/ssh_config "$@"\n')
    (project.folder / "bin/ssh").chmod(0o755)
    project.variables |= {"PATH": f"{project.folder}/bin:{os.environ['PATH']}", "SSH_AUTH_SOCK": ""}

    def run(user=USER, port=USUAL, key="key"):
        return project.run(f"--hil-ssh={user}@127.0.0.1:{port}", f"--hil-key={keys / key}", place=None)

    return run


@pytest.mark.parametrize(
    ("login", "remedy"),
    [
        ({"key": "stranger"}, "the board refused the login"),
        ({"key": "readable"}, "chmod 600"),
        ({"key": "putty.ppk"}, "not a private key"),
        ({"port": ONE_SESSION}, "MaxSessions 10"),
        *(({"user": user}, "~/.bashrc, reads the input") for user in list(BASHRC)[:4]),
        ({"user": "leaver"}, "runs no command (This account is closed)"),
    ],
    ids=str,
)
def test_a_board_that_answers_is_not_blamed_on_its_cables(desk, login, remedy):
    run = desk(**login)
    message = run.cases["test_it[desk]"].message
    assert run.verdicts == {"test_it[desk]": "invalid"}
    assert remedy in message
    assert "cables" not in message


@pytest.mark.parametrize("login", [{"user": "talker"}, {"port": TWO_SESSIONS}], ids=str)
def test_what_is_not_in_the_way_is_no_fault(desk, login):
    assert desk(**login).verdicts == {"test_it[desk]": "pass"}


def test_a_board_that_does_not_answer_may_be_without_power(project, desk):
    service = {"address": "127.0.0.1", "port": 2299, "username": USER}
    target = {"resources": {"NetworkService": service}, "drivers": {"SSHDriver": {"connection_timeout": 1.0}}}
    project.write("place.yaml", yaml.safe_dump({"targets": {"main": target}}))
    assert "check its power, its cables" in project.run().cases["test_it[main]"].message


def test_a_wrong_password_is_not_tried_until_the_account_is_locked(project, desk, server):
    log = Path(f"/proc/{server.pid}/root/run/sshd.log")
    before = log.read_text().count("Failed password")
    project.variables["HILBENCH_PASSWORD"] = f"not {PASSWORD}"
    run = project.run(f"--hil-ssh={USER}@127.0.0.1:{USUAL}", place=None)
    assert "check the user and the password" in run.cases["test_it[desk]"].message
    assert 1 <= log.read_text().count("Failed password") - before <= 3


def test_a_name_from_the_ssh_configuration(project, desk, keys):
    settings = f"HostName 127.0.0.1\nPort {USUAL}\nUser {USER}\nIdentityFile {keys}/key\nRequestTTY yes\n"
    project.write("ssh_config", f"Host my-rdk\n{settings}")
    assert project.run("--hil-ssh=my-rdk", place=None).verdicts == {"test_it[desk]": "pass"}
    refused = project.run("--hil-ssh=leaver@my-rdk", place=None)
    assert "This account is closed" in refused.cases["test_it[desk]"].message


def test_a_damaged_ssh_configuration_is_named(project, desk):
    project.write("ssh_config", "Hots my-rdk\n")
    run = desk()
    assert (run.status, "ssh_config: line 1" in run.output) == (4, True)


@pytest.mark.parametrize(("key", "message"), [("absent", "no such file"), ("key.pub", "the public key")])
def test_a_key_file_that_cannot_serve_is_bad_usage(desk, key, message):
    run = desk(key=key)
    assert (run.status, message in run.output) == (4, True)
