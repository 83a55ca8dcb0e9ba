"""Allocations and frees in any order and of any size, under the sanitizers."""

import json
import random

import pytest
from damaging import NUMBERS, SANITIZERS
from harness import BUILD, rounds, run
from heaps import FUNCTIONS, write_heap


@pytest.mark.parametrize("seed", range(rounds(6, 300)))
def test_every_block_is_accounted_for(seed):
    dice, threads, tick, allocations = random.Random(seed), [[], [], []], 0, 0
    addresses = NUMBERS[: 4 + seed] if seed % 2 else range(9000)
    for _ in range(12_000):
        tick += dice.choice([0, 0, 0, 1, 3000 * (seed % 3)])
        allocation = dice.choice(NUMBERS), dice.choice(FUNCTIONS)
        more = dice.choice([(), (), (None,), allocation, allocation])
        allocations += more is allocation
        dice.choice(threads).append((tick, dice.choice(addresses), *more))
    write_heap(*threads)
    for by in "stack", "size":
        command = BUILD / "sanitize/wisp", "heap", "--by", by, "--suppress", "^draw", "--json"
        answer = json.loads(run(*command, env=SANITIZERS).stdout)
        assert sum(row["allocations"] for row in answer[f"{by}s"]) == allocations
        assert answer["leaked_blocks"] + answer["suppressed_blocks"] <= len(set(addresses))
