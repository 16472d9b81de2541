"""The short form of benchmarks/memory.py."""

import sys

import pytest
from benchmarks import memory

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="the cap needs Linux")]


@pytest.fixture(scope="module")
def capped():
    with memory.capped_server() as server:
        yield server


@pytest.mark.parametrize("case", [case for case in memory.CASES if case.short], ids=lambda case: case.name)
def test_under_a_cap_of_2_gb_while_another_model_answers(capped, case):
    got = memory.send(capped, case)
    assert got.status in case.statuses, got.start
    assert got.peak < memory.CAP
    assert got.slowest < float("inf")
