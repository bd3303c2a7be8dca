"""The real fio on a virtual board, whose /data is on the host's disk."""

import pytest

from hilbench import InputError, InvalidMeasurement
from hilbench.workloads import Fio, Needs
from hilbench.workloads.disk import mounts
from hilbench.workloads.site import Completed
from support.lab import open_lab
from support.manual import run_example
from support.places import target
from support.tool_outputs import figures

SHORT = {"duration": "1 s", "size": "1 MiB"}


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    with open_lab(tmp_path_factory.mktemp("lab"), dut=target()) as lab:
        yield lab.take("dut")


@pytest.fixture
def photo(board):
    """A folder with a user's file, and a function that tells whether the folder is as it was."""
    board.run(
        "rm -rf /data/my*; mkdir '/data/my files'; head -c 1048576 /dev/urandom >'/data/my files/data:1'"
    )
    board.run("cp '/data/my files/data:1' '/data/my files/data'")

    def state():
        return board.run("cd '/data/my files' && ls -A && cat -- * | md5sum").stdout

    before = state()
    return lambda: state() == before


def test_writing_in_a_folder_leaves_it_as_it_was(board, photo):
    measurement = board.measure(
        Fio(folder="/data/my files", pattern="randrw", fsync=8, jobs=2, **SHORT)
    ).measurement
    found = figures(measurement)
    assert found["latency.count"] == found["read.latency.count"] + found["write.latency.count"] > 0
    assert found["throughput"] == pytest.approx(found["iops"] * 4096 / 2**20, rel=0.01)
    assert found["latency.p50"] <= found["latency.p90"]
    assert found["sync.latency.max"] > 0
    assert photo()


def test_a_file_that_exists_is_only_read(board, photo):
    measurement = board.measure(Fio(path="/data/my files/data:1", duration="1 s", depth=4)).measurement
    assert figures(measurement)["read.iops"] > 0
    assert "depth" in [check.name for check in measurement.checks]
    # Left alone, fio would write a file that is too small afresh.
    with pytest.raises(InvalidMeasurement, match="smaller than size"):
        board.measure(Fio(path="/data/my files/data:1", duration="1 s", size="2 MiB"))
    assert photo()


def test_it_is_written_when_told_to(board, photo):
    board.measure(Fio(path="/data/my files/data", pattern="write", overwrite=True, **SHORT))
    assert not photo()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"folder": "/tmp"}, r"in memory \(tmpfs"),
        ({"folder": "/mnt/card"}, "there is no /mnt/card"),
        ({"path": "/data"}, "not a file or a block device"),
        ({"path": "/dev/null"}, "not a file or a block device"),
        ({"folder": "/usr"}, "can write to"),
        ({"folder": "/var/tmp", "in_memory": True, "direct": False, "size": "300 MiB"}, "free some space"),
    ],
)
def test_places_that_cannot_be_measured(board, settings, cause):
    with pytest.raises(InvalidMeasurement, match=cause):
        board.measure(Fio(duration="1 s", **settings))


MOUNTS = """\
swap Filename\t\t\t\tType\t\tSize\t\tUsed\t\tPriority
swap /dev/sdb2                               partition\t1024\t\t0\t\t-2
mount 15 1 179:1 / / rw,relatime shared:1 - ext4 /dev/root rw
mount 16 15 0:31 / /my\\040disk rw - btrfs /dev/sda12 rw
mount 17 15 0:5 / /dev rw - devtmpfs udev rw
mount 18 15 0:20 / /run rw - tmpfs tmpfs rw
mount 19 15 0:21 / /etc rw - overlay overlay rw,lowerdir=/etc,upperdir=/run/up,workdir=/run/work
mount 20 15 252:0 / /var/log rw - ext4 /dev/zram0 rw
"""


@pytest.fixture
def pretend(board, monkeypatch):
    """A virtual board has no block device, so this gives what the kernel of a real one would show."""
    run = board.run

    def pretend(kind, path, parts=()):
        answer = Completed(0, "\n".join([kind, path, *(f"part {part}" for part in parts), MOUNTS]), "")
        monkeypatch.setattr(
            board, "run", lambda argv, **options: answer if mounts._LOOK in argv else run(argv, **options)
        )

    return pretend


@pytest.mark.parametrize(
    ("device", "parts", "holds"),
    [
        ("/dev/mmcblk0", ["179:0", "179:1", "179:2"], "the file system at /,"),
        ("/dev/mmcblk0p1", ["179:1"], "the file system at /,"),
        ("/dev/sda", [], "the file system at /my disk,"),
        ("/dev/sdb", ["8:16", "8:18"], "the board's swap"),
        ("/dev/sdc", ["8:32", "8:33 dm-0"], "the volume dm-0"),
        ("/dev/mmcblk0p2", ["179:2"], None),
        ("/dev/sda1", ["8:1"], None),
    ],
)
def test_a_device_in_use_is_never_written(board, pretend, device, parts, holds):
    pretend("device", device, parts)
    assert "--readonly" in Fio(path=device).plan(board, Needs()).jobs[0].argv
    writing = Fio(path=device, pattern="write", overwrite=True)
    if holds:
        with pytest.raises(InvalidMeasurement, match=f"holds {holds}"):
            writing.plan(board, Needs())
    else:
        assert f"--filename={device}" in writing.plan(board, Needs()).jobs[0].argv


@pytest.mark.parametrize(("folder", "storage"), [("/etc/robot", "tmpfs"), ("/var/log", "zram0")])
def test_memory_under_another_file_system_is_no_disk(board, pretend, folder, storage):
    pretend("folder", folder)
    with pytest.raises(InvalidMeasurement, match=f"in memory .*{storage}"):
        Fio(folder=folder).plan(board, Needs())


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({}, "give either folder"),
        ({"path": "/dev/mmcblk0", "pattern": "randrw"}, "would destroy"),
        ({"path": "/dev/mmcblk0", "pattern": "write", "overwrite": "no"}, "overwrite"),
        ({"folder": "data"}, "full path"),
        ({"folder": "/data", "fsync": 1}, "makes none"),
        ({"folder": "/data", "depth": 8, "direct": False}, "only direct"),
    ],
)
def test_bad_settings(settings, cause):
    with pytest.raises(InputError, match=cause):
        Fio(**settings)


def test_the_manuals_example(project):
    assert run_example(project, "disk.md", "def test_disk_latency").verdicts == {
        "test_disk_latency[dut]": "pass"
    }
