"""Reading, copying and controlling a recording while it goes on."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
import spec_reader as spec
from harness import program, ring_json, rounds, trace, wisp, wisp_json
from victims import NOTHING, check_survivors, progress

modes = pytest.mark.parametrize("ring", ["", "64K", "1M"])


@contextmanager
def running(ring, manner="quiet"):
    command = [program("victim"), "0", "wait" if ring else "paced", manner]
    env = {**os.environ, "WISP_OUT": "trace.wisp", "WISP_RING": ring}
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        assert child.stdout.readline() == b"running\n"
        yield
    assert child.returncode == -signal.SIGKILL
    os.remove("trace.wisp")


@modes
@pytest.mark.parametrize("manner", ["quiet", "signals"])
@pytest.mark.parametrize("attempt", range(rounds(1, 20)))
def test_commands_see_a_consistent_state(ring, manner, attempt):
    with running(ring, manner):
        assert "damage" not in wisp("export", "-o", "out.json").stderr
        for _ in range(rounds(3, 5)):
            for command in ["info"], ["report"], ["tree"], ["events", "--top", 100]:
                answer = ring_json(*command)
                assert ring or answer["lost"] == 0
                assert not answer.get("problems")
            before = progress()
            assert "damage" not in wisp("pack", "-o", "copy.wisp").stderr
            check_survivors("copy.wisp", ring, before, progress())
    with open("out.json") as exported:
        assert os.path.getsize("out.json") > 2**24 or json.load(exported)["traceEvents"]
    os.remove("out.json")


@modes
@pytest.mark.parametrize("attempt", range(rounds(1, 20)))
def test_snapshots_from_threads_and_handlers(ring, attempt):
    with running(ring, "snapshots"):
        paths = sorted(Path().glob("snapshot-*"))
    assert len(paths) == 12
    for path in paths:
        check_survivors(path, ring, NOTHING, progress())
    threads, _, lost = spec.read(paths[0].read_bytes())
    info = ring_json("info", paths[0])
    assert (sum(map(len, threads.values())), lost) == (info["events"], info["lost"])


def is_recording():
    def emitted():
        info = ring_json("info")
        return info["events"] + info["lost"]

    def let_each_thread_run():
        before = progress()
        while any(now[0] < then[0] + 2 for now, then in zip(progress(), before)):
            time.sleep(0.001)

    let_each_thread_run()
    before = emitted()
    let_each_thread_run()
    return emitted() > before


@pytest.mark.parametrize("ring", ["", "1M"])
def test_ctl(ring):
    with running(ring):
        for words, paused, categories, records in [
            ("", False, "*", True),
            ("pause", True, "*", False),
            ("trace.wisp resume", False, "*", True),
            ("categories io", False, "io", False),
            ("categories db trace.wisp", False, "db", False),
            ("--categories *,-io", False, "*,-io", True),
        ]:
            (state,) = wisp_json("ctl", *words.split())["recordings"]
            assert (state["paused"], state["categories"]) == (paused, categories)
            assert (state["ring_bytes"], is_recording()) == (2**20 if ring else None, records)
        assert ring_json("report")["problems"] == []


@pytest.mark.parametrize(
    "words, message",
    [
        ("pause", "no program is recording"),
        ("missing.wisp pause", "missing.wisp"),
        ("trace.wisp halt", "unknown action"),
        ("categories", "needs a list"),
        ("pause resume", "not both"),
        ("categories " + "x" * 512, "511"),
    ],
    ids=lambda text: text[:20],
)
def test_ctl_refuses(words, message):
    trace("script", "mark")
    result = wisp("ctl", *words.split(), status=None)
    assert result.returncode and message in result.stderr


@modes
@pytest.mark.parametrize("ending", ["exit", "kill"])
def test_a_packed_trace_reports_the_same(ring, ending):
    trace("victim", 200000, ending, "signals", env={"WISP_RING": ring}, status=None)
    wisp("pack", "-o", "copy.wisp")
    for command in "report", "tree":
        assert ring_json(command, "copy.wisp") == ring_json(command)
