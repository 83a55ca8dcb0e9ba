"""A chunk's header promises to lack exactly the kinds of event that it lacks."""

from pathlib import Path

import spec_reader as spec
from harness import WISP, program, run, wisp


def kinds_held():
    held = []
    for chunk in spec.chunks(Path("trace.wisp").read_bytes()):
        if chunk.kind == spec.THREAD:
            kinds = {event[0] for event in spec.raw_events(chunk.events)} & set(spec.LACKABLE)
            assert kinds == {kind for kind in spec.LACKABLE if not chunk.contents >> kind & 1}
            held += kinds
    return held


def test_events_of_the_program_and_of_its_signal_handlers():
    run(program("every_kind"))
    held = kinds_held()
    assert [held.count(kind) for kind in (3, 4, 5, 6, 7, 14, 28, 29)] == [2] * 8


def test_allocations_that_the_probes_record():
    wisp("record", "--heap", WISP, "--help")
    assert spec.ALLOC in kinds_held()
