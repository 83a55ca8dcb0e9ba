"""WISP_OUT=x.json needs no tool."""

import os
import signal

import pytest
from exported import phases
from harness import counts, program, run, trace, wisp

AS_JSON = {"WISP_OUT": "x.json"}


@pytest.mark.parametrize(
    "words, expected",
    [
        ("", ""),
        ("scope=io scope=net } }", "Bio Bnet Enet Eio"),
        ("scope=io exit", "Bio Eio"),
        ("scope=io } stop start scope=net }", "Bio Eio Bnet Enet"),
        ("chdir=.. scope=io }", "Bio Eio"),
        ("fork scope=io } done scope=net }", "Bio Eio Bnet Enet"),
    ],
)
def test_only_json_is_left_at_exit(words, expected):
    assert trace("script", *words.split(), env=AS_JSON).stderr == ""
    assert os.listdir() == ["x.json"]
    assert phases() == expected


def test_a_long_trace_is_whole():
    trace("script", "spans=50000", env=AS_JSON)
    assert phases() == " ".join(["Bspan Espan"] * 50000)


def test_destructors_are_included():
    trace("scopes", env=AS_JSON)
    assert phases().endswith("Bdestroy Edestroy")


def test_stop_writes_the_json():
    run(program("script"), "start=x.json", "scope=io", "}", "stop", "_exit")
    assert (os.listdir(), phases()) == (["x.json"], "Bio Eio")


def test_a_crash_leaves_the_wisp_file_and_no_stale_json():
    trace("script", "scope=io", "}", env=AS_JSON)
    trace("script", "spans=3", "kill", env=AS_JSON, status=-signal.SIGKILL)
    assert sorted(os.listdir()) == ["x.json.old", "x.wisp"]
    assert counts("x.wisp") == {"span": 3}
    wisp("export", "x.wisp", "--to", "chrome", "-o", "x.json")
    assert (phases("x.json.old"), phases()) == ("Bio Eio", " ".join(["Bspan Espan"] * 3))
