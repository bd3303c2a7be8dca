"""The page of the `hilbench` command."""

import click

from support.reference.markdown import block, code, inline, paragraphs, table, wrapped
from support.surface import commands


def parts():
    yield "# Commands"
    yield wrapped(
        """Look up a subcommand of `hilbench` here, with its arguments and options. `hilbench COMMAND --help`
        prints the same text. The options that pytest takes are on [their own page](options.md)."""
    )
    rows = [
        (f"[{code(path)}](#{path.replace(' ', '-')})", inline(command.help.partition("\n")[0]))
        for path, command in commands()
    ]
    yield table(["Command", "What it does"], rows)
    for path, command in commands():
        context = click.Context(command, info_name=path, show_default=True)
        yield f"## `{path}`"
        yield block("text", " ".join([path, *command.collect_usage_pieces(context)]))
        yield paragraphs(command.help)
        options = [each for each in command.params if isinstance(each, click.Option) and not each.hidden]
        yield table(["Option", "Meaning"], [_row(option, context) for option in options])
        yield paragraphs(command.epilog)


def _row(option, context):
    extra = option.get_help_extra(context)
    notes = [inline(option.help)]
    if "default" in extra and option.default and "default" not in option.help.lower():
        notes.append(f"Default: {code(extra['default'])}.")
    if option.envvar:
        notes.append(f"Variable: {code(option.envvar)}.")
    if option.required:
        notes.append("Required.")
    return code(option.get_help_record(context)[0]), " ".join(notes)
