"""Each kind of event, and what recording must leave alone."""

import os
import signal
import sys

import pytest
from harness import counts, events, outline, program, run, spans, trace, wisp_json


def test_every_kind_of_event_is_read_back_in_order():
    trace("spans", "kinds")
    assert outline() == (
        "outer{ arg:int arg:float arg:text arg:null helper{ } "
        "row 7 of table{ note:note 8 work:bytes work:bytes work:flop } kinds{ mark:mark x } }"
    )
    assert [e["value"] for e in events() if e["kind"] == "arg"] == [-(2**63), 0.1, "copied", None]
    assert spans()["row %d of %s"]["work"] == {"bytes": 1024, "flop": 0.5}


def test_nothing_is_written_unless_asked():
    run(program("spans"), "kinds")
    assert os.listdir() == []


def test_counters_are_exact():
    trace("spans", "counters")
    integers = [-(2**63), 2**63 - 1, 2**64 - 1, 2**53 + 1, 2**32 - 1, -1]
    floats = [0.1 + 0.2, sys.float_info.max, 5e-324, 0.25, -1.5]
    assert [e["value"] for e in events()] == integers + floats


def test_labels_are_kept_while_paused_and_the_last_wins():
    trace("spans", "labels")
    info = wisp_json("info")
    assert [t["thread"] for t in info["threads"]] == ["worker -2", "main", "worker 1", "worker 3"]
    assert [(fact["key"], fact["value"]) for fact in info["info"]] == [("version", "1.beta")]


def test_a_stray_or_forgotten_end_harms_no_other_span():
    trace("spans", "mistakes")
    assert outline() == "stray_end:WISP_END scope{ stray_end:WISP_END forgotten{ } } after{ }"


def test_cpp_scopes_end_on_exceptions_and_work_outside_main():
    trace("scopes")
    assert outline() == (
        "construct{ } main{ thrower{ counter:number inner 1{ } } caught{ } mark:done } destroy{ }"
    )


@pytest.mark.parametrize(
    "env, expected",
    [
        ({}, "222222222111"),
        ({"WISP_OUT": ""}, "000000000000"),
        ({"WISP_PAUSED": "1"}, "000000000111"),
        ({"WISP_CATEGORIES": "other"}, "000000000111"),
    ],
)
def test_arguments_are_evaluated_once_and_only_when_recorded(env, expected):
    assert trace("spans", "evaluations", env=env).stdout == expected


@pytest.mark.parametrize("env", [{}, {"WISP_LIMIT": "64k"}, {"WISP_OUT": "missing/trace.wisp"}])
def test_errno_is_kept(env):
    trace("spans", "keep_errno", env=env)


@pytest.mark.skipif(sys.platform != "linux", reason="replaces malloc and reads /proc")
@pytest.mark.parametrize("path", ["", "trace.wisp", "trace.json"])
def test_no_malloc_no_thread_and_no_handler_but_for_a_truncated_trace(path):
    handled = 1 << signal.SIGBUS - 1 if path else 0
    status = trace("harmless", env={"WISP_OUT": path}).stdout
    assert [int(word, 16) for word in status.split()[1::2]] == [1, 0, handled]
    if path != "trace.json":
        assert counts() == {"%d %s %f": 40000, "deep": 2000}


def test_the_pauses_in_which_wisp_writes_are_shown_as_its_own():
    trace("script", "scope=io", "spans=200000", "}")
    pauses = [
        event["duration_ns"]
        for event in events("--overhead", "--name", "io")
        if event["kind"] == "overhead"
    ]
    assert len(pauses) >= 6 and min(pauses) > 0
    row = spans()["io"]
    assert sum(pauses[1:]) <= row["overhead_ns"] <= row["total_ns"]
