"""Lines that the user must see while the run goes on."""

from contextlib import suppress

import pytest

from hilbench.text import wrap

CHANNEL = "hilbench_channel"
"""In an xdist worker's input."""


def write_wrapped(terminal: "pytest.TerminalReporter", text: str, **markup: bool) -> None:
    """One line of text, in as many lines as the terminal's width asks."""
    words, width = text.lstrip(" "), terminal.config.get_terminal_writer().fullwidth
    indent = text.removesuffix(words)
    for line in wrap(words, width, indent, f"{indent}  "):
        terminal.write_line(line, **markup)


def say(config: pytest.Config, text: str) -> None:
    """Prints a line on the user's terminal at once, from any thread, and from an xdist worker too."""
    channel = getattr(config, "workerinput", {}).get(CHANNEL)
    if channel is not None:
        with suppress(OSError):  # the controller is gone
            channel.send(("say", {"text": text}))
    elif (planner := config.pluginmanager.get_plugin("hilbench-planner")) is not None:
        planner.print(text)
