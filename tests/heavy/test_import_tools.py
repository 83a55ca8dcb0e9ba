"""Files that real tools write give the totals that plain Python, uftrace or Perfetto find."""

import json
import os
import shutil
from collections import Counter, defaultdict
from decimal import Decimal
from pathlib import Path

from chrome_json import answer, facts, write
from harness import BUILD, ROOT, pick, run, wisp


def events_in(path):
    whole = json.loads(Path(path).read_text(), parse_float=Decimal)
    return whole if isinstance(whole, list) else whole["traceEvents"]


def spans_in(path):
    """Each finished span's first event, start and end."""
    stacks = defaultdict(list)
    for e in sorted((e for e in events_in(path) if e["ph"] in "XBEbe"), key=lambda e: e["ts"]):
        key = e.get("tid") if e["ph"] in "BE" else (e.get("cat"), e.get("id"), e.get("name"))
        if e["ph"] == "X":
            yield e, e["ts"], e["ts"] + e["dur"]
        elif e["ph"] in "Bb":
            stacks[key].append(e)
        elif stacks[key]:
            begin = stacks[key].pop()
            yield begin, begin["ts"], e["ts"]


def expected(paths, key=lambda e: e["name"]):
    """Count and total by key. A span inside another with its key adds no time."""
    counts, totals = Counter(), Counter()
    for path in paths:
        reached = {}
        for e, start, end in sorted(spans_in(path), key=lambda span: (span[1], -span[2])):
            place = key(e), e.get("tid"), e.get("id")
            counts[key(e)] += 1
            totals[key(e)] += max(0, end - max(start, reached.get(place, start))) * 1000
            reached[place] = max(end, reached.get(place, end))
    return {name: (counts[name], totals[name]) for name in counts}


def found(*arguments, key="name"):
    rows = answer("report", *arguments)["spans"]
    return {row[key]: (row["count"], row["total_ns"]) for row in rows}


def test_a_build_folder_of_clang_gives_the_costliest_headers_and_templates():
    os.makedirs("build/sub")
    write("template <int n> struct fib { enum { v = fib<n - 1>::v + n }; };\n", "fib.h")
    write('#include "fib.h"\ntemplate <> struct fib<0> { enum { v = 0 }; };\n', "all.h")
    write('#include "all.h"\nint f() { return fib<30>::v; }\n', "a.cpp")
    write('[{"directory": ".", "file": "a.cpp"}]', "build/compile_commands.json")
    for out in "build/a.o", "build/sub/b.o":
        run("clang++", "-c", "-ftime-trace", "-ftime-trace-granularity=0", "a.cpp", "-o", out)
    paths = ["build/a.json", "build/sub/b.json"]
    assert found("build") == {k: v for k, v in expected(paths).items() if "Total " not in k}
    assert "Clang's own totals" in wisp("report", "build").stderr
    by_detail = expected(paths, lambda e: (e["name"], e.get("args", {}).get("detail")))
    for name, wanted in ("Source", "./fib.h"), ("InstantiateClass", "fib<30>"):
        rows = found("build/", "--name", name, "--by", "arg:detail", key="value")
        assert rows == {key[1]: row for key, row in by_detail.items() if key[0] == name}
        assert rows[wanted][0] == 2


def test_uftrace_reports_the_same_calls():
    write("int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }\n", "f.c")
    write("int f(int); int main(void) { return f(15) != 610; }\n", "main.c")
    run("cc", "-pg", "f.c", "main.c", "-o", "fib")
    run("uftrace", "record", "--no-libcall", "--no-event", "./fib")
    rows = found(write(run("uftrace", "dump", "--chrome").stdout))
    lines = run("uftrace", "report", "--no-pager", "-f", "call").stdout.splitlines()[2:]
    assert {name: row[0] for name, row in rows.items()} == {
        name: int(count) for count, name in map(str.split, lines)
    }
    assert rows == expected(["t.json"]) and rows["f"][0] == 1973


def test_cmake():
    lines = ["cmake_minimum_required(VERSION 3.18)", "project(p NONE)", "function(greet)"]
    lines += ['set(a "é")', "endfunction()", "greet()", "greet()"]
    write("\n".join(lines), "CMakeLists.txt")
    run("cmake", "-B", "out", "--profiling-format=google-trace", "--profiling-output=t.json")
    assert found("t.json") == expected(["t.json"]) and found("t.json")["greet"][0] == 2
    assert facts("t.json") == {}


def test_node():
    script = "console.time('a'); setTimeout(() => console.timeEnd('a'), 5); fs.statSync('.')"
    run("node", "--trace-event-categories", "node.console,node.fs.sync,v8", "-e", script)
    rows = found("node_trace.1.log")
    assert rows == expected(["node_trace.1.log"]) and {"time::a", "fs.sync.stat"} <= set(rows)


def test_chromium_reads_as_in_perfetto():
    chromium = shutil.which("chromium")
    assert chromium, "chromium is not on PATH"
    script = "document.write('<p>a'); document.body.offsetTop; performance.measure('mine'); 0"
    categories = ["blink.user_timing", "devtools.timeline", "toplevel", "toplevel.flow"]
    steps = [{"profile": categories, "run": script, "profiled": True, "as": "events"}]
    seen = run("node", ROOT / "tests/tools/browse.js", chromium, json.dumps(steps)).stdout
    write(json.dumps({"traceEvents": json.loads(seen)["events"]}))
    query = "select name, count(*), max(dur) from slice group by 1 having min(dur) > 0"
    tool = ROOT / "tests/tools/perfetto-query.js", BUILD / "tools/perfetto"
    theirs = set(map(tuple, json.loads(run("node", *tool, "t.json", query).stdout)))
    ours = pick(answer("report", "t.json")["spans"], "name", "count", "max_ns")
    assert theirs <= set(ours) and {"mine", "Layout"} <= {row[0] for row in theirs}
