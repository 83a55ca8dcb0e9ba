"""The server of `wisp view`: who may ask, and what each route answers."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from harness import BUILD, lossy_json, program, run, wisp, wisp_json
from probed import of_every_kind
from scripted import in_turn, play, word
from viewing import Viewer

ODD = '<img src=x onerror="alert(1)">*\\'
SCRIPT = [
    "0 name first",
    "0 begin outer;10 item 7;11 int size 42;12 note Cache%20miss;13 work bytes 9",
    f"14 text {word(ODD.encode())};20 end;25 write tile;30 end",
    "31 mark checkpoint;40 frame;50 begin step;55 read tile;60 end;70 frame",
    "80 begin step;85 begin slow;180 end;180 end;190 begin step;200 end;300 end",
    "300 at kernel gpu 20 60;300 at copy gpu 50 90",
]


@pytest.fixture(name="viewer")
def viewer_of_script():
    play(";".join(SCRIPT))
    with Viewer() as viewer:
        yield viewer


def test_only_the_token_and_a_loopback_name_get_in(viewer):
    path, port = viewer.parts.path, viewer.parts.port
    assert viewer.parts.hostname == "127.0.0.1" and len(path) == 34
    page = viewer.get(path)
    assert page.status == 200 and b"<title>" in page.body
    assert "default-src 'self'" in page.getheader("Content-Security-Policy")
    assert viewer.get(path, Host="localhost:9").status == 200
    wrong = path[:-2] + ("0" if path[-2] != "0" else "1") + "/"
    for other in "/", "/api/trace", wrong, wrong + "api/trace", path[:-1], path + "../api/trace":
        assert viewer.get(other).status == 403
    for host in f"example.test:{port}", "localhost.example.test", "127.0.0.1.example.test", "":
        assert viewer.get(path + "api/trace", Host=host).status == 403
    assert viewer.get(path + "trace.wisp").status == 404
    assert viewer.get(path, "POST").status == 405
    with Viewer() as second:
        assert second.parts.path != path
    listening = Path(f"/proc/{viewer.process.pid}/net/tcp").read_text()
    assert f"0100007F:{port:04X} 00000000:0000 0A" in listening


def test_a_busy_port_and_a_bad_file_are_named():
    assert "no such file" in wisp("view", "--no-open", status=2).stderr
    play("0 mark a")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = wisp("view", "--no-open", "--port", port, status=2)
    assert str(port) in result.stderr and "another --port" in result.stderr and not result.stdout
    assert "65535" in wisp("view", "--port", 70000, status=2).stderr


def test_the_browser_gets_an_address_that_leads_to_the_page_once():
    play("0 mark a")
    Path("browser").write_text('#!/bin/sh\necho "$1" > opening && mv opening opened\n')
    os.chmod("browser", 0o755)
    with Viewer(opens=True, env={**os.environ, "BROWSER": "./browser"}) as viewer:
        viewer.wait_until(lambda _: Path("opened").exists())
        given = urlsplit(Path("opened").read_text().strip())
        assert given.netloc == viewer.parts.netloc and given.path != viewer.parts.path
        assert viewer.get(given.path, Host="example.test").status == 403
        first = viewer.get(given.path)
        assert first.status == 303 and first.getheader("Location") == viewer.parts.path
        assert [viewer.get(given.path + rest).status for rest in ("", "api/trace")] == [403, 403]


def test_each_kind_of_row(viewer):
    spans = {(row["thread"], row["number"]): viewer.all_items(row) for row in viewer.rows("spans")}
    assert [item.name for item in spans["first", 0]] == (
        ["outer", "item 7", "step", "step", "step", ODD, "slow"]
    )
    assert [spans["gpu", lane][0][:4] for lane in (0, 1)] == [
        (20, 60, 0, "kernel"),
        (50, 90, 0, "copy"),
    ]
    marks, frames, arrows = (
        viewer.all_items(viewer.rows(k)[0]) for k in ("marks", "frames", "arrows")
    )
    assert [(m.start, m.name, m.value) for m in marks] == [
        (12, "Cache miss", 4),
        (31, "checkpoint", 6),
    ]
    assert [(frame.start, frame.end, frame.value) for frame in frames] == [(40, 70, 0)]
    assert arrows == [(30, 50, 2, "tile", 0, 2), (50, 30, 2, "tile", 1, 2)]


def test_times_of_every_length_come_through_the_index_exactly():
    lengths = [n for k in range(1, 18) for n in (10**k - 1, 10**k, 987654321012345678 % 10**k)]
    now = max(lengths) * 2
    play(";".join(f"{now} at work track{i} {n} {2 * n}" for i, n in enumerate(lengths)))
    with Viewer() as viewer:
        found = [viewer.items(row, 0, row["to_ns"], 50) for row in viewer.rows("spans")]
    assert sorted(item[:2] for (item,) in found) == sorted((n, 2 * n) for n in lengths)


def test_samples_cores_and_the_heap():
    Path("trace.wisp").write_bytes(of_every_kind())
    listed = wisp_json("events")["events"]
    with Viewer() as viewer:
        samples = [item for row in viewer.rows("samples") for item in viewer.all_items(row)]
        assert sorted(s.start for s in samples) == [
            e["time_ns"] for e in listed if e["kind"] == "sample"
        ]
        assert viewer.ask("stack", stack=samples[0].value)["frames"][0]["name"] == samples[0].name
        states = viewer.all_items(viewer.rows("states")[0])
        assert [(s.start, s.end, s.flags, s.value) for s in states] == [
            (0, 45, 0, 0),
            (45, 85, 2, 0),
            (85, 210, 0, 1),
        ]
        assert [item[:4] for item in viewer.all_items(viewer.rows("core")[1])] == [
            (85, 210, 0, "t1")
        ]
        heights = [item.value for row in viewer.rows("heap") for item in viewer.all_items(row)]
        assert max(heights) == json.loads(wisp("heap", "--json").stdout)["peak_bytes"]


def test_lost_events_are_a_stretch():
    play([*in_turn("a", [3] * 60000)], "trace.wisp", 65536)
    with Viewer() as viewer:
        (row,) = viewer.rows("lost")
        lost = viewer.items(row, 0, row["to_ns"], 6)
        assert sum(item.value for item in lost) == viewer.ask("trace")["lost"] > 0


def test_a_span_has_its_details(viewer):
    first, gpu, _ = (row["id"] for row in viewer.rows("spans"))
    span = viewer.ask("span", row=first, depth=1, start=10, end=30)
    assert (span["name"], span["group"], span["self_ns"]) == ("item 7", "item %ld", 14)
    assert (span["args"], span["work"]) == ({"size": 42}, {"bytes": 9})
    assert span["notes"] == [{"time_ns": 12, "text": "Cache miss"}]
    assert viewer.ask("span", row=gpu, depth=0, start=20, end=60)["name"] == "kernel"
    assert "no such span" in viewer.ask("span", 400, row=first, depth=1, start=11, end=30)["error"]


def starts_found(viewer, start, **wanted):
    starts, place = [], {"start": start}
    while found := viewer.ask("search", **place, **wanted)["found"]:
        place = {"start": found[0]["start_ns"], "row": found[0]["row"], "depth": found[0]["depth"]}
        starts.append(place["start"])
    return starts


def test_search_goes_both_ways_through_names_notes_and_marks(viewer):
    assert starts_found(viewer, 0, text="C") == [12, 14, 31, 50]
    assert starts_found(viewer, 60, text="c", backwards="") == [50, 31, 14, 12]
    assert starts_found(viewer, 0, text="item 7") == [10]
    assert starts_found(viewer, 0, group="step") == [50, 80, 190]
    assert starts_found(viewer, 0, group=ODD) == [14] and not starts_found(viewer, 0, group="*")


def test_a_span_among_its_kind(viewer):
    kind = viewer.ask("kind", group="step", duration=100)
    assert (kind["count"], kind["shorter"], kind["p50_ns"], kind["max_ns"]) == (3, 2, 10, 100)
    assert kind["slowest"][0]["start_ns"] == 80
    counts = [bucket["count"] for bucket in kind["histogram"]]
    assert (counts[0], sum(counts), counts[-1]) == (2, 3, 1)
    why = viewer.ask("run", command="report", explain="step", at="80ns")
    assert why["causes"][0]["name"] == "slow"
    quick = wisp_json("report", "--explain", "step", "--at", "195ns")
    assert [call["start_ns"] for call in quick["slowest"]] == [190]
    assert "at that time" in wisp("report", "--explain", "step", "--at", "65ns", status=2).stderr


def test_commands_answer_as_on_the_command_line(viewer):
    cut = {"from": "15ns", "until": "100ns"}
    for command in "report", "tree", "frames", "path":
        expected = wisp_json(command, "--from", "15ns", "--until", "100ns")
        assert viewer.ask("run", command=command, **cut) == expected
    assert viewer.ask("run", command="callers", function="slow") == wisp_json("callers", "slow")
    assert viewer.ask("run", command="report", thread="gpu") == wisp_json(
        "report", "--thread", "gpu"
    )
    assert len(viewer.ask("run", command="report")["spans"]) == 7


@pytest.mark.parametrize(
    "route, parameters, message",
    [
        ("run", dict(command="record"), "must be one of"),
        ("run", dict(command="heap", suppressions="trace.wisp"), "does not take"),
        ("run", dict(command="report", help=""), "does not take"),
        ("run", dict(command="report", top="many"), "--top"),
        ("run", dict(command="callers", function="--help"), "no function"),
        ("items", {"rows": "1", "from": 0, "to": 10**9, "level": 0}, "cells"),
        ("items", {"rows": "1", "from": -1, "to": 5, "level": 0}, "whole number"),
        ("span", dict(row=1), "no such row"),
        ("stack", dict(stack=9), "whole number"),
        ("search", dict(start=0), "text is missing"),
    ],
)
def test_a_bad_question_gets_its_cause(viewer, route, parameters, message):
    assert message in viewer.ask(route, 400, **parameters)["error"]
    assert viewer.ask("run", command="report")["spans"]


def test_only_sources_that_the_trace_names_under_allowed_folders_are_served():
    for folder in "code", "elsewhere":
        os.mkdir(folder)
    source = Path("code/app.c").resolve()
    source.write_text('#include "wisp.h"\nint main(void) { WISP_SCOPE("a"); }\n')
    Path("code/secret.c").write_text("secret")
    run("cc", f"-I{BUILD}", source, BUILD / "libwisp.a", "-o", "app")
    wisp("record", "-q", "./app")
    lines = dict(file=source, first=2, last=9)
    with Viewer() as viewer:
        assert "WISP_SCOPE" in viewer.ask("source", **lines)["lines"][0]["text"]
        other = {**lines, "file": source.with_name("secret.c")}
        assert "names no such" in viewer.ask("source", 400, **other)["error"]
    with Viewer("../trace.wisp", cwd="elsewhere") as viewer:
        assert "not under the current" in viewer.ask("source", 400, **lines)["error"]
    with Viewer("../trace.wisp", "--source-dir", "../code", cwd="elsewhere") as viewer:
        assert viewer.ask("source", **lines)["line_count"] == 2
        source.rename("outside.c")
        source.symlink_to(Path("outside.c").resolve())
        assert "not under any" in viewer.ask("source", 400, **lines)["error"]


def test_a_live_trace_is_followed_to_its_end():
    script = subprocess.Popen(
        [program("tool_script"), "trace.wisp"], stdin=subprocess.PIPE, bufsize=0
    )
    with script:
        script.stdin.write(b"0 begin a\n5 end\n")
        while "a" not in wisp("events", status=None).stdout.split():
            time.sleep(0.01)
        with Viewer() as viewer:
            (before,) = viewer.rows("spans")
            assert viewer.ask("status")["live"] and before["count"] == 1
            script.stdin.write(b"6 begin b\n9 end\n")
            viewer.wait_until(lambda _: viewer.rows("spans")[0]["count"] == 2)
            script.stdin.close()
            viewer.wait_until(lambda status: not status["live"])
            assert [item.name for item in viewer.items(before, 0, 10, 0)] == ["a", "b"]


def names_shown(viewer):
    return [item.name for row in viewer.rows("spans") for item in viewer.all_items(row)]


def open_again(viewer):
    viewer.ask("reopen")
    return viewer.wait_until(lambda status: status["ready"])


def test_a_new_recording_is_offered_and_a_deleted_one_is_kept():
    play("0 begin old;5 end")
    with Viewer() as viewer:
        assert not viewer.ask("status")["changed"]
        play("0 begin new;5 end")
        assert viewer.ask("status")["changed"] and names_shown(viewer) == ["old"]
        assert not open_again(viewer)["changed"] and names_shown(viewer) == ["new"]
        os.remove("trace.wisp")
        assert not viewer.ask("status")["changed"]
        assert "no such file" in open_again(viewer)["failure"] and names_shown(viewer) == ["new"]
        play("0 begin third;5 end")
        assert viewer.ask("status")["changed"]
        assert not open_again(viewer)["failure"] and names_shown(viewer) == ["third"]


def test_a_live_ring_that_laps_its_reader_is_not_called_damaged():
    command = [program("fiber_script"), "trace.wisp", "262144"]
    lap = b"1 0 begin a\n1 0 end\n" * 40000
    with subprocess.Popen(command, stdin=subprocess.PIPE) as script:
        script.stdin.write(lap)
        with Viewer() as viewer:
            for _ in range(3):
                script.stdin.write(lap)
                assert viewer.ask("kind", group="a", duration=1)["count"] < 40000
                assert not viewer.ask("run", command="report")["damaged"]
                assert not viewer.ask("trace")["damaged"]
            script.stdin.close()
            viewer.wait_until(lambda status: not status["live"])
            assert viewer.rows("spans")[0]["count"] == lossy_json("report")["spans"][0]["count"]


def test_packed_sources_are_shown_where_they_are_missing():
    source = Path("app.c").resolve()
    source.write_text('#include "wisp.h"\nint main(void) { WISP_SCOPE("a"); }\n')
    run("cc", f"-I{BUILD}", source, BUILD / "libwisp.a", "-o", "app")
    wisp("record", "-q", "./app")
    wisp("pack", "--sources", "-o", "packed.wisp")
    source.unlink()
    with Viewer("packed.wisp") as viewer:
        assert viewer.ask("source", file=source, first=1, last=9)["line_count"] == 2
