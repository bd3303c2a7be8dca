"""Makes each test's page after the last test, with one test in memory at a time."""

import gc
import math
import time
import warnings
from collections.abc import Iterator
from contextlib import closing
from functools import partial

from hilbench.history.wording import ungated_headline
from hilbench.report import html
from hilbench.report.alerts import alerts
from hilbench.report.allure import run_files
from hilbench.report.allure.banner import UNGATED_LABEL
from hilbench.report.allure.first_page import FirstPage, history_id
from hilbench.report.allure.overview import OverviewLine, overview_lines, overview_table
from hilbench.report.allure.page import Page
from hilbench.report.allure.pending_pages import LABEL, PendingPages
from hilbench.report.allure.results import AllureResult, save_picture
from hilbench.report.comparison import ComparedRecord, SideBySide, entry_of
from hilbench.report.judged_test import MEASURE_ONLY, JudgedTest
from hilbench.report.past import Past
from hilbench.report.size_sweep import SizeSweep
from hilbench.report.unobserved import UnobservedChecks

NO_TIME = "some Allure pages lack their plots; hilbench report draws them"
_MOST_TESTS_COMPARED = 24


def finish(pending_pages: PendingPages, deadline: float = math.inf) -> list[str]:
    """Returns what is missing. After the monotonic `deadline`, pages get no plots until a second call."""
    with closing(Past(pending_pages.history)) as past, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Matplotlib's, about letters that its font lacks
        finisher = _Finisher(pending_pages, past, deadline)
        gc.freeze()  # so that the collection after each page is quick
        try:
            finisher.run()
        finally:
            gc.unfreeze()
    if NO_TIME not in finisher.problems:
        pending_pages.close()
    return list(dict.fromkeys(finisher.problems))


def draft(pending_pages: PendingPages) -> list[str]:
    """Makes the pages without their plots and trends, which are slow and wait for `finish`."""
    past = Past(None)
    past.absence = "`hilbench report` adds the trends and the plots, and this report was built without it"
    finisher = _Finisher(pending_pages, past, -math.inf)
    finisher.run()
    return [problem for problem in dict.fromkeys(finisher.problems) if problem != NO_TIME]


class _Finisher:
    def __init__(self, pending_pages: PendingPages, past: Past, deadline: float) -> None:
        self._pending_pages, self._past = pending_pages, past
        self._unfinished, self._deadline = pending_pages.settle(), deadline
        self._lines: list[OverviewLine] = []
        self._history_ids = FirstPage.load(pending_pages.results).history_ids
        self.problems: list[str] = []

    def run(self) -> None:
        for family in self._survey(self._pending_pages.tickets()):
            if any(ticket in self._unfinished for ticket in family):
                across_tests, pictures = self._compare(family)
                for ticket in family:
                    for path in self._unfinished.get(ticket, ()):
                        self._fill(AllureResult.load(path), self._judged_test(ticket), across_tests, pictures)
                        if self._has_time():
                            gc.collect()  # figures are cycles that hold megabytes
        earlier = self._past.earlier_runs(self._pending_pages.facts.get("run", ""))
        first_page = FirstPage(
            overview=overview_table(self._lines), earlier=earlier, history_ids=self._history_ids
        )
        first_page.save(self._pending_pages.results)

    def _has_time(self) -> bool:
        return time.monotonic() < self._deadline

    def _judged_test(self, ticket: str) -> JudgedTest:
        return JudgedTest.model_validate_json(self._pending_pages.read(ticket))

    def _survey(self, tickets: list[str]) -> Iterator[list[str]]:
        """Writes the overview, and yields the tests of each function."""
        families: dict[str, list[str]] = {}
        overview: dict[str, str] = {}
        virtual, caveats = set[str](), set[str]()
        unobserved, ungated = UnobservedChecks(), list[str]()
        for ticket in filter(self._pending_pages.read, tickets):
            judged = self._judged_test(ticket)
            families.setdefault(judged.nodeid.removesuffix(_parameters(judged)), []).append(ticket)
            virtual |= {judged.board or ""} if judged.virtual else set()
            caveats.update(judged.caveats)
            unobserved.add(judged)
            ungated += _ungated(judged)
            self._lines += overview_lines(judged, self._past)
        if ungated:
            overview["Regression gate"] = f"{ungated_headline(len(ungated))}. The first: {ungated[0]}"
        if virtual:
            overview["Virtual boards"] = (
                f"{', '.join(sorted(virtual))}: their figures describe the host, not any hardware"
            )
        if MEASURE_ONLY in caveats:
            overview["Not judged"] = MEASURE_ONLY
        overview |= {f"Not observed {number}": line for number, line in enumerate(unobserved.lines(), 1)}
        facts, names = self._pending_pages.facts, {"commit": "Commit", "branch": "Branch", "link": "CI job"}
        overview |= {title: facts[name] for name, title in names.items() if facts.get(name)}
        run_files.write(self._pending_pages.results, overview)
        for family in families.values():
            for start in range(0, len(family), _MOST_TESTS_COMPARED):
                yield family[start : start + _MOST_TESTS_COMPARED]

    def _compare(self, family: list[str]) -> tuple[str, dict[str, str]]:
        """The section that a function's tests share, and its picture."""
        try:
            entries = [entry for ticket in family for entry in _entries(self._judged_test(ticket))]
            view: SizeSweep | SideBySide = SizeSweep(entries)
            title = "latency against size"
            if not view:
                view, title = SideBySide(entries if len(family) > 1 else ()), "tests side by side"
            if not view:
                return "", {}
            section = html.heading(title.capitalize()) + html.table(*view.table())
            image = view.plot() if self._has_time() else None
            pictures = {title: save_picture(self._pending_pages.results, image)} if image else {}
        except Exception as error:
            self.problems.append(f"a comparison is missing from the Allure report: {error!r}")
            return "", {}
        return section + "".join(map(html.picture, pictures.values())), pictures

    def _fill(
        self, result: AllureResult, judged: JudgedTest, across_tests: str, shared: dict[str, str]
    ) -> None:
        found, pictures = alerts(judged, self._past), list[tuple[str, str]]()
        if judged.category and not judged.expected:
            message = f"{judged.category} on {judged.where}\n" + "\n".join(map(str, found))
            result.set_status("failed" if judged.verdict == "fail" else "broken", message)
        elif judged.waived:
            result.set_status("skipped", f"{run_files.WAIVED} on {judged.where}\n{judged.cause}")
        self._history_ids[judged.nodeid] = history_id(result)
        for link in dict.fromkeys(alert.link for alert in found if alert.link):
            result.add_link("first bad run", link)
        for tag in (judged.label, "virtual") if judged.virtual else (judged.label,):
            result.add_label("tag", tag)
        if ungated := _ungated(judged):
            result.add_label("tag", "not gated")
            result.add_label(UNGATED_LABEL, str(len(ungated)))
        draws = self._has_time()
        page = Page(judged, self._past, partial(self._attach, pictures) if draws else None)
        result.fields["descriptionHtml"] = page.html(result.fields.get("description"), across_tests)
        self.problems += [f"an Allure page is incomplete: {problem}" for problem in page.problems]
        if draws:
            result.attach([*pictures, *shared.items()])
            result.drop_label(LABEL)
        else:
            self.problems.append(NO_TIME)
        result.save()

    def _attach(self, pictures: list[tuple[str, str]], title: str, image: bytes) -> str:
        pictures.append((title, save_picture(self._pending_pages.results, image)))
        return pictures[-1][1]


def _ungated(judged: JudgedTest) -> list[str]:
    return [drift.message for judgement in judged.judgements for drift in judgement.ungated]


def _parameters(judged: JudgedTest) -> str:
    """With their brackets. A folder's name may have brackets too."""
    return "".join(judged.nodeid.partition("::")[2].partition("[")[1:])


def _entries(judged: JudgedTest) -> Iterator[ComparedRecord]:
    variant = (_parameters(judged)[1:-1] or judged.board or "") + (" (virtual)" if judged.virtual else "")
    for record in judged.records:
        yield entry_of(record, f"{variant}: {record.name}" if record.name else variant)
