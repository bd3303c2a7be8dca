"""Each test fails if labgrid changes a private part that hilbench relies on."""

import asyncio
import atexit
import gc
import inspect
import subprocess
import weakref
from contextlib import closing
from types import SimpleNamespace

import attr
import pytest
from labgrid import Target, target_factory
from labgrid.driver import Driver, ExecutionError, SSHDriver
from labgrid.driver.consoleexpectmixin import ConsoleExpectMixin
from labgrid.logging import SerialLoggingReporter, StepLogger
from labgrid.protocol import ConsoleProtocol
from labgrid.remote.client import ClientSession
from labgrid.resource import NetworkService, RemotePlace
from labgrid.resource.remote import RemotePlaceManager
from labgrid.step import steps
from pexpect import TIMEOUT

from hilbench.target import labgrid_internals as internals
from hilbench.target.building import entries, rebuild

# It stands in for ssh, so nothing is connected to.
SSH = """#!/bin/sh
case " $* " in
*" -MN "*) while [ "$1" != -S ]; do shift; done; : >"$2" ;;
*" cat ") exec cat ;;
esac
"""


@attr.s(eq=False)
class Echo(ConsoleExpectMixin, Driver, ConsoleProtocol):
    """A console whose shell prints each line without its quotes, and then a prompt."""

    txdelay = 0
    waiting = b""

    def _write(self, data):
        self.waiting += data.replace(b"'", b"") + b"$ "
        return len(data)

    def _read(self, size=1, timeout=0.0, max_size=None):
        data, self.waiting = self.waiting, b""
        if not data:
            raise TIMEOUT("silent")
        return data


@pytest.fixture
def target():
    with Target("dut") as target:
        yield target


@pytest.fixture
def console(target):
    target.activate(console := Echo(target, None))
    internals.prepare_serial_logger(console)
    return console


def ssh_driver(target, folder, kind=SSHDriver):
    (folder / "ssh").write_text(SSH)
    (folder / "ssh").chmod(0o755)
    target.env = SimpleNamespace(config=SimpleNamespace(get_tool=lambda name: str(folder / name)))
    NetworkService(target, None, address="127.0.0.1", username="root")
    return kind(target, None)


def test_a_shell_driver_logs_in_our_way_and_then_counts_as_logged_in(target, console):
    class Shell(internals.OwnLoginShellDriver):
        def log_in(self):
            logins.append(self.get_status())

    logins = []
    target.activate(shell := Shell(target, None, prompt=r"\$ ", login_prompt="login: ", username="root"))
    assert (logins, shell.get_status()) == ([0], 1)


def test_expect_reads_through_us_only_within_the_block(console):
    console.sendline("own")
    with internals.expecting_from(console, lambda console, timeout: b"ours"):
        assert console.expect(["own", "ours"], timeout=5)[0] == 1
    assert console.expect(["own", "ours"], timeout=5)[0] == 0


def test_the_serial_logger_trips_over_a_silent_console_unless_it_is_prepared(target, console, monkeypatch):
    target.activate(silent := Echo(target, "silent"))
    internals.prepare_serial_logger(silent)  # for this run's own logger, which later tests use
    monkeypatch.setattr(StepLogger, "_serial_logger", logger := SerialLoggingReporter())
    try:
        console.write(b"a")
        console.read()
        silent.write(b"a")
    finally:
        steps.unsubscribe(logger.notify)
    with pytest.raises(KeyError):
        logger.flush()
    internals.prepare_serial_logger(silent)
    logger.flush()


def test_a_mended_ssh_driver_starts_and_ends_its_connection_our_way(target, tmp_path):
    driver = ssh_driver(target, tmp_path)
    assert internals.ssh_program(driver) == driver._ssh
    internals.mend_ssh(driver)
    target.activate(driver)
    assert "ProxyCommand=false" in driver._keepalive.args
    assert driver._watcher.poll() is None
    assert not internals.has_ssh_closed(driver)

    internals.kill_keepalive(driver)
    driver._keepalive.wait()
    assert internals.has_ssh_closed(driver)
    target.deactivate(driver)
    assert driver._watcher.poll() is not None


def test_a_failed_ssh_connection_leaves_no_folder(target, tmp_path, monkeypatch):
    driver = ssh_driver(target, tmp_path)
    (tmp_path / "ssh").write_text("#!/bin/sh\nexit 255\n")
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    driver.connection_timeout = 1.0
    internals.mend_ssh(driver)
    with pytest.raises(ExecutionError):
        target.activate(driver)
    assert [path.name for path in tmp_path.iterdir()] == ["ssh"]


def test_an_ssh_driver_takes_the_control_connection_of_its_subclass(target, tmp_path):
    class Own(internals.OwnMasterSSHDriver):
        def start_master(self, timeout):
            self.process, self.tmpdir = subprocess.Popen(["true"]), tmp_path / "control"
            return "own"

    target.activate(driver := ssh_driver(target, tmp_path, Own))
    assert {"ControlPath=own", "ProxyCommand=false"} <= set(driver._keepalive.args)
    target.deactivate(driver)
    (tmp_path / "ssh").write_text("#!/bin/sh\necho 'OpenSSH_9.2p1, OpenSSL' >&2\n")
    assert driver.openssh_major_version == 9


def test_nothing_keeps_a_target_once_its_cleanup_at_exit_is_cancelled():
    def survives(action):
        action(target := Target("dut"))
        reference = weakref.ref(target)
        del target
        gc.collect()
        return reference() is not None

    assert survives(atexit.unregister)
    assert not survives(internals.cancel_cleanup_at_exit)


def test_a_remote_place_asks_our_session_and_can_be_forgotten(target):
    entry = SimpleNamespace(cls="RawSerialPort", args={"port": "/dev/a"}, extra={}, avail=True)
    session = SimpleNamespace(
        get_place=lambda name: SimpleNamespace(tags={"asked": name}),
        get_target_resources=lambda place: {("console", entry.cls): entry},
    )
    manager = RemotePlaceManager.get()
    before = manager.session
    with closing(asyncio.new_event_loop()) as loop:
        undo = internals.serve_remote_places(session, loop)
        try:
            place = RemotePlace(target, "one")
            entry.args = {"port": "/dev/b"}
            manager.poll()
            internals.forget_remote_resources(target)
            entry.args = {"port": "/dev/c"}
            manager.poll()
        finally:
            undo()
    assert place.tags == {"asked": "one"}
    assert [each.port for each in target.resources if each is not place] == ["/dev/b"]
    assert place not in manager.resources
    assert manager.session is before


def test_a_session_has_what_the_coordinators_client_replaces():
    set_up = inspect.getsource(ClientSession.__attrs_post_init__)
    start = inspect.getsource(ClientSession.start)
    assert all(f"self.{name} = " in set_up for name in ("channel", "stub", "stopping"))
    assert all(f"self.{name}()" in start for name in ("gethostname", "getuser"))


def test_a_target_is_rebuilt_as_labgrid_builds_it_within_the_same_objects():
    def config():
        ports = [{"RawSerialPort": {"name": name, "port": f"/dev/{name}"}} for name in "ab"]
        shell = {"prompt": "# ", "login_prompt": "login: ", "username": "root"}
        drivers = [
            {"SerialDriver": {"name": "a", "bindings": {"port": "a"}}},
            {"ShellDriver": {"name": "a", "bindings": {"console": "a"}, **shell}},
            {"SerialDriver": {"name": "b", "bindings": {"port": "b"}}},
        ]
        return {"resources": ports, "drivers": drivers}

    assert [kind for kind, *_ in entries(config(), "drivers")] == [
        "SerialDriver",
        "ShellDriver",
        "SerialDriver",
    ]
    target = target_factory.make_target("dut", config())
    first, shell, second = target.drivers
    shell.prompt = "changed"
    rebuild(target, config(), {})
    assert target.drivers == [first, shell, second]
    assert (shell.prompt, shell.console, second.port) == ("# ", first, target.resources[1])
