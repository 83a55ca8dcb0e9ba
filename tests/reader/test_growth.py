"""Costs that once grew with the product of two counts. Each limit is many times what the job needs,
and a fraction of what that took. bench/growth.py looks for more."""

import json
import resource

from harness import pick, wisp
from scripted import in_turn, play


def within(kind, most, *arguments):
    limited = wisp(*arguments, "--json", preexec_fn=lambda: resource.setrlimit(kind, (most, most)))
    return json.loads(limited.stdout)


def test_frames_times_spans_that_stay_open():
    count = 40_000
    lines = [f"0 {step}" for fiber in range(count) for step in (f"switch {fiber + 1}", "begin job")]
    lines += ["0 switch 0", "0 begin main"]
    lines += [f"{10 * number} frame" for number in range(count)]
    play(lines + [f"{10 * count + 20} frame", f"{100 * count} end"])
    answer = within(resource.RLIMIT_CPU, 5, "frames", "--frame", "slowest")
    assert pick(answer["causes"], "name", "self_ns", "typical_ns", "count", "typical_count") == [
        ("main", 30, 10, 1, 1),
        ("(suspended)", 30 * count, 10 * count, count, count),
    ]


def test_calls_open_at_once_times_names():
    count = 10_000
    lines = []
    for fiber in range(1, count + 1):
        lines += [f"0 switch {fiber}", "0 begin task", f"0 begin step{fiber}", "0 end"]
    for fiber in range(1, count + 1):
        lines += [f"{fiber} switch {fiber}", f"{fiber} end"]
    play(lines + [f"{count + 1} wait"])
    assert within(resource.RLIMIT_DATA, 128 << 20, "report", "--explain", "task")["count"] == count


def test_steps_of_a_path_times_the_depth_that_a_filter_hides():
    count = 100_000
    lines = ["0 thread", *["0 begin hidden"] * count, *in_turn("leaf", [2] * count)]
    end = 2 * count
    lines += [*[f"{end} end"] * count, f"{end} wake turn 1", f"{end} leave", "0 await turn 1"]
    play(lines + [f"{end} end", *in_turn("leaf", [5], end)])
    answer = within(resource.RLIMIT_CPU, 2, "path", "--name", "leaf")
    assert pick(answer["steps"], "name", "duration_ns") == [("leaf", end), ("leaf", 5)]
