"""A ring keeps the newest events of every thread in a file of fixed size."""

import json
import os
import resource
from pathlib import Path

import pytest
import spec_reader as spec
from harness import BUILD, counts, pick, program, ring_json, rounds, run, trace, wisp

SIZES = ["64K", "1M"]


def ring(size, *arguments, name="rings", **options):
    result = trace(name, *arguments, env={"WISP_RING": size}, **options)
    assert result.stderr == ""
    return result


def emitted():
    info = ring_json("info")
    return info["events"] + info["lost"]


def by_thread(name):
    rows = ring_json("report", "--by", "thread")["spans"]
    return {row["thread"]: row["count"] for row in rows if row["name"] == name}


@pytest.mark.parametrize(
    "typed, size",
    [
        ("64K", 2**16),
        ("65536", 2**16),
        ("100001", 100001),
        (" 1 MiB ", 2**20),
        ("1.5m", 3 << 19),
    ]
    + [("'16M'", 2**24)],
)
def test_the_size_is_exact(typed, size):
    ring(typed, "spans", 3000000, name="limits")
    assert (os.path.getsize("trace.wisp"), emitted()) == (size, 6000000)
    assert ring_json("info")["spans"] > size / (7 if size > 2**21 else 16)


@pytest.mark.parametrize("typed", ["lots", "-1M", "1K", "16", "1M2", "65G"])
def test_a_bad_size_gets_one_message(typed):
    (warning,) = trace("script", "mark", env={"WISP_RING": typed}).stderr.splitlines()
    assert "WISP_RING" in warning
    refusal = wisp("record", "--ring", typed, program("script"), status=None)
    assert refusal.returncode and "--ring" in refusal.stderr


def test_the_size_is_exact_with_traced_functions():
    Path("calls.c").write_text(
        "void leaf(void) {} int main(void) { for (int i = 0; i < 500000; i++) leaf(); }"
    )
    run("cc", "-g", "-finstrument-functions", "calls.c", "-o", "calls")
    wisp("record", "--ring", "64K", "./calls")
    assert (os.path.getsize("trace.wisp"), emitted()) == (2**16, 1000002)
    assert {row["name"] for row in ring_json("report")["spans"]} == {"main", "leaf"}


@pytest.mark.parametrize("size", SIZES)
def test_laps_make_no_system_call(size):
    status = ring(size, "no_calls", 2000000, status=None).returncode
    if status == 77:
        pytest.skip("no seccomp here")
    assert (status, emitted()) == (0, 4000000)


@pytest.mark.parametrize("size", SIZES)
def test_quiet_threads_names_and_open_spans_survive(size):
    ring(size, "quiet", 2000000)
    assert by_thread("quiet") == {"live": 20, "ended": 20}
    assert list(by_thread("busy")) == ["busy 99"]
    assert emitted() == 4000084
    (*_, quiet_end) = ring_json("events", "--name", "quiet")["events"]
    oldest = ring_json("events", "--name", "busy", "--top", 1)["events"][0]["time_ns"]
    for name in "whole run", "first half":
        end = ring_json("events", "--name", name)["events"][-1]
        assert quiet_end["time_ns"] <= end["time_ns"] - end["duration_ns"] < oldest


@pytest.mark.parametrize("size", SIZES)
def test_frames_keep_their_numbers_after_one_larger_than_the_ring(size):
    ring(size, "frames", 5000)
    frames = ring_json("frames", "--sort", "order")["frames"]
    assert pick(frames, "index", "partial") == [(4997, True), (4998, False), (4999, False)]
    assert by_thread("quiet") == {"ended": 20}


def test_more_threads_than_cells():
    (warning,) = trace("rings", "crowd", 100, env={"WISP_RING": "64K"}).stderr.splitlines()
    assert "too small" in warning
    assert (emitted(), by_thread("quiet")["late"]) == (101 * 40, 20)


@pytest.mark.parametrize(
    "size, threads", [("64K", rounds(3000, 100000)), ("1M", rounds(5000, 100000))]
)
def test_short_threads(size, threads):
    ring(size, "threads", threads, name="limits")
    assert emitted() == 2 * threads and ring_json("info")["spans"] >= 10


@pytest.mark.parametrize("size", SIZES)
@pytest.mark.parametrize("scenario", ["short_children", "killed_children"])
def test_children_leave_the_ring_to_their_parent(size, scenario):
    children = rounds(1000, 10000)
    ring(size, scenario, children)
    info = ring_json("info")
    assert scenario == "killed_children" or emitted() == 21 * children + 2000002
    assert ring_json("events", "--name", "parent")["events"][-1]["remark"] != "still open"
    assert max(thread["spans"] for thread in info["threads"]) > os.path.getsize("trace.wisp") / 100


@pytest.mark.parametrize("size", ["64K", "512K", "1M", "2M"])
@pytest.mark.parametrize("scenario, more", [("texts", 0), ("deep_texts", 200)])
def test_long_texts_are_cut_to_fit(size, scenario, more):
    ring(size, scenario, 1000, timeout=20)
    assert emitted() == 4000 + more
    assert ring_json("info")["threads"][0]["thread"].startswith("xxxx")
    assert ring_json("events", "--name", "xxx*")["events"]


def test_stop_and_start_by_the_program():
    assert run(program("rings"), "restarts", 101).stderr == ""
    assert (os.path.getsize("trace.wisp"), emitted()) == (2**16, 40040)


def test_stop_and_start_of_the_environment_s_ring():
    ring("64K", "restarts", 101)
    assert emitted() == 101 * 40 + 11 * 40000 + 90 * 20


def test_json_at_exit():
    run(program("rings"), "quiet", 100000, env={"WISP_OUT": "x.json", "WISP_RING": "64K"})
    assert os.listdir() == ["x.json"]
    names = {event.get("name") for event in json.loads(Path("x.json").read_text())["traceEvents"]}
    assert names >= {"quiet", "busy", "whole run", "first half"}


def test_a_disk_that_is_too_small_leaves_the_program_alone():
    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**19, 2**19))

    result = trace("rings", "quiet", 1000, env={"WISP_RING": "1M"}, preexec_fn=limit)
    (warning,) = result.stderr.splitlines()
    assert "cannot record" in warning and os.listdir() == []


def test_a_ring_that_never_wraps_loses_nothing():
    wisp("record", "--ring", "16M", BUILD / "examples/compress")
    assert counts()


@pytest.mark.parametrize("path", ["trace.wisp", "packed.wisp"])
@pytest.mark.parametrize("words", ["rings quiet 50000", "limits threads 500"])
def test_a_reader_from_the_page_agrees(words, path):
    name, *arguments = words.split()
    ring("64K", *arguments, name=name)
    wisp("pack", "-o", "packed.wisp")
    threads, _, lost = spec.read(Path(path).read_bytes())
    listed = ring_json("events", path)
    assert lost == listed["lost"] > 0
    for tid, own in threads.items():
        theirs = pick([e for e in listed["events"] if e["tid"] == tid], "kind", "name")
        assert [(e.kind, e.name) for e in own] == theirs[-len(own) :]
    assert sum(map(len, threads.values())) == ring_json("info", path)["events"]


def test_a_chunk_before_a_gap_is_left_out():
    """As when the thread that had taken its cell was held up, and then killed."""
    ring("64K", "spans", 50000, name="limits")
    data = bytearray(Path("trace.wisp").read_bytes())
    own = [chunk for chunk in spec.chunks(data) if chunk.stream]
    data[own[1].offset : own[1].offset + 4] = bytes(4)
    Path("trace.wisp").write_bytes(data)
    info = ring_json("info")
    assert (info["events"], emitted()) == (sum(chunk.counted for chunk in own[2:]), 100000)
    assert spec.read(bytes(data))[2] == info["lost"]
