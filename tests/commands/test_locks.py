"""`wisp record --locks` on a program that knows nothing of Wisp."""

import json
from collections import Counter
from pathlib import Path

import pytest
from harness import events, program, run, spans, wisp, wisp_json

WAKE = ("wake", "barrier")


def record(case):
    assert wisp("record", "-q", "--locks", program("locks"), case).stderr == ""


def arrows():
    """Each wake's arrow as its name, and the threads that it leaves and enters."""
    wisp("export", "-o", "trace.json")
    tips = {}
    for event in json.loads(Path("trace.json").read_text())["traceEvents"]:
        if event["ph"] in "sf":
            tips.setdefault(event["id"], {"name": event["name"]})[event["ph"]] = event["tid"]
    return [(tip["name"], tip["s"], tip["f"]) for tip in tips.values()]


def thread_in(span):
    (tid,) = {e["tid"] for e in events() if e["kind"] == "begin" and e["name"] == span}
    return tid


@pytest.mark.parametrize(
    "kind, lock, waiter, waker",
    [
        ("mutex", "hot_lock", "want_mutex", "hold_mutex"),
        ("rwlock", "table_lock", "want_table", "hold_table"),
        ("condition", "ready", "await_ready", "make_ready"),
    ],
)
def test_a_wait_has_its_lock_and_who_ended_it(kind, lock, waiter, waker):
    record(kind)
    rows = spans()
    assert rows[kind]["count"] == 1 and rows[kind]["is_wait"]
    first, second = thread_in("(main thread)"), thread_in(waiter)
    expected = {(kind, first, second), ("thread start", first, second), ("join", second, first)}
    assert expected <= set(arrows())
    (row,) = [row for row in wisp_json("report")["locks"] if row["kind"] == kind]
    assert {lock, waiter, waker} <= set(row.values())


def test_a_free_lock_records_nothing():
    record("mutex")
    assert [e["kind"] for e in events() if e["name"] == "mutex"] == ["begin", "wake", "end"]


def test_the_path_goes_through_the_holder_and_then_the_waiter():
    record("mutex")
    path = wisp_json("path")
    assert path["model"] == "threads"
    long_steps = [step["name"] for step in path["steps"] if step["duration_ns"] > 29e6]
    assert long_steps[:2] == ["(main thread)", "want_mutex"]
    assert path["length_ns"] >= 70e6


def test_a_barrier_is_ended_by_the_last_to_arrive_in_that_round():
    record("barrier")
    assert spans()["barrier"]["count"] == 80
    last = {e["value"]: e["tid"] for e in events() if (e["kind"], e["name"]) == WAKE}
    assert len(last) == 20
    sources = Counter(source for name, source, _ in arrows() if name == "barrier")
    assert sources == Counter(3 * list(last.values()))


def test_a_contended_lock_still_excludes():
    record("storm")
    assert spans()["add_up"]["count"] == 4 and spans()["join"]["count"] == 4


def test_errors_timeouts_and_cancellation_are_as_without_wisp():
    run(program("locks"), "results")
    record("results")
    rows = spans()
    assert [rows[name]["count"] for name in ("mutex", "rwlock", "condition")] == [1, 1, 3]


def test_without_the_option_nothing_is_watched():
    wisp("record", "-q", "--heap", program("locks"), "mutex")
    assert spans() == {}


def test_a_stripped_start_routine_draws_no_warning():
    run("strip", "-o", "stripped", program("locks"))
    assert wisp("record", "-q", "--locks", "./stripped", "rwlock").stderr == ""
    assert any(name.startswith("stripped+0x") for name in spans())
