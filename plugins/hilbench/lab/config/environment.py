"""Opens a labgrid environment file, with errors that say what is wrong with it."""

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml
from labgrid import Environment
from labgrid.config import Config
from labgrid.exceptions import InvalidConfigError, NoConfigFoundError

from hilbench.errors import InputError
from hilbench.link.labgrid_types import LabgridEnvironment
from hilbench.yaml_nodes import (
    MAX_BYTES,
    MAX_CHARACTERS,
    OTHER_SPACES,
    content_of,
    hint_for,
    keys_in,
    require_within_limits,
)


def require_readable(path: str) -> None:
    """It imports nothing: labgrid refuses to register a file's drivers twice."""
    text = _checked_text(path)
    try:
        config = Config(path)
        config.get_imports()
    except (InvalidConfigError, NoConfigFoundError) as error:
        raise InputError(f"--lg-env {path}: {error.msg}{_hint(text, error.__context__)}") from None
    except UnicodeDecodeError as error:
        raise InputError(f"--lg-env {path}: {_encoding_remedy(error.encoding)}") from None
    except (OSError, AttributeError, LookupError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"--lg-env {path} is not a labgrid environment file ({error})") from None
    _require_layout(path, config.data)


def open_environment(path: str) -> LabgridEnvironment:
    require_readable(path)
    try:
        environment: LabgridEnvironment = Environment(path)
    except (ImportError, OSError) as error:
        raise InputError(f"--lg-env {path}: one of its 'imports' cannot be loaded ({error})") from None
    return environment


def _hint(text: str, error: BaseException | None) -> str:
    """The slip is often in the line before the one that PyYAML stops at."""
    if not isinstance(error, yaml.MarkedYAMLError) or error.problem_mark is None:
        return ""
    line = error.problem_mark.line + 1
    return hint_for(content_of(text, line)) or hint_for(content_of(text, line - 1))


def _encoding_remedy(encoding: str) -> str:
    if encoding == "utf-8":
        return "labgrid reads only UTF-8; save the file as that"
    return f"labgrid reads it as {encoding}, the locale's encoding; set PYTHONUTF8=1, and save it as UTF-8"


def _require_layout(path: str, data: dict[str, Any]) -> None:
    """labgrid's plugin reads these parts unchecked, and pytest would end in INTERNALERROR."""
    targets = data.get("targets", {})
    if not isinstance(targets, dict):
        raise InputError(f"--lg-env {path} has no targets; indent each board, by its name, under 'targets:'")
    for owner, part in [("the file", data), *((f"target {name}", each) for name, each in targets.items())]:
        if not isinstance(part, dict):
            raise InputError(
                f"--lg-env {path}: {owner} is not laid out as one; indent its 'drivers' under its name"
            )
        try:
            set(part.get("features", ()))
        except TypeError:
            raise InputError(
                f"--lg-env {path}: the 'features' of {owner} are not names; write [a, b], or drop the key"
            ) from None


def _checked_text(path: str) -> str:
    """labgrid's loader has no limits: it would hang, or run out of stack or memory."""
    data = b""
    with suppress(OSError), Path(path).open("rb") as file:  # labgrid says what is wrong with the path
        data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise InputError(f"--lg-env {path}: a place file is at most {MAX_BYTES // 2**20} MiB; split it")
    text = data.decode(errors="replace")
    root = require_within_limits(text, f"--lg-env {path}")
    for key in keys_in(root) if root else ():
        if not key.style and key.value != key.value.strip(OTHER_SPACES):  # it would be ignored as unknown
            raise InputError(
                f"--lg-env {path}:{key.start_mark.line + 1}: {key.value!r} is not the key that it looks like"
                f"{hint_for(key.value)}"
            )
    if sum(len(os.environ.get(name, "")) for name in re.findall(r"\$\{?(LG_\w+)", text)) > MAX_CHARACTERS:
        raise InputError(
            f"--lg-env {path}: its templates expand to more than {MAX_CHARACTERS // 2**20} MiB of text;"
            " shorten the LG_ variables that they name"
        )
    return text
