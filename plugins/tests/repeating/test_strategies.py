"""The order of a search's tries."""

import pytest

from hilbench import InputError
from hilbench.experiment.repeating.strategies import Scale, cheapest, first, highest


def search(scale, meets):
    tried = []
    return highest(scale, lambda value: tried.append(value) or meets(value, tried.count(value))), tried


@pytest.mark.parametrize("precision", ["50 %", "5 %", "0.01 %"])
@pytest.mark.parametrize("truth", [10, 11, 437.3, 9999])
def test_the_winner_is_within_the_precision_and_measured_twice(truth, precision):
    scale = Scale.parse(("10 Hz", "10 kHz"), precision)
    winner, tried = search(scale, lambda value, _: value <= truth)
    assert winner <= truth < winner * (1 + scale.precision)
    assert (tried[-1], tried.count(winner)) == (winner, 2)
    assert len(tried) <= 20


@pytest.mark.parametrize("truth", range(1, 17))
def test_whole_numbers_are_found_exactly(truth):
    scale = Scale.parse((1, 16), "5 %")
    assert scale.argument(search(scale, lambda value, _: value <= truth)[0]) == truth


def test_a_lucky_try_does_not_win():
    winner, _ = search(Scale.parse((1, 16), "5 %"), lambda value, times: value <= 5 or times == 1)
    assert winner == 5


def test_without_a_confirmed_value_there_is_no_winner():
    assert search(Scale.parse((1, 16), "5 %"), lambda _, times: times == 1)[0] is None
    assert search(Scale.parse((1, 16), "5 %"), lambda *_: False) == (None, [1])


def test_sizes_are_whole_bytes():
    scale = Scale.parse(("1 KiB", "2 KiB"), "5 %")
    assert scale.argument(scale.middle(scale.low, scale.high)) == "1448 B"


def test_the_next_cheapest_takes_over_from_a_lucky_variant():
    costs = {"dear": [9, 9], "lucky": [1, None], "bad": [None], "fair": [5, 5]}
    assert cheapest(list(costs), lambda name: costs[name].pop(0)) == "fair"
    assert costs["dear"] == [9]


def test_in_a_list_the_first_that_is_confirmed_wins():
    answers = {"lucky": [True, False], "fair": [True, True], "unneeded": []}
    assert first(list(answers), lambda name: answers[name].pop(0)) == "fair"


@pytest.mark.parametrize(
    ("between", "precision", "cause"),
    [
        ("10 Hz", "5 %", "give two ends"),
        (("0 Hz", "1 Hz"), "5 %", "above zero"),
        ((9, 1), "5 %", "below 1"),
        (("1 Hz", "9 ms"), "5 %", "between: .*Hz"),
        ((1, 9), "0 %", "a share above zero"),
        ((1, 9), 0.05, "precision: .*%"),
    ],
)
def test_a_range_that_cannot_be_searched_is_refused(between, precision, cause):
    with pytest.raises(InputError, match=cause):
        Scale.parse(between, precision)
