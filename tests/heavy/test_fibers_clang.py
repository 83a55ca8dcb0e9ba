"""Real fibers and coroutines again, with Clang."""

import pytest
import test_fibers
from instrumented import ways

pytestmark = pytest.mark.parametrize("way", ways("clang"), ids=str)


def test_real_fibers(way):
    test_fibers.test_real_fibers(way)


@pytest.mark.parametrize("calls", [False, True])
def test_coroutines(way, calls):
    test_fibers.test_coroutines(way, calls)
