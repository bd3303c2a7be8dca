import shutil
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.fixture(scope="session")
def detect(tmp_path_factory):
    binary = tmp_path_factory.mktemp("build") / "detect"
    subprocess.run(["gcc", HERE / "detect.c", "-o", binary], check=True)
    return binary


@pytest.fixture(scope="session")
def bench(tmp_path_factory):
    if not shutil.which("apt-get") and not Path("/usr/include/benchmark").is_dir():
        pytest.skip("Google Benchmark is not installed")
    binary = tmp_path_factory.mktemp("build") / "bench"
    subprocess.run(["g++", HERE / "bench.cpp", "-o", binary, "-lbenchmark", "-lpthread"], check=True)
    return binary
