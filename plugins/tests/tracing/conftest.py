import pytest

from hilbench.workloads.ros2 import Ros
from support.lab import open_lab
from support.ros import ros_target


@pytest.fixture(scope="module")
def module_lab(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), dut=ros_target()) as lab:
        yield lab


@pytest.fixture
def ros(dut):
    with Ros(dut) as opened:
        yield opened
