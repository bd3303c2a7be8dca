"""A judged test's page: the evidence behind its verdict."""

from collections.abc import Callable, Iterator
from pathlib import Path

from hilbench.errors import InputError
from hilbench.report import html, plots, spike_plot, trend_plot
from hilbench.report.allure import facts, flow_plots, repeats
from hilbench.report.boot_plot import boot_stages
from hilbench.report.comparison import SideBySide, entry_of
from hilbench.report.judged_test import JudgedTest, titled
from hilbench.report.past import Past
from hilbench.report.published import publications
from hilbench.report.rows import Row, rows

Attach = Callable[[str, bytes], str]
"""Takes a picture's title and data, and returns its file's name."""


class Page:
    def __init__(self, judged: JudgedTest, past: Past, attach: Attach | None) -> None:
        """Without `attach`, nothing is drawn."""
        self._judged, self._past, self._attach = judged, past, attach
        self.problems: list[str] = []

    def html(self, docstring: str | None, across_tests: str) -> str:
        judged = self._judged
        parts = [html.paragraph(f"{text[0].upper()}{text[1:]}.", bold=True) for text in judged.caveats]
        parts += [html.paragraph(docstring)] if docstring else []
        # Someone who opens a failure wants to see first how it came about.
        first = (self._trends, self._limits) if judged.verdict == "fail" else (self._limits, self._trends)
        for section in (self._spikes, *first, self._repeats, self._rerun, self._comparison):
            parts += self._guarded(section)
        parts.append(across_tests)
        for section in (self._flows, self._published, self._distributions, self._evidence):
            parts += self._guarded(section)
        return "\n".join(parts)

    def _guarded(self, section: Callable[[], Iterator[str]]) -> Iterator[str]:
        try:
            yield from section()
        except Exception as error:  # a picture that cannot be drawn must not cost the rest
            self.problems.append(str(error) if isinstance(error, InputError) else repr(error))
            yield html.paragraph(f"A part of this page is missing: {self.problems[-1]}")

    def _picture(self, title: str, image: bytes | None) -> str:
        return html.picture(self._attach(title, image)) if image and self._attach else ""

    def _spikes(self) -> Iterator[str]:
        for record in self._judged.records:
            for judgement in self._judged.judgements_of(record):
                if (explanation := judgement.explanation) is None or (spike := explanation.spike) is None:
                    continue
                yield html.heading(titled(record, "Cause of the spike"))
                yield from map(html.paragraph, explanation.lines)
                if self._attach:
                    yield self._picture(titled(record, "spike"), spike_plot.plot(record, spike))
                yield html.table(spike_plot.HEADINGS, spike_plot.rows(spike))

    def _limits(self) -> Iterator[str]:
        judged = self._judged
        yield html.heading("Limits")
        yield html.table(Row._fields, rows(judged))
        entries = dict.fromkeys(f"Budget entry: {j.entry}" for j in judged.judgements if j.entry)
        drifts = [d.message for j in judged.judgements for d in j.drifts if d.status != "regression"]
        yield from map(html.paragraph, dict.fromkeys((*entries, *judged.notes, *drifts)))

    def _trends(self) -> Iterator[str]:
        judged = self._judged
        found = [(record, self._past.trends(judged, record)) for record in judged.records]
        found = [(record, trends) for record, trends in found if trends]
        found.sort(key=lambda pair: pair[1][0].points[-1].verdict != "fail")
        yield html.heading("Trend")
        if not found:
            yield html.paragraph(f"There is no trend: {self._past.absence}.")
            return
        for count, (record, trends) in enumerate(found if self._attach else ()):
            picture = self._picture(titled(record, "trend"), trend_plot.plot(record, trends))
            if count == 0 or trends[0].points[-1].verdict == "fail":
                yield picture
        body = [
            facts.trend_row(record, trend, Path(judged.folder))
            for record, trends in found
            for trend in trends
        ]
        yield html.table(("metric", "runs", "latest runs", "change points"), body)

    def _repeats(self) -> Iterator[str]:
        for record in self._judged.records:
            findings = self._judged.findings_of(record)
            yield from repeats.sections(record, findings, self._picture if self._attach else None)

    def _rerun(self) -> Iterator[str]:
        if self._judged.rerun:
            yield html.heading("Rerun this test")
            yield html.code(self._judged.rerun)

    def _comparison(self) -> Iterator[str]:
        comparison = SideBySide([entry_of(r, r.name) for r in self._judged.records if r.name])
        if comparison:
            yield html.heading(f"Measurements side by side, on {self._judged.where}")
            yield html.table(*comparison.table())
            yield self._picture("comparison", comparison.plot()) if self._attach else ""

    def _flows(self) -> Iterator[str]:
        for record in self._judged.records:
            if (flow := record.measurement.flow) is None or not flow.topics:
                continue
            yield html.heading(titled(record, "Messages through the nodes"))
            if self._attach:
                for path in flow.paths:
                    title = titled(record, f"waterfall of {path.name}")
                    yield self._picture(title, flow_plots.waterfall(record, path))
                yield self._picture(titled(record, "graph"), flow_plots.graph(record, flow))
            yield html.table(flow_plots.HEADINGS, flow_plots.rows(flow))

    def _published(self) -> Iterator[str]:
        for publication in publications(self._judged):
            yield html.heading("Published figures")
            yield html.paragraph(f"Not measured here, and not a limit. Source: {publication.source}")
            yield html.table(*publication.table(self._judged))

    def _distributions(self) -> Iterator[str]:
        judged = self._judged
        if not judged.records:
            return
        yield html.heading("Distribution")
        entries = [entry_of(record, record.name or record.measurement.tool) for record in judged.records]
        if sum(bool(record.name) for record in judged.records) < 2:  # or the comparison has them
            yield html.table(*SideBySide(entries).table())
        if self._attach:
            yield from self._distribution_plots()

    def _distribution_plots(self) -> Iterator[str]:
        judged = self._judged
        shown = next(
            (r for r in judged.records if any(f.verdict != "pass" for f in judged.findings_of(r))),
            judged.records[0],
        )
        for record in judged.records:
            findings = judged.findings_of(record)
            images = {**plots.histograms(record, findings), **plots.timelines(record, findings)}
            images["boot stages"] = boot_stages(record, findings)
            pictures = [self._picture(titled(record, title), image) for title, image in images.items()]
            if record is shown:
                yield from pictures
                if record.measurement.latency and not images["latency histogram"]:
                    yield html.paragraph(f"{record.measurement.tool} gave no histogram.")
        if len(judged.records) > 1:
            yield html.paragraph("The other measurements' plots are among the attachments.")

    def _evidence(self) -> Iterator[str]:
        if records := self._judged.records:
            yield html.heading("Validity checks")
            yield html.table(("result", "check", "what was seen"), facts.checks(records))
            yield html.heading("Fingerprint")
            yield html.table((), facts.fingerprint(records))
