"""No file makes the tool crash, hang or take much memory. This runs its sanitizer build."""

import random
from pathlib import Path

import pytest
import spec_reader as spec
from damaging import (
    COMMANDS,
    FOR_STACKS,
    made_up_traces,
    mutate,
    survive,
    with_changed_events,
    with_changed_stacks,
)
from graphs import random_tasks
from harness import rounds
from scenarios import AWKWARD, UNEVEN
from scripted import play, random_script

ROUNDS = rounds(20, 100)


@pytest.fixture
def real():
    play(random_tasks(1)[0] + random_script(7, 300)[0] + AWKWARD.split(";") + UNEVEN)
    return Path("trace.wisp").read_bytes()


@pytest.mark.parametrize("seed", range(2))
def test_changed_bytes(real, seed):
    dice, found = random.Random(seed), spec.chunks(real)
    for _ in range(ROUNDS):
        chunk = dice.choice(found)  # Most of a small file is zeros.
        start, end = dice.choice([(0, 192), (chunk.offset - 64, chunk.offset + chunk.size)])
        data = real[:start] + mutate(real[start:end], dice) + real[end:]
        survive(data[: dice.choice([None, None, dice.randrange(len(data))])], dice)


@pytest.mark.parametrize("seed", range(2))
def test_changed_events_with_valid_checksums(real, seed):
    dice = random.Random(seed)
    for data in with_changed_events(real, dice, ROUNDS):
        survive(data, dice)


def test_changed_stacks_samples_and_switches():
    dice = random.Random(0)
    for data in with_changed_stacks(dice, ROUNDS // 3):
        survive(data, dice, FOR_STACKS + COMMANDS[3:10])


@pytest.mark.parametrize("seed", range(4))
def test_made_up_events_and_hostile_formats(seed):
    dice = random.Random(seed)
    for data in made_up_traces(dice, ROUNDS):
        survive(data, dice)
