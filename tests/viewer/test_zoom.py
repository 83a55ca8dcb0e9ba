"""The zoom index against a plain scan of `wisp events`, and its cache."""

import os
import random
from collections import defaultdict
from pathlib import Path

import fiber_model
import pytest
from harness import csv_rows, rounds, trace, wisp
from scripted import play, random_script
from viewing import Viewer


def scan():
    """Each thread's spans as start, end, depth and name, and the counter's values."""
    spans, values = defaultdict(list), []
    for event in csv_rows("events"):
        time = int(event["time_ns"])
        if event["kind"] == "end":
            start = time - int(event["duration_ns"])
            spans[event["thread"]].append((start, time, int(event["depth"]), event["name"]))
        elif event["kind"] == "counter":
            values.append((time, float(event["value"])))
    return spans, values


def longest_of_each_cell(spans, first, last, level):
    best = {}
    for span in spans:
        start, end, depth, _ = span
        if start >> level > last >> level or end >> level < (first >> level) - 1:
            continue
        old = best.get((depth, start >> level))
        if not old or (end - start, -start) > (old[1] - old[0], -old[0]):
            best[depth, start >> level] = span
    return [best[key] for key in sorted(best) if best[key][0] <= last and best[key][1] >= first]


def views(dice, times, count):
    """At every zoom, around moments at which something happened."""
    for _ in range(count):
        width = int((max(times) + 2) ** dice.uniform(0.3, 1.1))
        first = max(dice.choice(times) - dice.randrange(width + 1), 0)
        yield first, first + width, (width // dice.choice([3, 100, 2000])).bit_length()


def record(kind):
    if kind == "script":
        play(random_script(5, 8000)[0])
    elif kind == "fibers":
        fiber_model.play(fiber_model.Model(seed=3, steps=1500, ids=4).lines)
    else:
        trace(
            "nested",
            120000 if kind == "ring" else 90000,
            env={"WISP_RING": "512K" * (kind == "ring")},
        )
    if kind == "packed":
        wisp("pack", "-o", "packed.wisp")
        os.rename("packed.wisp", "trace.wisp")


def timeless(spans):
    """Of two that take no time and start together, either may be shown."""
    return [span[:3] if span[0] == span[1] else span[:4] for span in spans]


@pytest.mark.parametrize("kind", ["file", "ring", "script", "fibers"] + rounds([], ["packed"]))
def test_each_cell_has_its_longest_span(kind):
    record(kind)
    spans, dice = scan()[0], random.Random(kind)
    with Viewer() as viewer:
        rows = viewer.rows("spans")
        threads = [row["thread"] for row in rows]
        rows = [r for r in rows if r["thread"] != "async" and threads.count(r["thread"]) == 1]
        assert len(rows) >= 2
        for row in rows:
            own = spans[row["thread"]]
            assert row["count"] == len(own)
            times = [span[0] for span in own]
            for view in views(dice, times, rounds(60, 3000) // len(rows)):
                expected = longest_of_each_cell(own, *view)
                assert timeless(viewer.items(row, *view)) == timeless(expected), view
            some = viewer.items(row, *view, depths=":1:3")
            assert timeless(some) == timeless([span for span in expected if span[2] in (1, 2)])


def test_each_cell_of_a_counter_has_its_greatest_least_and_last():
    dice = random.Random(1)
    times = sorted(dice.sample(range(10**6), 9000) + dice.sample(range(10**8, 10**9), 3000))
    values = [(time, dice.randrange(-999, 999)) for time in times]
    play([f"{time} count level {value}" for time, value in values])
    with Viewer() as viewer:
        (row,) = viewer.rows("counter")
        for first, last, level in views(dice, times, 60):
            cells, edge = defaultdict(list), (first >> level) - 1
            for time, value in values:
                cells[time >> level].append((time, value))
            inside = [cells[cell] for cell in sorted(cells) if edge <= cell <= last >> level]
            expected = [pair for pair in values if pair[0] >> level < edge][-1:]
            expected += [max(cell, key=lambda pair: pair[1]) for cell in inside]
            expected += [min(cell, key=lambda pair: pair[1]) for cell in inside]
            expected += [cell[-1] for cell in inside]
            assert [(i.start, i.value) for i in viewer.items(row, first, last, level)] == expected


def overview():
    with Viewer() as viewer:
        for _ in range(2):
            outline = viewer.ask("trace")
            ids = ",".join(str(row["id"]) for row in outline["rows"])
            view = {"from": 0, "to": outline["duration_ns"], "rows": ids}
            answer = viewer.ask("items", None, level=(view["to"] // 50).bit_length(), **view)
            if "error" not in answer:
                return outline["index_was_cached"], answer["rows"]
            viewer.wait_until(lambda status: status["ready"] and status["generation"] > 1)


def test_the_cache_is_used_until_it_is_stale_or_damaged():
    trace("nested", 1500000)
    cache = Path("trace.wisp.index")
    was_cached, expected = overview()
    assert not was_cached and overview() == (True, expected)
    whole = cache.read_bytes()
    nodes_at = int.from_bytes(whole[16:24], "little")
    blocks_zeroed = whole[:40] + bytes(nodes_at - 40) + whole[nodes_at:]
    for damaged in b"", whole[:-7], whole[:-20] + b"\xff" * 20, blocks_zeroed:
        cache.write_bytes(damaged)
        assert overview() == (False, expected)
    assert overview() == (True, expected)
    trace("nested", 1500000)
    assert not overview()[0]
    cache.write_text("my notes")
    assert not overview()[0] and cache.read_text() == "my notes"


def test_a_small_trace_leaves_no_file():
    play("0 begin a;5 end")
    overview()
    assert os.listdir() == ["trace.wisp"]
