"""Fibers and async spans under the sanitizers: damaged traces, and the recorder itself."""

import random
from pathlib import Path

import pytest
import spec_reader as spec
from damaging import any_chunk, any_events, mutate, survive
from fiber_model import Model, play
from harness import BUILD, ROOT, run

KINDS = [1, 2, 3, 10, 11, 16, 16, *range(16, 28), 47]


@pytest.mark.parametrize("seed", range(20))
def test_changed_and_made_up_events(seed):
    dice, blocks = random.Random(seed), []
    play(Model(seed, 300).lines)
    for chunk in spec.chunks(Path("trace.wisp").read_bytes()):
        events = chunk.events
        if chunk.kind == spec.THREAD:
            events = mutate(events, dice) if seed % 2 else events + any_events(dice, KINDS, 99, 0.1)
        kept = ("stream", "sequence", "tick", "counted", "contents")
        blocks.append(any_chunk(dice, chunk.kind, events, **{k: getattr(chunk, k) for k in kept}))
    survive(spec.write_file(blocks), dice)


@pytest.mark.parametrize("sanitizer", ["address,undefined", "thread"])
def test_the_recorder(sanitizer):
    sources = ROOT / "src/library/wisp.c", ROOT / "tests/programs/fiber_script.c"
    flags = "-g", "-D_GNU_SOURCE", "-pthread", "-fno-sanitize-recover=all"
    run("gcc", *flags, f"-fsanitize={sanitizer}", "-I", BUILD, *sources, "-o", "player")
    for where in ["trace.wisp"], ["trace.json"], ["trace.wisp", 64 << 10]:
        result = play(Model(1, 5000, padding=300).lines, *where, player="./player")
        assert "Sanitizer" not in result.stderr
