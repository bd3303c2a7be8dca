"""`hilbench report`."""

from pathlib import Path

import click

from hilbench.errors import InputError

_FOLDER = click.Path(file_okay=False, path_type=Path)
_USUAL = Path("reports", "allure-results")


@click.command()
@click.argument("results", type=_FOLDER, required=False)
@click.option(
    "-o", "--output", type=_FOLDER, help="The report's folder. Default: allure-report, beside RESULTS."
)
@click.option(
    "--trends",
    type=_FOLDER,
    help="Where Allure's own history is kept between builds. Default: allure-history, beside RESULTS.",
)
@click.option(
    "--allure",
    "program",
    metavar="PROGRAM",
    envvar="HILBENCH_ALLURE",
    show_envvar=True,
    help="Allure 2 or 3. Default: allure on PATH, or in this Python environment.",
)
@click.option("--many-files", is_flag=True, help="For a very large report. It then needs a web server.")
def report(
    results: Path | None, output: Path | None, trends: Path | None, program: str | None, many_files: bool
) -> None:
    """Builds the Allure report of a run.

    RESULTS is the run's folder of Allure results, by default the nearest reports/allure-results. The report
    is one file that opens from disk and asks no outside host for anything. Its pass and fail trend comes
    from the history.

    Exits 0 if the report was built, whatever the tests' verdicts, and 2 if not.
    """
    from hilbench.report.allure import tool
    from hilbench.report.allure.build import build, require_results

    if results is None:
        above = (folder / _USUAL for folder in Path.cwd().parents)
        results = next((path for path in (_USUAL, *above) if path.is_dir()), _USUAL)
    elif results.name in ("", ".."):
        results = results.resolve()
    output, trends = output or results.parent / "allure-report", trends or results.parent / "allure-history"
    try:
        require_results(results)
        allure = tool.find(program)
        problems = build(allure, results, output, trends, one_file=not many_files)
    except OSError as error:
        raise InputError(
            f"the report was not built: {error}; check the space and the permissions there"
        ) from None
    for problem in problems:
        click.echo(f"warning: {problem}", err=True)
    click.echo(f"Allure {allure.version} built {output / 'index.html'}")
