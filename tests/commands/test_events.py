"""`wisp events` and `wisp info`."""

import os
import subprocess

from harness import WISP, csv_rows, events, pick, program, trace, wisp, wisp_json
from scripted import in_turn, play, random_script

EVERY_KIND = (
    "0 name main; 0 info key old; 0 info key new; 5 begin a io; 5 int n -3;"
    "5 work bytes 2.5; 7 note hi; 8 item 4; 9 mark m; 10 end; 11 count c 6; 20 end"
)


def test_every_kind_of_event():
    play(EVERY_KIND)
    assert pick(events(), "time_ns", "kind", "name", "value", "depth", "duration_ns") == [
        (5, "begin", "a", None, 0, None),
        (5, "arg", "n", -3, 1, None),
        (5, "work", "bytes", 2.5, 1, None),
        (7, "note", "hi", None, 1, None),
        (8, "begin", "item 4", None, 1, None),
        (9, "mark", "m", None, 2, None),
        (10, "end", "item 4", None, 1, 2),
        (11, "counter", "c", 6, 1, None),
        (20, "end", "a", None, 0, 15),
    ]
    assert csv_rows("events") == [
        {key: "" if value is None else str(value) for key, value in event.items()}
        for event in events()
    ]
    lines = wisp("events").stdout.splitlines()
    assert lines[2].split() == "0.000005 ms main arg n = -3".split()
    assert lines[5].index("item 4") == lines[0].index("Name") + 2


def test_threads_and_late_spans_are_merged_in_time_order():
    lines, model = random_script(3, 30_000, threads=3)
    play(lines + [f"{lines[-1].split()[0]} at late gpu {t} {t + 5}" for t in (9000, 10, 500_000)])
    listed = events()
    times = [event["time_ns"] for event in listed]
    assert times == sorted(times)
    for thread in ("t0", "t1", "t2"):
        begins = [e for e in listed if e["kind"] == "begin" and e["thread"] == thread]
        assert pick(begins, "name", "time_ns") == pick(
            [span for span in model if span["thread"] == thread], "name", "start"
        )
    assert [e["time_ns"] for e in listed if e["thread"] == "gpu"][::2] == [10, 9000, 500_000]
    assert events("--top", "5") == listed[:5]


def test_a_closed_pipe_ends_the_listing_quietly():
    play(in_turn("a", [1] * 20_000))
    with subprocess.Popen([WISP, "events"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as tool:
        tool.stdout.readline()
        tool.stdout.close()
        assert tool.stderr.read() == b""


def test_info_describes_the_trace():
    play(EVERY_KIND + "; 21 thread; 21 name other; 22 begin open; 30 leave")
    info = wisp_json("info")
    assert pick([info], "lost", "damaged", "duration_ns", "spans", "events", "clock") == [
        (0, False, 30, 3, 10, "custom")
    ]
    assert pick(info["files"], "path", "bytes", "ticks_per_second", "host") == [
        ("trace.wisp", os.path.getsize("trace.wisp"), 1e9, os.uname().nodename[:59])
    ]
    assert pick(info["processes"], "parent_pid", "ending", "command") == [
        (os.getpid(), "exited", f"{program('tool_script')} trace.wisp")
    ]
    assert pick(info["threads"], "thread", "spans", "open", "events") == [
        ("main", 2, 0, 9),
        ("other", 1, 1, 1),
    ]
    assert pick(info["info"], "key", "value") == [("key", "new")]
    assert pick(csv_rows("info"), "thread", "spans") == [("main", "2"), ("other", "1")]
    assert all(text in wisp("info").stdout for text in ("custom", "1.00 GHz", "other", "new"))


def test_info_names_the_system_clock():
    trace("tool_plain")
    assert wisp_json("info")["clock"] in ("tsc", "cntvct_el0", "monotonic")


def test_a_trace_without_events_is_no_error():
    play("0 wait")
    assert "no spans" in wisp("report").stdout
    assert events() == [] and wisp_json("info")["spans"] == 0
