"""Perfetto's own trace processor reads the Chrome JSON as `wisp events` reads the trace."""

import json
from collections import defaultdict

import pytest
from graphs import random_tasks
from harness import BUILD, ROOT, events, pick, run, wisp
from scripted import play, random_script
from test_export import AWKWARD
from test_flows import TIED, arrows_in
from test_frames import UNEVEN

DEMO = BUILD / "examples/compress"
QUERIES = [
    "select s.id, t.name as thread, s.name, ts, dur, depth from slice s"
    " join thread_track k on s.track_id = k.id join thread t using (utid) order by s.id",
    "select s.id, key, coalesce(int_value, real_value, string_value) as value"
    " from slice s join args using (arg_set_id)",
    "select name, ts, value from counter c join counter_track k on c.track_id = k.id",
    "select name, value from stats where severity != 'info' and value > 0",
]


def ask_perfetto(path, *queries):
    result = run(
        "node", ROOT / "tests/tools/perfetto-query.js", BUILD / "tools/perfetto", path, *queries
    )
    return map(json.loads, result.stdout.split("\n")[:-1])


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


def in_wisp(*options):
    threads, stacks, samples = defaultdict(list), defaultdict(list), []
    for event in events(*options):
        kind, name, time, value = pick([event], "kind", "name", "time_ns", "value")[0]
        stack = stacks[event["thread"]]
        if kind in ("begin", "mark", "note"):
            threads[event["thread"]].append([name, time, 0, len(stack), {}])
            stack += threads[event["thread"]][-1:] * (kind == "begin")
        elif kind == "arg":
            stack[-1][4][name] = value
        elif kind == "work":
            stack[-1][4][name] = stack[-1][4].get(name, 0) + value
        elif kind == "end":
            stack[-1][2] = event["duration_ns"]
            stack.pop()[4].update({"wisp": event["remark"]} if event["remark"] else {})
        elif kind == "counter" and value != "nan":
            samples.append((name + " value", time, value))
    return threads, sorted(samples)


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
