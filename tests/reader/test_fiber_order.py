"""Ticks order a fiber's runs on several threads, where times from uneven sync points would not."""

from pathlib import Path

import pytest
import spec_reader as spec
from harness import spans

HOLDS_FIBERS, START = 2, 10**6


def thread(stream, error_ns, events):
    written, last = [spec.write_event(spec.DEPTH, 0, 0, 0, 0)], 0
    for tick, kind, *rest in events:
        written.append(spec.write_event(kind, tick - last, *rest))
        last = tick
    clock = dict(tick=START + stream, ns=START + stream + error_ns)
    return spec.write_chunk(
        spec.THREAD,
        b"".join(written),
        stream=stream,
        counted=len(events),
        contents=HOLDS_FIBERS,
        **clock,
    )


@pytest.mark.parametrize("error_ns", [0, 2000])
def test_a_span_that_two_threads_hand_over(error_ns):
    first = [(5000, spec.SWITCH, 1, 0, 7), (5010, spec.BEGIN, 1), (5020, spec.SWITCH, 0, 0)]
    second = [(5100, spec.SWITCH, 1, 1), (5110, spec.END), (5120, spec.SWITCH, 0, 0)]
    names = spec.write_event(spec.PROCESS, 0, 0, 7, 1, "app\0")
    names += spec.write_event(spec.SITE, 0, 1, 0, 1, "job", "a.c", "")
    blocks = [spec.write_chunk(spec.NAMES, names), thread(1, error_ns, first), thread(2, 0, second)]
    blocks.append(spec.write_chunk(spec.THREAD, b"", stream=3, tick=10**9, ns=10**9))
    Path("trace.wisp").write_bytes(spec.write_file(blocks, rate=0, clock=1))
    assert (spans()["job"]["count"], spans()["job"]["open"]) == (1, 0)
