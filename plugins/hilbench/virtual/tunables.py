"""Stand-ins for the kernel's files. They are plain files: they keep what is written and act on nothing."""

import os
from pathlib import Path

from hilbench.virtual.settings import VirtualSettings

CPU_FOLDER = Path("/sys/devices/system/cpu")

_SYSCTLS = {
    "kernel/printk": "7\t4\t1\t7",
    "kernel/sched_rt_period_us": "1000000",
    "kernel/sched_rt_runtime_us": "950000",
    "kernel/timer_migration": "1",
    "net/core/rmem_default": "212992",
    "net/core/rmem_max": "212992",
    "net/core/wmem_default": "212992",
    "net/core/wmem_max": "212992",
    "vm/drop_caches": "0",
    "vm/stat_interval": "1",
    "vm/swappiness": "60",
}

_POLICY = {
    "cpuinfo_cur_freq": "1500000",
    "cpuinfo_max_freq": "1500000",
    "cpuinfo_min_freq": "500000",
    "scaling_available_frequencies": "500000 1000000 1500000",
    "scaling_available_governors": "ondemand userspace powersave performance schedutil",
    "scaling_cur_freq": "1500000",
    "scaling_driver": "hilbench-virtual",
    "scaling_governor": "schedutil",
    "scaling_max_freq": "1500000",
    "scaling_min_freq": "500000",
}


def stand_ins(settings: VirtualSettings) -> dict[str, str]:
    """The text of each stand-in, by its path on the board. A mount needs a file of the host's to cover."""
    files = {f"/proc/sys/{name}": value for name, value in _SYSCTLS.items()}
    files["/proc/meminfo"] = _meminfo(settings.memory_mib * 1024)
    return {path: text for path, text in files.items() if Path(path).exists()}


def _meminfo(total_kib: int) -> str:
    free = total_kib * 7 // 8
    sizes = {"MemTotal": total_kib, "MemFree": free, "MemAvailable": free}
    sizes |= dict.fromkeys(("Buffers", "Cached", "SwapTotal", "SwapFree", "Shmem", "SReclaimable"), 0)
    return "\n".join(f"{name + ':':<16}{size:>8} kB" for name, size in sizes.items())


def write_cpu_folder(folder: Path) -> None:
    """The host's processors, under one cpufreq policy of the board's own."""
    cpus = sorted(int(cpu.name[3:]) for cpu in CPU_FOLDER.glob("cpu[0-9]*"))
    policy = folder / "cpufreq/policy0"
    policy.mkdir(parents=True)
    members = dict.fromkeys(("affected_cpus", "related_cpus"), " ".join(map(str, cpus)))
    for name, value in (_POLICY | members).items():
        (policy / name).write_text(f"{value}\n")
    shared = ["online", "offline", "possible", "present", "isolated", "kernel_max"]
    for cpu in cpus:
        (folder / f"cpu{cpu}").mkdir()
        (folder / f"cpu{cpu}/cpufreq").symlink_to("../cpufreq/policy0")
        shared += [f"cpu{cpu}/{name}" for name in ("topology", "cache", "online")]
    for name in shared:
        if (CPU_FOLDER / name).exists():
            (folder / name).symlink_to(f"/.host/cpu/{name}")


def host_wide_proc_entries() -> list[str]:
    """All in /proc that is not about a process and that root could write to."""
    return [
        entry.path
        for entry in os.scandir("/proc")
        if not entry.name.isdigit() and not entry.is_symlink()
        if entry.is_dir() or entry.stat().st_mode & 0o222
    ]
