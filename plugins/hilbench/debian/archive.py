"""Downloads and unpacks packages through an apt state of its own. The host's state is never written."""

import fnmatch
import os
import re
import shutil
import subprocess
import tarfile
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from hilbench.errors import InputError

DEBIAN_KEYRING = Path("/usr/share/keyrings/debian-archive-keyring.gpg")
# Hooks act on the host, and the other indexes are large and of no use here.
_CLEARED = (
    "APT::Architectures",
    "APT::Update",
    "DPkg",
    *(
        f"Acquire::IndexTargets::deb::{index}"
        for index in ("DEP-11", "DEP-11-icons", "DEP-11-icons-small", "CNF", "Contents-deb")
    ),
)


class PackageUnavailable(InputError):
    """The package lists were read, or could not be, and a package is not in them."""


@dataclass(frozen=True)
class Mirror:
    """An archive to use instead of the host's sources."""

    url: str
    suite: str
    keyring: Path

    def source_line(self) -> str:
        keyring = self.keyring.absolute()
        if not re.fullmatch(r"[a-z+]+:[^\s#\[\]]+", self.url):
            raise InputError(f"the mirror must be a URL as in sources.list, not {self.url!r}")
        if not re.fullmatch(r"\w[\w./-]*", self.suite):
            raise InputError(f"the suite must be a release's name, such as bookworm, not {self.suite!r}")
        if not keyring.is_file() or re.search(r"[\s,#\]]", str(keyring)):
            raise InputError(
                f"cannot use the keyring {keyring}; install debian-archive-keyring, or give the mirror's"
                " keys with --keyring, at a path without spaces"
            )
        return f"deb [signed-by={keyring}] {self.url} {self.suite} main\n"


class Archive:
    def __init__(self, state: Path, architecture: str, say: Callable[[str], None]) -> None:
        self.architecture = architecture
        self._state = state
        self._say = say
        self._update_errors = ""

    def download(self, package: str, follow: str = r"z?lib") -> list[Path]:
        """A package and, recursively, those of its dependencies whose names begin as `follow` says."""
        names, unread = [package], [package]
        while unread:
            listing = self._apt("apt-cache", "depends", "--important", *unread).stdout
            if lacking := [name for name in unread if name not in listing.splitlines()]:
                raise self._lacking(lacking[0])
            needed = re.findall(rf"Depends: ((?:{follow})[^\s:]*)", listing)
            unread = [each for each in dict.fromkeys(needed) if each not in names]
            names += unread
        return self._fetch(names, package)

    def download_system(self, packages: Sequence[str]) -> list[Path]:
        """All that apt would install for them on an empty machine."""
        done = self._apt("apt-get", "install", "--simulate", "--no-install-recommends", *packages)
        if done.returncode != 0:
            raise self._lacking(f"installable system ({_errors(done)})")
        return self._fetch(re.findall(r"^Inst ([^\s:]+)", done.stdout, re.MULTILINE), "the system")

    def update(self) -> None:
        self._say(f"Reading the package lists for {self.architecture}")
        # One dead third-party source fails the update, though the packages may still be there.
        if errors := _errors(self._apt("apt-get", "update")):
            self._update_errors = f" (apt-get update said: {errors})"

    def _fetch(self, names: Sequence[str], subject: str) -> list[Path]:
        if fresh := [name for name in names if not self._file(name)]:
            self._say(f"Downloading {', '.join(fresh)}")
            if (done := self._apt("apt-get", "download", *fresh)).returncode != 0:
                raise InputError(f"cannot download {subject}: {_errors(done)}; check the network, and retry")
        return [file for name in names for file in self._file(name)]

    def _lacking(self, name: str) -> PackageUnavailable:
        return PackageUnavailable(
            f"the apt sources have no {name} for {self.architecture}{self._update_errors}. Ubuntu"
            " keeps other architectures in a separate archive, and lacks Debian's kernels: name a"
            " Debian mirror with --mirror URL, or in HILBENCH_MIRROR"
        )

    def _file(self, name: str) -> list[Path]:
        return list(self._state.glob(f"{name}_*.deb"))

    def _apt(self, program: str, *arguments: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            [program, "-q", "-c", str(self._state / "apt.conf"), *arguments],
            cwd=self._state,
            env={**os.environ, "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )


@contextmanager
def open_archive(architecture: str, mirror: Mirror | None, say: Callable[[str], None]) -> Iterator[Archive]:
    """The host's proxies, keys and, without a mirror, its sources apply."""
    if not all(map(shutil.which, ("apt-get", "apt-cache", "dpkg-deb"))):
        raise PackageUnavailable(
            "this host has no apt; build on Debian or Ubuntu, or in such a container, and copy the result"
        )
    with tempfile.TemporaryDirectory(prefix="hilbench-apt-") as folder:
        state = Path(folder)
        for name in ("lists/partial", "archives/partial", "empty"):
            (state / name).mkdir(parents=True)
        (state / "status").touch()
        settings: dict[str, object] = {
            "APT::Architecture": architecture,
            "APT::Architectures::": architecture,
            "Acquire::Languages": "none",
            "Acquire::GzipIndexes": "false",
            "Acquire::Retries": 3,
            **dict.fromkeys(("Dir::State", "Dir::Cache", "Dir::Log"), state),
            "Dir::State::lists": state / "lists",
            "Dir::State::status": state / "status",
            "Dir::Cache::archives": state / "archives",
            "Dir::Cache::pkgcache": state / "pkgcache.bin",
            "Dir::Cache::srcpkgcache": "",
        }
        if mirror is not None:
            (state / "sources.list").write_text(mirror.source_line())
            settings["Dir::Etc::sourcelist"] = state / "sources.list"
            settings["Dir::Etc::sourceparts"] = state / "empty"
            settings["APT::Default-Release"] = ""
        (state / "apt.conf").write_text(
            "".join(f"#clear {key};\n" for key in _CLEARED)
            + "".join(f'{key} "{value}";\n' for key, value in settings.items())
        )
        archive = Archive(state, architecture, say)
        archive.update()
        yield archive


def unpack(packages: Sequence[Path], folder: Path) -> None:
    for package in packages:
        done = subprocess.run(
            ["dpkg-deb", "-x", package, folder], capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            raise InputError(f"cannot unpack {package.name}: {done.stderr.strip()}; is the disk full?")


def extract(packages: Sequence[Path], pattern: str) -> bytes:
    """The first file whose path matches. It stops there, which spares unpacking a kernel's modules."""
    for _, content in matching_files(packages, [pattern]):
        return content
    raise InputError(f"{packages[0].name} has no {pattern}; try --mirror with --suite bookworm")


def matching_files(packages: Sequence[Path], patterns: Sequence[str]) -> Iterator[tuple[str, bytes]]:
    """The path and content of each file whose path matches one of the patterns."""
    for package in packages:
        command = ["dpkg-deb", "--fsys-tarfile", str(package)]
        with (
            subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process,
            tarfile.open(fileobj=process.stdout, mode="r|") as files,
        ):
            for member in files:
                if member.isfile() and any(fnmatch.fnmatch(member.name, each) for each in patterns):
                    content = files.extractfile(member)
                    assert content is not None
                    yield member.name, content.read()


def manifest(packages: Sequence[Path]) -> str:
    return "".join(sorted({f"{package.name.replace('%3a', ':')}\n" for package in packages}))


def _errors(done: subprocess.CompletedProcess[str]) -> str:
    lines = re.findall(r"^(?:E: |W: (?=Failed|GPG))(.*)", done.stderr, re.MULTILINE)
    return " / ".join(lines[:2])[:500]
