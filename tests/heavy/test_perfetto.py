"""Perfetto's own trace processor reads the Chrome JSON as `wisp events` reads the trace."""

from collections import defaultdict

import pytest
from exported import arrows_in
from graphs import random_tasks
from harness import BUILD, ROOT, pick, run, wisp
from perfetto_queries import QUERIES, ask_perfetto, in_wisp
from scenarios import AWKWARD, TIED, UNEVEN
from scripted import play, random_script

DEMO = BUILD / "examples/compress"


def in_perfetto(path):
    """Each thread's slices in the order of their begins, and the counters' samples."""
    slices, args, samples, errors = ask_perfetto(path, *QUERIES)
    assert errors == []
    details, threads = defaultdict(dict), defaultdict(list)
    for number, key, value in args:
        details[number][key.removeprefix("args.")] = value
    for number, thread, *row in slices:
        threads[thread].append([*row, details[number]])
    return threads, sorted(map(tuple, samples))


def test_the_demo():
    wisp("record", DEMO)
    wisp("export", "-o", "out.json")
    assert in_perfetto("out.json") == in_wisp()


def test_the_demo_without_the_tool():
    run(DEMO, ROOT / "include", env={"WISP_OUT": "out.json"})
    threads, samples = in_perfetto("out.json")
    blocks = [row for own in threads.values() for row in own if row[0] == "deflate"]
    assert sum(row[4]["bytes"] for row in blocks) == sum(
        path.stat().st_size for path in (ROOT / "include").rglob("*") if path.is_file()
    )
    assert all(row[2] > 0 and row[3] == 1 for row in blocks) and samples


def record_json(script, writer):
    play(script)
    if writer == "tool":
        wisp("export", "-o", "out.json")
    else:
        play(script, "out.json")


@pytest.mark.parametrize("writer", ["tool", "recorder"])
def test_an_awkward_trace(writer):
    record_json(AWKWARD.replace("%00", ""), writer)  # Perfetto's query results end text at a zero.
    threads, samples = in_perfetto("out.json")
    lanes = [pick(threads.pop(lane), 0, 1, 2, 3) for lane in ("gpu", "gpu #2")]
    assert (threads, samples) == in_wisp("--thread", "q*", "--thread", "other")
    assert sorted(row[:3] for lane in lanes for row in lane) == [
        ("beside", 40, 30),
        ("empty", 50, 0),
        ("in", 20, 10),
        ("next", 50, 10),
        ("out", 20, 30),
        ("same", 20, 10),
    ]
    assert [row[3] for row in lanes[0][:3]] == [0, 1, 2] and lanes[1][0] == ("beside", 40, 30, 0)


@pytest.mark.parametrize("writer", ["tool", "recorder"])
def test_a_random_trace(writer):
    record_json(random_script(5, 20_000)[0], writer)
    assert in_perfetto("out.json") == in_wisp()


@pytest.mark.parametrize("writer", ["tool", "recorder"])
def test_each_set_of_frames_has_a_row(writer):
    record_json(UNEVEN, writer)
    threads = in_perfetto("out.json")[0]
    assert threads["Frames: frame"] == [
        ["frame", 0, 10, 0, {"index": 0}],
        ["frame", 10, 30, 0, {"index": 1}],
        ["frame", 40, 20, 0, {"index": 2}],
        ["frame", 60, 10, 0, {"index": 3, "wisp": "still open"}],
    ]
    assert threads["Frames: load"] == [["load", 5, 65, 0, {"index": 0}]]


def test_a_time_range():
    play(random_script(6, 4000)[0])
    options = ("--from", "5ms", "--until", "15ms")
    wisp("export", "-o", "out.json", *options)
    assert pick(in_perfetto("out.json")[0]["t1"], 0, 1, 2, 3) == pick(
        in_wisp(*options)[0]["t1"], 0, 1, 2, 3
    )


@pytest.mark.parametrize("writer", ["tool", "recorder"])
@pytest.mark.parametrize("script", [TIED, random_tasks(1)[0]], ids=["tied", "random"])
def test_arrows(writer, script):
    record_json(script, writer)
    flows = (
        "select a.name, b.name as head from flow"
        " join slice a on a.id = slice_out join slice b on b.id = slice_in"
    )
    found, errors = ask_perfetto("out.json", flows, QUERIES[-1])
    expected = pick(arrows_in("out.json"), 0, 2)
    # Perfetto turns an arrow to run from the slice that began first.
    assert errors == [] and found and sorted(map(sorted, found)) == sorted(map(sorted, expected))
