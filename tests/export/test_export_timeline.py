"""What `wisp export` does around the events: formats by name, heap sizes, samples and limits."""

import gzip
import os
import random
import zlib
from collections import Counter
from itertools import accumulate
from pathlib import Path

import fiber_model
import pytest
from exported import arrows_in, export, rows, slices_in
from graphs import random_tasks
from harness import on_terminal, pick, wisp
from heaps import write_heap
from probed import Trace
from scripted import in_turn, play, random_script


def refusal(*options):
    before = sorted(os.listdir())
    said = wisp("export", *options, status=2).stderr
    assert sorted(os.listdir()) == before
    return said


def limited(most, *options):
    result = wisp("export", "-o", "out.json", "--max-events", most, *options)
    events = rows(Path("out.json").read_text())
    assert sum(event["ph"] != "M" for event in events) <= most
    slices_in(events)
    return events, result.stderr


def heap_sizes(*options):
    sizes = [event for event in rows(export(*options)) if event.get("name") == "heap: pool"]
    return [(round(event["ts"] * 1000), event["args"]["bytes"]) for event in sizes]


def test_the_name_chooses_the_format_whatever_its_case():
    play(random_script(1, 4000)[0])
    for name in "a.JSON", "a.Json.GZ", "a.pftrace", "a.PERFETTO", "a.perfetto-trace":
        wisp("export", "-o", name)
    assert Path("a.JSON").read_text() == gzip.open("a.Json.GZ", "rt").read() == export()
    assert "trace.pftrace" in wisp("export", "--to", " Perfetto").stderr
    assert len({path.read_bytes() for path in Path().glob("*.[pP]*")}) == 1


def test_refusals_name_what_would_work():
    play("0 begin a; 1 end")
    assert "--to perfetto, tracecompass" in refusal("-o", "a.txt")
    assert "choose perfetto, " in refusal("--to", "5ms")
    assert "only to tracecompass or chrome" in refusal("-o", "a.pftrace", "--max-events", 10)
    assert "--profile does not apply to chrome" in refusal("-o", "a.json", "--profile", "heap")
    assert "--max-events" in refusal("-o", "a.json", "--max-events", 0)
    assert "is not text" in on_terminal(80, "export", "--to", "perfetto", "-o", "-")[0]


def test_json_that_is_being_read_is_never_replaced():
    play("0 begin a; 1 end")
    os.mkdir("all")
    for name in "a.json", "all/b.json", "all/c.json":
        wisp("export", "-o", name)
    os.symlink("a.json", "link.json")
    assert "a.json is being read" in refusal("a.json", "--to", "chrome")
    assert "is being read" in refusal("a.json", "-o", "link.json")
    assert "is being read" in refusal("all", "-o", "./all/c.json")
    assert "wrote a.pftrace" in wisp("export", "a.json", "--to", "perfetto").stderr
    assert "wrote all.json" in wisp("export", "all/", "--to", "chrome").stderr


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")
@pytest.mark.parametrize("name", ["a.json", "a.json.gz", "a.pftrace", "a.tracecompass.json"])
def test_a_full_disk_is_an_error(name):
    play(random_script(1, 4000)[0])
    os.symlink("/dev/full", name)
    assert f"cannot write {name}: No space" in refusal("-o", name)


def test_an_empty_selection_is_still_json():
    play("0 begin a; 1 end")
    assert pick(rows(export("--name", "b")), "ph") == [("M",), ("M",)]


def packets_in(data):
    """Each packet's bytes. Perfetto itself is silent about one that is cut."""
    at = 0
    while at < len(data):
        assert data[at] == 1 << 3 | 2
        size, at = varint_at(data, at + 1)
        yield data[at:][:size]
        at += size
    assert at == len(data)


def varint_at(data, at):
    number = shift = 0
    while data[at] > 127:
        number, shift, at = number | (data[at] & 127) << shift, shift + 7, at + 1
    return number | data[at] << shift, at + 1


def test_perfettos_packets_are_whole_compressed_and_interned():
    play(list(in_turn("the_one_name", [3] * 20_000)))
    wisp("export", "-o", "a.pftrace")
    _, *blocks = packets_in(Path("a.pftrace").read_bytes())
    plain = [zlib.decompress(block[slice(varint_at(block, 2)[1], None)]) for block in blocks]
    assert len(blocks) > 1 and all(len(block) < 500_000 for block in blocks)
    assert b"".join(plain).count(b"the_one_name") == 1
    assert sum(1 for block in plain for _ in packets_in(memoryview(block))) == 40_002


def test_a_small_heap_has_every_change():
    write_heap([(10, 64, 100, "load"), (30, 128, 7, "load"), (40, 999)], [(20, 64), (50, 128)])
    assert heap_sizes() == [(10, 100), (20, 0), (30, 7), (50, 0)]
    assert heap_sizes("--from", "35ns", "--until", "45ns") == [(35, 7)]
    assert heap_sizes("--thread", "t1") == heap_sizes("--name", "heap*") == heap_sizes()
    assert heap_sizes("--name", "other") == heap_sizes("--category", "io") == []


def test_a_large_heap_is_thinned_but_keeps_its_peak_and_its_end():
    dice, events, changes = random.Random(1), [], []
    for i in range(15_000):
        size = 10**6 if i == 12_345 else dice.randrange(1, 1000)
        events += [(10 + 2 * i, 64, size, "load"), (11 + 2 * i, 64)]
        changes += [size, -size]
    write_heap(events[:-1])
    exact, found = list(zip(pick(events, 0), accumulate(changes[:-1]))), heap_sizes()
    assert set(found) <= {(time, size) for (time,), size in exact} and len(found) < 12_000
    assert max(pick(found, 1, 0)) == (10**6, 10 + 2 * 12_345) and found[-1][1] == exact[-1][1]


@pytest.mark.parametrize("how", ["sample", "timer_sample"])
def test_samples_are_a_flame_chart_beside_their_thread(how):
    trace = Trace()
    trace.span(1, "own", 0, 9000)
    stacks = {100: "main:3 parse:10", 201: "main:3 parse:11+peek:2", 300: "main:4", 900: "main:4"}
    for time, stack in stacks.items():
        getattr(trace, how)(1, time, stack, 100)
    trace.save()
    assert sorted(slices_in(rows(export()))) == [
        ("t1", "own", 0, 9000),
        ("t1 (samples)", "main", 100, 425),
        ("t1 (samples)", "main", 900, 1025),
        ("t1 (samples)", "parse", 100, 300),
        ("t1 (samples)", "peek", 201, 300),
    ]
    assert max(pick(slices_in(rows(export("--until", "950ns"))), 3)) == (950,)
    assert pick(sorted(slices_in(limited(4)[0])), 1, 2) == [("own", 0), ("main", 100)]


@pytest.mark.parametrize("options", [(), ("--from", "5ms", "--until", "15ms")])
@pytest.mark.parametrize("most", [2, 51, 400])
def test_max_events_keeps_the_longest_spans_with_their_parents(most, options):
    play(random_script(3, 6000)[0])
    every = slices_in(rows(export(*options)))
    events, said = limited(most, *options)
    kept, phases = slices_in(events), Counter(event["ph"] for event in events)
    assert phases["B"] + phases["E"] + phases["i"] >= most - 1
    assert all(every[span] == around for span, around in kept.items())
    longest_dropped = max(end - start for _, _, start, end in every.keys() - kept.keys())
    assert min(end - start for _, _, start, end in kept) >= longest_dropped * 0.999
    assert "spans, of up to" in said and "notes" in said


def test_max_events_is_exact_among_equals_and_says_what_it_dropped():
    play(["0 begin outer", "0 begin inner", "5 end", "5 end", *in_turn("a", [5] * 2 + [1] * 3, 5)])
    events, said = limited(6)
    assert sorted(pick(slices_in(events), 1)) == [("a",), ("a",), ("outer",)]
    assert said == "wisp: --max-events left out 4 of 7 spans, of up to 5 ns\n"
    assert limited(14) == (rows(export()), "")


def test_max_events_keeps_the_longest_frames():
    play([f"{time} frame frame" for time in (0, 1, 2, 50, 51, 80, 81)])
    assert pick(sorted(slices_in(limited(4)[0])), 2, 3) == [(2, 50), (51, 80)]


@pytest.mark.parametrize("most", [40, 200, 10**6])
def test_max_events_keeps_only_arrows_between_spans_that_stay(most):
    play(random_tasks(1)[0])
    wisp("export", "-o", "all.json")
    limited(most)
    every, kept = arrows_in("all.json"), arrows_in("out.json")
    assert set(kept) <= set(every) and (kept == every or most < 10**6)


def test_ends_name_their_begins_on_fibers_and_in_async_spans():
    fiber_model.play("1 0 switch 7;2 0 item a;3 0 switch 8;4 0 async x 1;5 1 switch 7;6 1 end")
    names = {name for _, name, *_ in slices_in(rows(export()))}
    assert {"item a", "x", "(suspended)", "fiber 7"} <= names
