"""The speed and memory of exports, and the size of a packed trace."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from run import BUILD, MIB, RECORDING, RUNS, WISP, Usage, clear, loop, measure, show
from run import sqlite_programs

FORMATS = "perfetto", "chrome", "tracecompass", "ctf", "callgrind", "pprof", "folded", "svg"
MANY = int(os.environ.get("EXPORT_SPANS", "100000000"))


def to_file(path: str, *command: object) -> Usage:
    Path(path).unlink(missing_ok=True)
    return measure("sh", "-c", f'"$@" > {path}', "sh", *command)


def discarded(*command: object) -> Usage:
    return measure("sh", "-c", '"$@" > /dev/null', "sh", *command)


def count_calls(path: str) -> int:
    rows = json.loads(subprocess.check_output([WISP, "report", path, "--json"]))["spans"]
    return sum(int(row["count"]) for row in rows)


def expect_begins(path: str, calls: int) -> None:
    """uftrace also traces the program's start."""
    found = int(subprocess.check_output(["grep", "-c", '"ph":"B"', path]))
    if not calls <= found <= calls + 10:
        sys.exit(f"expected {calls} calls in {path}, but found {found}")


def beside_uftrace() -> None:
    program: list[object] = [BUILD / "bench" / "fib_instrumented", 29]
    ours: list[object] = [WISP, "export", "--to", "chrome", "-o", "-"]
    theirs = "uftrace", "dump", "--chrome", "--no-pager"
    clear()
    measure(WISP, "record", "--quiet", *program)
    measure("uftrace", "record", "--no-libcall", "--no-event", *program)
    calls, runs = count_calls("trace.wisp"), range(min(RUNS, 7))
    pairs = [(to_file("ours.json", *ours), to_file("theirs.json", *theirs)) for _ in runs]
    expect_begins("ours.json", calls)
    expect_begins("theirs.json", calls)
    show("Chrome export to a file", [a.wall_ns / b.wall_ns for a, b in pairs], "x uftrace", 0.1)
    show("  CPU", [a.cpu_ns / b.cpu_ns for a, b in pairs], "x uftrace")
    show("  CPU a call", [a.cpu_ns / calls for a, _ in pairs], "ns")
    shares = [discarded(*ours).cpu_ns / discarded(*theirs).cpu_ns for _ in runs]
    show("  CPU with the output thrown away", shares, "x uftrace")


def memory() -> None:
    loop("tree", MANY, env=RECORDING)
    ways: list[list[object]] = [[name] for name in FORMATS]
    for way in (*ways, ["chrome", "--max-events", 1_000_000]):
        run = measure(WISP, "export", "--to", *way, "-o", "ctf" if way == ["ctf"] else os.devnull)
        title = " ".join(map(str, way[:2]))
        show(f"{title}, {MANY // 10**6} million spans", [run.peak_bytes / MIB], "MiB", 128)
        show("  CPU a span", [run.cpu_ns / MANY], "ns")


def parquet() -> None:
    def export_tables(title: str, spans: int) -> None:
        shutil.rmtree("fleet", ignore_errors=True)
        run = measure("taskset", "-c", 0, WISP, "export", "--to", "parquet", "-o", "fleet")
        size = sum(path.stat().st_size for path in Path("fleet").rglob("*.parquet"))
        show(f"Parquet, {title}: a span", [run.wall_ns / spans], "ns", 200)
        show("  Size", [size / spans], "bytes", 12)
        show("  Memory", [run.peak_bytes / MIB], "MiB", 122)
        shutil.rmtree("fleet")

    loop("tree", MANY, env=RECORDING)
    export_tables(f"a tree of {MANY // 10**6} million", MANY)
    clear()
    measure(WISP, "record", "--quiet", sqlite_programs()[1], 10_000)
    export_tables("SQLite's calls", count_calls("trace.wisp"))


def packed() -> None:
    clear()
    measure(WISP, "record", "--quiet", sqlite_programs()[1], 10_000)
    measure(WISP, "pack", "-o", "packed.wisp")
    measure(WISP, "export", "-o", "trace.pftrace")
    calls = count_calls("trace.wisp")
    if count_calls("packed.wisp") != calls:
        sys.exit("the packed trace lacks calls")
    show("Packed SQLite trace, a call", [os.path.getsize("packed.wisp") / calls], "bytes", 2.2)
    show("  In Perfetto's format", [os.path.getsize("trace.pftrace") / calls], "bytes")


def export() -> None:
    beside_uftrace()
    memory()
    packed()
