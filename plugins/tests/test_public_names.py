"""The public names are a promise. A line of public_names.txt may grow, but nothing in it may go."""

from pathlib import Path

from support.surface import surface


def test_the_public_names_are_the_pinned_ones():
    pinned = Path(__file__).with_name("public_names.txt").read_text().splitlines()
    assert surface() == pinned, "for an addition, renew the list with plugins/tests/support/surface.py"
