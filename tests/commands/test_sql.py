"""wisp sql, against models and the other commands."""

import re
from collections import Counter
from pathlib import Path

import pytest
import spec_reader as spec
from harness import ROOT, csv_rows, events, pick, report, wisp, wisp_json
from heaps import example, heap, record, write_heap
from probed import Trace, of_every_kind
from scripted import in_turn, play, random_script, word


def sql(query, *arguments):
    return [tuple(row.values()) for row in wisp_json("sql", query, *arguments)["rows"]]


def test_spans_and_their_details_match_the_model():
    lines, model = random_script(1, 3000)
    play(lines)

    def place(span):
        return (span["name"], span["start"], span["end"]) if span else (None,) * 3

    def depth(span):
        return 1 + depth(span["parent"]) if span["parent"] else 0

    found = sql(
        """SELECT s.name, s.start_ns, s.end_ns, p.name, p.start_ns, p.end_ns, s.depth, t.name,
                  a.value, coalesce(w.amount, 0)
           FROM spans s LEFT JOIN spans p ON p.id = s.parent_id JOIN threads t ON t.id = s.thread_id
           LEFT JOIN args a ON a.span_id = s.id LEFT JOIN work w ON w.span_id = s.id"""
    )
    assert Counter(found) == Counter(
        (*place(s), *place(s["parent"]), depth(s), s["thread"], s["n"], s["work"]) for s in model
    )
    assert sql(
        "SELECT count(*) FROM notes JOIN spans ON id = span_id"
        " WHERE time_ns BETWEEN start_ns AND end_ns"
    ) == [(sum(" note " in line for line in lines),)]


@pytest.mark.parametrize(
    "filters", ["", "--thread t1", "--name a --arg n>0", "--from 3ms --until 9ms"]
)
def test_filters_give_the_reports_totals_and_change_no_id(filters):
    play(random_script(2, 3000)[0])
    found = sql("SELECT name, count(*), sum(self_ns) FROM spans GROUP BY 1", *filters.split())
    assert found and found == sorted(report(*filters.split(), keys=("name", "count", "self_ns")))
    ids = "SELECT id, parent_id, depth, name, thread FROM spans"
    assert set(sql(ids, *filters.split())) <= set(sql(ids))


def test_constraints_choose_the_rows_that_a_plain_scan_does():
    """A plus before a column hides it from the planner."""
    play(random_script(3, 1000)[0])
    for condition in (
        "@name = 'a' AND @thread = 't1'",
        "@name = 'A' COLLATE NOCASE",
        "@end_ns <= 2000000 AND @end_ns > 90000",
        "@end_ns < 2000000.5",
        "@id IN (3, 50, 7)",
        "@parent_id IS NULL",
        "@id = 9 OR @parent_id = 9 OR @start_ns = 0 OR @id = 10",
        "@depth = (SELECT max(depth) FROM spans b WHERE b.name = a.name AND b.id < 50)",
    ):
        query = f"SELECT * FROM spans a WHERE {condition} ORDER BY id"
        assert sql(query.replace("@", "")) == sql(query.replace("@", "+")) != [], condition


def test_joins_are_not_quadratic():
    """Comparing every pair would outlast the time limit."""
    count = 40_000
    play([f"{n} {verb}" for n in range(count) for verb in ("begin a", f"int n {n}", "end")])
    for query in (
        "spans a JOIN spans b ON b.id = a.id AND a.name = 'a' AND b.name = 'a'",
        "spans a JOIN spans b USING (thread) WHERE b.start_ns BETWEEN a.start_ns AND a.end_ns",
        "args a JOIN args b ON a.value = b.value JOIN spans ON id = b.span_id",
        "spans a WHERE NOT EXISTS (SELECT 1 FROM spans b WHERE b.parent_id = a.id)",
    ):
        assert sql(f"SELECT count(*) FROM {query}") == [(count,)]


def test_spans_with_their_own_times_fibers_and_waits():
    play(
        "0 begin a;1 switch 7;2 begin b;3 await w 1;5 end;6 switch 0;8 switch 7;9 end;9 switch 0;"
        "20 at inner gpu 4 6;20 at outer gpu 2 9;20 at across gpu 5 12;21 end"
    )
    for filters in (), ("--from", "5ns", "--until", "8ns"):
        assert sql("SELECT name, duration_ns, self_ns FROM spans ORDER BY 1", *filters) == sorted(
            report(*filters, keys=("name", "total_ns", "self_ns"))
        )
    parents = dict(sql("SELECT a.name, b.name FROM spans a JOIN spans b ON b.id = a.parent_id"))
    assert parents == {"w": "b", "inner": "outer"}
    ends = sql("SELECT end_ns FROM spans")
    assert ends == sorted(ends)


def test_a_limit_or_a_bound_reads_no_further():
    """Damage is found only where the file is read."""
    play(list(in_turn("a", [10] * 100_000)))
    data = bytearray(Path("trace.wisp").read_bytes())
    data[len(data) * 3 // 4] ^= 0x55
    Path("trace.wisp").write_bytes(data)
    assert sql("SELECT id FROM spans LIMIT 2") == [(1,), (2,)]
    assert sql("SELECT count(*) FROM spans WHERE end_ns <= 50") == [(5,)]
    assert "damaged" in wisp("sql", "SELECT count(*) FROM spans").stderr


def test_marks_counters_frames_and_flows():
    play(
        "0 frame;1 begin make;2 mark here;3 send q 7;4 count n -5;5 end;10 frame;11 item 3;"
        "12 receive q 7;13 gauge n 1.5;14 read lost 1;15 end;40 frame"
    )
    assert sql("SELECT name, span_id, time_ns FROM marks") == [("here", 1, 2)]
    assert sql("SELECT time_ns, value FROM counters WHERE name = 'n'") == [(4, -5), (13, 1.5)]
    assert sql("SELECT text FROM spans WHERE id = 2") == [("item 3",)]
    for filters in (), ("--from", "5ns"):
        assert sql("SELECT number, start_ns, duration_ns FROM frames", *filters) == pick(
            wisp_json("frames", *filters)["frames"], "index", "start_ns", "duration_ns"
        )
    arrows = "SELECT name, kind, from_span_id, from_ns, to_span_id, to_ns FROM flows"
    assert sql(arrows) == [("q", "send", 1, 5, 2, 11), ("lost", "write", None, None, 2, 14)]
    assert sql(arrows, "--name", "make") == [("q", "send", 1, 5, 2, 11)]


def test_what_probes_and_the_kernel_give():
    Path("trace.wisp").write_bytes(of_every_kind())
    assert sql("SELECT time_ns, function, span FROM samples WHERE time_ns != 37") == [
        (30, "peek", "a"),
        (35, "memcpy", "a"),
        (120, "work", "on a fiber"),
    ]
    assert sql(
        "SELECT s.function, s.line FROM samples JOIN stacks s USING (stack_id)"
        " WHERE time_ns = 30 ORDER BY depth"
    ) == [("peek", 2), ("parse", 10), ("main", 4)]
    assert sql("SELECT count(*) FROM samples", "--name", "parse") == [(2,)]
    assert sql("SELECT function, size, address, freed_ns FROM allocations") == [
        ("main", 4096, 0xBEEF, None)  # Its free was undone.
    ]
    switches = [e for e in events() if e["kind"].endswith("_core")]
    assert sql("SELECT time_ns, core, state FROM switches") == [
        (e["time_ns"], e["core"], e["why"] or "running") for e in switches
    ]
    assert sql("SELECT name, count(*), sum(self_ns) FROM spans GROUP BY 1") == sorted(
        report("--spans", keys=("name", "count", "self_ns"))
    )
    assert sql("SELECT name, from_ns, to_ns FROM flows LIMIT 1") == [("mutex", 80, 90)]


def test_allocations_agree_with_wisp_heap():
    query = "SELECT count(*), sum(size), sum(size * (freed_ns IS NULL)) FROM allocations"
    keys = "allocations", "allocated_bytes", "leaked_bytes"
    record(example("leak_threads"))
    assert sql(query) == pick([heap("--all")], *keys)
    write_heap([(1, 64, 5, "load"), (2, 64), (3, 64, 7, "draw"), (4, 64), (5, 96, 9, "draw")])
    assert sql(query, "--name", "draw") == pick([heap("--name", "draw")], *keys) == [(2, 16, 9)]


def test_the_questions_in_the_manual():
    play(
        "0 frame;0 begin load;1 begin read;1 int size 8192;2 send q 1;5 end;9 end;10 frame;"
        "12 begin use;12 receive q 1;14 end;15 frame"
    )
    trace = Trace()
    trace.event(1, 1, spec.ALLOC, trace.site("pool"), 64, 32, trace.stack("main:1 load:2"))
    Path("heap.wisp").write_bytes(trace.to_bytes())
    page = (ROOT / "docs/analysis/sql.md").read_text()
    *queries, last = re.findall("```sql\n(.*?)```", page, re.DOTALL)
    assert [sql(query) for query in queries] == [
        [("load", 9, 9), ("read", 4, 4), ("use", 2, 2)],
        [("load", "read", 8192, 4)],
        [("load", 5), ("read", 4)],
        [("q", 1, 7)],
    ]
    assert sql(last, "heap.wisp") == [("load", 32)]


def test_any_column_and_value_stays_whole():
    play(["0 begin " + word(b'="\x1b[2J'), "1 end"])
    query = """SELECT name, name, x'00ff' AS "=a"",\nb", NULL AS nil, hex(zeroblob(9999)) AS long
               FROM spans"""
    name, long = '="\x1b[2J', "0" * 19998
    assert wisp_json("sql", query)["rows"] == [
        {"name": name, "name_2": name, '=a",\nb': "00FF", "nil": None, "long": long}
    ]
    (row,) = csv_rows("sql", query)
    assert (row["name_2"], row["'=a\",\nb"], row["long"]) == ("'=\"\\x1b[2J", "00FF", long)
    text = wisp("sql", query).stdout
    assert "\x1b" not in text and "nil" in text and len(text.splitlines()) == 2
    assert sql("SELECT " + ",".join(map(str, range(100)))) == [tuple(range(100))]


def test_statements_from_a_file_or_stdin():
    play("0 begin a;5 end", "a.wisp")
    text = "\ufeff-- Two.\r\nCREATE VIEW v AS SELECT id FROM spans;\r\nSELECT * FROM v; SELECT 2 n"
    Path("q.sql").write_bytes(text.encode())
    answer = wisp_json("sql", "--file", "q.sql", "a.wisp")
    assert (answer["rows"], answer["rows_2"]) == ([{"id": 1}], [{"n": 2}])
    for dash in (), ("-",):
        assert wisp("sql", *dash, "a.wisp", input=text).stdout.split() == ["id", "1", "n", "2"]
    assert wisp("sql", input="").stdout == wisp("sql", "--tables").stdout
    for table in wisp_json("sql", "--tables")["tables"]:
        header = wisp("sql", f"SELECT * FROM {table['name']}", "a.wisp", "--csv").stdout
        assert header.splitlines()[0] == table["columns"].replace(" ", "")


@pytest.mark.parametrize(
    "query, message",
    [
        ("SELECT 1;\nSELEC 2", "syntax error (line 2)"),
        ("SELECT nope FROM spans", "no such column: nope"),
        ("DELETE FROM spans", "may not be modified"),
        ("ATTACH 'other.db' AS other", "are off"),
        ("VACUUM INTO 'other.db'", "are off"),
        ("SELECT load_extension('./none')", "not authorized"),
        ("SELECT percentile(id, 101) FROM spans", "from 0 to 100"),
        ("SELECT " + "1," * 100 + "1", "limit is 100"),
        ("SELECT 1; SELECT 2", "CSV holds one"),
        ("q.sql", "--file"),
    ],
)
def test_errors(query, message):
    play("0 begin a;5 end")
    assert message in wisp("sql", query, "--csv", status=2).stderr
    assert not Path("other.db").exists()
