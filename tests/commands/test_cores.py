"""Context switches divide a span's time, and tell what each core did."""

import random

import pytest
import spec_reader as spec
from harness import csv_rows, pick, refusal, report, wisp, wisp_json
from probed import Trace
from sampled import build, need_perf_events, record
from spec_reader import BLOCKED, ENDED, PREEMPTED

TIMES = ("running_ns", "preempted_ns", "blocked_ns")


def away(trace, thread, start, end, why):
    trace.off_core(thread, start, why)
    trace.on_core(thread, end)


def random_spans(dice, trace, thread, start, end, spans):
    while start + 4 < end:
        first, last = sorted(dice.sample(range(start + 1, min(end, start + 300)), 2))
        name, size = dice.choice("ab"), dice.randrange(3)
        trace.span(thread, name, first, last, size=size)
        spans.append((thread, name, size, first, last))
        random_spans(dice, trace, thread, first, last, spans)
        start = last


@pytest.mark.parametrize("start, end", [(0, 2000), (333, 777)])
def test_every_grouping_agrees_with_a_count_of_nanoseconds(start, end):
    dice, trace, spans, state = random.Random(start), Trace(), [], {}
    for thread in (1, 2):
        random_spans(dice, trace, thread, 0, 1000, spans)
        times = sorted(dice.sample(range(1000), 60))
        for left, back in zip(times[::2], times[1::2]):
            why = dice.choice([BLOCKED, PREEMPTED])
            away(trace, thread, left, back, why)
            state.update({(thread, time): why for time in range(left, back)})
    trace.save()
    limits = "--from", f"{start}ns", "--until", f"{end}ns"

    def divided(chosen):
        moments = {(s[0], t) for s in chosen for t in range(max(s[3], start), min(s[4], end))}
        states = [state.get(moment) for moment in moments]
        return states.count(None), states.count(PREEMPTED), states.count(BLOCKED)

    for options, belongs in [
        ("--by name", lambda row, span: True),
        ("--by site", lambda row, span: True),
        ("--by thread", lambda row, span: row["tid"] == 100 + span[0]),
        ("--by arg:size", lambda row, span: row["value"] == span[2]),
        ("--arg size>0", lambda row, span: span[2] > 0),
    ]:
        rows = wisp_json("report", *options.split(), *limits)["spans"]
        assert len(rows) >= 2
        for row in rows:
            expected = divided([s for s in spans if s[1] == row["name"] and belongs(row, s)])
            assert pick([row], *TIMES) == [expected] and sum(expected) == row["total_ns"]
    rows = wisp_json("report", "--slowest", "9", *limits)["slowest"]
    assert len(rows) == 9
    for row in rows:
        own = [s for s in spans if (100 + s[0], s[3]) == (row["tid"], row["start_ns"])]
        assert pick([row], *TIMES) == [divided(own)]


def test_a_fiber_gets_only_the_switches_while_it_runs():
    trace = Trace()
    for fiber in (1, 2):
        trace.name(1, spec.FIBER_LABEL, fiber, None, "same name")
    trace.switch_to(1, 10, 1)
    trace.event(1, 10, spec.BEGIN, trace.site("moved"))
    away(trace, 1, 20, 23, PREEMPTED)
    trace.switch_to(1, 30, 2)
    trace.span(1, "stayed", 31, 90)
    away(trace, 1, 40, 80, BLOCKED)
    trace.switch_to(2, 50, 1, open_spans=1)
    away(trace, 2, 60, 65, BLOCKED)
    trace.event(2, 70, spec.END)
    trace.sample(2, 67, "f")
    trace.save()
    assert report(keys=("name", "total_ns", "suspended_ns", *TIMES)) == [
        ("moved", 60, 20, 32, 3, 5),
        ("stayed", 59, 0, 19, 0, 40),
    ]
    slowest = wisp_json("report", "--slowest", "1")["slowest"]
    assert pick(slowest, *TIMES) == [(32, 3, 5)]
    assert wisp_json("report", "--samples", "--within", "moved")["samples"] == 1


@pytest.fixture
def two_cores():
    trace = Trace()
    trace.span(1, "a", 1, 2)
    trace.off_core(1, 30, PREEMPTED)
    trace.on_core(2, 30)
    trace.on_core(1, 40, core=1)
    trace.off_core(2, 50, BLOCKED)
    trace.on_core(2, 60)
    trace.off_core(2, 70, ENDED)
    trace.off_core(1, 100, ENDED, core=1)
    trace.save()


def test_the_report_for_each_core(two_cores):
    keys = "core", "busy_ns", "busy_share", "switches", "preemptions", "migrations"
    answer = wisp_json("report", "--by", "core")
    assert pick(answer["cores"], *keys) == [(0, 60, 0.6, 2, 1, 0), (1, 60, 0.6, 0, 0, 1)]
    assert pick(answer["threads"], "core", "tid", "busy_ns") == [
        (0, 101, 30),
        (0, 102, 30),
        (1, 101, 60),
    ]
    assert {row["program"] for row in answer["threads"]} == {"app"}
    answer = wisp_json("report", "--by", "core", "--thread", "t2", "--from", "40ns")
    assert pick(answer["cores"], *keys) == [(0, 20, 20 / 60, 1, 0, 0)]
    assert len(csv_rows("report", "--by", "core")) == 2
    assert "1 more row is left out" in wisp("report", "--by", "core", "--top", "1").stdout
    assert "only --thread" in refusal("report", "--by", "core", "--name", "a")


def test_dropped_events_never_make_a_core_more_than_busy():
    trace = Trace()
    trace.span(1, "a", 0, 100)
    trace.on_core(1, 0)
    trace.on_core(2, 10)
    trace.off_core(1, 50, BLOCKED)
    trace.off_core(1, 60, PREEMPTED)
    trace.save()
    assert pick(wisp_json("report", "--by", "core")["cores"], "busy_ns") == [(100,)]
    assert report(keys=TIMES) == [(50, 40, 10)]


def test_without_switches_nothing_is_claimed():
    trace = Trace(method="timers")
    trace.span(1, "a", 0, 10)
    trace.timer_sample(1, 5, "f")
    trace.save()
    assert "no context switches" in refusal("report", "--by", "core")
    assert "blocked_ns" not in wisp_json("report")["spans"][0]
    assert "Running" not in wisp("report").stdout + wisp("report", "--slowest", "1").stdout


def test_runs_of_short_events_are_divided_like_any_others():
    """Only these reach the reader's fast loop, which must leave out spans with a switch in them."""
    trace, dice = Trace(), random.Random(2)
    for turn in range(300):
        start = 100_000 * turn
        trace.span(1, "outer", start, start + 90_000)
        for at in range(start + 1000, start + 90_000, 10_000):
            trace.span(1, "inner", at, at + 8000)
        if turn % 3 == 0:
            at = start + 10_000 * dice.randrange(8)
            away(trace, 1, at + 2000, at + 2007, BLOCKED)
            away(trace, 1, at + 9500, at + 11_005, PREEMPTED)
    trace.save()
    assert report(keys=("name", "preempted_ns", "blocked_ns")) == [
        ("outer", 150_500, 700),
        ("inner", 500, 700),
    ]


def test_a_real_program_is_as_busy_as_its_samples_say():
    need_perf_events()
    record("perf", build("work.c"), "split", 300)
    profile, cores = wisp_json("report"), wisp_json("report", "--by", "core")["cores"]
    totals = {row["name"]: row["total_ns"] for row in profile["spans"]}
    assert totals["seventy"] / profile["sampled_ns"] == pytest.approx(0.7, abs=0.05)
    assert sum(core["busy_ns"] for core in cores) == pytest.approx(profile["sampled_ns"], rel=0.25)
