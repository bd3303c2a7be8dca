"""Opens a labgrid environment file, with errors that say what is wrong with it."""

from labgrid import Environment
from labgrid.config import Config
from labgrid.exceptions import InvalidConfigError, NoConfigFoundError

from hilbench.errors import InputError
from hilbench.link.labgrid_types import LabgridEnvironment


def require_readable(path: str) -> None:
    """It imports nothing: labgrid refuses to register a file's drivers twice."""
    try:
        Config(path).get_imports()
    except (InvalidConfigError, NoConfigFoundError) as error:
        raise InputError(f"--lg-env {path}: {error.msg}") from None
    except UnicodeError:
        raise InputError(f"--lg-env {path}: labgrid reads only UTF-8; save the file as that") from None
    except (OSError, AttributeError, KeyError, TypeError) as error:
        raise InputError(f"--lg-env {path} is not a labgrid environment file ({error})") from None


def open_environment(path: str) -> LabgridEnvironment:
    require_readable(path)
    try:
        environment: LabgridEnvironment = Environment(path)
    except (ImportError, OSError) as error:
        raise InputError(f"--lg-env {path}: one of its 'imports' cannot be loaded ({error})") from None
    return environment
