"""Bundles made from this host's apt sources, on a BusyBox board that has none of the tools."""

import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hilbench.board.bundle import provide
from hilbench.debian.cache import MANIFEST
from hilbench.debian.elf import closure, read_binary
from hilbench.errors import InputError, InvalidMeasurement
from hilbench.workloads import Cyclictest, Fio, Stress, Svsematest
from support.lab import chassis, open_lab
from support.noisy_line import board_on_a_noisy_line
from support.places import SERIAL_ONLY, target

pytestmark = pytest.mark.skipif(not shutil.which("apt-get"), reason="bundles are made with apt")


def hilbench_bundle(*arguments, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("HILBENCH_")}
    command = [sys.executable, "-m", "hilbench.cli", "bundle", *map(str, arguments)]
    return subprocess.run(command, env=inherited | environment, capture_output=True, text=True, timeout=600)


def apt_state():
    files = (
        path for folder in ("/var/lib/apt", "/var/cache/apt", "/etc/apt") for path in Path(folder).glob("*")
    )
    return {path: path.lstat().st_mtime_ns for path in files}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The default bundle for this host's architecture, in a cache of its own."""
    architecture = subprocess.check_output(["dpkg", "--print-architecture"], text=True).strip()
    cache, before = tmp_path_factory.mktemp("cache"), apt_state()
    done = hilbench_bundle("--arch", architecture, HILBENCH_CACHE=str(cache))
    assert done.returncode == 0, done.stderr
    assert apt_state() == before
    assert Path(done.stdout.strip()) == cache / f"bundle-{architecture}"
    return Path(done.stdout.strip())


@pytest.fixture
def bare(tmp_path, built, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(built.parent))
    with open_lab(tmp_path, dut=target(userland="busybox")) as lab:
        yield lab.take("dut")


@pytest.fixture
def own(tmp_path):
    """A board without tar whose option names an empty bundle, and that bundle."""
    for name in ("bin", "lib"):
        (tmp_path / "my tools" / name).mkdir(parents=True)
    options = {"bundle": "my tools", "workdir": "/tmp/it's mine"}
    with open_lab(tmp_path, dut=target(userland="busybox", hide=["tar"], options=options)) as lab:
        yield lab.take("dut"), tmp_path / "my tools"


@pytest.fixture
def edited(tmp_path, built, bare, monkeypatch):
    """Gives `bare` a default bundle of two tools, with some bytes replaced in every file."""

    def edit(old=b"", new=b""):
        copy = tmp_path / "cache" / built.name
        files = {built / MANIFEST}
        for program in built / "bin/cyclictest", built / "bin/cyclicdeadline":
            files |= {program, *closure(read_binary(program), lambda name: built / "lib" / name)[0].values()}
        for file in files:
            (copy / file.relative_to(built)).parent.mkdir(parents=True, exist_ok=True)
            (copy / file.relative_to(built)).write_bytes(file.read_bytes().replace(old, new))
        monkeypatch.setenv("HILBENCH_CACHE", str(copy.parent))
        return copy

    return edit


def stored(board):
    return {Path(path).name for path in board.run(f"ls -d {board.workdir}/tools/*/*").stdout.split()}


def record_uploads(board, monkeypatch):
    sent, put = [], board.put

    def recording(local, remote):
        sent.extend(path.name for path in (Path(local), *Path(local).glob("*/*")) if path.is_file())
        put(local, remote)

    monkeypatch.setattr(board, "put", recording)
    return sent


def test_workloads_run_and_are_verified_from_the_default_bundle(bare):
    assert bare.run("command -v cyclictest || command -v stress", check=False).status != 0
    for workload in (
        Cyclictest(duration="2 s", interval="10 ms"),
        Svsematest(duration="2 s", interval="10 ms"),
    ):
        record = bare.measure(workload, load=Stress(cpu=1)).record
        assert record.commands[workload.tool].count(f"{bare.workdir}/tools/") == 1
        assert "/tools/board-libc-" in record.commands[workload.tool]
        passed = {check.name for check in record.measurement.checks if check.passed}
        assert passed >= {"policy, priority and CPU", "load at work"}


def test_fio_ping_and_rtla_run_from_it(tmp_path, built, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(built.parent))
    with open_lab(tmp_path, dut=target(userland="busybox", options={"workdir": "/data/work"})) as lab:
        board = lab.take("dut")
        record = board.measure(Fio(folder="/data", duration="1 s", size="1 MiB", depth=2)).record
        assert "/data/work/tools/" in record.commands["fio"]
        assert "iputils" in board.run([provide(board, "ping"), "-V"]).stdout
        if (built / "bin/rtla").exists():
            assert "timerlat" in board.run([provide(board, "rtla"), "--help"], check=False).stderr


def test_cyclictest_is_deployed_and_run_over_the_console_of_an_rk3568(tmp_path, built, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(built.parent))
    with open_lab(tmp_path, dut=target(without=SERIAL_ONLY, model="rk3568", userland="busybox")) as lab:
        board = lab.take("dut")
        record = board.measure(Cyclictest(duration="2 s", interval="10 ms")).record
        assert f"{board.workdir}/tools/" in record.commands["cyclictest"]
        assert (record.board.model, chassis(board).ask("debugger_visits")) == ("rk3568", 0)


def name_and_files_of_iperf3(board):
    script = f"""
        {shlex.quote(provide(board, "iperf3"))} --server --bind 127.0.0.1 >/dev/null &
        until netstat -ltn | grep -q :5201; do kill -0 $! || exit; sleep 0.1; done
        cat /proc/$!/comm; grep -o ' /.*' /proc/$!/maps; kill $!
    """
    name, *mapped = board.run(script).stdout.splitlines()
    return name, {Path(path.strip()) for path in mapped}


def test_a_tool_keeps_its_name_and_pid_and_takes_only_the_c_library_from_the_board(bare):
    name, mapped = name_and_files_of_iperf3(bare)
    from_board = {path.name for path in mapped if not path.is_relative_to(f"{bare.workdir}/tools")}
    assert name == "iperf3"
    assert "libc.so.6" in from_board
    assert [each for each in from_board if not each.startswith(("ld-", "libc.", "libm.", "libgcc_s."))] == []
    assert "libiperf.so.0" in {path.name for path in mapped}


def test_a_users_own_c_library_is_always_used(own, built):
    board, bundle = own
    for name in "bin", "lib":
        shutil.copytree(built / name, bundle / name, dirs_exist_ok=True, copy_function=os.symlink)
    name, mapped = name_and_files_of_iperf3(board)
    assert name == "iperf3"
    assert "libc.so.6" in {path.name for path in mapped}
    assert [path for path in mapped if not path.is_relative_to(f"{board.workdir}/tools")] == []


def test_only_what_a_tool_needs_is_sent_and_only_once(bare, monkeypatch):
    sent = record_uploads(bare, monkeypatch)
    path = provide(bare, "cyclictest")
    assert sorted(sent) == ["cyclictest", "libnuma.so.1"]
    sent.clear()
    assert provide(bare, "cyclictest") == path
    assert sent == []
    provide(bare, "signaltest")
    assert sent == ["signaltest"]


def test_a_damaged_copy_is_replaced(bare, monkeypatch):
    path = provide(bare, "cyclictest")
    bare.run(f"for f in {bare.workdir}/tools/*/libnuma.so.1; do echo short >$f; done")
    sent = record_uploads(bare, monkeypatch)
    assert provide(bare, "cyclictest") == path
    assert sent == ["libnuma.so.1"]


def assert_measures_with_the_bundles_c_library(board):
    record = board.measure(Cyclictest(duration="1 s", interval="10 ms")).record
    assert f"{board.workdir}/tools/run-" in record.commands["cyclictest"]
    assert record.board.tools["cyclictest"].startswith("cyclictest V ")
    assert "libc.so.6" in stored(board)


def test_a_board_whose_glibc_is_too_old_gets_the_bundles(bare, edited):
    edited(b"GLIBC_2.17\0", b"GLIBC_9.17\0")
    assert_measures_with_the_bundles_c_library(bare)


@pytest.mark.parametrize(
    "loader",
    [None, "#!/bin/sh\n", '#!/bin/sh\necho "musl libc"; exit 1\n', "#!/bin/sh\nkill -SEGV $$\n"],
    ids=["none", "silent", "foreign", "crashing"],
)
def test_a_board_without_the_loader_of_glibc_gets_the_bundles(bare, edited, built, loader):
    usual = read_binary(built / "bin/cyclictest").interpreter
    moved = "/tmp" + usual.removeprefix("/lib").replace("64/", "/l/")
    edited(usual.encode(), moved.encode())
    if loader:
        bare.run(f"mkdir -p /tmp/l; printf %s {shlex.quote(loader)} >{moved}; chmod 755 {moved}")
    assert_measures_with_the_bundles_c_library(bare)


def test_a_function_that_the_boards_glibc_lacks_is_found_before_it_is_called(bare, edited):
    program = edited() / "bin/late"
    source = "int getppid(void); int main(int count, char **words) { return count > 2 ? getppid() : 0; }"
    subprocess.run(["cc", "-xc", "-", "-Wl,-z,lazy", "-o", program], input=source, text=True, check=True)
    assert "/tools/board-libc-" in provide(bare, "late")
    program.write_bytes(program.read_bytes().replace(b"getppid", b"getppix"))
    assert "/tools/run-" in provide(bare, "late")


def test_the_unwinder_is_sent_only_to_a_board_that_lacks_it(bare, edited, monkeypatch):
    folder = edited() / "lib"
    assert "/tools/board-libc-" in provide(bare, "cyclicdeadline")
    assert "libgcc_s.so.1" not in stored(bare)
    # A virtual board has all of the host's libraries, so the unwinder gets a name that the host lacks.
    (folder / "libgcc_s.so.1").rename(folder / "libgcc_x.so.1")
    for module in "board.bundle", "debian.elf", "debian.glibc":
        monkeypatch.setattr(f"hilbench.{module}.UNWINDER", "libgcc_x.so.1")
    assert "/tools/board-libc-" in provide(bare, "cyclicdeadline")
    assert stored(bare) & {"libgcc_x.so.1", "libc.so.6"} == {"libgcc_x.so.1"}


def test_few_characters_cross_a_console_and_fewer_if_the_board_has_xz(tmp_path, built, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(built.parent))
    characters = []
    for hide in [], ["xzcat"]:
        (folder := tmp_path / str(len(hide))).mkdir()
        with board_on_a_noisy_line(folder, userland="busybox", hide=hide) as (board, line):
            before = line.to_board
            path = provide(board, "cyclictest")
            characters.append(line.to_board - before)
            assert "cyclictest V " in board.run([path, "--help"], check=False).stdout
    assert characters[0] < characters[1] < 127_000


@pytest.mark.parametrize("name", ["perf", "../lib/libc.so.6", "", ".."])
def test_a_name_that_the_bundle_lacks_is_not_provided(bare, name):
    assert provide(bare, name) is None


def test_without_a_bundle_the_error_names_the_command(bare, tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path / "empty"))
    with pytest.raises(InvalidMeasurement, match=r"cyclictest is missing.*`hilbench bundle --arch \w+`"):
        bare.tool("cyclictest")


def test_a_changed_script_replaces_the_one_on_the_board(own):
    board, bundle = own
    for word in "old", "new":
        (bundle / "bin/greet").write_text(f'#!/bin/sh\necho {word} "$1"\n')
        assert board.run([provide(board, "greet"), "a  b"]).stdout == f"{word} a  b\n"


def test_libraries_without_a_loader_join_those_of_the_board(own, built):
    board, bundle = own
    shutil.copy(built / "bin/iperf3", bundle / "bin")
    shutil.copy(built / "lib/libiperf.so.0", bundle / "lib")
    trace = board.run(["env", "LD_DEBUG=libs", provide(board, "iperf3"), "--version"]).stderr
    (started,) = [line for line in trace.splitlines() if "calling init" in line and "libiperf" in line]
    assert f"{board.workdir}/tools/" in started


def test_a_loader_without_every_library_is_refused(own, built):
    board, bundle = own
    shutil.copytree(built, bundle, dirs_exist_ok=True)
    (bundle / "lib/libnuma.so.1").unlink()
    with pytest.raises(InputError, match=r"add libnuma\.so\.1"):
        provide(board, "cyclictest")


@pytest.mark.parametrize(
    ("damage", "error", "message"),
    [
        (lambda data: data[:18] + b"\x08\x00" + data[20:], InputError, "is built for mips, but dut is"),
        (lambda data: data[:100], InputError, "is damaged"),
        (lambda data: data.replace(b"libc.so.6", b"libq.so.6"), InvalidMeasurement, "cannot start.*libq"),
        (lambda data: b"#!/bin/absent\n", InvalidMeasurement, "cannot start"),
    ],
    ids=["architecture", "cut", "library", "interpreter"],
)
def test_a_program_that_cannot_run_is_explained(own, built, damage, error, message):
    board, bundle = own
    (bundle / "bin/stress").write_bytes(damage((built / "bin/stress").read_bytes()))
    with pytest.raises(error, match=message):
        provide(board, "stress")


def test_an_option_that_names_no_bundle_is_refused(own):
    board, bundle = own
    (bundle / "bin").rmdir()
    with pytest.raises(InputError, match=r"'bundle' of dut must name a folder with programs in bin/"):
        provide(board, "stress")


@pytest.fixture
def host_without_arm64(tmp_path):
    """apt settings like an Ubuntu host's: an archive with nothing for arm64, and a hook."""
    for name in "archive", "none":
        (tmp_path / name).mkdir()
    (tmp_path / "archive/Packages").touch()
    (tmp_path / "sources.list").write_text(f"deb [trusted=yes] file:{tmp_path}/archive ./\n")
    (tmp_path / "apt.conf").write_text(
        f'Dir::Etc::sourcelist "{tmp_path}/sources.list"; Dir::Etc::sourceparts "{tmp_path}/none";\n'
        f'APT::Update::Pre-Invoke {{ "touch {tmp_path}/hook"; }};\n'
    )
    return {"APT_CONFIG": str(tmp_path / "apt.conf")}


def test_sources_without_the_architecture_name_the_remedy_and_cost_nothing(tmp_path, host_without_arm64):
    (tmp_path / "old").mkdir()
    (tmp_path / "old" / MANIFEST).write_text("kept")
    done = hilbench_bundle("--output", tmp_path / "old", **host_without_arm64)
    assert done.returncode == 2
    assert "no rt-tests for arm64" in done.stderr
    assert "--mirror URL" in done.stderr
    assert (tmp_path / "old" / MANIFEST).read_text() == "kept"
    assert not (tmp_path / "hook").exists()


def test_a_folder_of_other_files_is_not_replaced(tmp_path, host_without_arm64):
    done = hilbench_bundle("--output", tmp_path, **host_without_arm64)
    assert done.returncode == 2
    assert "holds files that hilbench did not make" in done.stderr
    assert (tmp_path / "sources.list").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--mirror", "nowhere"], "must be a URL"),
        (["--mirror", "file:/absent", "--suite", "a b"], "a release's name"),
        (["--mirror", "file:/absent", "--keyring", "/absent"], "debian-archive-keyring"),
        (["--mirror", "file:/absent", "--keyring", "/etc/passwd"], "apt-get update said"),
        (["--suite", "trixie"], "give --mirror too"),
    ],
)
def test_a_bad_mirror_is_explained(tmp_path, arguments, message):
    done = hilbench_bundle("--output", tmp_path / "new", *arguments)
    assert done.returncode == 2
    assert message in done.stderr
    assert list(tmp_path.iterdir()) == []
