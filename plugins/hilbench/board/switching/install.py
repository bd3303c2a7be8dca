"""A system's `install` steps: commands on the host, and calls of the target's labgrid drivers."""

import os
import signal
import subprocess
from pathlib import Path

from hilbench.board.board import Board
from hilbench.errors import BoardFault, HilbenchError
from hilbench.target.links import command_drivers
from hilbench.target.systems import DriverCall, System


def install(board: Board, base: Path, system: System) -> None:
    """`base` is the folder of the place file, in which the steps run."""
    for step in system.install:
        if isinstance(step, DriverCall):
            _call(board, base, step)
        else:
            _run_on_host(board, base, step, system.install_timeout)


def _run_on_host(board: Board, base: Path, command: str, timeout: int) -> None:
    environment = {**os.environ, "HILBENCH_BOARD": board.name}
    with subprocess.Popen(
        ["sh", "-c", command],
        cwd=base,
        env=environment,
        stdin=subprocess.DEVNULL,
        start_new_session=True,
    ) as process:
        try:
            status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise BoardFault(f"its install step `{command}` outlasted 'install_timeout'") from None
        finally:
            # A flasher must not go on while the board's power is cycled.
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
    if status != 0:
        raise BoardFault(f"its install step `{command}` exited with status {status}")


def _call(board: Board, base: Path, step: DriverCall) -> None:
    folder = Path.cwd()
    try:
        driver = board.target.get_driver(step.driver, name=step.name, activate=False)
        if driver in command_drivers(driver.target):
            board.prepare()
        driver.target.activate(driver)
        os.chdir(base)
        getattr(driver, step.call)(*step.args)
    except HilbenchError:
        raise
    except Exception as error:  # labgrid's drivers raise anything
        raise BoardFault(f"its install step {step.driver}.{step.call} failed: {error!r}") from error
    finally:
        os.chdir(folder)
