"""What `hilbench compare` says about noise, and a test's parameter as its sides."""

import json

import pytest

from hilbench.history.run import Run
from hilbench.history.store import History
from support.history import account_of, record_of


def two_commits(past, old, new):
    for commit, values in (("aaaa", old), ("bbbb", new)):
        for value in values:
            past.run(value, commit=commit, gated=False)


@pytest.mark.parametrize(
    ("old", "new", "said", "status"),
    [
        ([100, 102, 98], [150, 153, 147], "50.0 % worse (95 % interval +43.0 % to +57.4 %); over", 1),
        ([100, 102, 98], [50, 51, 49], "50.0 % better (95 % interval", 0),
        ([100, 101, 99], [101, 102, 100], "+1.0 % within noise (95 % interval -1.3 % to +3.3 %)", 0),
        ([100, 130, 70], [125, 95, 155], "+25.0 % within noise", 3),
        ([100, 130, 70], [95, 125, 65], "runs of each side would do", 3),
        ([100, 1, 250], [150], "+50.0 % within noise\n", 3),
        ([100, 101, 99, 100], [150], "50.0 % worse (95 % interval", 1),
        ([100], [250], "+150 % one run each: cannot tell; over --fail-above", 1),
        ([0, 0], [5, 5], "5 us              worse; over", 1),
        ([7, 7], [7, 7], "the same", 0),
    ],
)
def test_the_interval_decides(past, hilbench, old, new, said, status):
    two_commits(past, old, new)
    assert said in hilbench("compare", "aaaa", "bbbb", "--fail-above=10%", status=status)


def test_scripts_get_the_interval_or_null(past, hilbench):
    def interval(*sides):
        (pair,) = json.loads(hilbench("compare", *sides, "--json"))["pairs"]
        return pair["metrics"][0]["interval"]

    two_commits(past, [100, 102, 98], [150, 153, 147])
    assert interval("aaaa", "bbbb") == pytest.approx([0.430, 0.574], abs=0.001)
    assert interval("latest~1", "latest") is None


def test_a_parameter_pairs_each_test_with_itself(past, hilbench):
    figures = {("udp", "1"): 100, ("shm", "1"): 50, ("udp", "9"): 900, ("shm", "9"): 90, ("udp", "5"): 500}
    accounts = []
    for (transport, size), value in figures.items():
        account = json.loads(account_of(record_of(value, settings={"transport": transport})))
        account["nodeid"] = f"t.py::test_send[{transport}-{size}-rk]"
        accounts.append(json.dumps(account | {"context": {"transport": transport, "size": size}}))
    with History(past.path, write=True) as history:
        history.save(Run(complete=True), *accounts)
    found = json.loads(hilbench("compare", "transport=udp", "transport=shm", "--json"))
    assert [pair["metrics"][0]["change"] for pair in found["pairs"]] == [-0.5, -0.9]
    assert found["gaps"] == ["test_send[udp-5] on rk is only in the first"]
    text = hilbench("compare", "transport=udp", "transport=shm", "--fail-above=10%", status=3)
    assert "test_send[udp-1] against test_send[shm-1]" in text
    assert "did you mean 'transport=shm'" in hilbench("compare", "transport=udp", "transport=smh", status=2)
