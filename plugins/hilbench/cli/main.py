"""The `hilbench` command, and its exit status for each kind of error."""

import io
import os
import sys
from importlib import import_module
from typing import Any

import click

from hilbench.cli.status import Status
from hilbench.errors import InputError, InvalidMeasurement
from hilbench.target.passwords import mask

# Each command and its module, which is imported only when needed: `check` must start without labgrid.
_MODULES = {
    "bisect": "bisect",
    "bundle": "packages",
    "calibrate": "calibrate",
    "check": "check",
    "collect": "boards.collect",
    "compare": "compare",
    "console": "boards.interactive",
    "doctor": "boards.doctor",
    "history": "history",
    "init": "init",
    "lab": "lab",
    "qemu": "packages",
    "report": "report",
    "shell": "boards.interactive",
    "show": "show",
    "virtual": "virtual",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULES)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULES:
            return None
        command: click.Command = getattr(import_module(f"hilbench.cli.{_MODULES[cmd_name]}"), cmd_name)
        # Click would cut the list's entries off at the line's end.
        command.short_help = (command.help or "").partition("\n")[0]
        return command

    def invoke(self, ctx: click.Context) -> Any:
        """Python and Click exit 1 for any mishap, which a script would take for a broken limit."""
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit):
            raise
        except InputError as error:
            message, status = f"error: {error}", Status.BAD_USAGE
        except InvalidMeasurement as error:
            message, status = f"invalid: {error}", Status.INVALID
        except KeyboardInterrupt:
            message, status = "interrupted", Status.INTERRUPTED
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the last flush complains
            ctx.exit(Status.PIPE_CLOSED)
        except Exception as error:
            if os.environ.get("HILBENCH_DEBUG"):
                raise
            message = f"invalid: hilbench itself failed with {error!r}; HILBENCH_DEBUG=1 shows where"
            status = Status.INVALID
        click.echo(mask(message), err=True)
        raise click.exceptions.Exit(status)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="pytest-hilbench")
def main() -> None:
    """Sets up projects, boards and labs, judges saved output, and reports on results over time."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # a file's name need not fit the locale
