"""`hilbench shell` and `hilbench console`: a person's turn at a board, under the lock that tests take."""

import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import click

from hilbench.cli.boards.choice import BoardChoice, board_options
from hilbench.cli.boards.keyboard import QUIT_KEY_NAME, join_console
from hilbench.cli.output import tell


@click.command()
@board_options
def shell(**boards: Any) -> None:
    """Opens a shell on a board, and locks the board meanwhile.

    It uses SSH, or else logs in on the console. A board that is off is switched on. Over SSH, the exit
    status is the shell's.
    """
    from hilbench.target import links

    with BoardChoice(**boards).opened_one(tell) as (lab, name):
        connection = lab.connect(name)
        if connection.detour:
            tell(connection.detour)
        driver = connection.hand_over()
        if (command := links.login_command(driver, has_terminal=sys.stdin.isatty())) is not None:
            tell(f"{name} is locked until you leave its shell.")
            click.get_current_context().exit(_run(command, lab.confirm))
        console = links.console_of(driver.target)
        tell(f"{name} is locked until you press {QUIT_KEY_NAME}. This is its console.")
        console.sendline("")
        join_console(console, lab.confirm)


@click.command()
@board_options
def console(**boards: Any) -> None:
    """Opens a board's serial console, and locks the board meanwhile.

    It types nothing by itself, so it also serves a board that does not boot. A board that is off is
    switched on.
    """
    with BoardChoice(**boards).opened_one(tell, may_ask=False) as (lab, name):
        opened = lab.open_console(name)
        tell(f"{name} is locked until you press {QUIT_KEY_NAME}.")
        join_console(opened, lab.confirm)


def _run(command: Sequence[str], confirm_lock: Callable[[], None]) -> int:
    with subprocess.Popen(command) as process:
        try:
            while True:
                with suppress(subprocess.TimeoutExpired):
                    return process.wait(2)
                confirm_lock()
        finally:
            process.terminate()
