"""Traced calls with the default compiler: their frames, spans, jumps, exceptions and signals."""

import pytest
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
from instrumented import ways


@pytest.fixture(params=ways("cc"), ids=str)
def way(request):
    return request.param
