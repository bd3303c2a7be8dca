"""Sphinx's settings for `make docs`."""

import re

project = html_title = "hilbench"
extensions = ["myst_parser"]
html_theme = "furo"
html_show_copyright = html_show_sphinx = html_copy_source = html_use_index = False
myst_heading_anchors = 4
smartquotes = False  # they would turn the two hyphens of an option into a dash
suppress_warnings = ["misc.highlighting_failure"]  # an example may leave a part out with "..."


def add_navigation(app, name, source):
    """The lists of index.md are the navigation, so that the page reads the same on GitHub."""
    if name != "index":
        return
    for title, section in re.findall(r"^## (.*)\n((?:(?!## ).*\n)*)", source[0], re.MULTILINE):
        links = re.findall(r"^- \[(.*?)\]\((.*?)\.md\)", section, re.MULTILINE)
        entries = "\n".join(f"{text} <{page}>" for text, page in links)
        source[0] += f"\n```{{toctree}}\n:hidden:\n:caption: {title}\n\n{entries}\n```\n"


def setup(app):
    app.connect("source-read", add_navigation)
