"""A command on the console that leaves no reply is blamed on a full disk only if the disk is full."""

import pytest

from hilbench import BoardFault
from support.lab import open_lab
from support.places import SERIAL_ONLY, target


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        ("kill -9 $$", "when the board reboots"),
        ("cat /dev/zero >/tmp/filler; head -c 100000 /dev/urandom", "is full"),
    ],
)
def test_the_cause_is_named(tmp_path, script, cause):
    with open_lab(tmp_path, dut=target(without=SERIAL_ONLY, disk_mib=8)) as lab:
        with pytest.raises(BoardFault, match=cause) as raised:
            lab.take("dut").link.run(script, 40)
        assert ("full" in str(raised.value)) == (cause == "is full")
        lab.board("dut").connection.mark_for_recovery()
