"""The tests of traced calls again: with Clang, with linked hooks, and with AddressSanitizer."""

import pytest
from call_cases import EXCEPTIONS, FRAMES, JUMPS, thrown
from call_cases import (  # noqa: F401
    TestCopies,
    TestExceptions,
    TestFewerCalls,
    TestFrames,
    TestJumps,
    TestSignals,
    TestSpans,
    TestStartup,
)
from harness import STRESS
from instrumented import check, ways

LINKED = ways("cc", "clang", hooks=["linked", "static"])
EACH_PAIR = [LINKED[i] for i in (1, 2, 4, 7)]  # Of compiler, optimisation and linking.


@pytest.fixture(params=ways("clang") + (LINKED if STRESS else EACH_PAIR), ids=str)
def way(request):
    return request.param


@pytest.mark.parametrize("way", ways("cc", "clang")[:: 1 if STRESS else 3], ids=str)
def test_address_sanitizer(way):
    for source, cases in ("frames.c", FRAMES), ("jumps.c", JUMPS), ("exceptions.cpp", EXCEPTIONS):
        for case, inside in cases.items():
            way.record(way.build(source, "-fsanitize=address"), case)
            expected = thrown(way, inside) if cases is EXCEPTIONS else inside
            check(f"{case}({expected})", times=1 if cases is FRAMES else 2)
