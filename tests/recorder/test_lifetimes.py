"""Threads, processes and libraries come and go, in a file and in a ring."""

import os
from pathlib import Path

import pytest
from harness import BUILD, ROOT, counts, program, ring_json, rounds, run, trace

PROGRAMS = ROOT / "tests" / "programs"


@pytest.fixture(autouse=True, params=["", "64K", "16M"])
def ring(request, clean_place, monkeypatch):
    monkeypatch.setenv("WISP_RING", request.param)


def check_emitted(events):
    info = ring_json("info")
    assert info["events"] + info["lost"] == events
    assert not info["lost"] or os.environ["WISP_RING"] == "64K"
    assert ring_json("report")["problems"] == []


@pytest.mark.parametrize("call", ["fork", "_Fork"])
@pytest.mark.parametrize("attempt", range(rounds(2, 30)))
def test_fork_while_threads_record(call, attempt):
    result = trace("forks", call, "recording")
    assert result.stderr == ""
    check_emitted(2 * (100001 + 30 + int(result.stdout)))


def test_a_cancelled_thread():
    assert trace("limits", "cancelled", 100000).stderr == ""
    check_emitted(200000)


def test_constructors_destructors_and_exit_handlers():
    assert trace("lifetimes", 100).stderr == ""
    check_emitted(2 * (4 + 5 * 100))
    if os.environ["WISP_RING"] != "64K":
        once = dict.fromkeys(["constructor", "destructor", "atexit", "last"], 1)
        assert counts() == {**once, "work": 100, "thread_local": 100, "key": 200, "late": 100}


@pytest.mark.parametrize("copies", ["both", "program", "library"])
def test_dlclose(copies):
    loads = 100 if os.environ["WISP_RING"] == "64K" else rounds(100, 200)  # Each writes its names.
    host, library = program("copies"), program("libcopy")
    if copies == "library":
        host = "./bare"
        run("cc", "-I", BUILD, "-DWISP_DISABLE", PROGRAMS / "copies.c", "-o", host, "-ldl")
    elif copies == "program":
        host, library = "./host", "./plain.so"
        source = (PROGRAMS / "libcopy.c").read_text().replace("#define WISP_IMPLEMENTATION", "")
        Path("plain.c").write_text(source)
        run("cc", "-I", BUILD, "-shared", "-fPIC", "plain.c", "-o", library)
        run("cc", "-I", BUILD, "-rdynamic", PROGRAMS / "copies.c", "-o", host, "-ldl")
    assert run(host, loads, library, env={"WISP_OUT": "trace.wisp"}).stderr == ""
    check_emitted(loads * (5 if copies == "library" else 9))
