"""Writes the pages in docs/reference/ from the code. `scripts/renew-reference.sh` runs it."""

from support.project import CHECKOUT
from support.reference import api, commands, metrics, options

FOLDER = CHECKOUT / "docs/reference"
RENEW = "scripts/renew-reference.sh"
_PAGES = {"api.md": api, "options.md": options, "commands.md": commands, "metrics.md": metrics}


def pages():
    """Each page's file name, and the text that it should have."""
    notice = f"<!-- Do not edit this page. {RENEW} writes it. -->"
    return {name: "\n\n".join([notice, *filter(None, page.parts())]) + "\n" for name, page in _PAGES.items()}
