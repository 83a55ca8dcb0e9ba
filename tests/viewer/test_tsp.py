"""`wisp tsp` gives what the commands give, and only to its own user."""

import os
import re
import socket
import sys
from collections import Counter
from pathlib import Path

import pytest
from harness import events, pick, refusal, run, wisp_json
from probed import of_every_kind
from scripted import in_turn, play, random_script
from trace_server import TraceServer, times

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it needs Linux")

FLAME, TABLE = "timeGraph/wisp.flamechart", "table/wisp.events"
SCRIPT = (
    "0 thread;0 name maker;10 begin make;12 begin inner;12 int size 7;12 str Name é%22%ff;"
    "14 write x 1;20 end;25 mark made;30 end;31 gauge load 0.30000000000000004;31 leave;"
    "40 begin use;41 read x 1;60 end;70 gauge load 5;70 frame;90 frame"
)


@pytest.fixture(name="server")
def running_server():
    with TraceServer() as server:
        yield server


def sql(query):
    return [tuple(row.values()) for row in wisp_json("sql", query)["rows"]]


def entries(server, output=FLAME):
    """The ids by their paths, such as "maker/0"."""
    found = server.model(f"{output}/tree")["entries"]
    names = {entry["id"]: entry["labels"][0] for entry in found}
    return {f"{names.get(e['parentId'])}/{names[e['id']]}": e["id"] for e in found}


def test_states_are_the_spans_and_fill_the_range(server):
    play(random_script(2, 150)[0])
    end = server.open("trace.wisp")["end"]
    ids, found = entries(server), []
    for start in range(0, end, 4000):
        rows = server.model(
            f"{FLAME}/states", requested_items=[*ids.values()], **times(start, start + 4000)
        )
        for row in rows["rows"]:
            states, (path,) = row["states"], [key for key in ids if ids[key] == row["entryId"]]
            assert states[0]["start"] <= start and states[-1]["end"] >= start + 4000
            assert all(a["end"] == b["start"] for a, b in zip(states, states[1:]))
            found += [(path, s["label"], s["start"], s["end"]) for s in states if "style" in s]
    query = "select thread || '/' || depth, text, start_ns, end_ns from spans where duration_ns"
    assert {span for span in found if span[2] < span[3]} == set(sql(query))


def test_tooltips_styles_arrows_marks_and_counters(server):
    play(SCRIPT)
    server.open("trace.wisp")
    ids = entries(server)
    element = {"elementType": "STATE", "time": 12, "duration": 8}
    tip = server.model(
        f"{FLAME}/tooltip",
        requested_times=[15],
        requested_items=[ids["maker/1"]],
        requested_element=element,
    )
    assert (tip["Name"], tip["Duration"], tip["size"], tip["Name "]) == (
        "inner",
        "8 ns",
        "7",
        'é"\ufffd',
    )
    search = {"filter_query_parameters": {"filter_expressions_map": {"1": ["^in"]}}}
    rows = server.model(
        f"{FLAME}/states", requested_items=[*ids.values()], **times(0, 99), **search
    )["rows"]
    states = [state for row in rows for state in row["states"] if "style" in state]
    assert [state["label"] for state in states if not state.get("tags")] == ["inner"]
    assert {state["style"]["parentKey"] for state in states} <= {
        *server.model("wisp.flamechart/style")["styles"]
    }
    ((sent, taken),) = sql("select from_ns, to_ns from flows")
    for first, last in (0, 99), (0, sent + 1), (taken - 1, 99):
        arrows = server.model(f"{FLAME}/arrows", **times(first, last))
        assert pick(arrows, "sourceId", "start", "targetId", "end") == [
            (ids["maker/1"], sent, ids["main/0"], taken)
        ]
    marks = server.model("wisp.flamechart/annotations", **times(0, 99))["annotations"]["Marks"]
    assert pick(marks, "label", "time", "entryId") == [("made", 25, ids["maker/0"] - 1)]
    element = {"elementType": "ANNOTATION", "time": 25, "duration": 0}
    tip = server.model(
        f"{FLAME}/tooltip",
        requested_times=[25],
        requested_items=[ids["maker/0"] - 1],
        requested_element=element,
    )
    assert tip["Name"] == "made"
    counters = [*entries(server, "XY/wisp.counters").values()]
    (series,) = server.model("XY/wisp.counters/xy", requested_items=counters, **times(0, 90, 4))[
        "series"
    ]
    assert (series["xValues"], series["yValues"]) == ([0, 30, 60, 90], [0, 0, 0.3, 5])
    assert server.model("XY/wisp.counters/xy", requested_items=[], **times(0, 90))["series"] == []


def test_thread_states_and_samples(server):
    Path("trace.wisp").write_bytes(of_every_kind())
    end = server.open("trace.wisp")["end"]
    outputs = server.ask("GET", server.outputs)
    assert [output["name"] for output in outputs][:4] == [
        "Flame Chart",
        "Thread States",
        "Counters",
        "Histogram",
    ]
    ids = [*entries(server, "timeGraph/wisp.threads").values()]
    rows = server.model("timeGraph/wisp.threads/states", requested_items=ids, **times(0, end))[
        "rows"
    ]
    found = {(state["start"], state.get("label")) for row in rows for state in row["states"]}
    assert set(sql("select time_ns, state from switches where state != 'ended'")) <= found
    rows = server.model(
        f"{FLAME}/states", requested_items=[*entries(server).values()], **times(0, end)
    )["rows"]
    assert "memcpy" in [state.get("label") for row in rows for state in row["states"]]
    for path in (
        "/identifier",
        "/health",
        f"{server.outputs}/markerSets",
        f"{server.outputs}/wisp.threads/annotations",
    ):
        assert server.ask("GET", path)


def test_statistics_the_histogram_and_the_table_of_a_trace_with_many_chunks(server):
    play(random_script(5, 60_000, threads=3)[0])
    experiment = server.open("trace.wisp")
    end, size = experiment["end"], experiment["nbEvents"]
    keys = "name", "count", "total_ns", "self_ns", "mean_ns", "p50_ns", "p99_ns", "max_ns"
    for scope, options in ({}, ()), (
        times(end // 3, end // 2, 9),
        ("--from", f"{end // 3}ns", "--until", f"{end // 2}ns"),
    ):
        rows = server.model("data/wisp.statistics/tree", **scope)["entries"]
        expected = pick(wisp_json("report", *options)["spans"], *keys)
        assert sorted(row["labels"] for row in rows) == sorted([*map(str, row)] for row in expected)
    listed = [
        (e["time_ns"], e["name"])
        for e in events()
        if e["kind"] in ("begin", "mark", "note", "counter")
    ]
    assert size == len(listed)
    (series,) = server.model("XY/wisp.histogram/xy", requested_items=[0], **times(0, end + 1, 8))[
        "series"
    ]
    edges = series["xValues"]
    assert series["yValues"] == [
        sum(a <= time < b for time, _ in listed) for a, b in zip(edges, edges[1:])
    ] + [0]
    assert server.model(f"{TABLE}/columns")[0]["name"] == "Timestamp ns"

    def lines(count, **where):
        model = server.model(
            f"{TABLE}/lines",
            requested_table_count=count,
            requested_table_column_ids=[0, 3],
            **where,
        )
        assert model["size"] == size
        return [
            (
                line["index"],
                int(line["cells"][0]["content"]),
                line["cells"][1]["content"],
                line["tags"],
            )
            for line in model["lines"]
        ]

    whole = [
        line
        for first in range(0, size, 30_000)
        for line in lines(30_000, requested_table_index=first)
    ]
    assert [line[:2] for line in whole] == [(i, time) for i, (time, _) in enumerate(listed)]
    assert Counter(line[1:3] for line in whole) == Counter(listed)
    for first in 1, size // 2, size - 3, size:
        assert lines(200, requested_table_index=first) == whole[first:][:200]
    assert (
        lines(1, requested_times=[end // 2]) == [line for line in whole if line[1] >= end // 2][:1]
    )
    search = {
        "table_search_expressions": {"0": r"77\d$", "3": f"^{re.escape(whole[size // 2][2])}$"}
    }
    hits = [
        i
        for i, time, name, _ in whole
        if name == whole[size // 2][2] and re.search(r"77\d$", str(time))
    ]
    for first, way, wanted in (
        (hits[1], "NEXT", hits[1:2]),
        (hits[1] + 1, "NEXT", hits[2:3]),
        (hits[-1] + 1, "NEXT", []),
        (hits[2] - 1, "PREVIOUS", hits[1:2]),
    ):
        found = lines(1, requested_table_index=first, table_search_direction=way, **search)
        assert [(line[0], line[3]) for line in found] == [(hit, 8) for hit in wanted]


def test_traces_and_experiments_come_and_go(server):
    play(SCRIPT, "a b.wisp")
    play(SCRIPT, "c.wisp")
    trace = server.ask("POST", "/traces", uri=Path("a b.wisp").resolve().as_uri(), name="first")
    assert server.ask("GET", f"/traces/{trace['UUID']}") == trace and trace["name"] == "first"
    experiment = server.open("a b.wisp", "c.wisp")
    assert (
        server.open("a b.wisp", "c.wisp") == experiment and len(server.ask("GET", "/traces")) == 2
    )
    assert server.ask("GET", "/experiments") == [experiment]
    server.ask("DELETE", f"/traces/{trace['UUID']}", 409)
    server.ask("DELETE", f"/experiments/{experiment['UUID']}")
    server.ask("GET", server.outputs, 404)
    server.ask("DELETE", f"/traces/{trace['UUID']}?deleteTrace=true")
    assert len(server.ask("GET", "/traces")) == 1 and os.path.exists("a b.wisp")
    play(list(in_turn("again", [500])), "c.wisp")
    assert server.open("c.wisp")["end"] == 500


def test_a_bad_request_names_its_cause(server):
    play(SCRIPT)
    server.open("trace.wisp")
    Path("notes").write_text("Dear diary,\n")
    Path("totals").write_text("main 7\n")
    for path, status, cause, parameters in [
        ("/traces", 406, "format that wisp knows", {"uri": os.path.abspath("notes")}),
        ("/traces", 406, "no timeline", {"uri": os.path.abspath("totals")}),
        ("/traces", 400, "uri", {"uri": 7}),
        ("/experiments", 404, "no such trace", {"name": "a", "traces": ["x", 3]}),
        (f"{server.outputs}/{FLAME}/states", 400, "requested_timerange.start", {}),
        (f"{server.outputs}/{FLAME}/arrows", 400, "ends before", times(9, 1, 5)),
        (f"{server.outputs}/timeGraph/wisp.events/tree", 405, "another type", {}),
        (f"{server.outputs}/timeGraph/other/tree", 404, "no such output", {}),
        (
            f"{server.outputs}/{TABLE}/lines",
            400,
            "regular expression",
            {"requested_table_count": 1, "table_search_expressions": {"3": "("}},
        ),
    ]:
        assert cause in server.ask("POST", path, status, **parameters)["title"]
    assert server.send("POST", "/traces", "[" * 100_000 + "]" * 100_000).status == 400
    for path in f"{FLAME}/states", "XY/wisp.counters/xy", "XY/wisp.histogram/xy":
        server.model(
            path,
            requested_items=[-1, 2, 3, 4, 2**40],
            **times(-(2**63) + 1, 2**63 - 1, 2**31),
        )
    assert "no folder" in refusal("tsp", "trace.wisp")


def test_only_files_under_the_folders_are_opened():
    for folder in "in", "inner":
        os.mkdir(folder)
        play(SCRIPT, f"{folder}/t.wisp")
    os.symlink("../inner/t.wisp", "in/link.wisp")
    with TraceServer("in") as server:
        paths = "inner/t.wisp", "in/../inner/t.wisp", "in/link.wisp", "inner/missing", "."
        said = {
            server.ask("POST", "/traces", 404, uri=f"{os.getcwd()}/{path}")["title"]
            for path in paths
        }
        assert len(said) == 1
        trace = server.ask("POST", "/traces", uri=os.path.abspath("in/t.wisp"))
        os.replace("in/link.wisp", "in/t.wisp")
        server.ask("POST", "/experiments", 404, name="swapped", traces=[trace["UUID"]])


def test_other_hosts_and_pages_are_refused(server):
    for headers in (
        {"Host": "example.com"},
        {"Origin": "http://example.com"},
        {"Origin": "null"},
        {"Origin": "http://localhost.example.com"},
    ):
        answer = server.send("GET", "/health", **headers)
        assert answer.status == 403 and not answer.getheader("Access-Control-Allow-Origin")
    for origin in "http://localhost:3000", "vscode-webview://0a1b2c":
        for method in "GET", "OPTIONS":
            answer = server.send(method, "/health", Origin=origin)
            assert (answer.status, answer.getheader("Access-Control-Allow-Origin")) == (200, origin)
    assert server.parts.hostname == "127.0.0.1"
    if socket.has_ipv6 and os.path.exists("/proc/net/tcp6"):
        with socket.create_connection(("::ffff:127.0.0.1", server.parts.port)) as mapped:
            mapped.sendall(b"GET /tsp/api/health HTTP/1.1\r\nHost: localhost\r\n\r\n")
            assert b" 200 " in mapped.recv(100)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_another_user_is_refused(server):
    code = f"import http.client as h; c = h.HTTPConnection('{server.parts.netloc}');"
    code += "c.request('GET', '/tsp/api/health'); print(c.getresponse().status)"
    for user, status in (0, "200"), (65534, "403"), (0, "200"):
        assert run("/usr/bin/python3", "-c", code, user=user, cwd="/").stdout.strip() == status


def test_a_damaged_index_is_built_again(server):
    play(list(in_turn("step", [70_000] * 900_000)))
    end = server.open("trace.wisp")["end"]
    ids = [*entries(server).values()]
    before = server.model(f"{FLAME}/states", requested_items=ids, **times(0, end, 100))
    with open("trace.wisp.index", "r+b") as index:
        index.seek(200)
        index.write(b"\xff" * (os.path.getsize(index.name) - 200))
    server.ask(
        "POST", f"{server.outputs}/{FLAME}/states", 500, requested_items=ids, **times(0, end, 100)
    )
    assert server.model(f"{FLAME}/states", requested_items=ids, **times(0, end, 100)) == before
