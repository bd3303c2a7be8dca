"""Several named measurements as one table and one plot."""

import io
from datetime import datetime
from functools import partial

from matplotlib.figure import Figure
from matplotlib.image import imread

from hilbench.measurement.latency import Histogram, Latency, Series
from hilbench.measurement.measurement import Check, Measurement
from hilbench.measurement.quantity import parse_quantity
from hilbench.measurement.record import Fingerprint, Record
from hilbench.report import plots
from hilbench.report.allure.page import Page
from hilbench.report.comparison import SideBySide, entry_of
from hilbench.report.judged_test import JudgedTest
from hilbench.report.past import Past
from hilbench.workloads.ros2 import Variant, proof


def record(name, mean=None, unit="us", histogram=None, change=lambda measurement: measurement, **values):
    latency = None
    if mean is not None:
        series = Series(count=10, min=mean / 2, mean=mean, max=mean * 2, histogram=histogram)
        latency = Latency(unit=unit, series=(series,))
    quantities = {metric: parse_quantity(text) for metric, text in values.items()}
    measurement = change(Measurement(tool="t", latency=latency, values=quantities))
    board = Fingerprint(name="dut")
    return Record(id="1", name=name, started=datetime.min, board=board, workload="W", measurement=measurement)


def compared(records):
    return SideBySide([entry_of(each, each.name) for each in records if each.name])


def test_figures_share_units_and_are_set_against_the_first():
    headings, rows = compared([record("copy", 4, "ms", cpu="40 %"), record("loan", 200)]).table()
    assert headings == ["measurement", "latency.min, us", "latency.mean, us", "latency.max, us", "cpu, %"]
    assert rows == [["copy", "2,000", "4,000", "8,000", "40"], ["loan", "100", "200 (×0.05)", "400", "-"]]


def test_a_percentile_among_the_overflows_stays_a_range():
    late = record("late", 200, histogram=Histogram(counts={100: 1}, buckets=150, overflows=9))
    headings, (row, _) = compared([late, record("other", 1)]).table()
    assert row[headings.index("latency.p50, us")] == "150 to 400"
    assert "latency.p99, us" not in headings


def test_it_takes_two_named_measurements_with_figures():
    assert not compared([record("one", 1), record(None, 2), record("broken")])
    assert not compared([record("one", cpu="3 ms"), record("two", cpu="4 ms")])


def test_invalid_and_unproven_measurements_are_marked_and_names_stay_text():
    variant = Variant(transport="loaned", unproven=True)
    records = (
        record("<b>", 1, change=lambda m: proof.without_proof(m, variant, "why")),
        record(r"$\x$", 0, change=lambda m: m.with_checks(Check(name="c", passed=False, detail="d"))),
    )
    account = JudgedTest(test="t", board="dut", verdict="invalid", records=records)
    html = Page(account, Past(None), lambda *_: "a.png").html(None, "")
    assert "&lt;b&gt; (unproven)" in html
    assert r"$\x$ (INVALID)" in html
    assert compared(records).plot().startswith(b"\x89PNG")


def test_a_histogram_says_that_zero_copy_is_unproven(monkeypatch):
    titles = []
    monkeypatch.setattr(Figure, "savefig", lambda figure, *_, **__: titles.append(figure.axes[0].get_title()))
    for variant in Variant(transport="loaned", unproven=True), Variant(transport="shm"):
        change = partial(proof.without_proof, variant=variant, why="why")
        plots.histogram(record("a", 4, histogram=Histogram(counts={4: 10}), change=change), [])
    assert ["UNPROVEN" in title for title in titles] == [True, False]


def test_the_bars_are_in_proportion():
    plot = compared([record("a", cpu="40 %"), record("b", cpu="10 %")]).plot()
    image = imread(io.BytesIO(plot))
    green = (abs(image[..., :3] - (0x5B / 255, 0x8C / 255, 0x5A / 255)) < 0.01).all(axis=-1)
    widths = green.sum(axis=1)
    top, *_, bottom = widths[widths > 0]
    assert 3.8 < top / bottom < 4.2
