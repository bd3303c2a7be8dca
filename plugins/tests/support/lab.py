"""Virtual boards inside the test's own process, without the plugin."""

from contextlib import contextmanager

from labgrid import Environment

from hilbench.lab.config.targets import read_targets
from hilbench.lab.lab import Lab
from support.places import write_place


@contextmanager
def open_lab(folder, **targets):
    environment = Environment(str(write_place(folder / "place.yaml", **targets)))
    lab = Lab(environment, read_targets(environment))
    try:
        yield lab
    finally:
        lab.close()


def power(board):
    return board.target.get_driver("VirtualPowerDriver", activate=False)


def chassis(board):
    return board.target.get_resource("VirtualBoard").machine


def leftovers(board):
    """The names of the processes on the board that a measurement started."""
    script = 'for f in $(grep -ls "HILBENCH_[J]OB=" /proc/[0-9]*/environ); do cat "${f%/*}/comm"; done; '
    script += r'grep -lsE "(supervise|job|follow)\.sh" /proc/[0-9]*/cmdline; true'
    return board.run(script).stdout.split()
