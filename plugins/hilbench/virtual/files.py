"""The `files` setting: any file of a board, even one that stands in for the kernel's."""

from collections.abc import Mapping
from pathlib import Path

from hilbench.virtual.tunables import CPU_FOLDER

_OWN_FOLDERS = {CPU_FOLDER: ".board/cpu", Path("/sys/class/thermal"): ".board/thermal"}
_INTERRUPTS = Path("/proc/irq")
_KERNEL_SOURCES = Path("/usr/src")


def write(root: Path, files: Mapping[str, str]) -> list[str]:
    """Puts the files in the image, and returns the mounts that show those under /proc, /sys and /usr/src."""
    covers: dict[Path, None] = {}
    for name, text in files.items():
        path = Path(name)
        own = next((folder for folder in _OWN_FOLDERS if folder in path.parents), None)
        if own is not None:
            stored = root / _OWN_FOLDERS[own] / path.relative_to(own)
        elif path.parts[1] in ("proc", "sys") or _KERNEL_SOURCES in path.parents:
            stored = root / f".board/files{path}"
            covers[_cover(path)] = None
        else:
            stored = root / name.lstrip("/")
        stored.parent.mkdir(parents=True, exist_ok=True)
        stored.unlink(missing_ok=True)
        stored.write_text(text)
        stored.chmod(0o755 if text.startswith("#!") else 0o644)
    return [word for cover in sorted(covers) for word in _mounts(cover)]


def _cover(path: Path) -> Path:
    """A mount needs something of the host's to cover."""
    for folder in _INTERRUPTS, _KERNEL_SOURCES:
        if folder in path.parents:
            return folder
    return next(each for each in (path, *path.parents) if each.exists())


def _mounts(cover: Path) -> list[str]:
    mounts = ["--bind", f"live/.board/files{cover}", str(cover)]
    if cover.is_dir() and cover.parts[1] == "sys":
        for entry in cover.iterdir():
            mounts += ["--ro-bind-try", f"live{entry}", str(entry)]
    return mounts
