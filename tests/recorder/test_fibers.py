"""Fibers and async spans with real stacks, traced calls, and the recorder's other features."""

import pytest
from fiber_checks import check_coroutines, check_real_fibers
from fiber_model import play
from harness import WISP, counts, pick, report, ring_json, run, wisp, wisp_json
from instrumented import ways

OPEN = "1 0 switch 7;2 0 begin a;3 0 switch 8;4 0 item b;5 0 async x 1"


@pytest.mark.parametrize("way", ways("cc"), ids=str)
def test_real_fibers(way):
    check_real_fibers(way)


def test_info_after_a_kill():
    play(OPEN + ";6 0 kill", status=-9)
    found = pick(wisp_json("info")["open_spans"], "thread", "name")
    assert {("fiber 7", "a"), ("fiber 8", "item b"), ("async", "x")} <= set(found)


def test_a_snapshot():
    play(OPEN + ";6 0 snapshot;7 0 begin late")
    assert counts("snapshot.wisp") == {"a": 1, "item %s": 1, "x": 1}


def test_a_fork():
    play(OPEN + ";6 0 fork 3;7 0 switch 7;8 0 begin c;9 0 end;10 0 switch 7;12 0 end")
    assert {("a", 1, 10, 3), ("c", 1, 1, 1)} <= set(report())


def test_stop_and_start():
    play(OPEN + ";6 0 stop;10 0 start b.wisp;11 0 switch 7;12 0 begin c;15 0 end;16 0 end")
    assert report("b.wisp") == [("c", 1, 3, 3)]
    assert wisp_json("report", "b.wisp")["problems"] == []


def test_a_thread_exits_on_a_fiber():
    play("1 1 switch 7;2 1 begin a;5 1 leave;15 2 switch 7;16 2 end")
    assert report(keys=("total_ns", "suspended_ns", "running_ns")) == [(14, 10, 4)]


def test_a_ring_keeps_names_and_open_spans():
    lines = ["1 0 label 7 seven", "1 0 switch 7", "2 0 begin outer"]
    for time in range(3, 20_000):
        lines += [f"{time} 0 {words}" for words in ("switch 0", "switch 7", "begin a", "end")]
    play(lines + ["30002 0 end"], "trace.wisp", 64 << 10)
    answer = ring_json("report", "--thread", "seven")
    assert answer["lost"] and answer["problems"] == []
    assert ("outer", 1, 30_000) in pick(answer["spans"], "name", "count", "max_ns")


def test_frames_stay_with_the_thread():
    play("0 0 frame;1 0 switch 7;2 0 begin a;8 0 end;10 0 frame;11 0 begin a;90 0 end;99 0 frame")
    assert "a" in wisp("frames", "--frame", "slowest").stdout.split()
    wisp("report", "--explain", "a")


def test_many_fibers_at_once():
    lines = []
    for lap, verb in enumerate(["begin a", "end"]):
        for key in range(1, 100_001):
            lines += [f"{lap * 100_000 + key} 0 {words}" for words in (f"switch {key}", verb)]
    play(lines)
    assert report() == [("a", 100_000, 10**10, 100_000)]
    for command in "info", "tree", "tree --calls", "events", "export --to chrome -o out.json":
        run("sh", "-c", f'"$0" {command} >/dev/null', WISP, timeout=60)


@pytest.mark.parametrize("way", ways("cc"), ids=str)
@pytest.mark.parametrize("calls", [False, True])
def test_coroutines(way, calls):
    check_coroutines(way, calls)
