"""Profiles as `wisp tree`, folded stacks and flame graphs show them, and the folder of a CTF."""

import os
import resource
import xml.etree.ElementTree as xml
from pathlib import Path

import pytest
import spec_reader as spec
from exported import SVG, folded
from harness import pick, refusal, wisp, wisp_json
from heaps import example, heap, record, write_heap
from probed import Trace, of_every_kind
from scripted import in_turn, play, word

NESTED = "0 begin a;10 begin b;20 begin a;50 end;70 end;100 end;100 begin b;105 end"


def labels():
    wisp("export", "-o", "out.svg")
    return [text.text for text in xml.parse("out.svg").iter(SVG + "text")]


def test_folded_stacks_have_self_times_and_take_filters():
    play(NESTED)
    assert folded() == {"a": 40, "a;b": 30, "a;b;a": 30, "b": 5}
    assert folded("--name", "b") == {"b": 65}
    assert folded("--from", "40ns", "--until", "60ns") == {"a;b": 10, "a;b;a": 10}


def test_names_stay_text():
    names = [b"a;b\nc", b"frame 12", b" #x ", b"#y", b"<a>&]]>\xff\x01\xef\xbf\xbf", "é ü".encode()]
    play([line for n, name in enumerate(names) for line in in_turn(word(name), [9 - n], 10 * n)])
    odd = [r"<a>&]]>\xff\x01\uffff", "é ü"]
    assert list(folded()) == [r"a\x3bb\nc", "frame_12", r"\x20#x\x20", r"\x23y", *odd]
    assert labels()[3:] == [r"a;b\nc", "frame 12", r"\x20#x\x20", "#y", *odd]


def test_a_flame_graph_keeps_the_largest_boxes():
    play([line for n in range(10_500) for line in in_turn(f"n{n}", [n + 1], n * 20_000)])
    _, status, _, *names = labels()
    assert set(names) == {f"n{n}" for n in range(501, 10_500)} and "501 small" in status


def test_heap_profiles_in_a_tree():
    write_heap([(1, 16, 100, "load"), (2, 32, 30, "parse"), (3, 16), (4, 48, 7, "parse")])
    assert folded() == folded("--profile", "heap") == {"main;load": 100, "main;parse": 37}
    assert folded("--profile", "peak") == {"main;load": 100, "main;parse": 30}
    keys = "depth", "name", "total_bytes", "self_bytes"
    rows = wisp_json("tree", "--profile", "leaks")["tree"]
    assert pick(rows, *keys) == [(0, "main", 37, 0), (1, "parse", 37, 37)]
    assert wisp_json("tree", "--profile", "leaks", "--live-at", "2ns")["total_bytes"] == 130
    assert "--profile leaks" in refusal("tree", "--profile", "heap", "--live-at", "1ns")
    rows = wisp_json("tree", "--profile", "heap", "--bottom-up")["tree"]
    assert pick(rows, *keys)[:2] == [(0, "load", 100, 100), (1, "main", 100, 100)]
    assert wisp("tree", "--profile", "leaks").stdout.startswith("Leaked memory: 37 bytes\n")
    assert "--min-percent" in refusal("tree", "--profile", "heap", "--min-time", "1ms")


def test_a_real_heap_agrees_with_wisp_heap():
    record(example("leak"))
    told = heap()
    assert told["leaked_bytes"]
    for kind, key in ("heap", "allocated_bytes"), ("leaks", "leaked_bytes"), ("peak", "peak_bytes"):
        assert sum(folded("--profile", kind).values()) == told[key]
    record(example("hello"))
    assert heap()["runtime_bytes"]
    assert "Nothing leaked" in refusal("export", "-o", "out.svg", "--profile", "leaks")


def test_a_pool_stands_for_blocks_with_no_stack():
    trace = Trace(None)
    trace.event(1, 10, spec.ALLOC, trace.site("arena"), 0x10, 64)
    trace.event(1, 20, spec.ALLOC, trace.site("slab"), 0x10, 8, trace.stack("main:3"))
    trace.save()
    assert folded() == {"arena": 64, "main": 8}
    assert folded("--profile", "leaks", "--name", "slab") == {"slab": 8}


def test_within_chooses_samples():
    Path("trace.wisp").write_bytes(of_every_kind())
    assert folded("--within", "a") == {"main;parse;peek": 1000, "main;parse;memcpy": 500}
    assert "--within" in refusal("export", "-o", "a.svg", "--within", "a", "--profile", "time")


@pytest.mark.parametrize(
    "options, why",
    [("--profile samples", "no samples"), ("--profile peak", "no heap"), ("--name z", "No span")],
)
def test_an_empty_profile_says_why_and_leaves_no_file(options, why):
    play(NESTED)
    assert why in refusal("export", "-o", "out.folded", *options.split())
    assert why in wisp("tree", *options.split()).stdout
    assert os.listdir() == ["trace.wisp"]


def test_a_folder_replaces_only_an_earlier_export():
    play(list(in_turn("a", [5] * 1000)))
    wisp("export", "-o", "out.ctf", "--name", "none")
    small = Path("out.ctf/events").read_bytes()

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    assert "cannot write" in refusal("export", "-o", "out.ctf", preexec_fn=limit)
    assert Path("out.ctf/events").read_bytes() == small
    wisp("export", "-o", "out.ctf/")
    assert Path("out.ctf/events").stat().st_size > 20_000
    Path("out.ctf/notes").touch()
    assert "not from an earlier export" in refusal("export", "-o", "out.ctf")
    os.replace("out.ctf/notes", "out.ctf/metadata")
    assert "not from an earlier export" in refusal("export", "-o", "out.ctf")
    assert sorted(os.listdir()) == ["out.ctf", "trace.wisp"]
