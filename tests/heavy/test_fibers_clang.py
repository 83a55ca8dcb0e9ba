"""Real fibers and coroutines again, with Clang."""

import pytest
from fiber_checks import check_coroutines, check_real_fibers
from harness import counts
from instrumented import ways

pytestmark = pytest.mark.parametrize("way", ways("clang"), ids=str)


def test_real_fibers(way):
    check_real_fibers(way)


@pytest.mark.parametrize("calls", [False, True])
def test_coroutines(way, calls):
    check_coroutines(way, calls)


def test_a_coroutine_that_is_resumed_on_the_main_thread(way):
    """Its hooks may be given a return address that is on no stack."""
    way.record(way.build("resumed.cpp", "-std=c++20"))
    assert counts()["leaf()"] == 3
