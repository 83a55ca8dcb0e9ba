"""Chrome JSON that both Perfetto and Trace Compass read rightly: a test for each rule."""

import os
import re
from pathlib import Path

import pytest
import spec_reader as spec
from exported import export, rows
from handwritten import SPAN, names, save, thread
from harness import pick, wisp
from scenarios import AWKWARD
from scripted import play
from spec_reader import write_event


@pytest.fixture(params=["tool", "recorder"])
def text(request):
    if request.param == "recorder":
        play(AWKWARD, "out.json")
        assert os.listdir() == ["out.json"]
        return Path("out.json").read_text("utf-8")
    play(AWKWARD)
    return export()


def test_it_is_plain_sorted_and_relative(text):
    times = [row["ts"] for row in rows(text)]
    assert times == sorted(times) and 0 <= times[0] < 0.001


def test_times_are_exact_whether_a_viewer_rounds_or_truncates(text):
    times = [row["ts"] * 1000 for row in rows(text) if row["ph"] in "BE"]
    assert (
        set(map(int, times))
        == set(map(round, times))
        == {1, 20, 30, 40, 50, 60, 70, 1001, 1003, 2007, 86400000000123, 86400000000999}
    )


def test_equal_times_rise_by_less_than_half_a_nanosecond():
    play(["7 mark m"] * 300)
    times = [row["ts"] * 1000 for row in rows(export()) if row["ph"] == "i"]
    assert len(times) == 300 and times == sorted(set(times)) and 7 < times[0] < times[-1] < 7.5


def test_every_event_has_ts_ahead_of_args(text):
    assert all("ts" in list(row)[: list([*row, "args"]).index("args")] for row in rows(text))


def test_spans_are_only_begins_and_ends_of_the_same_name(text):
    assert {row["ph"] for row in rows(text)} == set("MBEiC")


def test_text_is_escaped_for_both_viewers(text):
    assert '"q\\u0022b\\u005cn\\u000a\\u00e9\\u4e2d😀"' in text and '"bad\\ufffd\\u0000"' in text
    assert not re.search(r"\\[^u]|\\ud[89a-f]|[\x80-\uffff]", text)


def test_arguments_counters_and_open_spans_are_kept(text):
    assert [row["args"] for row in rows(text) if row["ph"] == "E" and "args" in row] == [
        {"n": -7, "x": 0.5, "s": 'a"b', "inf": "inf", "bytes": 64},
        {"wisp": "still open"},
    ]
    assert [row["args"]["value"] for row in rows(text) if row["ph"] == "C"] == [3, 0.25]


def test_an_argument_and_work_of_one_name_are_both_kept():
    play("0 begin a; 0 int bytes 1; 0 work bytes 2; 1 end")
    assert sorted(rows(export())[-1]["args"].values()) == [1, 2]


@pytest.mark.parametrize("tid", [0, 2**31, 2**40, 78])
def test_thread_ids_are_distinct_positive_and_below_2_to_the_31(tid):
    other = spec.write_chunk(spec.THREAD, write_event(spec.DEPTH, 0, 0, 0, 0) + SPAN, stream=2)
    save(names(write_event(spec.THREAD_ID, 0, 2, tid, "other")), thread(SPAN), other)
    tids = {row["tid"] for row in rows(export())}
    assert len(tids) == 2 and all(0 < tid < 2**31 for tid in tids)


def test_the_export_goes_beside_the_trace_and_never_over_it():
    play("0 begin a; 1 end", "run.wisp")
    assert "run.json" in wisp("export", "run.wisp", "--to", "Chrome").stderr
    assert pick(rows(Path("run.json").read_text())[-2:], "ph") == [("B",), ("E",)]
    wisp("export", "run.wisp", "--to", "chrome", "-o", "./run.wisp", status=2)
    wisp("export", "run.wisp", "-o", "missing/out.json", status=2)
    assert sorted(os.listdir()) == ["run.json", "run.wisp"]
    assert export("run.wisp") == Path("run.json").read_text()


def test_another_trace_is_not_overwritten():
    play("0 wait", "a.wisp")
    play("0 wait", "b.wisp")
    wisp("export", "--to", "chrome", "-o", "a.wisp", "b.wisp", status=2)
    wisp("info", "a.wisp")
