"""`hilbench bisect`: finds the commit that made a figure worse."""

from collections.abc import Sequence
from pathlib import Path

import click

from hilbench.bisection.repository import Repository
from hilbench.bisection.search import LEAST_RUNS
from hilbench.bisection.session import Bisection
from hilbench.measurement.names import parse_metric
from hilbench.target.signals import interrupting
from hilbench.text import printable


@click.command()
@click.argument("good")
@click.argument("bad")
@click.argument("arguments", metavar="-- PYTEST_ARGUMENTS...", nargs=-1)
@click.option("--build", metavar="COMMAND", help="Run this in a shell at each commit. If it fails, skip it.")
@click.option("--metric", metavar="NAME", help="Follow this. Default: the limited one that got worse.")
@click.option(
    "--runs",
    type=click.IntRange(LEAST_RUNS),
    default=12,
    metavar="N",
    help="The most for a decision. Default: 12.",
)
@click.option("--afresh", is_flag=True, help="Forget the runs of an interrupted bisection.")
def bisect(
    good: str,
    bad: str,
    arguments: Sequence[str],
    build: str | None,
    metric: str | None,
    runs: int,
    afresh: bool,
) -> None:
    """Finds the commit between GOOD and BAD that made a test's figure worse.

    It locks one board, and puts the checkout back at the end. After an interruption, the same command
    resumes. Exits 0 if it found the commit, 2 for bad usage, and 3 if it cannot name one.
    """
    name = parse_metric(metric).name if metric else None
    repository = Repository(Path.cwd())
    with interrupting():
        culprit = Bisection(good, bad, arguments, build, name, runs, _say).run(repository, afresh=afresh)
    click.echo(f"first bad commit {culprit.commit}")
    for line in (repository.describe(culprit.commit), culprit.step):
        click.echo(f"  {printable(line)}")


def _say(text: str) -> None:
    click.echo("\n".join(map(printable, text.splitlines())), err=True)
