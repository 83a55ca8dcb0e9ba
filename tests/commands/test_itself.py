"""Wisp on Wisp."""

import os

from harness import BUILD, counts, run, wisp
from scripted import play


def test_the_traced_tool_gives_the_same_answer_and_its_own_stages():
    play("0 begin a;5 end")
    traced = wisp("record", "-q", "-o", "own.wisp", BUILD / "wisp-traced", "report")
    assert traced.stdout == wisp("report").stdout
    assert counts("own.wisp").keys() == {"report", "open", "name functions", "job", "join"}


def test_the_ordinary_tool_never_records():
    play("0 begin a;5 end")
    run(BUILD / "wisp", "report", env={"WISP_OUT": "trace.wisp"})
    assert os.listdir() == ["trace.wisp"] and counts() == {"a": 1}
