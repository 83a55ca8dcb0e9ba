"""Profiles and CTF, as callgrind_annotate, pprof, babeltrace2 and Chromium read them."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path

import peer_readers
import pytest
from harness import ROOT, counts, report, run, wisp
from heaps import example, heap, record
from probed import of_every_kind
from scripted import many_paths, play, random_script, word

TIMES = "name", "self_ns", "total_ns"


def annotated(*options):
    result = run("callgrind_annotate", "--threshold=100", "--auto=no", *options, "out.callgrind")
    assert result.stderr == ""
    rows = re.findall(r"^ *([\d,]+) (?:\(.*?%\))? +[^:\n]*:(.*?) \[.*\]$", result.stdout, re.M)
    return {name: int(cost.replace(",", "")) for cost, name in rows if name != "(all)"}


def pprof(*options):
    result = peer_readers.pprof(*options, "out.pb.gz")
    assert result.stderr == ""
    return result.stdout


def top(unit, *options):
    return peer_readers.rows_of_top(pprof("-top", "-nodefraction=0", f"-unit={unit}", *options))


@pytest.fixture(params=["spans", "deep", "samples"])
def times(request):
    """Options, and self and total times by name. Spans recurse, directly and through others."""
    options = []
    if request.param == "spans":
        play(random_script(1, 2000)[0])
    elif request.param == "deep":
        names = ["a", "b"] * 700 + ["c", "a"]
        play([f"{n} begin {name}" for n, name in enumerate(names)] + ["2000 end"] * len(names))
    else:
        Path("trace.wisp").write_bytes(of_every_kind())
        options = ["--profile", "samples"]
    rows = report(*["--samples"] * bool(options), keys=TIMES)
    return options, {name: (own, total) for name, own, total in rows if total}


def test_callgrind_has_the_times_of_a_report(times):
    options, expected = times
    wisp("export", "-o", "out.callgrind", *options)
    own, total = annotated(), annotated("--inclusive=yes")
    assert {name: (own.get(name, 0), total[name]) for name in total if total[name]} == expected


def test_pprof_has_the_times_of_a_report(times):
    options, expected = times
    wisp("export", "-o", "out.pb.gz", *options)
    assert top("ns") == expected


def test_pprof_adds_up_the_pieces_of_many_paths():
    play(many_paths(200_000, depth=20)[0])
    wisp("export", "-o", "out.pb.gz")
    assert top("ns") == {name: (own, total) for name, own, total in report(keys=TIMES)}


def test_samples_keep_their_lines_and_threads():
    Path("trace.wisp").write_bytes(of_every_kind())
    wisp("export", "-o", "out.pb.gz", "--profile", "samples")
    assert top("ns", "-lines")["parse app.c:11"] == (0, 500)
    assert "peek (inline)" in pprof("-top")
    assert set(top("ns", "-tagfocus=thread=t1")) == {"main", "parse", "peek", "memcpy"}
    Path("app.c").write_text("".join(f"line {n}\n" for n in range(1, 30)))
    wisp("export", "-o", "out.callgrind", "--profile", "samples")
    assert re.search(r"1,000 \(.*\) +line 22\n", run("callgrind_annotate", "out.callgrind").stdout)


def test_odd_names_do_not_break_callgrind():
    names = [b"(1) x", b"a\nfn=b", b" ", b"(1)"]
    play([f"{n} begin {word(name)}" for n, name in enumerate(names)] + ["4 end"] * 4)
    wisp("export", "-o", "out.callgrind")
    assert annotated() == dict.fromkeys([r"\x281) x", r"a\nfn=b", r"\x20", r"\x281)"], 1)


def babeltrace(*options):
    wisp("export", "-o", "out.ctf")
    result = run("babeltrace2", "--clock-cycles", "--no-delta", *options, "out.ctf")
    assert result.stderr == ""
    return result.stdout


def test_a_real_heap_in_pprof_and_ctf():
    record(example("leak"))
    told = heap()
    wisp("export", "-o", "out.pb.gz")
    for index, key in ("alloc_space", "allocated_bytes"), ("inuse_space", "leaked_bytes"):
        assert sum(flat for flat, _ in top("B", f"-sample_index={index}").values()) == told[key]
    live = {}
    pattern = r"lttng_ust_libc:\w+: .*\{ (?:size = (\d+), )?ptr = (\w+)"
    for size, address in re.findall(pattern, babeltrace()):
        live[address] = int(size or 0)
    assert sum(live.values()) == told["leaked_bytes"] + told["runtime_bytes"]


def test_ctf_addresses_lead_to_their_functions():
    Path("a.c").write_text("void leaf(void) {} int main(void) { leaf(); leaf(); }")
    run("cc", "-g", "-gdwarf-4", "-finstrument-functions", "a.c", "-o", "app")
    wisp("record", "./app")
    entries = re.findall(r'func_entry: .*func = "(\w+).*name = "(\w+)"', babeltrace("--debug-info"))
    assert entries == [("main", "main"), ("leaf", "leaf"), ("leaf", "leaf")]


def test_ctf_has_spans_marks_and_counters():
    play("5 begin a%00b;6 mark m;7 count c -3;8 gauge g 0.5;9 end")
    found = re.findall(r"\[0*(\d+)\] wisp:(\w+): .*\{ (.*) \}", babeltrace())
    span = r'name = "a\\x00b", category = "", lane = 0'
    assert found == [
        ("5", "span_begin", span),
        ("6", "mark", 'name = "m"'),
        ("7", "counter", 'name = "c", value = -3'),
        ("8", "float_counter", 'name = "g", value = 0.5'),
        ("9", "span_end", span),
    ]
    play(random_script(2, 20_000)[0])
    assert Counter(re.findall(r'span_end: .*\{ name = "(\w)"', babeltrace())) == counts()


def test_a_flame_graph_zooms_and_searches():
    play("0 begin a;10 begin b;20 begin a;50 end;70 end;80 end;80 begin c;100 end")
    wisp("export", "-o", "out.svg")
    widths = """[...document.querySelectorAll('.box:not(.hidden)')].map(
        box => box.querySelector('text').textContent + Math.round(parseFloat(
            box.getAttribute('width')))).join(' ')"""
    search = """{const field = document.querySelector('input'); field.value = 'A';
        field.dispatchEvent(new Event('input')); document.getElementById('status').textContent}"""
    escape = "document.dispatchEvent(new KeyboardEvent('keydown', {key: 'Escape'}));"
    steps = [
        {"open": Path("out.svg").resolve().as_uri(), "run": widths, "as": "first"},
        {"click": ".box:nth-of-type(3) rect", "run": widths, "as": "zoomed"},
        {"run": search, "as": "status"},
        {"run": escape + widths, "as": "again"},
    ]
    tool = ROOT / "tests" / "tools" / "browse.js"
    seen = json.loads(run("node", tool, shutil.which("chromium"), json.dumps(steps)).stdout)
    assert seen["first"] == seen["again"] == "(all)100 a80 b60 a30 c20"
    assert seen["zoomed"] == "(all)100 a100 b100 a50"
    assert "Matches: 80.00%" in seen["status"] and not seen["complaints"]
