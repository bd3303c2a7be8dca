import signal

import pytest

from support.lab import open_lab
from support.places import target
from support.project import Project
from support.watcher import Watcher

SLOWEST_FIRST = [
    "qemu",
    "responder",
    "experiment",  # mostly waits, so it goes beside the emulator
    "bisection",
    "board",
    "link",
    "supervisor",
    "report",
    "plugin",
    "lab",
    "schedule",
    "virtual",
    "ros2",
    "workloads",
    "cli",
    "history",
    "instruments",
]


def pytest_configure():
    """A script's background job ignores Ctrl-C, and would hand that down to the runs that tests interrupt."""
    if signal.getsignal(signal.SIGINT) is signal.SIG_IGN:
        signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """A long file that started last would keep one worker busy while the others idle."""
    rank = {folder: number for number, folder in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda item: rank.get(item.path.parent.name, len(rank)))


@pytest.fixture(scope="session", autouse=True)
def _own_state_folder(tmp_path_factory):
    """Interrupted long runs would otherwise show in the developer's own `hilbench collect`."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield


@pytest.fixture
def project(tmp_path):
    """A user's project with one virtual board, `dut`."""
    return Project(tmp_path)


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), dut=target()) as lab:
        yield lab


@pytest.fixture
def dut(module_lab):
    """A virtual board in this process. It is shared by a module's tests, and recovered between them."""
    yield module_lab.take("dut")
    module_lab.release()


@pytest.fixture
def watcher(module_lab):
    """It is told of each measurement on the module's boards."""
    with module_lab.runner.serving(listener := Watcher()):
        yield listener
