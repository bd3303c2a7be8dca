"""Lays out a board's root file system, and the command that boots it."""

import json
import re
import shutil
from pathlib import Path

from hilbench.payloads import payload
from hilbench.virtual import files, host, ros, seccomp, tunables, userland
from hilbench.virtual.instruments import responder
from hilbench.virtual.lab import SharedNamespaces
from hilbench.virtual.settings import VirtualSettings
from hilbench.virtual.vendors.images import IMAGES

# Enough for a login and for the measuring tools. None of them lets root change a setting of the host's.
_CAPABILITIES = "CHOWN DAC_OVERRIDE FOWNER IPC_LOCK KILL NET_BIND_SERVICE NET_RAW SETGID SETUID"
_HOST_ETC = (
    "alternatives",
    "ld.so.cache",
    "ld.so.conf",
    "ld.so.conf.d",
    "os-release",
    "protocols",
    "services",
)

_HOW_TO_GET_FIFO = (
    "This virtual board has the rights of the user who runs pytest: raise them for your shell with "
    "`sudo prlimit --pid $$ --rtprio=99 --memlock=unlimited`, or add the lines `USER - rtprio 99` and "
    "`USER - memlock unlimited`, with your user name, to /etc/security/limits.conf on the host and log in "
    "again."
)
_FIFO_TURNED_OFF = "This virtual board has `realtime: false`: remove that from its place file."


class Image:
    """`image/` in the board's folder. Each boot copies it to a fresh tmpfs at `live/`."""

    def __init__(self, folder: Path, name: str, settings: VirtualSettings) -> None:
        self._folder = folder
        self._root = folder / "image"
        self._hostname = re.sub(r"[^A-Za-z0-9-]", "-", name)[:63]
        self._settings = settings
        self._vendor = IMAGES[settings.model] if settings.model else None
        self._ros = ros.find() if settings.ros else None

    def write(self, lab: SharedNamespaces, console: str) -> None:
        for stale in self._root, self._folder / "programs":
            shutil.rmtree(stale, ignore_errors=True)
        self._write_root(lab)
        (self._folder / "seccomp").write_bytes(seccomp.program())
        (self._folder / "fiq-debugger").unlink(missing_ok=True)
        if self._vendor and self._vendor.has_fiq_debugger:
            (self._folder / "fiq-debugger").touch()
        settings = self._settings
        command = [
            *([] if settings.realtime else ["prlimit", "--rtprio=0"]),
            *(
                "unshare",
                "--mount",
                "sh",
                payload("virtual/power-on.sh"),
                settings.disk_mib,
                settings.shm_mib,
            ),
            *self._isolation(),
            *self._files(),
            *self._programs(),
            *self._kernel(console),
            *("/.host/usr/bin/busybox", "sh", "/etc/init.d/init.sh"),
        ]
        (self._folder / "power-on.json").write_text(json.dumps([str(word) for word in command]))

    def _put(self, path: str, text: str) -> None:
        file = self._root / path.lstrip("/")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"{text}\n")

    def _write_root(self, lab: SharedNamespaces) -> None:
        settings = self._settings
        shutil.copytree(payload("virtual/root"), self._root)
        for folder in ".board/shm", ".board/thermal", "sys", "run", "tmp", "var/log", "etc/dropbear":
            (self._root / folder).mkdir(parents=True)
        (self._root / "var/run").symlink_to("/run")
        (self._root / ".board/login").symlink_to("/.host/usr/bin/busybox")
        for name in "bin", "sbin", "lib", "lib64":
            (self._root / name).symlink_to(f"usr/{name}")
        shutil.copy(lab.host_key, self._root / "etc/dropbear/host_key")
        self._put("etc/dropbear/authorized_keys", lab.client_key.with_suffix(".pub").read_text().strip())
        self._put("etc/hostname", self._hostname)
        self._put("etc/hosts", f"127.0.0.1 localhost {self._hostname}\n::1 localhost")
        self._put("etc/path", ":".join([*settings.path, "/opt/board/bin", *host.PROGRAM_FOLDERS]))
        self._put("etc/hilbench-virtual", _HOW_TO_GET_FIFO if settings.realtime else _FIFO_TURNED_OFF)
        if self._ros:
            self._put("opt/ros/default/setup.bash", self._ros.forwarder)
        if not settings.boots:
            self._put(".board/fails-to-boot", "")
        if not settings.ssh:
            self._put(".board/no-ssh", "")
        # Neither the user's umask nor the way that the package was installed decides the modes.
        for path in self._root, *self._root.rglob("*"):
            if not path.is_symlink():
                path.chmod(0o755 if path.is_dir() or path.read_bytes().startswith(b"#!") else 0o644)
        (self._root / "tmp").chmod(0o1777)

    def _isolation(self) -> list[str]:
        capabilities = _CAPABILITIES.split() + (["SYS_NICE"] if self._settings.realtime else [])
        return [
            *("--unshare-pid", "--unshare-ipc", "--unshare-uts", "--as-pid-1", "--new-session"),
            *("--hostname", self._hostname, "--chdir", "/", "--seccomp", "3", "--cap-drop", "ALL"),
            *(word for name in capabilities for word in ("--cap-add", f"CAP_{name}")),
        ]

    def _files(self) -> list[str]:
        mounts = ["--bind", "live", "/", "--bind", "disk/root", "/root", "--bind", "disk/tmp", "/var/tmp"]
        mounts += ["--bind", "data", "/data"]
        mounts += ["--ro-bind", "/usr", "/usr", "--ro-bind", "/usr", "/.host/usr"]
        for name in _HOST_ETC:
            mounts += ["--ro-bind-try", f"/etc/{name}", f"/etc/{name}"]
        for folder in (*self._settings.folders, *(self._ros.folders if self._ros else ())):
            mounts += ["--ro-bind", str(folder), str(folder)]
        return mounts

    def _programs(self) -> list[str]:
        mounts = []
        for folder, programs in userland.program_folders(self._settings).items():
            links = self._folder / f"programs{folder}"
            links.mkdir(parents=True)
            for name, target in programs.items():
                (links / name).symlink_to(target)
            mounts += ["--ro-bind", str(links), folder]
        return mounts

    def _kernel(self, console: str) -> list[str]:
        mounts = ["--proc", "/proc"]
        for entry in tunables.host_wide_proc_entries():
            mounts += ["--ro-bind", entry, entry]
        mounts += ["--ro-bind", "live/.board/boot_id", "/proc/sys/kernel/random/boot_id"]
        for path, text in tunables.stand_ins(self._settings).items():
            self._put(f".board{path}", text)
            mounts += ["--bind-try", f"live/.board{path}", path]

        tunables.write_cpu_folder(self._root / ".board/cpu")
        programs, responder_mounts = responder.install(self._folder) if self._settings.responder else ({}, [])
        programs = programs | (self._vendor.files() if self._vendor else {})
        mounts += files.write(self._root, programs | self._settings.files) + responder_mounts
        mounts += ["--ro-bind", str(tunables.CPU_FOLDER), "/.host/cpu"]
        mounts += ["--bind", "live/.board/cpu", str(tunables.CPU_FOLDER)]
        if Path("/sys/class/thermal").is_dir():
            mounts += ["--bind", "live/.board/thermal", "/sys/class/thermal"]

        self._put(".board/cpu_dma_latency", "")
        mounts += [
            "--dev",
            "/dev",
            "--dev-bind",
            console,
            "/dev/ttyS0",
            "--bind",
            "live/.board/shm",
            "/dev/shm",
        ]
        return [
            *mounts,
            "--bind",
            "live/.board/cpu_dma_latency",
            "/dev/cpu_dma_latency",
            "--remount-ro",
            "/dev",
        ]
