"""Opens a labgrid environment file, with errors that say what is wrong with it."""

import os
import re
from contextlib import suppress
from pathlib import Path

from labgrid import Environment
from labgrid.config import Config
from labgrid.exceptions import InvalidConfigError, NoConfigFoundError

from hilbench.errors import InputError
from hilbench.link.labgrid_types import LabgridEnvironment
from hilbench.yaml_nodes import MAX_BYTES, MAX_CHARACTERS, require_within_limits


def require_readable(path: str) -> None:
    """It imports nothing: labgrid refuses to register a file's drivers twice."""
    _require_bounded(path)
    try:
        Config(path).get_imports()
    except (InvalidConfigError, NoConfigFoundError) as error:
        raise InputError(f"--lg-env {path}: {error.msg}") from None
    except UnicodeError:
        raise InputError(f"--lg-env {path}: labgrid reads only UTF-8; save the file as that") from None
    except (OSError, AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"--lg-env {path} is not a labgrid environment file ({error})") from None


def open_environment(path: str) -> LabgridEnvironment:
    require_readable(path)
    try:
        environment: LabgridEnvironment = Environment(path)
    except (ImportError, OSError) as error:
        raise InputError(f"--lg-env {path}: one of its 'imports' cannot be loaded ({error})") from None
    return environment


def _require_bounded(path: str) -> None:
    """labgrid's loader has no limits: it would hang, or run out of stack or memory."""
    data = b""
    with suppress(OSError), Path(path).open("rb") as file:  # labgrid says what is wrong with the path
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"--lg-env {path}: a place file is at most {MAX_BYTES // 2**20} MiB; split it")
    text = data.decode(errors="replace")
    require_within_limits(text, f"--lg-env {path}")
    if sum(len(os.environ.get(name, "")) for name in re.findall(r"\$\{?(LG_\w+)", text)) > MAX_CHARACTERS:
        raise InputError(
            f"--lg-env {path}: its templates expand to more than {MAX_CHARACTERS // 2**20} MiB of text;"
            " shorten the LG_ variables that they name"
        )
