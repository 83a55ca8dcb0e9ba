"""DuckDB and Spark find in an export what `wisp sql` finds in the traces."""

import json
import os
import random
import re
from pathlib import Path

import pytest
import spec_reader as spec
from harness import BUILD, ROOT, WISP, refusal, run, wisp, wisp_json
from probed import of_every_kind
from scripted import in_turn, play, random_script

TIMES = "start_ns", "end_ns", "time_ns", "freed_ns", "from_ns", "to_ns"
GUIDE = (ROOT / "docs/analysis/fleet.md").read_text()
QUESTIONS = re.findall(r"```sql\n((?:SELECT|WITH).*?);\n```", GUIDE, re.S)
DETAILS = (
    "0 thread;0 name é%ff;1 begin a;1 int n -5;1 float x 0.5;1 str s t%22;1 work flop 7;2 note hi;"
    "2 mark m;3 write w 1;3 gauge g 1.5;4 end;4 leave;5 frame;6 begin b;6 read w 1;7 read none 2;"
    "9 end;9 frame"
).split(";")


def duckdb(query):
    views = re.search(r"```sql\n(CREATE VIEW.*?)```", GUIDE, re.S)[1]
    run(BUILD / "tools/duckdb/bin/duckdb", "-c", f"{views} COPY ({query}) TO 'rows.json' (ARRAY)")
    return json.loads(Path("rows.json").read_text())


def table(name, more=""):
    return duckdb(f"SELECT * FROM read_parquet('fleet/{name}/*/*.parquet') {more}")


def move_to(path, host, wall_ns=None):
    """Makes it a trace of another host."""
    data = bytearray(Path(path).read_bytes())
    data[64:124] = host.encode().ljust(60, b"\0")
    data[56:64] = wall_ns.to_bytes(8, "little") if wall_ns else data[56:64]
    data[124:128] = spec.checksum(data[:124]).to_bytes(4, "little")
    Path(path).write_bytes(data)


def assert_same_tables(path, zero, more=""):
    for name in [row["name"] for row in wisp_json("sql", "--tables")["tables"]]:
        expected, found = wisp_json("sql", f"select * from {name}", path)["rows"], table(name, more)
        for row in expected:
            row.update({key: row[key] + zero for key in TIMES if row.get(key) is not None})
            if name == "args":
                is_text = isinstance(row["value"], str)
                row.update(number=None if is_text else row["value"], value=str(row["value"]))
        assert [{key: row[key] for key in expected[0]} for row in found] == expected, name


@pytest.mark.parametrize("kind", ["details", "probes", "many pages"])
def test_every_table_has_the_rows_of_sql(kind):
    if kind == "probes":
        Path("trace.wisp").write_bytes(of_every_kind())
    else:
        play(DETAILS if kind == "details" else random_script(4, 30_000)[0])
    move_to("trace.wisp", "a/b=c", 1_800_000_000 * 10**9)
    wisp("export", "--to", "parquet", "-o", "fleet")
    assert_same_tables("trace.wisp", 1_800_000_000 * 10**9)
    assert {row["host"] for row in table("threads")} == {"a/b=c"}


def test_many_groups_of_rows_with_texts_that_never_repeat():
    dice = random.Random(1)
    ends = sorted(dice.randrange(2**50) for _ in range(1_200_000))
    play([f"{start} item {i}\n{end} end" for i, (start, end) in enumerate(zip([0, *ends], ends))])
    run("/usr/bin/time", "-f", "%M", "-o", "peak", WISP, "export", "--to", "parquet", "-o", "fleet")
    query = "select count(distinct text) texts, max(duration_ns) longest, max(id) id from spans"
    assert duckdb(query) == wisp_json("sql", query)["rows"]
    assert duckdb("select text from spans where id = 1100000") == [{"text": "item 1099999"}]
    assert int(Path("peak").read_text()) < 128 * 1024


def test_more_traces_add_and_the_same_one_replaces():
    for name in "ab":
        play(list(in_turn(name, [5, 7])), f"{name}.wisp")
    Path("c.json").write_text('[{"ph":"X","name":"c","ts":0,"dur":1}]')
    wisp("pack", "a.wisp", "-o", "packed.wisp")
    for paths in ["a.wisp"], ["b.wisp", "a.wisp", "c.json"], ["packed.wisp"], ["c.json"]:
        wisp("export", *paths, "--to", "parquet", "-o", "fleet/")
    rows = duckdb(
        "select name, count(*) n, count(distinct trace) traces from spans group by 1 order by 1"
    )
    assert [tuple(row.values()) for row in rows] == [("a", 2, 1), ("b", 2, 1), ("c", 1, 1)]
    (path,) = Path("fleet/spans/host=unknown").iterdir()
    path.write_text("someone else's")
    refusal("export", "c.json", "--to", "parquet", "-o", "fleet")
    assert path.read_text() == "someone else's"


def test_an_arrow_between_hosts_joins_their_spans_on_one_clock():
    play(
        "0 begin idle;5 end;1000 begin ask;1000 post q 1;1100 end;"
        "9000 begin take;9000 fetch r 1;9100 end",
        "a.wisp",
    )
    play("4000 begin serve;4000 fetch q 1;6000 post r 1;6100 end", "b.wisp")
    move_to("a.wisp", "a", 10**18)
    move_to("b.wisp", "b", 10**18 - 5 * 10**9)
    wisp("export", "a.wisp", "b.wisp", "--to", "parquet", "-o", "fleet")
    rows = duckdb(
        "select a.name a, b.name b, b.host, f.from_ns between a.start_ns and a.end_ns"
        " and f.to_ns between b.start_ns and b.end_ns"
        " and f.to_ns - f.from_ns between 0 and 9000 fits"
        " from 'fleet/flows/*/*.parquet' f join spans a on (a.trace, a.id, a.thread_id)"
        " = (f.from_trace, f.from_span_id, f.from_thread_id)"
        " join spans b on (b.trace, b.id) = (f.trace, f.to_span_id) order by 1"
    )
    assert [tuple(row.values()) for row in rows] == [
        ("ask", "serve", "b", True),
        ("serve", "take", "a", True),
    ]


def record_fleet():
    """Returns the answers to the guide's questions, from `wisp sql`."""
    dice, p99, means = random.Random(2), [], {}
    for host, slowness in ("web1", 1), ("web2", 3), ("web3", 2):
        paths = []
        for build, parsing in ("41", 100), ("42", 150):
            lines = [f"0 info build {build}", *DETAILS]
            lines += in_turn("parse", [slowness * dice.randrange(parsing) for _ in range(5000)], 10)
            lines += in_turn(
                "request", [slowness * dice.randrange(900) for _ in range(5000)], 10**7
            )
            paths.append(f"{host}-{build}.wisp")
            play(lines, paths[-1])
            move_to(paths[-1], host)
        wisp("export", *paths, "--to", "parquet", "-o", "fleet")
        rows = wisp_json(
            "sql", "select name, percentile(duration_ns, 99) p from spans group by 1", *paths
        )["rows"]
        p99 += [(row["name"], host, row["p"]) for row in rows]
        means[host] = wisp_json(
            "sql", "select avg(duration_ns) m from spans where name = 'request'", *paths
        )["rows"][0]["m"]
    query = "select name, avg(duration_ns) m from spans group by 1 order by 1"
    old, new = (
        wisp_json("sql", query, *Path().glob(f"*-{build}.wisp"))["rows"] for build in (41, 42)
    )
    changes = [(a["name"], a["m"], b["m"]) for a, b in zip(old, new) if b["m"] > 1.1 * a["m"]]
    assert [change[0] for change in changes] == ["parse"] and max(means, key=means.get) == "web2"
    return sorted(p99), [("web2", means["web2"])], changes


def assert_answers(found, expected):
    assert len(found) == len(expected) == 3
    for rows, wanted in zip(found, expected):
        assert sorted(map(tuple, rows)) == [pytest.approx(row) for row in wanted]


def test_the_guides_questions_in_duckdb():
    expected = record_fleet()
    assert_answers([[row.values() for row in duckdb(query)] for query in QUESTIONS], expected)


def test_the_guides_questions_in_spark():
    expected = record_fleet()
    home = BUILD / "tools/spark/pyspark"
    tables = [row["name"] for row in wisp_json("sql", "--tables")["tables"]]
    Path("ask.py").write_text(
        re.search(r"```python\n(.*?)```", GUIDE, re.S)[1]
        + f"import json\nrows = [spark.sql(query).collect() for query in {QUESTIONS!r}]\n"
        + f"sizes = [len(spark.read.parquet('fleet/' + name).collect()) for name in {tables!r}]\n"
        + "json.dump([rows, sizes], open('answers.json', 'w'))\n"
    )
    settings = (
        "spark.ui.enabled=false",
        "spark.sql.shuffle.partitions=2",
        "spark.driver.host=127.0.0.1",
    )
    options = [word for setting in settings for word in ("--conf", setting)]
    env = {"SPARK_HOME": str(home), "SPARK_LOCAL_IP": "127.0.0.1", "SPARK_LOCAL_DIRS": os.getcwd()}
    run(
        "bash",
        home / "bin/spark-submit",
        "--master",
        "local[2]",
        *options,
        "ask.py",
        env=env,
        timeout=400,
    )
    rows, sizes = json.loads(Path("answers.json").read_text())
    assert_answers(rows, expected)
    assert sizes == [len(table(name)) for name in tables]
