"""Traced functions of all the processes that a program starts."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import WISP, counts, events, run, spans, wisp, wisp_json
from naming import build, copy_tool, record

DAEMON = {"main": 2, "in_parent": 2, "become_daemon": 1, "in_child": 100000, "in_leaf": 1}


@pytest.fixture(autouse=True)
def family(clean_place):
    build("family", ["family.c"], "-pthread")


def processes():
    return wisp_json("info")["processes"]


def start(*arguments):
    return subprocess.Popen(
        [WISP, "record", *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def release_daemon():
    run("sh", "-c", "echo > go", timeout=10)


def test_a_call_open_across_a_fork_counts_once():
    record("./family", "fork")
    assert counts() == {"main": 1, "across": 1, "in_parent": 2, "in_child": 1}
    assert len(processes()) == 2 and not any(row["open"] for row in spans().values())
    assert [e["depth"] for e in events() if e["name"] == "in_child"] == [0, 0]


@pytest.mark.parametrize("way, in_parent", [("vfork", 2), ("spawn", 2), ("exec", 1)])
def test_a_new_program(way, in_parent):
    record("./family", way)
    assert counts() == {"main": 2, "in_parent": in_parent, "in_leaf": 1}
    assert spans()["main"]["open"] == (way == "exec")
    assert len(processes()) == 2 and sorted(os.listdir()) == ["family", "trace.wisp"]


def test_scripts_in_between():
    Path("outer").write_text("#!/bin/sh\n./family | cat & ./inner; wait\n")
    Path("inner").write_text("mkdir sub; cd sub; echo $(../family); exec ../family\n")
    run("chmod", "+x", "outer", "inner")
    assert wisp("record", "./outer").stdout == "leaf\n" * 3
    assert counts() == {"main": 3, "in_leaf": 3} and not os.listdir("sub")


def test_a_cleared_environment_is_followed_and_an_empty_wisp_out_is_not():
    assert wisp("record", "sh", "-c", "env -i ./family; WISP_OUT= ./family").stdout == "leaf\n" * 2
    assert counts() == {"main": 1, "in_leaf": 1}


def unfiltered_counts():
    report = wisp("report", "--json")
    assert "calls were not filtered" in report.stderr
    return {row["name"]: row["count"] for row in json.loads(report.stdout)["spans"]}


def test_a_daemon_is_waited_for():
    os.mkfifo("go")
    with start("./family", "daemon") as tool:
        notice = tool.stderr.readline()
        release_daemon()
        assert "left running" in notice and tool.wait(10) == 0
    os.remove("family")
    assert counts() == DAEMON and Path("log").read_text() == ""


@pytest.mark.parametrize("folder", ["tools", "my tools"])
def test_no_wait_leaves_the_daemon_recording(folder):
    os.mkfifo("go")
    run(copy_tool(folder), "record", "--no-wait", "--skip", "in_child", "./family", "daemon")
    release_daemon()
    deadline = time.monotonic() + 5
    while "in_leaf" not in wisp("report").stdout and time.monotonic() < deadline:
        time.sleep(0.05)
    assert Path("log").read_text() == "" and unfiltered_counts() == DAEMON


def test_ctrl_c_ends_the_wait_for_a_daemon():
    os.mkfifo("go")
    with start("./family", "daemon") as tool:
        try:
            tool.stderr.readline()
            os.killpg(tool.pid, signal.SIGINT)
            assert tool.wait(10) == 0
            os.remove("family")
            assert counts() == {"main": 1, "in_parent": 2, "become_daemon": 1}
        finally:
            release_daemon()


def test_ctrl_c_leaves_a_complete_named_trace():
    with start("./family", "interrupt") as tool:
        assert [tool.stdout.readline() for _ in range(2)] == ["ready\n"] * 2
        os.killpg(tool.pid, signal.SIGINT)
        assert tool.wait(10) == 128 + signal.SIGINT
    os.remove("family")
    assert counts() == {"main": 1, "in_parent": 1, "across": 1, "await_signal": 2}
    assert spans()["await_signal"]["open"] == 2


def test_reused_thread_ids_stay_separate_threads():
    build("same_id.so", ["same_id.c"], "-fno-instrument-functions", "-shared", "-fPIC", "-ldl")
    record("./family", "threads", env={"LD_PRELOAD": os.path.abspath("same_id.so")})
    assert counts()["in_thread"] == 20
    assert [thread["tid"] for thread in wisp_json("info")["threads"]].count(77777) == 20


@pytest.mark.parametrize("in_mid_question", [False, True])
def test_the_program_outlives_a_killed_tool(in_mid_question):
    build("crowd", ["crowd.c"], "-pthread")
    with start("--skip", "drop_*", "./crowd", "wait") as tool:
        assert tool.stdout.readline() == "ready\n"
        tool.send_signal(signal.SIGSTOP if in_mid_question else signal.SIGKILL)
        print(file=tool.stdin, flush=True)
        time.sleep(0.3)
        tool.kill()
        try:
            assert tool.communicate(timeout=10)[0] == "done\n"
        except subprocess.TimeoutExpired:
            os.killpg(tool.pid, signal.SIGKILL)
            raise
    assert unfiltered_counts()["keep_a00"] == 16
