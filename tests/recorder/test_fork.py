"""A forked child joins its parent's recording."""

import os

import pytest
from harness import counts, events, outline, program, run, trace, wisp_json


@pytest.mark.parametrize("call", ["fork", "_Fork"])
def test_a_span_open_across_a_fork_counts_once(call):
    trace("forks", call)
    assert os.listdir() == ["trace.wisp"]
    assert counts() == {"work": 100001, "scope across": 10, "begin across": 10, "child": 10}
    assert wisp_json("report")["problems"] == []
    parent, *children = wisp_json("info")["processes"]
    assert [child["parent_pid"] for child in children] == [parent["pid"]] * 10
    ends = [event for event in events("--name", "child") if event["kind"] == "end"]
    assert {(e["pid"], e["depth"]) for e in ends} == {(child["pid"], 0) for child in children}


@pytest.mark.parametrize(
    "words, expected",
    [
        ("start fork mark=io done mark", "mark:io mark:net"),
        ("start fork pause done mark resume mark=io", "mark:io"),
        ("start mark fork categories=io done mark mark=io", "mark:net mark:io"),
        ("start fork mark=io stop mark done mark", "mark:io mark:net"),
        ("start scope=io fork arg scope } done }", "io{ net{ } }"),
    ],
)
def test_pause_and_categories_are_shared_but_stop_and_spans_are_not(words, expected):
    run(program("script"), *words.split())
    assert outline() == expected
