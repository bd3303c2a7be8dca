"""The plugin's names for `hilbench.target.signals`."""

from hilbench.target.signals import Interrupter, interrupting

__all__ = ["Interrupter", "interrupting"]
