"""Time whose events were lost is no span's own, in any command."""

import json
from collections import Counter
from pathlib import Path

import pytest
import spec_reader as spec
from harness import wisp
from scripted import in_turn, play

CALLS = 600_000
pytestmark = pytest.mark.parametrize("loss", ["cut", "limit", "damage"])


def record(loss, *first):
    """All of the time of `main` and `loop` is in their calls, but for 7 ns at the end."""
    script = [*first, "0 begin main", "0 begin loop", *in_turn("call", [10] * CALLS)]
    script += [f"{10 * CALLS} end", f"{10 * CALLS + 7} end"]
    play(script, "whole.wisp", *[1 << 20] * (loss == "limit"))
    data = bytearray(Path("whole.wisp").read_bytes())
    if loss == "damage":
        chunks = [chunk for chunk in spec.chunks(bytes(data)) if chunk.kind == spec.THREAD]
        for chunk in chunks[2:-2:3]:
            data[chunk.offset + 200] ^= 0xFF
    Path("trace.wisp").write_bytes(data)
    if loss == "cut":
        wisp("pack", "whole.wisp", "--from", "5ms", "-o", "trace.wisp")


def self_times(table, *command, key="name"):
    answer, found = json.loads(wisp(*command, "--json").stdout), Counter()
    assert answer["lost"] > 10_000
    for row in answer[table]:
        if "--bottom-up" not in command or not row["depth"]:
            found[row[key]] += row["self_ns"]
    return found


def test_every_command_gives_the_same_self_times(loss):
    record(loss)
    expected = self_times("spans", "report")
    assert expected["main"] == 7 and expected["loop"] == 0 < expected["call"] < 10 * CALLS
    for options in ["-j1"], ["-j4"], ["--bottom-up"], ["--name", "*", "--no-waits"]:
        assert self_times("tree", "tree", *options) == expected
    assert self_times("calls", "tree", "--calls", "--depth", "2") == Counter(main=7)
    assert self_times("functions", "callers", "*", key="function") == expected
    folded = wisp("export", "--to", "folded", "-o", "-").stdout
    assert folded == f"main 7\nmain;loop;call {expected['call']}\n"


def test_a_hidden_span_takes_its_lost_time_with_it(loss):
    record(loss)
    assert self_times("tree", "tree", "--name", "main", "--name", "call")["main"] == 7


def test_on_a_fiber(loss):
    record(loss, "0 switch 1")
    expected, found = self_times("spans", "report"), self_times("tree", "tree")
    calls = json.loads(wisp("report", "--name", "call", "--json").stdout)["spans"][0]["count"]
    assert expected["main"] == 7 and expected["loop"] == 0 and expected["call"] <= 10 * calls
    assert all(found[name] == expected[name] for name in ("main", "loop", "call"))
