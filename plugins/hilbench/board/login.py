"""Place files name this module under `imports`, to get the shell driver for the vendors' consoles."""

from hilbench.target.login import BoardShellDriver

__all__ = ["BoardShellDriver"]
