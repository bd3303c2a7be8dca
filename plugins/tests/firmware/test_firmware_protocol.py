"""The firmware's side of the serial protocol, as docs/meter-firmware.md states it."""

import random
import re

import pytest

from hilbench.errors import BoardFault
from hilbench.instruments.capture_link import frame
from hilbench.virtual.instruments.capture_core import CaptureCore
from support.project import CHECKOUT


@pytest.fixture
def core():
    return CaptureCore()


def test_the_documented_exchange(core):
    lines = re.findall(
        rb"^([<>]) (.*\*\w{8})$", (CHECKOUT / "docs/meter-firmware.md").read_bytes(), re.MULTILINE
    )
    assert [direction for direction, _ in lines] == [b">", b"<"] * 5
    for (_, request), (_, reply) in zip(lines[::2], lines[1::2], strict=True):
        assert core.exchange(request + b"\r\n") == b"\n" + reply + b"\n"
        if request.startswith(b"A"):
            core.play([2500, 3000, None], period=0.001)


def test_no_request_with_a_flipped_bit_is_obeyed(core):
    request = frame(b"A 1 5 14")[1:-1]
    for bit in range(8 * len(request)):
        damaged = (int.from_bytes(request, "big") ^ 1 << bit).to_bytes(len(request), "big")
        assert core.exchange(damaged + b"\n") == b""
    assert core.exchange(request + b"\n") == frame(b"a 1 5")


def test_noise_of_any_length_is_passed_over(core):
    assert core.exchange(random.Random(1).randbytes(20_000) + b"0" * 500 + frame(b"A 1 5 14")) == frame(
        b"a 1 5"
    )


@pytest.mark.parametrize("body", [b"", b"I", b"I  1", b"I 1 ", b"I x", b"I 123456789", b"A 1 2 3 4", b"II 1"])
def test_a_malformed_request_gets_no_reply(core, body):
    assert core.exchange(frame(body)) == b""


@pytest.mark.parametrize(
    "body", [b"X 2", b"a 2 5", b"I 2 0", b"A 2 6", b"A 2 0 1", b"A 2 6 0", b"A 2 6 80000", b"S 2 6", b"H 2 0"]
)
def test_a_refusal_leaves_the_run_alone(core, body):
    core.exchange(frame(b"A 1 5 14"))
    core.play([100], period=0.001)
    assert core.exchange(frame(body)) == frame(b"? 2 5")
    core.play([100], period=0.001)
    assert core.exchange(frame(b"T 3")) == frame(b"t 3 5 2 2 0 0 0 a a 14 0")


def test_a_repeated_arm_request_keeps_the_samples(core):
    core.exchange(frame(b"A 1 5 14"))
    core.play([100], period=0.001)
    core.exchange(frame(b"A 1 5 14"))
    assert core.exchange(frame(b"S 2 5")) == frame(b"s 2 5 1 1 0 0 0 a a a 0")


def test_a_host_without_a_compiler_is_told_so(tmp_path, monkeypatch):
    monkeypatch.setenv("HILBENCH_CACHE", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(BoardFault, match="needs a C compiler named cc"):
        CaptureCore()
