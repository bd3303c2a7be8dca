"""A pool with boards that do not come up."""

import pytest

from support.parallel import by, dead_member, diary, member


@pytest.mark.parametrize("workers", [(), ("-n", "2")], ids=["alone", "xdist"])
def test_the_tests_of_a_dead_board_move_to_its_sibling_or_are_invalid(project, workers):
    project.place(a=dead_member(), b=member(), c=dead_member("ruins"), d=dead_member("ruins"))
    project.write(
        "test_it.py", "import pytest\n@pytest.mark.parametrize('n', [1, 2, 3])\ndef test_it(work, n): work()"
    )
    run = project.run(*workers)
    endings = {"rack": "pass", "ruins": "invalid"}
    expected = {f"test_it[{n}-{pool}]": verdict for n in range(1, 4) for pool, verdict in endings.items()}
    assert (run.status, run.verdicts) == (1, expected)
    assert list(by("board", diary(project))) == ["b"]
    assert "quarantined" in run.cases["test_it[1-ruins]"].message
