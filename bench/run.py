"""Measures Wisp's figures: run.py BUILD_FOLDER [GROUP...].

docs/reference/figures.md has the method.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Callable, Optional

import instructions

RUNS = int(os.environ.get("RUNS", "25"))
SPANS = 10_000_000
MIB = 1 << 20
BUILD = Path(sys.argv[1]).resolve()
ROOT = Path(__file__).resolve().parent.parent
WISP = BUILD / "wisp"
RECORDING = {"WISP_OUT": "trace.wisp"}


@dataclass
class Usage:
    """Of a command and all that it started."""

    wall_ns: float
    cpu_ns: float
    peak_bytes: float


def measure(*command: object, env: Optional[dict[str, str]] = None) -> Usage:
    clean = {name: value for name, value in os.environ.items() if not name.startswith("WISP_")}
    words = [str(word) for word in (BUILD / "bench" / "measure", *command)]
    printed = subprocess.check_output(words, env={**clean, **(env or {})})
    return Usage(*map(float, printed.split()))


def clear() -> None:
    """Freeing an earlier run's files is no part of the next run."""
    for path in Path().iterdir():
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def loop(name: str, count: int, threads: int = 1, env: Optional[dict[str, str]] = None) -> Usage:
    if env:
        clear()
    return measure(BUILD / "bench" / "spans", name, count, threads, env=env)


def floor_ns(threads: int = 1) -> float:
    return loop("floor", SPANS, threads).cpu_ns / SPANS


def expect_spans(count: int) -> None:
    """A figure means nothing if the spans are not all there."""
    report = json.loads(subprocess.check_output([WISP, "report", "--json"]))
    found = sum(row["count"] for row in report["spans"])
    if found != count or report["lost"]:
        sys.exit(f"expected {count} spans, but found {found} with {report['lost']} events lost")


def show(figure: str, values: list[float], unit: str, most: Optional[float] = None) -> None:
    values = sorted(values)
    spread = f"{values[len(values) // 4]:.3g} to {values[len(values) * 3 // 4]:.3g}"
    verdict = "" if most is None else f"{most:g} {'met' if median(values) <= most else 'MISSED'}"
    print(f"{figure:46} {median(values):7.3g} {unit:9} {spread:18} {verdict}", flush=True)


def show_to_floor(
    figure: str,
    ns_each: Callable[[], float],
    most: Optional[float] = None,
    threads: int = 1,
    runs: int = RUNS,
) -> None:
    """The floor is timed beside every run, so that both meet the same machine."""
    show(figure, [ns_each() / floor_ns(threads) for _ in range(runs)], "x floor", most)


def span_ns(name: str, threads: int = 1, env: dict[str, str] = RECORDING) -> Callable[[], float]:
    return lambda: loop(name, SPANS, threads, env).cpu_ns / SPANS


def ns_among_sites() -> float:
    clear()
    return measure(BUILD / "bench" / "sites", SPANS, env=RECORDING).cpu_ns / SPANS


def recording() -> None:
    show("The floor", [floor_ns() for _ in range(RUNS)], "ns")
    show_to_floor("Span, 1 thread", span_ns("scope"), 1.10)
    expect_spans(SPANS)
    show_to_floor("Span, of 1,000 sites", ns_among_sites, 1.10)
    expect_spans(SPANS)
    show("Instructions for a span", [instructions.of_scope(BUILD)], "", 68)
    show("  For an instrumented call", [instructions.of_call(BUILD)], "", 130)
    show("Code for a site", [instructions.bytes_of_site(BUILD)], "bytes", 160)
    show("Bytes a span", [os.path.getsize("trace.wisp") / SPANS], "bytes", 6.5)
    show_to_floor("Span, 2 threads", span_ns("scope", 2), 1.35, threads=2)
    expect_spans(SPANS)
    show_to_floor("WISP_BEGIN and WISP_END", span_ns("pair"), 1.22)
    expect_spans(SPANS)
    show_to_floor("Span with two integers formatted", span_ns("format"), 2)
    expect_spans(SPANS)


def fibers() -> None:
    for name, figure, goal in ("switch", "Fiber switch", 1.0), ("flow", "Read or write", 1.5):
        show(
            figure,
            [span_ns("scope")() ** -1 * span_ns(name)() for _ in range(RUNS)],
            "x span",
            goal,
        )
        events = json.loads(subprocess.check_output([WISP, "info", "--json"]))["events"]
        if events < SPANS:
            sys.exit(f"expected {SPANS} events, but found {events}")
        show("  Bytes", [os.path.getsize("trace.wisp") / SPANS], "bytes")


def ring() -> None:
    """Ten times the spans, so that making the file and its first lap count for little."""
    many, env = 10 * SPANS, {**RECORDING, "WISP_RING": "16M"}
    for threads, goal in (1, 1.10), (2, 1.15):
        show_to_floor(
            f"Span in a ring, {threads} thread{'s' * (threads > 1)}",
            lambda: loop("scope", many, threads, env).cpu_ns / many,
            goal,
            threads,
            runs=min(RUNS, 11),
        )
        info = json.loads(subprocess.run([WISP, "info", "--json"], capture_output=True).stdout)
        if info["events"] + info["lost"] != 2 * many or info["events"] < 4_000_000:
            sys.exit(f"the ring has {info['events']} events, and counts {info['lost']} as lost")


def latency() -> None:
    modes: dict[str, dict[str, str]] = {
        "no span": {},
        "file": RECORDING,
        "ring": {**RECORDING, "WISP_RING": "16M"},
    }
    for mode, env in modes.items():
        runs = []
        for _ in range(RUNS):
            clear()
            runs.append(subprocess.check_output([BUILD / "bench" / "latency"], env=env).split())
        for column, figure in enumerate(("p99.99", "maximum")):
            show(f"One span's {figure}, {mode}", [int(run[column]) / 1e3 for run in runs], "µs")


def idle() -> None:
    many = 20 * SPANS
    show_to_floor("Not recording", lambda: loop("scope", many).cpu_ns / many, 0.06)
    show_to_floor("Not recording, begin and end", lambda: loop("pair", many).cpu_ns / many, 0.06)
    paused = {**RECORDING, "WISP_PAUSED": "1"}
    show_to_floor("Paused", lambda: loop("scope", many, env=paused).cpu_ns / many)


def footprint() -> None:
    def added_mib(count: int, threads: int) -> float:
        traced = loop("scope", count, threads, RECORDING).peak_bytes
        return (traced - loop("floor", count // 10, threads).peak_bytes) / MIB

    def added_ms() -> float:
        clear()
        traced = measure(BUILD / "bench" / "start_with", env=RECORDING).wall_ns
        return (traced - measure(BUILD / "bench" / "start_without").wall_ns) / 1e6

    show("Added memory, 10 million spans", [added_mib(SPANS, 1) for _ in range(5)], "MiB", 1.25)
    show("Added memory, 100 million spans", [added_mib(10 * SPANS, 1)], "MiB", 1.25)
    show("Added memory, 16 threads", [added_mib(10 * SPANS, 16)], "MiB", 5)
    show("Start plus exit", [added_ms() for _ in range(4 * RUNS)], "ms", 1)
    expect_spans(1)


def reading() -> None:
    for name, shape, goal in ("scope", "flat", 0.35), ("tree", "random tree", 0.6):
        loop(name, SPANS, env=RECORDING)
        expect_spans(SPANS)
        show_to_floor(f"Report, {shape}", lambda: measure(WISP, "report").cpu_ns / SPANS, goal)
    loop("tree", 10 * SPANS, env=RECORDING)
    large = [measure(WISP, "report") for _ in range(5)]
    show("Report of 100 million: memory", [run.peak_bytes / MIB for run in large], "MiB", 64)
    show("Report of 100 million: time", [run.wall_ns / 1e9 for run in large], "s")
    show("Report of 100 million: cores busy", [run.cpu_ns / run.wall_ns for run in large], "cores")


def path() -> None:
    def runs_of(tasks: int, count: int) -> list[Usage]:
        clear()
        measure(BUILD / "bench" / "tasks", tasks, env=RECORDING)
        answer = json.loads(subprocess.check_output([WISP, "path", "--json", "--top", "1"]))
        if answer["names"][0]["steps"] != tasks:
            sys.exit(f"expected a path of {tasks} tasks, but found {answer['names']}")
        return [measure(WISP, "path", "--json") for _ in range(count)]

    small, large = runs_of(1_000_000, min(RUNS, 5)), runs_of(10_000_000, min(RUNS, 3))
    seconds = [run.wall_ns / 1e9 for run in small]
    show("Path of 1 million tasks", seconds, "s", 2)
    show("  Memory", [run.peak_bytes / MIB for run in small], "MiB")
    show("Path of 10 million", [run.wall_ns / 1e9 / median(seconds) for run in large], "x that", 12)


def uftrace(*command: object) -> Usage:
    return measure("uftrace", *command, "--no-pager")


def compare_calls(
    title: str, plain: list[object], traced: list[object], goal: Optional[float]
) -> None:
    """What tracing adds to the program built without instrumentation, and what reading takes."""
    by_wisp: list[object] = [WISP, "record", "--quiet", *traced]
    by_uftrace: list[object] = ["uftrace", "record", "--no-libcall", "--no-event", *traced]

    def added_ns(command: list[object]) -> float:
        clear()
        return (measure(*command).cpu_ns - measure(*plain).cpu_ns) / calls

    clear()
    measure(*by_wisp)
    rows = json.loads(subprocess.check_output([WISP, "report", "--json"]))["spans"]
    calls: int = sum(row["count"] for row in rows)
    print(f"{title}: {calls:,} calls of {len(rows):,} functions")
    show_to_floor("  Added to a call", lambda: added_ns(by_wisp), goal)
    expect_spans(calls)
    show("  Bytes a call", [os.path.getsize("trace.wisp") / calls], "bytes", 6.5)
    show(
        "  The report's estimate of that cost",
        [sum(row["self_overhead_ns"] for row in rows) / calls / floor_ns()],
        "x floor",
    )
    skipping = [WISP, "record", "--quiet", "--only", "main", *traced]
    show_to_floor("  Added to a skipped call", lambda: added_ns(skipping), runs=5)
    show_to_floor("  Added to a call by uftrace", lambda: added_ns(by_uftrace), runs=5)
    show(
        "  Bytes a call by uftrace",
        [sum(map(os.path.getsize, Path().glob("uftrace.data/*"))) / calls],
        "bytes",
    )
    measure(*by_wisp)
    for command in "report", "tree":
        shares = [measure(WISP, command).wall_ns / uftrace("report").wall_ns for _ in range(3)]
        show(f"  wisp {command}", shares, "x uftrace", 0.1)


def functions() -> None:
    programs = BUILD / "bench"
    compare_calls("fib(33)", [programs / "fib_plain", 33], [programs / "fib_instrumented", 33], 1.4)


def sqlite_programs() -> tuple[Path, Path]:
    plain, traced = BUILD / "bench" / "sqlite_plain", BUILD / "bench" / "sqlite_instrumented"
    flags_of: dict[Path, list[str]] = {plain: [], traced: ["-finstrument-functions"]}
    for program, flags in flags_of.items():
        if not program.exists():
            subprocess.check_call([ROOT / "bench" / "sqlite" / "build", program, "-O2", *flags])
    return plain, traced


def sqlite() -> None:
    plain, traced = sqlite_programs()
    compare_calls("SQLite", [plain, 10_000], [traced, 10_000], None)


def main() -> None:
    from export import export, parquet  # These use the functions above.
    from heap import heap
    from diff import diff
    from growth import growth
    from importing import importing
    from parallel import parallel
    from peers import peers
    from queries import queries
    from patching import patching
    from sample import sample
    from view import perfetto, view

    here = recording, fibers, ring, latency, idle, footprint, reading, path, functions, sqlite
    apart = heap, sample, patching, parallel, export, diff, view, perfetto, peers, growth, queries
    groups = {group.__name__: group for group in (*here, *apart, parquet)}
    groups["import"] = importing
    chosen = sys.argv[2:] or list(groups)
    if not set(chosen) <= set(groups):
        sys.exit(f"choose among: {' '.join(groups)}")
    print(f"{'':46} {'Median':>7} {'':9} {'Middle half':18} Goal")
    with tempfile.TemporaryDirectory(dir=BUILD) as folder:
        os.chdir(folder)
        for name in chosen:
            groups[name]()


if __name__ == "__main__":
    main()
