"""`wisp frames`, and the frames' rows in Chrome JSON."""

import json
import time
from pathlib import Path

import pytest
import spec_reader as spec
from harness import BUILD, csv_rows, lossy_json, on_terminal, pick, wisp, wisp_json
from scenarios import UNEVEN
from scripted import play, word


def frames(*options, keys=("index", "start_ns", "duration_ns")):
    return pick(wisp_json("frames", *options)["frames"], *keys)


def loop(durations):
    now, lines = 0, ["0 frame"]
    for duration in durations:
        now += duration
        lines.append(f"{now} frame")
    return lines


def test_finished_frames_in_order_or_by_cost():
    play(UNEVEN)
    assert frames() == [(0, 0, 10), (1, 10, 30), (2, 40, 20)]
    assert frames("--sort", "cost", "--top", "2") == [(1, 10, 30), (2, 40, 20)]
    assert pick(csv_rows("frames"), "duration_ns") == [("10",), ("30",), ("20",)]
    assert wisp_json("frames")["open"] == 1
    assert "Frame 3 was still open" in wisp("frames").stdout


def test_percentiles_and_histogram():
    durations = [1000 * (1 + i * 37 % 100) for i in range(100)]
    play(loop(durations))
    answer = wisp_json("frames")
    assert pick([answer], "count", "mean_ns", "p50_ns", "p90_ns", "p99_ns", "max_ns") == [
        (100, 50_500, 50_000, 90_000, 99_000, 100_000)
    ]
    bins = pick(answer["histogram"], "from_ns", "to_ns", "count")
    assert sum(count for _, _, count in bins) == 100
    assert all(count == sum(low <= d < high for d in durations) for low, high, count in bins)


@pytest.mark.parametrize("duration", [0, 7])
def test_equal_frames_fill_one_bin(duration):
    play(loop([duration] * 3))
    assert pick(wisp_json("frames")["histogram"], "from_ns", "count") == [(duration, 3)]


def test_a_set_that_ends_on_another_thread():
    play(UNEVEN)
    answer = wisp_json("frames", "--set", "load")
    assert pick(answer["frames"], "set", "duration_ns", "thread") == [("load", 65, "loader")]
    assert answer["open"] == 0 and pick(answer["sets"], "name") == [("frame",), ("load",)]
    assert "Other sets, for --set: 'load'" in wisp("frames").stdout
    assert "'frame', 'load'" in wisp("frames", "--set", "x", status=2).stderr


def test_the_only_set_is_the_default_and_its_name_stays_text():
    name = word(b"\x1b[2J%n")
    play(f"0 open {name};4 close {name};9 open {name};15 close {name}")
    assert frames() == [(0, 0, 4), (1, 9, 6)]
    assert "\x1b" not in wisp("frames").stdout


def test_frames_keep_their_numbers_across_a_pause():
    play("0 frame;10 frame;15 pause;20 frame;30 frame;35 resume;40 frame;55 frame")
    assert frames() == [(0, 0, 10), (1, 10, 10), (4, 40, 15)]
    assert "no finished frame 2" in wisp("frames", "--frame", "2", status=2).stderr


def test_no_frames():
    play("0 begin a;5 end")
    assert frames() == [] and "WISP_FRAME()" in wisp("frames").stdout
    assert "wisp report --explain" in wisp("frames").stdout
    assert "WISP_FRAME()" in wisp("frames", "--frame", "slowest", status=2).stderr


def test_filters_choose_spans_and_only_a_range_chooses_frames():
    play(UNEVEN)
    assert frames("--name", "a") == frames("--thread", "loader") == frames()
    assert frames("--from", "5ns", "--until", "50ns") == [(1, 10, 30)]


@pytest.mark.parametrize("options", ["--frame x", "--frame 1 --top 1", "--depth 1", "--sort x"])
def test_bad_usage(options):
    play(UNEVEN)
    assert wisp("frames", *options.split(), status=2).stdout == ""


def test_a_terminal_gets_the_cause_and_the_slowest_few():
    play(loop([10] * 20 + [90] + [10] * 20))
    lines = on_terminal(100, "frames")
    assert lines[0].startswith("Frame 20 took 90 ns") and "no span" in lines[0]
    assert "31 more frames are left out; --top 0 shows all." in lines
    assert lines[lines.index("Set         frame") - 1] == ""


@pytest.mark.parametrize("missing", [0, 1])
def test_a_frame_that_lost_events_is_partial_and_not_typical(missing):
    notes = [f"5 note {'.' * 200}"] * 5000
    play(["0 frame", "1 begin a", *notes, "9 end", "10 frame", "30 frame", "70 frame"])
    data = bytearray(Path("trace.wisp").read_bytes())
    chunks = [c for c in spec.chunks(bytes(data)) if c.kind == spec.THREAD]
    data[next(c for c in chunks if c.sequence == missing).offset + 8] ^= 0xFF
    Path("trace.wisp").write_bytes(data)
    rows = pick(lossy_json("frames")["frames"], "duration_ns", "partial")
    assert rows == [(10, True), (20, False), (40, False)]
    assert lossy_json("frames", "--frame", "2")["typical_ns"] == 20
    assert "partial" in wisp("frames", "--frame", "0").stdout


def test_a_million_frames_stay_quick():
    play(loop([10] * 700_000 + [5000] + [10] * 299_999))
    start = time.monotonic()
    assert wisp_json("frames", "--top", "1")["count"] == 1_000_000
    assert wisp_json("frames", "--frame", "slowest")["frame"] == 700_000
    assert time.monotonic() - start < 20


def test_the_examples_spike_is_found():
    wisp("record", BUILD / "examples/frames")
    assert len(frames()) == 300
    assert (200,) in frames("--sort", "cost", "--top", "3", keys=["index"])
    assert wisp_json("frames", "--frame", "200")["causes"][0]["name"] == "compact_cache"
    assert "compact_cache" in wisp("frames", "--frame", "200").stdout.splitlines()[0]


@pytest.mark.parametrize("options", ["", "--from 20ns", "--until 50ns", "--thread loader"])
def test_exported_frames_are_balanced_and_in_time_order(options):
    play(UNEVEN + ["80 open load", "90 open load", "95 close load"])
    exported = wisp("export", "--to", "chrome", "-o", "-", *options.split()).stdout
    events = json.loads(exported)["traceEvents"]
    rows = [e["tid"] for e in events if e["ph"] == "M" and "Frames: " in e["args"]["name"]]
    times = [e["ts"] for e in events]
    assert rows and times == sorted(times)
    for row in rows:
        phases = "".join(e["ph"] for e in events if e["tid"] == row and e["ph"] != "M")
        assert phases and phases == "BE" * (len(phases) // 2)
