"""libyaml reads a budget file as PyYAML's own parser does, and a mistake in a large file keeps its line."""

import itertools
import random

import pytest
import yaml

from hilbench import yaml_nodes
from hilbench.budget import limit
from hilbench.budget.files import BudgetFile
from hilbench.errors import InputError

BUDGETS = """\
# 调度抖动
- test: test_jitter
  fallback: true
  limits: &usual [latency.max < 1 ms, "latency[0].mean < 1 ms", cpu < copy:cpu]
- test: Suite::test_jitter
  where: {model: rk3568, length: [nightly, soak], os: 'a b'}
  limits:
    - latency.max < 230 us  # why
    - >-
      share(latency >= 70 us)
      < 0.001 %
- {test: test_other, limits: *usual}
"""
SEEDS = 400
NOISE = [
    *"[]{}:,-&*!%?#|>@`\"'\\\n \tµ\ufeff",
    ": ",
    "- ",
    "? ",
    "\n  ",
    "---\n",
    "...\n",
    "!!str ",
    "&a ",
    "*a",
]


def outcome(path):
    try:
        return BudgetFile.load(path)
    except InputError as error:
        return str(error)


def refuse(*_):
    raise yaml.YAMLError


def test_both_parsers_give_the_same_entries_or_the_same_message(tmp_path, monkeypatch):
    path, loaded = tmp_path / "budgets.yaml", 0
    for seed in range(SEEDS):
        rng, text = random.Random(seed), BUDGETS
        for _ in range(rng.randrange(1, 3)):
            at = rng.randrange(len(text) + 1)
            text = text[:at] + rng.choice(["", *NOISE]) + text[at + rng.randrange(3) :]
        path.write_text(text)
        with monkeypatch.context() as patch:
            patch.setattr(yaml_nodes, "_QuickLoader", refuse)
            expected = outcome(path)
        assert outcome(path) == expected, text
        loaded += not isinstance(expected, str)
    assert loaded > SEEDS / 20


def test_a_sound_file_needs_no_second_parser(tmp_path, monkeypatch):
    monkeypatch.setattr(yaml_nodes, "_ExactLoader", refuse)
    (tmp_path / "budgets.yaml").write_text(BUDGETS)
    assert len(BudgetFile.load(tmp_path / "budgets.yaml").entries) == 3


def test_a_mistake_in_another_tests_entry_has_its_line(tmp_path):
    entries = [f"- test: test_{n}\n  limits: [latency.max < {n} us]\n" for n in range(5000)]
    entries[4321] = entries[4321].replace(" us", " MiB")
    (tmp_path / "budgets.yaml").write_text("".join(entries))
    with pytest.raises(InputError, match=r"budgets.yaml:8644: in the limit 'latency.max < 4321 MiB'"):
        BudgetFile.load(tmp_path / "budgets.yaml")


def test_a_limit_of_a_known_form_is_the_one_that_is_parsed_in_full(monkeypatch):
    def parsed(text):
        try:
            return repr(limit.parse_limit(text, "here"))
        except InputError as error:
            return str(error)

    metrics = ["latency.max", "share(latency >= 70 us)", "throughput", "lost", "own", "change(cpu)", "a < b"]
    parts = (
        metrics,
        ["<", " > ", " == ", "=<"],
        ["0", "1", "070", "0.50", "101"],
        ["", " us", "%", " fps", " m", "e"],
    )
    texts = list(map("".join, itertools.product(*parts)))
    quick = list(map(parsed, texts))
    monkeypatch.setattr(limit, "_of_known_form", lambda *_: None)
    assert quick == list(map(parsed, texts))
