"""Every command reads Chrome JSON. heavy/test_import_tools.py has the files of real tools."""

import gzip
import json
import os
import random
import resource
from collections import Counter
from pathlib import Path

import pytest
from chrome_json import FORMS, LIST, answer, event, facts, save, span, write
from graphs import random_tasks
from harness import counts, events, outline, pick, refusal, report, rounds, wisp, wisp_json
from scenarios import UNEVEN
from scripted import play, random_script


def totals(*arguments):
    return {row["name"]: row["total_ns"] for row in answer("report", *arguments)["spans"]}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_alike_whatever_its_name(form):
    assert report(write(FORMS[form], "trace.wisp")) == [("a", 1, 10000, 7000), ("b", 1, 3000, 3000)]


@pytest.mark.parametrize(
    "begin, end, ns",
    [
        ("1798232975906033.001", "1798232975906033.004", 3),
        ('"10.5"', '"12"', 1500),
        ("1.7982329759060331e15", "17982329759060332E-1", 100),
        ("-2.5", "-0.0004", 2500),
        ("0e999999999999", "1e3", 1000000),
        ("1e-999999999999", "0.0015000000000000001", 2),
    ],
)
def test_times_are_exact(begin, end, ns):
    path = write('[{"ph":"B","name":"a","ts":%s},{"ph":"E","ts":%s}]' % (begin, end))
    assert totals(path) == {"a": ns}


def test_rounding_makes_no_overlap():
    assert outline(save([span("a", 0.0004, 0.0104), span("b", 0.0056, 0.0052)])) == "a{ b{ } }"


def random_tree(chance, tid, size):
    """Events in order, and each name's count, total and self time. A name has one depth."""
    entries, rows, now = [], Counter(), 0

    def grow(depth):
        nonlocal now
        name, start, inside = f"n{depth}.{chance.randrange(3)}", now, 0
        first = event(chance.choice("BX"), start, name, tid=tid)
        entries.append(first)
        now += chance.randrange(2)
        while depth < 6 and chance.random() < 0.6:
            inside += grow(depth + 1)
        now += 1
        if first["ph"] == "X":
            first["dur"] = now - start
        else:
            now += 1
            entries.append(event("E", now, name, tid=tid))
        length = now - start
        rows.update({(name, 0): 1, (name, 1): length * 1000, (name, 2): (length - inside) * 1000})
        now += 1
        return length

    while len(entries) < size:
        grow(0)
    return entries, rows


@pytest.mark.parametrize("seed", range(rounds(2, 20)))
def test_any_order_gives_the_same_report_even_when_it_is_sorted_on_disk(seed):
    chance = random.Random(seed)
    trees = [random_tree(chance, tid, 300 if seed else 60_000) for tid in (1, 2)]
    entries, rows = trees[0][0] + trees[1][0], trees[0][1] + trees[1][1]
    expected = sorted((name, *(rows[name, i] for i in range(3))) for name in {n for n, _ in rows})
    assert sorted(report(save(entries))) == expected
    moments = {}  # Only their order tells how Bs of one moment nest.
    entries.sort(key=lambda entry: moments.setdefault(entry["ts"], chance.random()))
    assert sorted(report(save(entries))) == expected


def test_a_span_may_stay_open_while_others_go_to_disk():
    inner = [span("inner", i + 1, 0.5, args={"i": i}) for i in range(70_000)]
    path = save([event("B", 0, "outer", args={"a": 1}), *inner, event("E", 70_001, args={"b": 2})])
    assert totals(path, "--arg", "a=1", "--arg", "b=2") == {"outer": 70_001_000}
    assert counts(path, "--arg", "i>=69990") == {"inner": 10}
    assert outline(path, "--from", "69999.7us").startswith("outer{ inner{")


def test_events_of_one_moment_keep_their_nesting():
    script = ["B a", "B b", "E", "i m", "B c"], ["B d", "E", "E", "B e", "E", "E", "B f"], ["E"]
    entries = [event(w[0], ts, w[2:]) for ts, words in enumerate(script) for w in words]
    assert outline(save(entries)) == "a{ b{ } mark:m c{ d{ } } e{ } } f{ }"


def test_of_equal_spans_written_at_their_ends_the_later_is_the_parent():
    assert outline(save([span("c", 2, 1), span("b", 1, 5), span("a", 1, 5)])) == "a{ b{ c{ } } }"
    assert outline(save([span("a", 1, 5), span("b", 1, 5), span("c", 2, 1)])) == "a{ b{ c{ } } }"


def test_overlapping_spans_go_beside_their_thread():
    entries = [event("M", 0, "thread_name", args={"name": "w"}), event("B", 0, "a", cat="x")]
    entries += [event("B", 5, "b", args={"n": 7}), event("E", 8, "a", cat="y")]
    entries += [event("E", 10, "a"), event("E", 30, "b"), span("c", 8, 30, args={"n": 8})]
    path = save(entries)
    rows = pick(answer("report", path, "--by", "thread")["spans"], "name", "thread", "self_ns")
    assert sorted(rows) == [("a", "w", 10000), ("b", "w #2", 25000), ("c", "w #3", 30000)]
    assert totals(path, "--arg", "n=7") == {"b": 25000}
    assert facts(path) == {"skipped: ends with no begin": "1"}


def test_spans_that_end_out_of_turn_keep_their_arguments():
    entries = [event("B", i, f"s{i}", args={"n": i}) for i in range(50)]
    entries += [event("E", i + 3.5, f"s{i}") for i in range(50)]
    path = save(sorted(entries, key=lambda entry: entry["ts"]))
    rows = pick(wisp_json("report", path, "--by", "arg:n")["spans"], "name", "value", "total_ns")
    assert {(a, str(b), c) for a, b, c in rows} == {(f"s{i}", str(i), 3500) for i in range(50)}


def test_lanes_are_reused():
    path = save([span("a", i, 40) for i in range(500)])
    assert report(path) == [("a", 500, 500 * 40000, 500 * 40000)]
    assert len(wisp_json("info", path)["threads"]) == 40


def test_spans_with_no_end_last_until_the_last_event():
    path = save([event("B", 0, "a"), event("X", 1, "b"), span("c", 2, -1), span("d", 3, 4, pid=2)])
    assert totals(path) == {"a": 7000, "b": 6000, "c": 5000, "d": 4000}


def test_arguments_are_flattened_and_merged():
    nested = {"a": {"b": [1, {"c": -2.5}], "d": None, "e": True}, "f": "old", "g": 2**64 - 1}
    path = save([event("B", 0, "s", args=nested), event("E", 1, args={"f": "né\U0001f600"})])
    wisp("export", path, "-o", "out.json")
    (end,) = [e for e in json.loads(Path("out.json").read_text())["traceEvents"] if e["ph"] == "E"]
    flat = {"a.b[0]": 1, "a.b[1].c": -2.5, "a.e": "true", "f": "né\U0001f600", "g": 2**64 - 1}
    assert end["args"] == flat


def test_counters_have_a_name_for_each_series():
    entries = [event("C", 1, "heap", args={"used": 3, "free": "4.5"})]
    entries += [event("C", 2, "depth", args={"value": -1}), event("C", 3, "q", id=7, args={"n": 2})]
    assert pick(events(save(entries)), "name", "value") == [
        ("heap used", 3),
        ("heap free", 4.5),
        ("depth", -1),
        ("q 7 n", 2),
    ]


def test_async_spans_are_matched_by_category_id_and_name():
    local = {"id2": {"local": "0x1"}}
    entries = [event("e", 9, "a", id="0x10", pid=2, args={"n": 1}), event("b", 0, "a", id=16)]
    entries += [event("b", 1, "b", id=16), event("n", 2, "m", id=16), event("e", 20, id="16")]
    entries += [event("S", 0, "c", id="k", cat="x"), event("F", 1, "c", id="k", cat="y")]
    entries += [event("F", 4, "c", id="k", cat="x", tid=5)]
    entries += [event("b", 0, "d", **local), event("e", 1, "d", pid=2, **local)]
    path = save([*entries, event("e", 6, "d", **local)])
    assert totals(path) == {"a": 9000, "b": 19000, "c": 4000, "d": 6000}
    assert totals(path, "--arg", "n=1") == {"a": 9000}
    assert facts(path) == {"skipped: async ends with no begin": "2"}


def test_flows_make_the_critical_path():
    entries = [span("a", 0, 10), event("s", 0, "job", id=1), span("idle", 0, 3, tid=9)]
    entries += [span("b", 10, 10, tid=2), event("t", 12, "job", id=1, tid=2)]
    entries += [span("c", 20, 10, tid=3, bind_id="0x5", flow_out=True)]
    entries += [event("f", 20, "job", id=1, tid=3), span("d", 30, 5, bind_id=5, flow_in=True)]
    path = wisp_json("path", save(entries))
    assert [step["name"] for step in path["steps"]] == list("abcd") and path["length_ns"] == 35000


def test_names_and_orders_of_threads_and_processes():
    def label(what, pid, tid, **args):
        return {"ph": "M", "name": what, "pid": pid, "tid": tid, "args": args}

    entries = [span("s", 0, 1, pid=p, tid=t) for p, t in [("gpu", "queue"), ("7", "8"), (7, 2**63)]]
    entries += [label("process_name", 7, 0, name="app"), label("thread_name", 7, 8, name="io")]
    entries += [label("process_sort_index", 7, 0, sort_index=-1)]
    entries += [label("thread_sort_index", 7, 2**63, sort_index=-5)]
    info = wisp_json("info", save(entries))
    processes = pick(info["processes"], "command", "ending")
    assert processes == [("app", "not known"), ("gpu", "not known")]
    assert [row["thread"] for row in info["threads"]] == [f"thread {2**63}", "io", "queue"]
    files = pick(info["files"], "path", "bytes", "started", "host", "clock")
    assert files == [("t.json", os.path.getsize("t.json"), "", "", "unknown")]


def test_what_is_skipped_is_counted_and_named_even_after_packing():
    entries = [event(phase, 1, "x", id=1) for phase in "PPNvTE?f"] + [span("ok", 0, 1), 5]
    entries += [span("x", 1e30, 1), span("x", 1, -7), event("i", 1, "m", args={"a": 1})]
    entries += [event("b", 1)]
    path = save(entries, samples=[{"ts": 1}], systemTraceEvents="text")
    expected = {
        "samples": 3,
        "object events": 1,
        "memory dumps": 1,
        "async steps": 1,
        "ends with no begin": 1,
        "events with an unknown ph": 1,
        "flows with no start": 1,
        "async and flow events with no id": 1,
        "entries with no ph": 1,
        "events with no usable ts": 1,
        "spans with no usable dur": 1,
        "arguments of instants": 1,
        "system traces": 1,
    }
    said = wisp("pack", path, "-o", "p.wisp").stderr
    assert all(f"{kind} ({count})" in said for kind, count in expected.items())
    assert facts("p.wisp") == facts(path) == {f"skipped: {k}": str(n) for k, n in expected.items()}
    assert totals("p.wisp") == {"ok": 1000}


def test_a_cut_file_keeps_its_whole_events():
    text = json.dumps({"traceEvents": [span("a", 0, 1), span("b", 1, 1, args={"k": [1]})]})
    for size in range(text.index("}") + 1, len(text) - 2, 7):
        result = wisp("report", write(text[:size]), "--json")
        assert f"t.json: the file was cut short at byte {size}" in result.stderr
        assert pick(json.loads(result.stdout)["spans"], "name") == [("a",)]
    packed = gzip.compress(json.dumps([span(f"s{i}", i, 1) for i in range(900)]).encode(), 0)
    assert "cut short at byte" in facts(write(packed[: packed.index(b"s500")]))
    assert len(totals("t.json")) == 500


@pytest.mark.parametrize(
    "content, words",
    [
        (lambda: '[{"ph":"B","ts":1} {"ph":"E"}]', "t.json: broken JSON at byte 19:"),
        (lambda: "[" + '{"ph":"M"},' * 9000 + "?", "broken JSON at byte 99001:"),
        (lambda: '[{"ph":"B","args":[1,]}]', "broken JSON at byte 21:"),
        (lambda: LIST + LIST, f"broken JSON at byte {len(LIST)}:"),
        (lambda: "[" * 1_000_000, "nested more than 256 deep at byte 256"),
        (lambda: gzip.compress(b'["') + gzip.compress(b"a" * 2**20) * 999, "limit of 64 MiB"),
        (lambda: LIST.encode("utf-16"), "UTF-16"),
        (lambda: LIST.encode("utf-16-be"), "UTF-16"),
        (lambda: '[{"file": "a.c"}]', "not a trace"),
        (lambda: gzip.compress(LIST.encode())[:-8] + bytes(8), "gzip data is damaged"),
        (lambda: gzip.compress(b"words"), "not a Wisp trace, nor a trace or profile"),
        (lambda: "[" + '{"ph":"B","ts":0},' * 270_000, "limit of 262144"),
    ],
)
def test_a_bad_file_gets_its_cause(content, words):
    assert words in refusal("report", write(content()))


def test_the_temporary_file_has_no_name_and_its_faults_are_told():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))

    os.mkdir("scratch")
    assert "in scratch, " in refusal(
        "info", write(LIST), env={"TMPDIR": "scratch"}, preexec_fn=limit_files
    )
    assert os.listdir("scratch") == []
    assert "set TMPDIR" in refusal("info", "t.json", env={"TMPDIR": "missing"})


def test_many_names():
    path = save([span(f"name {i}", i, 1, pid=i % 3) for i in range(70_000)])
    assert totals(path, "--name", "name 69999") == {"name 69999": 1000}


def test_a_folder_opens_the_traces_under_it_with_few_descriptors():
    def limit_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    os.makedirs("build/deep/er")
    for i in range(1200):
        save([span("s", 0, 1)], f"build/deep/er/{i}.json", beginningOfTime=17 * 10**14 + 2 * i)
    for name, text in dict(a='[{"file": 1}]', b="[]", c="[ini]", d="", e='{"a": 1}').items():
        write(text, f"build/{name}.json")
    os.symlink("deep", "build/link")
    result = wisp("info", "build", "--json", preexec_fn=limit_files)
    info = json.loads(result.stdout)
    assert (result.stderr, info["spans"], info["duration_ns"]) == ("", 1200, 2399_000)
    write(LIST + "?", "build/broken.json")
    assert "build/broken.json: broken JSON" in refusal("info", "build/")


def arrows(path):
    """Each one's ends, in nanoseconds from the first event."""
    entries = [e for e in json.loads(Path(path).read_text())["traceEvents"] if e["ph"] != "M"]
    zero, ends = min(e["ts"] for e in entries), {}
    for e in entries:
        if e["ph"] in "sf":
            ends.setdefault(e["id"], []).append((e["tid"], round((e["ts"] - zero) * 1000)))
    return sorted(ends.values())


@pytest.mark.parametrize("seed", range(rounds(3, 50)))
def test_a_round_trip_gives_the_same_answers(seed):
    play(random_script(seed, 400)[0])
    wisp("export", "-o", "t.json")
    keys = "name", "count", "total_ns", "self_ns", "max_ns"
    assert sorted(report("t.json", keys=keys)) == sorted(report(keys=keys)) != []
    play(random_tasks(seed, 3, 12)[0])
    wisp("export", "-o", "t.json")
    wisp("export", "t.json", "-o", "again.json")
    assert arrows("again.json") == arrows("t.json") != []


def test_frames_come_back_as_frames():
    play(UNEVEN)
    wisp("export", "-o", "t.json")
    before, after = (wisp_json("frames", path)["frames"] for path in ("trace.wisp", "t.json"))
    assert pick(after, "index", "duration_ns") == pick(before, "index", "duration_ns") != []
    assert report("t.json") == report()
