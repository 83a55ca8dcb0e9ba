"""The server's requests run side by side, stop when nobody waits, and outlive a failed read."""

import json
import os
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import program, run, wisp, wisp_json
from scripted import play, random_script
from viewing import Viewer

QUESTIONS = [
    ("run", dict(command="report")),
    ("run", dict(command="report", thread="t0", by="thread")),
    ("run", dict(command="report", explain="a")),
    ("run", dict(command="report", slowest=3)),
    ("run", dict(command="tree", depth=3, thread="t1")),
    ("run", dict(command="tree", depth=2, arg="n=1")),
    ("run", dict(command="callers", function="b")),
    ("run", dict(command="path", top=5)),
    ("kind", dict(group="a", duration=1)),
]


@pytest.fixture(name="viewer")
def gated_viewer():
    play(random_script(1, 200_000)[0])
    with Viewer(env={**os.environ, "LD_PRELOAD": str(program("libgate"))}) as viewer:
        yield viewer
    assert not viewer.complaints


def wait_for(condition):
    for _ in range(12000):
        if condition():
            return
        time.sleep(0.01)
    raise AssertionError("it never happened")


def count_reads(action):
    Path("reads").write_text("")
    action()
    return Path("reads").stat().st_size


def test_a_request_that_is_stuck_holds_up_no_other(viewer):
    Path("hold-one").touch()
    with ThreadPoolExecutor() as pool:
        stuck = pool.submit(viewer.ask, "run", command="report", thread="t0")
        try:
            wait_for(Path("held").exists)
            other = viewer.ask("run", command="report", thread="t1")
            assert not stuck.done()
        finally:
            Path("held").unlink(missing_ok=True)
    assert other == wisp_json("report", "--thread", "t1")
    assert stuck.result() == wisp_json("report", "--thread", "t0")


def test_requests_at_once_answer_as_they_do_alone(viewer):
    def ask(question):
        return viewer.ask(question[0], **question[1])

    alone = [ask(question) for question in QUESTIONS]
    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(ask, QUESTIONS * 2)) == alone * 2


@pytest.mark.parametrize("question", ["run?command=report", "kind?group=a&duration=1"])
def test_a_request_whose_client_has_gone_stops_reading(viewer, question):
    path, threads = f"{viewer.parts.path}api/{question}", f"/proc/{viewer.process.pid}/task"

    def abandon():
        idle = len(os.listdir(threads))
        Path("hold-all").touch()
        with socket.create_connection(("127.0.0.1", viewer.parts.port), timeout=120) as client:
            client.sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
            wait_for(Path("held").exists)
            client.shutdown(socket.SHUT_WR)
            assert client.recv(12) == b"HTTP/1.1 400"
        Path("hold-all").unlink()
        wait_for(lambda: len(os.listdir(threads)) <= idle)

    # Each worker finishes only the read that it was in.
    cores = len(os.sched_getaffinity(0))
    assert count_reads(abandon) <= cores
    if count_reads(lambda: viewer.get(path)) <= cores:
        pytest.skip("the trace has no more chunks than this machine has cores")
    assert viewer.ask("run", command="report") == wisp_json("report")


@pytest.mark.parametrize("route, parameters", QUESTIONS)
def test_a_failed_read_is_one_requests_error(viewer, route, parameters):
    before = viewer.ask(route, **parameters), viewer.ask("trace")
    reads = count_reads(lambda: viewer.ask(route, **parameters))
    for good in 0, 1, reads // 3, reads // 2, reads * 3 // 4:
        Path("reads").write_text("")
        Path("fail-at").write_text("." * good)
        error = viewer.ask(route, 400, **parameters)["error"]
        assert error.startswith("trace.wisp: cannot read byte") and "Input/output error" in error
    Path("fail-at").unlink()
    assert (viewer.ask(route, **parameters), viewer.ask("trace")) == before


def test_a_failed_read_while_opening_again_keeps_the_trace_and_spoils_no_index():
    play(random_script(1, 500_000)[0])
    with Viewer(env={**os.environ, "LD_PRELOAD": str(program("libgate"))}) as viewer:

        def open_again():
            viewer.ask("reopen")
            return viewer.wait_until(lambda status: status["ready"])

        rows, reads = viewer.rows("spans"), count_reads(open_again)
        assert Path("trace.wisp.index").exists()
        for good in 0, 3, reads // 2, reads - 2:
            Path("reads").write_text("")
            Path("fail-at").write_text("." * good)
            handles = len(os.listdir(f"/proc/{viewer.process.pid}/fd"))
            assert "cannot read byte" in open_again()["failure"]
            wait_for(lambda: len(os.listdir(f"/proc/{viewer.process.pid}/fd")) <= handles)
        Path("fail-at").unlink()
        assert viewer.ask("run", command="report") == wisp_json("report")
    with Viewer() as second:
        assert second.rows("spans") == rows


def test_a_file_that_is_cut_gives_an_error_and_no_short_answer(viewer):
    os.truncate("trace.wisp", Path("trace.wisp").stat().st_size // 2)
    assert "cut short while it was being read" in viewer.ask("run", 400, command="report")["error"]
    assert not viewer.ask("trace")["damaged"]


def test_broken_json_in_place_of_the_trace_is_named():
    Path("a.json").write_text('[{"ph": "X", "name": "a", "ts": 1, "dur": 2}]')
    with Viewer("a.json") as viewer:
        Path("a.json").write_text('[{"ph": "X", "name": "b", "ts": 1, "dur": 2}, !]')
        viewer.ask("reopen")
        assert "broken JSON at byte" in viewer.wait_until(lambda status: status["ready"])["failure"]
        assert [row["name"] for row in viewer.ask("run", command="report")["spans"]] == ["a"]


def test_a_range_of_a_long_trace_keeps_a_long_spans_name_and_loses_nothing():
    run(program("long_text_span"), env={"WISP_OUT": "trace.wisp"})
    middle = wisp_json("report", "--name", "level1")["spans"][0]["total_ns"] // 2
    cut = {"from": f"{middle}ns", "until": f"{middle + 100_000}ns"}
    options = [f"--{name}={value}" for name, value in cut.items()]
    with Viewer() as viewer:
        for command in "report", "tree":
            answer = viewer.ask("run", command=command, **cut)
            assert answer == wisp_json(command, *options)
            assert "level1" in json.dumps(answer) and not answer["lost"]


def test_ids_stay_when_a_live_folder_gains_a_file_that_sorts_first():
    def ids(viewer):
        outline = viewer.ask("trace")
        (track,) = [track for track in outline["tracks"] if track["name"] == "old"]
        rows = [row["id"] for row in outline["rows"] if row["track"] == track["id"]]
        return track["id"], track["process"], rows

    os.mkdir("runs")
    command = [program("tool_script"), "runs/b.wisp"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0) as script:
        script.stdin.write(b"0 name old\n0 begin a\n5 end\n")
        wait_for(lambda: "a" in wisp("events", "runs", status=None).stdout.split())
        with Viewer("runs") as viewer:
            before = ids(viewer)
            play("0 name new;0 begin b;5 end", "a.wisp")
            os.rename("a.wisp", "runs/a.wisp")
            viewer.wait_until(lambda _: len(viewer.ask("trace")["files"]) == 2)
            assert ids(viewer) == before and before[2]
