"""The work that `wisp sql` takes over from SQLite, or skips, never changes an answer."""

from pathlib import Path

from harness import wisp, wisp_json
from probed import of_every_kind
from scripted import in_turn, play, random_script


def sql(query, *arguments):
    return [tuple(row.values()) for row in wisp_json("sql", query, *arguments)["rows"]]


def sorts(query):
    return any("TEMP B-TREE FOR GROUP BY" in row[-1] for row in sql("EXPLAIN QUERY PLAN " + query))


def check_grouping(query, *filters):
    """A plus before a column leaves the grouping to SQLite."""
    ours, theirs = query.replace("@", ""), query.replace("@", "+")
    assert sorts(theirs) and not sorts(ours), query
    assert sql(ours, *filters) == sql(theirs, *filters) != [], query


def test_groups_and_their_rows_come_in_sqlites_order():
    play(random_script(4, 3000)[0])
    for query in (
        "SELECT name, count(*), sum(duration_ns), group_concat(id) FROM spans GROUP BY @name",
        "SELECT name, max(self_ns), text, rowid FROM spans GROUP BY @name ORDER BY name",
        "SELECT remark, depth, group_concat(text) FROM spans GROUP BY @remark, @depth, @thread",
        "SELECT count(*) FROM spans WHERE depth > 3 AND end_ns < 9000000 GROUP BY @thread_id",
        "SELECT key, group_concat(value) FROM args GROUP BY @key",
        "SELECT s.name, count(p.id) FROM spans s LEFT JOIN spans p ON p.id = s.parent_id"
        " GROUP BY @s.name",
        "SELECT (SELECT group_concat(n) FROM (SELECT name || count(*) n FROM spans b"
        " WHERE b.depth = a.depth GROUP BY @name)) FROM spans a WHERE id < 9",
    ):
        check_grouping(query)
        check_grouping(query, "--from", "2ms", "--until", "8ms")
    for query in (
        "SELECT name, count(*) FROM spans GROUP BY @name ORDER BY name DESC",
        "SELECT name, count(*) FROM spans WHERE depth IN (9, 2, 5) GROUP BY @name",
        "SELECT name, count(*) FROM spans WHERE id = 9 OR parent_id = 7 GROUP BY @name",
        "SELECT b.name, count(*) FROM threads a CROSS JOIN spans b GROUP BY @b.name",
    ):
        assert sql(query.replace("@", "")) == sql(query.replace("@", "+")) != [], query


def test_a_collation_is_left_to_sqlite():
    play("0 begin a;1 end;1 begin B;2 end;2 begin A;3 end")
    assert sql("SELECT count(*) FROM spans GROUP BY name COLLATE NOCASE") == [(2,), (1,)]


def test_groups_that_outgrow_memory():
    """Most groups have a row in each of two runs. One is larger than a run's buffer."""
    verbs = [verb for n in range(100_000) for verb in (f"item {n % 50_000}", "end")]
    verbs[::40] = ["begin large"] * len(verbs[::40])
    play([f"{time} {verb}" for time, verb in enumerate(verbs)])
    query = "SELECT text, group_concat(id), max(start_ns + end_ns), name FROM spans GROUP BY @text"
    check_grouping(query)
    failed = wisp("sql", query.replace("@", ""), env={"TMPDIR": "missing"}, status=2)
    assert "cannot make a temporary file in missing" in failed.stderr and not failed.stdout


def test_each_column_alone_is_as_it_is_among_all():
    Path("trace.wisp").write_bytes(of_every_kind())
    whole = wisp_json("sql", "SELECT * FROM spans")["rows"]
    for key in whole[0]:
        assert sql(f"SELECT {key} FROM spans") == [(row[key],) for row in whole]


def test_an_empty_table_reads_no_chunk_and_a_bound_reads_no_further():
    play(["0 mark first", *in_turn("a", [10] * 100_000)])
    data = bytearray(Path("trace.wisp").read_bytes())
    data[len(data) * 3 // 4] ^= 0x55
    Path("trace.wisp").write_bytes(data)
    assert "damaged" in wisp("sql", "SELECT * FROM marks").stderr
    assert not wisp("sql", "SELECT * FROM counters").stderr
    assert sql("SELECT count(*) FROM counters WHERE time_ns < 50") == [(0,)]
    assert sql("SELECT name FROM marks WHERE time_ns < 50") == [("first",)]
    assert sql("SELECT * FROM switches") == []
