"""Finds the files that get deployed to boards."""

from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def payload(relative: str) -> Path:
    """A file or folder of `fixtures/`, in a checkout or in an installed wheel."""
    installed = _PACKAGE / "_fixtures"
    return (installed if installed.is_dir() else _PACKAGE.parents[1] / "fixtures") / relative


def payload_files(relative: str) -> dict[str, bytes]:
    """The content of each file in such a folder, by its path there."""
    root = payload(relative)
    return {
        str(path.relative_to(root)): path.read_bytes() for path in sorted(root.rglob("*")) if path.is_file()
    }
