import enum
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from hilbench.budget.files import BudgetFile, find_budget_file
from hilbench.errors import InputError

BUDGETS = """\
# 调度抖动
- test: test_jitter
  fallback: true
  limits: [latency.max < 1 ms]
- test: test_jitter
  where: {model: rk3568, length: [nightly, soak]}
  bound: yes
  limits:
    - latency.max < 230 us
    - share(latency >= 70 us) < 0.001 %
"""
ENTRY = "- test: t\n  limits: [cpu < 1 %]\n"


@pytest.fixture
def load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def load(content):
        path = tmp_path / "budgets.yaml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return BudgetFile.load(path)

    return load


def test_the_last_matching_entry_applies_whole(load):
    budgets = load(BUDGETS)
    strict = budgets.entry_for("test_jitter", {"model": "RK3568", "length": "soak"})
    assert strict.description == "budgets.yaml:5 where model=rk3568, length=nightly|soak"
    assert [limit.origin for limit in strict.limits] == ["budgets.yaml:9", "budgets.yaml:10"]
    assert (strict.bound, strict.fallback) == (True, False)
    general = budgets.entry_for("test_jitter", {"model": None, "length": "soak"})
    assert (general.description, general.bound, general.fallback) == ("budgets.yaml:2", False, True)
    assert budgets.entry_for("test_other", {}) is None


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "gbk"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_however_it_was_saved(load, encoding, newline):
    assert load(BUDGETS.replace("\n", newline).encode(encoding)) == load(BUDGETS)


class Mode(enum.Enum):
    COPY = "copied"


@pytest.mark.parametrize(
    ("written", "value", "other"),
    [
        ("22.10", "22.10", "22.1"),
        ("no", "no", "False"),
        ("no", False, 0),
        ("1", 1, True),
        ("true", True, 1),
        ("010", 10, 8),
        ("12:30", "12:30", 750),
        ("1e3", 1000.0, "1000"),
        ("null", None, ""),
        ("[a, 4]", 4, "b"),
        ("copied", Mode.COPY, "Copied"),
        ("'(1, 2)'", (1, 2), [1, 2]),
    ],
)
def test_where_holds_no_yaml_surprises(load, written, value, other):
    budgets = load(f"{ENTRY}  where:\n    p: {written}\n")
    assert budgets.entry_for("t", {"p": value}) is budgets.entries[0]
    assert budgets.entry_for("t", {"p": other}) is None


def test_an_unknown_where_key_is_an_error_though_a_later_entry_matches(load):
    with pytest.raises(InputError, match=r"budgets.yaml:3: unknown where key 'modle'.*'model'"):
        load(f"{ENTRY}  where: {{modle: x}}\n{ENTRY}").entry_for("t", {"model": "x"})


BOMB = "- &a0 [x, x]\n" + "".join(f"- &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ENTRY + "  limits: [cpu < 2 %]", ":3: duplicate key 'limits'"),
        (ENTRY + "  where: {os: a, os: b}", ":3: duplicate key 'os'"),
        (ENTRY + "  wehre: {os: a}", ":3: unknown key 'wehre'; did you mean 'where'"),
        (ENTRY + "  where: {length: sok}", ":3: .*did you mean 'soak'"),
        (ENTRY + "  where: {virtual: ture}", ":3: .*did you mean 'true'"),
        (ENTRY + "  where: {os: []}", ":3: .*never apply"),
        (ENTRY + "  where: {os:a}", ":3: .*is empty"),
        (ENTRY + "  where: {os: a，model: b}", ":3: .*ASCII"),
        (ENTRY + "  where: {os: a，b}", ":3: .*ASCII"),
        (ENTRY + "  where:\n    os: a, b", ":4: .*list"),
        (ENTRY + "  bound: maybe", ":3: 'bound' is true or false"),
        (ENTRY + "---\n" + ENTRY, ":3: .*another document"),
        (ENTRY + "\x00", ":3: .*control character"),
        ("- test: t\n  limits: []", ":2: 'limits' is empty"),
        ("- test: t\n  limits:", ":2: 'limits' is empty"),
        ("- test: t", ":1: this entry has no 'limits'"),
        ("- test: t[a]\n  limits: cpu < 1 %", ":1: .*bare name"),
        ("- test: t\n  limits: [latency.count > 1,000]", ":2: a comma splits"),
        ("- test: t\n  limits: [latency[0].max < 1 ms]", ":2: .*in quotes"),
        ("- test: t\n  limits:\n  - cpu < copy: cpu", ":3: .*in quotes"),
        ("- test: t\n  limits:\n  - cpu < 1 %\n    rate > 1 Hz", ":3: .*one comparison"),
        ("- test: t\n\tlimits: [cpu < 1 %]", ":2: .*not tabs"),
        ("- test: t\n  limits: !!python/object/apply:os.getpid [x]", ":2: "),
        ("test: t", ":1: a budget file is a list"),
        ("[" * 5000, ":1: nested more than 20 deep"),
        ("- test: t\n  limits: " + "x" * 501, ":2: a limit is longer than 500"),
        ("```yaml\n" + ENTRY, ":1: .*Markdown fence"),
        ("&a [*a]", ":1: .*aliases"),
        (BOMB, r":\d: .*aliases"),
        ("#" * (2**20 + 1), ": .*at most 1 MiB"),
    ],
    ids=lambda text: text[-30:],
)
def test_mistakes_name_file_line_and_cause(load, content, message):
    with pytest.raises(InputError, match=f"^budgets.yaml{message}"):
        load(content)


def test_entries_can_share_limits(load):
    first, second = load("- {test: a, limits: &same [cpu < 1 %]}\n- {test: b, limits: *same}").entries
    assert first.limits == second.limits


def test_the_nearest_file_is_found(tmp_path):
    inner = tmp_path / "a" / "b"
    inner.mkdir(parents=True)
    for folder in (tmp_path, inner.parent):
        (folder / "budgets.yaml").touch()
    assert find_budget_file(inner) == inner.parent / "budgets.yaml"
    (inner / "budgets.yml").touch()
    with pytest.raises(InputError, match="rename it"):
        find_budget_file(inner)


@settings(derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck))
@given(
    st.integers(0, 250),
    st.integers(0, 5),
    st.binary(max_size=4) | st.text("[]{}:-&*!%?\"'\\\n U").map(str.encode),
)
def test_a_damaged_file_is_refused_or_has_limits(load, start, length, noise):
    data = BUDGETS.encode()
    with suppress(InputError):
        assert all(entry.limits for entry in load(data[:start] + noise + data[start + length :]).entries)


@pytest.mark.parametrize("comment", ["", "# Grenze für die Prüfung, révisée\n"])
def test_a_file_saved_by_western_windows(tmp_path, comment):
    path = tmp_path / "budgets.yaml"
    path.write_bytes(f"{comment}- test: test_a\n  limits: [latency.max < 70 µs]\n".encode("cp1252"))
    assert str(BudgetFile.load(path).entries[0].limits[0]) == "latency.max < 70 us"
