"""--follow and --trigger on fibers and async spans."""

import json
import random
import re
import shlex
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from fiber_model import Model
from harness import WISP, events, pick, program, rounds, wisp
from running import started, tell, wait_until

KEYS = ("thread", "kind", "name", "value", "depth", "remark")
TIMES = ("time_ns", "duration_ns")


def by_track(rows, keys=KEYS + TIMES):
    """Two fibers may have one name, and a follower sees an argument only when it is written."""
    return pick(sorted(rows, key=lambda row: (row["thread"], row["time_ns"])), *keys)


def say(player, lines):
    """Returns once the lines have been played."""
    now = lines[-1].split()[0]
    tell(player, "\n".join([*lines, f"{now} 0 sync"]))


@contextmanager
def followed(*options, ring=()):
    """Gives a player of scripts, and a list of the lines that the follower has printed."""
    with started(program("fiber_script"), "trace.wisp", *ring) as player:
        say(player, ["0 0 mark ready"])
        with started(WISP, "events", "--follow", "--json", *options) as follower:
            lines, player.follower = [follower.stdout.readline()], follower
            with ThreadPoolExecutor() as pool:
                pool.submit(lambda: [lines.append(line) for line in follower.stdout])
                try:
                    yield player, lines
                finally:
                    player.stdin.close()
            assert follower.wait(60) == 0


def play_slowly(player, script, seed):
    """Pauses here and there, so that polls find the threads in many states."""
    dice = random.Random(seed)
    while script:
        size = dice.choice([1, 3, 20, 400])
        say(player, script[:size])
        script = script[size:]
        time.sleep(dice.choice([0, 0.004, 0.015]))


@pytest.mark.parametrize("ring", [(), (16 << 20,)], ids=["file", "ring"])
@pytest.mark.parametrize("seed", range(rounds(3, 40)))
def test_following_gives_what_the_finished_trace_does(seed, ring):
    # A follower cannot know the name that a fiber will get later.
    script = [line for line in Model(seed, 6000, padding=600).lines if " label " not in line]
    with followed(ring=ring) as (player, lines):
        play_slowly(player, script, seed)
    answer = json.loads("".join(lines))
    assert answer["lost"] == 0
    assert by_track(answer["events"]) == by_track(events())


def test_spans_come_while_the_program_runs():
    with followed("--name", "job*") as (player, lines):
        say(player, ["1 1 label 7 seven", "1 1 switch 7", "2 1 begin job1", "3 1 async job2 5"])
        say(player, ["4 1 switch 0", "5 2 switch 7", "6 2 end", "8 2 done job2 5"])
        say(player, ["9 2 mark job3"])  # A row of JSON gets its line break when the next comes.
        wait_until(lambda: "".join(lines).count('"end"') == 2)
    ends = [row for row in json.loads("".join(lines))["events"] if row["kind"] == "end"]
    assert pick(ends, "thread", "name", "duration_ns") == [
        ("seven", "job1", 4),
        ("async", "job2", 5),
    ]


def test_later_fibers_take_the_tracks_of_ended_ones():
    with followed() as (player, lines):
        say(player, ["1 1 switch 1", "1 1 label 1 old", "1 1 begin lasting", "1 1 switch 0"])
        for first in range(2, 30_000, 1000):
            verbs = ["switch {}", "label {0} f{0}", "begin a", "end", "switch 0", "finish {}"]
            ids = range(first, first + 1000)
            say(player, [f"{n} 0 {verb.format(n)}" for n in ids for verb in verbs])
            wait_until(lambda last=f'"f{ids[-1]}"': last in "".join(lines[-50:]))
        say(player, ["40000 2 switch 1", "40001 2 end"])
    rows = [row for row in json.loads("".join(lines))["events"] if row["thread"] != "t0"]
    late = [row for row in rows if row["thread"].startswith("fiber ")]
    assert len(late) < 100  # A poll may come between a switch and the name.
    assert len(rows) == len([row for row in events() if row["thread"] != "t0"])
    for row in rows:
        assert row["name"] != "a" or row in late or row["thread"] == f"f{row['time_ns']}"
    assert ("old", "lasting", 40_000) in pick(rows, "thread", "name", "duration_ns")


def test_an_overwritten_ring_leaves_spans_paired():
    with followed(ring=(128 << 10,)) as (player, lines):
        script = Model(1, 20_000, padding=3000).lines
        play_slowly(player, script[:3000], 1)
        player.follower.send_signal(signal.SIGSTOP)
        say(player, script[3000:-3000])
        player.follower.send_signal(signal.SIGCONT)
        play_slowly(player, script[-3000:], 1)
    answer = json.loads("".join(lines))
    kinds = [row["kind"] for row in answer["events"]]
    assert answer["lost"] and kinds.count("begin") == kinds.count("end") > 0


@pytest.mark.parametrize("scenario", ["shared", "interrupted"])
def test_triggers_see_every_span_of_racing_fibers(scenario):
    options = ["--trigger", "step>0ns", "--trigger", "life>0ns", "--keep", "1"]
    said = wisp("record", *options, program("fiber_storm"), scenario, 100_000).stderr
    query = "SELECT count(*) FROM spans WHERE name IN ('step', 'life') AND duration_ns > 0"
    expected = int(wisp("sql", "--csv", query).stdout.split()[1])
    assert abs(int(re.search(r"over budget: (\d+)", said)[1]) - expected) < 50  # The fit moves.


@pytest.mark.parametrize("ring", [(), ("--ring", "1M")], ids=["file", "ring"])
@pytest.mark.parametrize("name", ["errand", "fetch"])
def test_a_trigger_keeps_a_snapshot_with_the_span(name, ring):
    command = ["record", *ring, "--trigger", f"{name}>20ms", "--before", "1ms", "--after", "1ms"]
    with started(WISP, *command, program("fiber_errand")) as child:
        tell(child, "")
        wait_until(lambda: wisp("info", "trace.trigger-1.wisp", status=None).returncode == 0)
        child.stdin.close()
        said = child.stderr.read()
    assert "over budget: 1;" in said and "warning" not in said
    assert name in wisp(*shlex.split(re.search(r": wisp (tree .*)", said)[1])).stdout
    begin, end = events("trace.trigger-1.wisp", "--name", name)
    assert not begin["remark"] and not end["remark"] and end["duration_ns"] > 20e6
