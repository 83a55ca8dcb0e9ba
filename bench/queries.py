"""What a narrow question costs beside a whole report, the memory that must stay flat, and the
cost of compiling the recorder.

QUERY_SPANS=200000 makes every trace smaller in proportion."""

import json
import os
import subprocess
import sys
from typing import Any

from run import BUILD, RECORDING, RUNS, WISP, clear, expect_spans, measure, show

SPANS = int(os.environ.get("QUERY_SPANS", "20000000"))
FEW = range(min(RUNS, 3))
MB = 1e6


def record(shape: str, count: int) -> None:
    clear()
    measure(BUILD / "bench" / "shapes", shape, count, "trace.wisp")


def answer(*command: str) -> Any:
    return json.loads(subprocess.check_output([WISP, *command, "--json"]))


def expect(what: str, found: object, wanted: object) -> None:
    """A fast answer counts only if it is right."""
    if found != wanted:
        sys.exit(f"expected {wanted} as {what}, but found {found}")


def show_ratio(figure: str, command: list[str], whole: str, goal: float) -> None:
    ratios = [measure(WISP, *command).cpu_ns / measure(WISP, whole).cpu_ns for _ in FEW]
    show(figure, ratios, f"x {whole}", goal)


def one_millisecond(figure: str, around: str) -> None:
    middle = answer("report")["duration_ns"] // 2
    command = ["report", f"--from={middle}ns", f"--until={middle + 10**6}ns"]
    totals = {row["name"]: row["total_ns"] for row in answer(*command)["spans"]}
    expect(f"the total of {around}", totals.get(around), 10**6)
    show_ratio(figure, command, "report", 0.05)


def narrow_questions() -> None:
    by_name = "SELECT name, count(*) AS count, sum(self_ns) FROM spans GROUP BY name"
    record("scopes", SPANS)
    expect_spans(SPANS + 2)
    print(f"{SPANS:,} empty spans, in one that is named by its text")
    one_millisecond("  Report of 1 ms", "outer")
    show_ratio("  tree --arg", ["tree", "--arg", "size"], "tree", 1.5)
    expect("SQL's count", sum(row["count"] for row in answer("sql", by_name)["rows"]), SPANS + 2)
    show_ratio("  SQL, GROUP BY name", ["sql", by_name], "report", 15)
    show_ratio("  SQL, an empty table", ["sql", "SELECT count(*) FROM counters"], "report", 0.05)

    record("spans", SPANS // 2)
    print(f"{SPANS:,} spans, half of them with an argument")
    one_millisecond("  Report of 1 ms", "main")
    command = ["tree", "--arg", f"size>={SPANS // 4}"]
    expect("the tree's counts", [row["count"] for row in answer(*command)["tree"]], [SPANS // 4])
    show_ratio("  tree --arg", command, "tree", 1.5)


def export_memory(things: str, shape: str, count: int, spans_each: int) -> None:
    def peaks(size: int) -> dict[str, float]:
        record(shape, size)
        expect_spans(size * spans_each + 1)
        return {
            name: measure(WISP, "export", "--to", name, "-o", os.devnull).peak_bytes / MB
            for name in ("chrome", "perfetto")
        }

    small, large = peaks(count // 10), peaks(count)
    for name, peak in large.items():
        show(f"{count:,} {things} to {name}", [peak], "MB", 128)
        show("  Beside a tenth as many", [peak / small[name]], "x", 1.5)


def path_memory() -> None:
    """One run gives both the answer and the figure, since it is slow."""
    tasks = SPANS // 2
    clear()
    measure(BUILD / "bench" / "tasks", tasks, env=RECORDING)
    run = measure("sh", "-c", '"$@" > path.json', "sh", WISP, "path", "--json", "--top", 1)
    with open("path.json") as file:
        expect("the path's steps", json.load(file)["names"][0]["steps"], tasks)
    show(f"Path of {tasks:,} tasks", [run.peak_bytes / MB], "MB", 400)


def compile_recorder(*flags: str) -> tuple[float, float]:
    """Gives the kilobytes of code and the seconds of CPU time."""
    with open("recorder.c", "w") as file:
        file.write('#define WISP_IMPLEMENTATION\n#include "wisp.h"\n')
    run = measure("cc", "-O2", "-I", BUILD, *flags, "-c", "recorder.c")
    sizes = subprocess.check_output(["size", "recorder.o"], text=True).splitlines()[1]
    return int(sizes.split()[0]) / 1000, run.cpu_ns / 1e9


def header() -> None:
    size, seconds = compile_recorder()
    show("The header's implementation at -O2", [size], "KB", 130)
    show("  Compiling it", [seconds], "s", 3.5)
    bare_size, bare_seconds = compile_recorder("-DWISP_NO_JSON")
    show("  With WISP_NO_JSON", [bare_size / size], "x that", 0.99)
    show("  Compiling that", [bare_seconds / seconds], "x that")


def queries() -> None:
    narrow_questions()
    export_memory("messages", "messages", SPANS // 10, spans_each=2)
    export_memory("ended fibers", "ended", SPANS // 20, spans_each=1)
    path_memory()
    header()
