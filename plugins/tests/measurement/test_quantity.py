from contextlib import suppress
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.errors import InputError
from hilbench.measurement.measurement import Measurement
from hilbench.measurement.quantity import Dimension, Quantity, parse_quantity
from hilbench.measurement.units import UNITS, has_sign

seeded = settings(derandomize=True, deadline=None, database=None)


@pytest.mark.parametrize(
    "text",
    [
        *("70us", "70 µs", "70 μs", "70 usec", "70 microseconds", "70 US", "70 微秒", "70㎲", "70\u00a0us"),
        *(
            "0.07 ms",
            ".07ms",
            "7e-5 s",
            "7E-05 s",
            "70000 ns",
            "+70 us",
            "７０　ｕｓ",
            "0。07 ms",
            "0．07 ms",
        ),
    ],
)
def test_seventy_microseconds(text):
    assert parse_quantity(text, Dimension.TIME).exact == Fraction(70, 10**6)


@pytest.mark.parametrize(
    ("text", "exact", "unit"),
    [
        ("1 ppm", Fraction(1, 10**6), "ppm"),
        ("0.1％", Fraction(1, 1000), "%"),
        ("26 Gbit/s", 26 * 10**9, "Gbit/s"),
        ("26 Gbps", 26 * 10**9, "Gbit/s"),
        ("26 Gbits/sec", 26 * 10**9, "Gbit/s"),
        ("1 Mb/s", 10**6, "Mbit/s"),
        ("1 MB/s", 8 * 10**6, "MB/s"),
        ("64 MiB", 64 * 2**20, "MiB"),
        ("64 MB", 64 * 10**6, "MB"),
        ("100/s", 100, "Hz"),
        ("12h", 43200, "h"),
        *(
            (f"80{c}", 80, "°C")
            for c in ("°C", " °c", "℃", " ° C", "ºC", "˚C", " C", " degC", " degrees Celsius")
        ),
        *((f"{minus}20.5 °C", Fraction(-41, 2), "°C") for minus in ("-", "−", "–", "- ")),
        ("3.2 watts", Fraction(16, 5), "W"),
        ("-250mw", Fraction(-1, 4), "mW"),
        ("2 Wh", 7200, "Wh"),
        ("40 µA", Fraction(4, 10**5), "uA"),
        ("-12 V", -12, "V"),
        *((f"30 {fps}", 30, "fps") for fps in ("FPS", "frames/sec", "frames per second")),
        ("5 kIOPS", 5000, "kops/s"),
        ("5 ops/sec", 5, "ops/s"),
        *(
            (f"-9 {rate}", Fraction(-9 * 8 * 2**20, 3600), "MiB/h")
            for rate in ("MiB/h", "MiB / hr", "MiB per hour")
        ),
        ("3 bytes/day", Fraction(24, 86400), "B/d"),
        ("9007199254740993", 2**53 + 1, ""),
    ],
)
def test_other_units(text, exact, unit):
    quantity = parse_quantity(text)
    assert (quantity.exact, quantity.unit) == (exact, unit)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("70", "has no unit"),
        ("0,07 ms", "comma"),
        ("1,000 us", "comma"),
        ("0，07 ms", "comma"),
        ("1 000 us", "separator"),
        ("1.000.000 us", "not a number"),
        ("10² us", "not a unit"),
        ("1½ ms", "not a unit"),
        ("5 m", "ms or min"),
        ("64 KB", "KiB"),
        ("5 KB/h", "KiB"),
        ("176 °F", "Celsius"),
        ("3 MW", "not a unit"),
        ("70 usc", "did you mean 'us'"),
        ("70 MiB", "is not a time"),
        ("-1 us", "negative"),
        ("nan us", "not a number"),
        ("1e999 s", "not a number"),
        ("1h30m", "not a number"),
        ("9" * 5000, "too long"),
    ],
)
def test_refusals_name_the_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        parse_quantity(text, Dimension.TIME)


def test_a_quantity_cannot_hold_or_become_a_wrong_unit():
    assert Quantity(value=1, unit="µs").unit == "us"
    with pytest.raises(ValueError, match="not a unit"):
        Quantity(value=1, unit="furlong")
    with pytest.raises(InputError, match="not a size"):
        parse_quantity("1 s").to("B")


@seeded
@given(st.decimals(0, 10**8, places=6), st.sampled_from(sorted(UNITS)))
def test_decimals_are_read_exactly_and_written_back(number, unit):
    quantity = parse_quantity(f"{number:f} {unit}")
    assert quantity.exact == Fraction(number) * UNITS[unit][1]
    assert parse_quantity(quantity.in_full).exact == quantity.exact


@seeded
@given(st.integers(0, 9999), st.integers(0, 9999), st.sampled_from(",，'_ "), st.sampled_from(sorted(UNITS)))
def test_a_separator_is_never_read(whole, rest, mark, unit):
    with pytest.raises(InputError):
        parse_quantity(f"{whole}{mark}{rest} {unit}")


@seeded
@given(st.text(max_size=20) | st.text("0123456789.e-+ usmµ%/", max_size=12))
def test_any_text_is_read_or_refused(text):
    with suppress(InputError):
        quantity = parse_quantity(text)
        assert quantity.exact >= 0 or has_sign(quantity.unit)


@pytest.mark.parametrize(
    ("value", "limit", "verdict", "said"),
    [
        ("0.01571 ms", "< 1 ms", "pass", "is 15.7 us,"),
        ("0.95 ms", "< 1 ms", "pass", "is 0.95 ms,"),
        ("15710000 ns", "< 900 ns", "fail", "is 15.7 ms,"),
        ("20 ms", "< 1 h", "pass", "is 20 ms,"),
        ("0.0123 W", "< 5 W", "pass", "is 12.3 mW,"),
        ("2 MB/s", "< 5 MiB/h", "fail", "is 6866 MiB/h,"),
        ("-30 °C", "> -20 °C", "fail", "under by 10 °C"),
        ("-3 us", "> -5 us", "pass", "within it by 2 us"),
        ("29.9 fps", ">= 30 Hz", "fail", "is 29.9 Hz,"),
    ],
)
def test_a_figure_is_judged_and_shown_in_a_unit_that_suits_it(value, limit, verdict, said):
    measurement = Measurement(tool="own", values={"own": parse_quantity(value, signed=True)})
    (finding,) = judge(measurement, [parse_limit(f"own {limit}", "test")]).findings
    assert finding.verdict == verdict
    assert said in finding.message


@pytest.mark.parametrize("limit", ["latency.min > -1 us", "cpu > -5 %", "elapsed > -1 s", "lost > -1"])
def test_a_negative_limit_without_a_meaning_is_refused(limit):
    with pytest.raises(InputError, match="negative"):
        parse_limit(limit, "test")
