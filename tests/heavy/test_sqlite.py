"""A real program, against uftrace on the same binary."""

from collections import Counter

from harness import ROOT, run, spans, wisp, wisp_json


def test_every_call_count_equals_that_of_uftrace_and_the_output_is_unchanged():
    run(ROOT / "bench/sqlite/build", "sqlite", "-O1", "-finstrument-functions", timeout=500)
    alone = run("./sqlite", 3000).stdout
    assert alone.endswith("\nok\n") and alone.count("\n") > 30
    assert wisp("record", "./sqlite", 3000).stdout == alone
    assert run("uftrace", "record", "--no-libcall", "--no-event", "./sqlite", 3000).stdout == alone

    theirs = Counter()
    for line in run("uftrace", "report", "--no-pager", "-f", "call").stdout.splitlines()[2:]:
        count, name = line.split()
        theirs[name] += int(count)
    ours = spans()
    assert len(ours) > 1000
    assert {name: row["count"] for name, row in ours.items()} == theirs
    assert all(row["total_ns"] <= ours["main"]["total_ns"] for row in ours.values())

    source = (ROOT / "node_modules/better-sqlite3/deps/sqlite3/sqlite3.c").read_text().split("\n")
    for name, row in ours.items():
        assert not row["file"].endswith("sqlite3.c") or name in source[row["line"] - 1]

    # The graph, too: who calls a function that is called from everywhere.
    edges, stack = Counter(), []
    for line in run(
        "uftrace", "replay", "--no-pager", "-f", "none", "-C", "sqlite3VdbeAddOp3"
    ).stdout.splitlines():
        depth, name = (len(line) - len(line.lstrip())) // 2, line.strip().split("(")[0]
        if "(" in line:
            stack[depth:] = [name]
            edges[stack[depth - 1]] += name == "sqlite3VdbeAddOp3"
    callers = wisp_json("callers", "sqlite3VdbeAddOp3")["callers"]
    assert len(callers) > 20 and {row["name"]: row["count"] for row in callers} == +edges
