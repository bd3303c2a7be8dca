"""Builds the Allure report from a copy of the results, and replaces the old one only by a whole new one."""

import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from hilbench.errors import InputError
from hilbench.report.allure import allure_patch
from hilbench.report.allure.banner import banner, left_out
from hilbench.report.allure.carry_over import CarryOver, folder_for
from hilbench.report.allure.finishing import finish
from hilbench.report.allure.first_page import FirstPage
from hilbench.report.allure.folder import FolderLock
from hilbench.report.allure.pending_pages import LACKS_LABEL, PendingPages
from hilbench.report.allure.results import results_in
from hilbench.report.allure.tool import Allure

_MEASURED = ("pass", "fail", "measure-only")


def build(allure: Allure, results: Path, output: Path, trends: Path, *, one_file: bool) -> list[str]:
    """Returns what is missing from the pages. `trends` keeps Allure's history between builds."""
    output = output.resolve()
    _refuse_to_replace_other_files(output, results, trends)
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".hilbench-", dir=output.parent) as name:
        scratch = Path(name)
        problems = _copy(results, scratch / "results")
        first_page, lacking = FirstPage.load(scratch / "results"), _drop_lacking(scratch / "results")
        boards, pictures = _prepare(scratch / "results", allure.generation)
        carry_over = CarryOver(folder_for(trends, allure.generation, boards), scratch / "results")
        carry_over.restore(scratch / "history")
        first_page.fill_trend(scratch / "history", allure.generation)
        remark = " - partly on virtual boards" if "real" in boards else " - on virtual boards"
        title = f"hilbench{remark}" if "virtual" in boards else "hilbench"
        allure.generate(scratch, title, results.parent, one_file)
        if not (scratch / "report" / "index.html").is_file():
            raise InputError(f"{allure.program} wrote no index.html; try another version of Allure")
        top = banner(results_in(scratch / "results"), first_page.overview + left_out(lacking))
        allure_patch.patch_index(scratch / "report", pictures, top)
        carry_over.save(scratch / "history")
        if output.exists():
            output.rename(scratch / "replaced")
        (scratch / "report").rename(output)
    return problems


def require_results(results: Path) -> None:
    if not any(results.glob("*-result.json")):
        raise InputError(
            f"there are no Allure results in {results}; run pytest with --hil-reports reports,"
            " or name the folder that its --alluredir named"
        )


def _copy(results: Path, copy: Path) -> list[str]:
    try:
        lock = FolderLock(results, alone=True)
    except BlockingIOError:
        raise InputError(f"a run is still using {results}; build the report when it has ended") from None
    with closing(lock):
        problems = []
        for pending_pages in PendingPages.left_in(results):
            problems += finish(pending_pages)
        copy.mkdir()
        for path in filter(Path.is_file, results.iterdir()):
            shutil.copyfile(path, copy / path.name)
    return problems


def _drop_lacking(results: Path) -> list[tuple[str, str]]:
    """Returns each one's reason and name. They stay if the report would otherwise be empty."""
    lacking, has_others = {}, False
    for result in results_in(results):
        if result.fields.get("status") == "skipped" and (reason := result.label(LACKS_LABEL)):
            lacking[result.path] = reason, str(result.fields.get("name"))
        else:
            has_others = True
    if not has_others:
        return []
    for path in lacking:
        path.unlink()
    return list(lacking.values())


def _prepare(results: Path, generation: int) -> tuple[set[str], dict[str, str]]:
    """Returns the kinds of board measured, and the styles of the pictures that a description cannot hold."""
    boards = set()
    pictures: dict[str, str] = {}
    for result in results_in(results):
        if allure_patch.label_virtual(result):
            boards.add("virtual")
        elif any({"name": "tag", "value": tag} in result.fields.get("labels", ()) for tag in _MEASURED):
            boards.add("real")
        if generation == 2:
            pictures |= allure_patch.picture_styles(result)
        else:
            allure_patch.inline_pictures(result)
        result.save()
    return boards, pictures


def _refuse_to_replace_other_files(output: Path, *needed: Path) -> None:
    if any(path.resolve().is_relative_to(output) for path in (*needed, Path.cwd())):
        raise InputError(f"the report would replace {output}, which is in use; name a folder of its own")
    if not output.exists() or (output.is_dir() and not any(output.iterdir())):
        return
    page = (output / "index.html").read_bytes() if (output / "index.html").is_file() else b""
    if not any(sign in page for sign in (allure_patch.MARK, b"allureReportOptions", b"allure-report-uuid")):
        raise InputError(f"{output} is not an Allure report, and was left untouched; name another --output")
