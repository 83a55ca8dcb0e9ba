"""`wisp pack`: a compressed copy that every command reads in place."""

import os
import random
import shutil
from pathlib import Path

import pytest
import spec_reader as spec
from harness import BUILD, ROOT, program, ring_json, run, trace, wisp, wisp_json
from scripted import play, random_script


def record(kind):
    if kind == "script":
        play(random_script(3, 5000)[0])
    elif kind == "probes":
        wisp("record", "-q", "--heap", "--locks", "--sample", program("locks"), "storm")
    else:
        trace("victim", 20000, "exit", "signals")


def events_of(path):
    return [chunk[:1] + (chunk.events,) for chunk in spec.chunks(Path(path).read_bytes())]


@pytest.mark.parametrize("kind", ["script", "probes", "signals"])
def test_nothing_is_lost(kind):
    record(kind)
    wisp("pack", "-o", "packed.wisp")
    wisp("pack", "--plain", "-o", "plain.wisp")
    wisp("pack", "packed.wisp", "--plain", "-o", "unpacked.wisp")
    assert Path("unpacked.wisp").read_bytes() == Path("plain.wisp").read_bytes()
    assert events_of("packed.wisp") == events_of("plain.wisp")
    most = (0.9 if kind == "probes" else 0.7) * os.path.getsize("plain.wisp")
    assert os.path.getsize("packed.wisp") < most
    for command in ["report", "tree", "events", "path"] + ["heap"] * (kind == "probes"):
        assert wisp(command, "--json", "packed.wisp").stdout == wisp(command, "--json").stdout


def test_damage_costs_only_the_chunk_that_it_hits():
    play(random_script(3, 5000)[0])
    wisp("pack", "-o", "packed.wisp")
    data = bytearray(Path("packed.wisp").read_bytes())
    hit = [chunk for chunk in spec.chunks(data) if chunk.stream][1]
    data[hit.offset + hit.size // 2] ^= 1
    Path("packed.wisp").write_bytes(data)
    assert f'"lost": {hit.counted},' in wisp("report", "--json", "packed.wisp").stdout
    Path("packed.wisp").write_bytes(data[:-10])
    assert "cut short" in wisp("report", "packed.wisp").stderr


def listed(*arguments):
    keys = "time_ns", "thread", "kind", "name", "value", "depth"
    return [[e[key] for key in keys] for e in ring_json("events", *arguments)["events"]]


@pytest.mark.parametrize("seed", range(4))
def test_a_cut_keeps_the_events_in_the_range_and_the_spans_around_them(seed):
    lines = random_script(seed, 2500, threads=1)[0]
    play([line.replace(" text ", " begin ").replace(".", "") for line in lines[:400] + lines[-2:]])
    times = sorted({event[0] for event in listed()})
    first, last = sorted(random.Random(seed).sample(times[1:-1], 2))
    wisp("pack", "--from", f"{first}ns", "--until", f"{last}ns", "-o", "cut.wisp")
    whole, cut = listed(), listed("cut.wisp")
    inside = [event for event in whole if first <= event[0] <= last]
    assert [event for event in cut if first <= event[0] < last] == [
        event for event in inside if event[0] < last
    ]
    around = []
    for event in (event for event in whole if event[0] < first):
        if event[2] in ("begin", "end"):
            around = around + [event] if event[2] == "begin" else around[:-1]
    before = [event for event in cut if event[0] < first]
    assert before == (around if len(around) <= 64 else whole[: len(before)])
    assert all(event[2] == "end" for event in cut if event[0] > last)


def test_spans_that_are_open_at_the_cut_end_there():
    wisp("record", "-q", "--locks", program("locks"), "mutex")
    wisp("pack", "--from", "5ms", "--until", "30ms", "-o", "cut.wisp")
    info = ring_json("info", "cut.wisp")
    assert info["duration_ns"] == pytest.approx(30e6, abs=1000)
    assert [process["ending"] for process in info["processes"]] == ["running at the snapshot"]
    assert "end of the trace" in wisp("pack", "--from", "1h", status=2).stderr


def build_hello(folder):
    os.mkdir(folder)
    shutil.copy(ROOT / "examples" / "hello.c", folder)
    source = Path(folder, "hello.c").resolve()
    run("cc", f"-I{BUILD}", source, BUILD / "libwisp.a", "-o", "hello")
    wisp("record", "-q", "./hello")


def shown_source(path):
    return [row["text"] for row in ring_json("annotate", "--all", path)["lines"]]


def test_sources_travel_with_the_trace():
    build_hello("code")
    expected = shown_source("trace.wisp")
    assert "1 source file" in wisp("pack", "--sources").stderr
    wisp("pack", "trace.packed.wisp", "--sources", "-o", "again.wisp")
    shutil.rmtree("code")
    assert shown_source("trace.packed.wisp") == shown_source("again.wisp") == expected
    assert any("WISP_SCOPE" in line for line in expected)


def test_only_sources_under_the_allowed_folders_are_taken():
    build_hello("code")
    os.mkdir("cod")
    os.symlink(Path("code/hello.c").resolve(), "cod/hello.c")
    result = wisp("pack", "--source-dir", "cod", "--plain", "-o", "copy.wisp")
    assert "hello.c is left out: it is not under any of the source folders" in result.stderr
    assert b"WISP_SCOPE" not in Path("copy.wisp").read_bytes()
    os.rename("code", "moved")
    wisp("pack", "--source-dir", "cod", "--source-dir", "moved", "--plain", "-o", "copy.wisp")
    assert b"WISP_SCOPE" in Path("copy.wisp").read_bytes()
    assert wisp_json("report", "copy.wisp") == wisp_json("report")


def test_an_earlier_trace_is_kept():
    play("0 begin early; 10 end; 1000 begin late; 1010 end")
    wisp("pack", "-o", "copy.wisp")
    whole = Path("copy.wisp").read_bytes()
    wisp("pack", "--from", "500ns", "-o", "copy.wisp")
    assert Path("copy.wisp.old").read_bytes() == whole != Path("copy.wisp").read_bytes()
    assert "another name" in wisp("pack", "copy.wisp.old", "-o", "copy.wisp", status=2).stderr
    assert Path("copy.wisp.old").read_bytes() == whole
