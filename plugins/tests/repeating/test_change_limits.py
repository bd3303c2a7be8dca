"""`change(...)` limits on scripted rounds, and when the rounds end."""

import random
import re

import pytest

from hilbench import InputError
from hilbench.budget.judge import judge
from hilbench.budget.limit import parse_limit
from hilbench.budget.preflight import reach
from hilbench.experiment.repeating.pooling import pool
from hilbench.experiment.repeating.turns import Turns
from hilbench.measurement.latency import Latency, Series
from hilbench.measurement.measurement import Measurement, Unobserved
from hilbench.measurement.metrics import metric
from hilbench.measurement.own.sampling import distribution
from hilbench.measurement.quantity import Quantity


def figure(value, unit="ms", name="wake"):
    return Measurement(tool="scripted", values={name: Quantity(value=value, unit=unit)})


def samples(*values):
    return Measurement(tool="scripted", latency=distribution({v: values.count(v) for v in values}, "us"))


def limits(*texts):
    return [parse_limit(text, "here") for text in texts]


def judged(rounds, *texts):
    return judge(pool(rounds.candidate).replace(rounds=rounds), limits(*texts))


def steady(base, candidate):
    return Turns(4).take(lambda side, _: base if side == "base" else candidate)


def noisy(step, noise, seed=1):
    rng = random.Random(seed)
    return lambda side, _: figure(rng.gauss(100 * (1 + step * (side == "candidate")), 100 * noise))


@pytest.mark.parametrize(
    ("step", "limit", "verdict"),
    [
        (0, "change(wake) < 5 %", "pass"),
        (0.2, "change(wake) < 5 %", "fail"),
        (0.05, "change(wake) < 5 %", "invalid"),
        (-0.2, "change(wake) > -5 %", "fail"),
        (-0.2, "change( wake ) <= -10 %", "pass"),
        (0, "change(wake) == 0 %", "invalid"),
    ],
)
def test_all_none_or_part_of_the_interval_meets_the_limit(step, limit, verdict):
    assert judged(Turns(10).take(noisy(step, 0.02)), limit).verdict == verdict


def test_a_time_falls_by_100_percent_at_most():
    values = iter([100, 1, 30, 101])
    (finding,) = judged(Turns(2).take(lambda *_: figure(next(values))), "change(wake) < 5 %").findings
    assert "interval -100 to" in finding.shown


def test_a_failure_gives_both_sides_in_any_unit():
    (finding,) = judged(steady(figure(4), figure(4800, "us")), "change(wake) < 5 %").findings
    assert finding.message == (
        "change(wake) is +20 % (95 % interval +20 to +20 %), limit < 5 %: none of the interval meets it,"
        " 4 ms -> 4.8 ms in 4 rounds (here)"
    )


def test_the_rounds_that_undecided_asks_for_are_about_right():
    limit, asked = "change(wake) < 5 %", []
    for seed in range(40):
        (finding,) = judged(Turns(10).take(noisy(0, 0.15, seed)), limit).findings
        asked += map(int, re.findall(r"undecided.*about (\d+) rounds would do", finding.message))
    needed = (1.96 * 0.15 * 2**0.5 / 0.05) ** 2
    assert needed / 2 < sorted(asked)[len(asked) // 2] < needed * 2


def test_many_samples_do_not_hide_rounds_that_disagree():
    levels = iter([100, 60, 140, 100, 90, 100, 100, 110])
    rounds = Turns(4).take(lambda *_: samples(*[next(levels)] * 100))
    assert judged(rounds, "change(latency.mean) < 5 %").verdict == "invalid"


def whole_mean(mean):
    series = Series(count=1000, min=1, mean=mean, max=9, mean_truncated=True)
    return Measurement(tool="scripted", latency=Latency(unit="us", series=(series,)))


@pytest.mark.parametrize(
    ("base", "candidate", "name", "cause"),
    [
        (figure(0), figure(0), "wake", "the base is not above zero"),
        (figure(-4), figure(-8), "wake", "the base is not above zero"),
        (figure(4), figure(4, "W"), "wake", "do not compare"),
        (figure(40, "°C"), figure(40, "°C"), "wake", "a percentage of a temperature"),
        (samples(1), figure(1), "latency.max", "in round 1 of the candidate, scripted gave no latency.max"),
        (samples(1, 2), samples(1, 2), "latency.p99", "too short to show this"),
        (whole_mean(5), whole_mean(5), "latency.mean", "too coarse for any number of rounds"),
    ],
)
def test_what_cannot_be_answered_is_invalid(base, candidate, name, cause):
    (finding,) = judged(steady(base, candidate), f"change({name}) < 5 %").findings
    assert (finding.verdict, cause in finding.message) == ("invalid", True), finding.message


def test_a_share_can_change_and_the_histogram_reaches_it():
    limit = "change(share(latency >= 70 us)) < 50 %"
    assert judged(steady(samples(1, 1, 1, 80), samples(1, 1, 80, 80)), limit).verdict == "fail"
    assert str(reach(limits(limit))) == "70 us"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("change(wake) < 5 ms", "use one of %"),
        ("change(wake) < 5", "%"),
        ("change() < 5 %", "takes one metric"),
        ("change(change(wake)) < 5 %", "takes one metric"),
        ("chnage(wake) < 5 %", "write a change as change"),
        ("change(latency.avg) < 5 %", "did you mean 'latency.mean'"),
        ("change(waek) < 5 %", "did you mean 'wake'"),
        ("change(wake) < other:cpu", "held to a percentage"),
    ],
)
def test_slips_are_named(text, cause):
    with pytest.raises(InputError, match=cause):
        judged(steady(figure(1), figure(1)), text)


def test_one_measurement_has_no_change():
    with pytest.raises(InputError, match=r"only the result of board\.compare"):
        judge(figure(1), limits("change(wake) < 5 %"))


def until_decided(measure, *texts):
    """Each measurement takes a second, and there are 120."""
    taken = []

    def timed(side, number):
        taken.append(measure(side, number))
        return taken[-1]

    return Turns(10, 120, limits(*texts), lambda: len(taken)).take(timed)


@pytest.mark.parametrize(("step", "verdict"), [(0, "pass"), (0.2, "fail")])
def test_it_goes_on_until_it_is_decided(step, verdict):
    rounds = until_decided(noisy(step, 0.1), "change(wake) < 10 %")
    assert (rounds.look, judged(rounds, "change(wake) < 10 %").verdict) == ("early", verdict)
    assert 10 <= len(rounds.base) < 60


def test_the_time_limit_ends_it_undecided():
    rounds = until_decided(noisy(0.08, 0.08), "change(wake) < 10 %")
    assert (rounds.look, rounds.seconds) == ("last", 120)
    assert "raise time_limit" in str(judged(rounds, "change(wake) < 10 %").error())


def test_a_waived_failure_waits_for_its_ceiling():
    limit, ceiling = limits("change(wake) < 5 %", "change(wake) < 55 %")
    hasty, patient = (Turns(10, 60, [limit, ceiling], waived=w).take(noisy(0.5, 0.05)) for w in ([], [limit]))
    assert [judged(rounds, str(ceiling)).verdict for rounds in (hasty, patient)] == ["invalid", "pass"]


def test_no_time_is_spent_on_what_rounds_cannot_answer():
    assert len(until_decided(lambda *_: figure(0), "change(wake) < 10 %").base) == 10


def test_samples_of_all_rounds_add_up_whatever_their_decimals():
    pooled = pool([samples(1, 2, 3), samples(2.5, 9.25), samples(10, 20)])
    found = [metric(pooled, f"latency.{name}").value for name in ("count", "p50", "max")]
    assert found == [7, 3, 20]


@pytest.mark.parametrize(
    ("name", "limit", "verdict"),
    [("x.max", "< 5", "fail"), ("x.min", "> 2", "fail"), ("x", "< 5", "invalid"), ("x", "< 10", "pass")],
)
def test_a_mean_hides_no_bad_round(name, limit, verdict):
    pooled = pool([figure(value, "", name) for value in (1, 2, 9)])
    assert judge(pooled, limits(f"{name} {limit}")).verdict == verdict


def test_what_one_round_lacks_the_whole_lacks():
    blind = figure(1, name="other").with_checks(Unobserved(name="throttling", detail="no sensor"))
    pooled = pool([figure(1), blind, figure(1)])
    assert judge(pooled, limits("wake < 5 ms")).verdict == "invalid"
    assert pooled.unmet(["throttling"], "here")
