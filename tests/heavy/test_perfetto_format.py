"""Perfetto's own trace processor reads its own format as `wisp events` reads the trace."""

import json
from collections import defaultdict
from pathlib import Path

import fiber_model
import spec_reader as spec
from exported import arrows_in, slices_in
from graphs import random_tasks
from harness import pick, wisp
from perfetto_queries import QUERIES, ask_perfetto, in_wisp
from probed import Trace
from scenarios import AWKWARD, TIED, UNEVEN
from scripted import play, random_script

SLICES = (
    "select s.id, coalesce(t.name, k.name) as row, s.name, ts, dur, depth, category from slice s"
    " join track k on s.track_id = k.id left join thread_track h on h.id = k.id"
    " left join thread t using (utid) order by s.id"
)
ARGS, COUNTERS, ERRORS = QUERIES[1:]
# A tip that is at no span's begin or end is an instant in the span.
FLOWS = (
    "with spans as (select s.id, iif(s.category in ('data', 'queue', 'wake'), p.name, s.name) name"
    " from slice s left join slice p on p.id = s.parent_id) select a.name, b.name as head from flow"
    " join spans a on a.id = slice_out join spans b on b.id = slice_in"
)


def ask(*queries, options=()):
    wisp("export", "-o", "out.pftrace", *options)
    *answers, errors = ask_perfetto("out.pftrace", *queries, ERRORS)
    assert errors == []
    return answers


def by_row(slices, args):
    details, found = defaultdict(dict), defaultdict(list)
    for number, key, value in args:
        if key.startswith("debug."):
            details[number][key.removeprefix("debug.")] = value
    for number, row, *rest, _ in slices:
        found[row].append([*rest, details[number]])
    return found


def test_an_awkward_trace():
    play("0 info build fast;" + AWKWARD.replace("%00", ""))
    facts = "select str_value from metadata where name = 'cr-build'"
    slices, args, samples, build = ask(SLICES, ARGS, COUNTERS, facts)
    found, expected = by_row(slices, args), in_wisp("--thread", "q*", "--thread", "other")
    assert sorted(pick(found.pop("gpu"), 0, 1, 2, 3)) == [
        ("beside", 40, 30, 0),
        ("empty", 50, 0, 1),
        ("in", 20, 10, 1),
        ("next", 50, 10, 0),
        ("out", 20, 30, 0),
        ("same", 20, 10, 2),
    ]
    assert (found, [(f"{name} value", *rest) for name, *rest in samples]) == expected
    assert {("outer", "io"), ("hi", "note"), ("empty", None)} <= set(pick(slices, 2, 6))
    assert build == [["fast"]]


def test_a_random_trace_with_more_names_than_are_interned():
    names = [f"9000000000 note {n}{'.' * 3000}" for n in range(400)]
    play(random_script(5, 12_000)[0] + names)
    assert by_row(*ask(SLICES, ARGS)) == in_wisp()[0]


def test_frames_and_spans_deeper_than_perfetto_nests():
    deep = [f"{100 + n} begin d{n}" for n in range(600)] + [f"{800 + n} end" for n in range(600)]
    play(UNEVEN + deep)
    found = by_row(*ask(SLICES, ARGS))
    assert found.pop("Frames: load") == [["load", 5, 65, 0, {"index": 0}]]
    assert pick(found["Frames: frame"], 1, 2) == [(0, 10), (10, 30), (40, 20), (60, 1339)]
    assert found["Frames: frame"][-1][4] == {"index": 3, "wisp": "still open"}
    spans = {span for row in found.values() for span in pick(row, 0, 1, 2) if span[0][0] == "d"}
    assert spans >= {(f"d{n}", 100 + n, 1299 - 2 * n) for n in range(600)}


def test_arrows_fan_out_and_fibers_have_tracks():
    play(random_tasks(1)[0], "tasks.wisp")
    play(TIED, "tied.wisp")
    script = "1 0 switch 7;2 0 begin a;3 0 switch 8;4 0 async x 1;5 1 switch 7;6 1 end;7 1 done x 1"
    fiber_model.play(script, "fibers.wisp")
    files = "tasks.wisp", "tied.wisp", "fibers.wisp"
    flows, slices = ask(FLOWS, SLICES, options=files)
    wisp("export", "-o", "out.json", *files)
    arrows = arrows_in("out.json")
    assert len(flows) == len(arrows) > len(set(pick(arrows, 0, 1)))
    # Perfetto turns an arrow to run from the slice that began first.
    assert sorted(map(sorted, flows)) == sorted(map(sorted, pick(arrows, 0, 2)))
    spans = {(row, name, ts, ts + dur) for _, row, name, ts, dur, *_ in slices}
    in_json = slices_in(json.loads(Path("out.json").read_text())["traceEvents"])
    assert set(in_json) <= spans and {("fiber 7", "a"), ("async", "x")} <= set(pick(spans, 0, 1))


def test_samples_scheduling_the_heap_and_source_lines():
    trace = Trace()
    pool = trace.site("malloc", spec.PROBE)
    trace.event(1, 10, spec.BEGIN, trace.site("a", line=12, file="src/app.c"))
    trace.event(1, 20, spec.ALLOC, pool, 0xBEEF, 4096, trace.stack("main:3"))
    trace.event(2, 22, spec.FREE, pool, 0xBEEF)
    trace.event(1, 200, spec.END)
    trace.timer_sample(1, 30, "main:4 parse:10+peek:2")
    trace.sample(2, 125, "work:5 libc.so.6/memcpy")
    trace.on_core(1, 5)
    trace.off_core(1, 45, spec.BLOCKED)
    trace.on_core(1, 85, core=1)
    trace.off_core(2, 100, spec.PREEMPTED)  # It was never said to be on the core.
    trace.on_core(2, 120)
    trace.on_core(2, 150, core=2)  # Nor to leave it.
    trace.off_core(2, 160, spec.ENDED, core=2)
    trace.off_core(1, 210, spec.ENDED, core=1)
    trace.save()
    stacks = (
        "with recursive up(ts, tid, id) as (select ts, tid, callsite_id from perf_sample"
        " join thread using (utid) union all select ts, tid, parent_id from up"
        " join stack_profile_callsite using (id)) select ts, tid, f.name, m.name as module from up"
        " join stack_profile_callsite c using (id) join stack_profile_frame f on f.id = frame_id"
        " join stack_profile_mapping m on m.id = mapping order by ts, depth"
    )
    runs = "select tid, cpu, ts, dur, end_state from sched join thread using (utid) where tid > 0"
    states = "select ts, dur, state from thread_state join thread using (utid) where tid = 101"
    heap = COUNTERS + " where unit = 'bytes'"
    stacks, runs, states, heap, args = ask(stacks, runs, states, heap, ARGS)
    assert stacks == [[30, 101, name, "/app"] for name in ("main", "parse", "peek")] + [
        [125, 102, "work", "/app"],
        [125, 102, "memcpy", "/libc.so.6"],
    ]
    assert runs == [
        [101, 0, 5, 40, "S"],
        [101, 1, 85, 125, "X"],
        [102, 0, 100, 0, "R"],
        [102, 0, 120, 30, "R"],
        [102, 2, 150, 10, "X"],
    ]
    assert states[:3] == [[5, 40, "Running"], [45, 40, "S"], [85, 125, "Running"]]
    assert heap == [["heap: malloc", 20, 4096], ["heap: malloc", 22, 0]]
    assert {("source.file_name", "src/app.c"), ("source.line_number", 12)} <= set(pick(args, 1, 2))
