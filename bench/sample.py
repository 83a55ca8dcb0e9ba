"""The cost and the truth of sampling at 1 kHz, by both methods, beside perf."""

import json
import os
import re
import resource
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from run import BUILD, RUNS, WISP, clear, show

Words = list[object]

PROGRAMS = BUILD / "bench"
RECORD: Words = [WISP, "record", "--quiet", "--sample"]
WITH_EVENTS, OUTSIDE = "with perf events", "from outside"
METHODS = {WITH_EVENTS: RECORD, OUTSIDE: [PROGRAMS / "sampled_without_perf", *RECORD]}
SLOWDOWNS = {WITH_EVENTS: 1.02, OUTSIDE: 1.04}
PERF: Words = [*"perf record -q -N -B -o perf.data -e cpu-clock -F 1000".split()]
PERF_DWARF: Words = [*PERF, "--call-graph", "dwarf,32768", "--"]
PERF_REPORT: Words = [*"perf report -i perf.data --stdio".split()]


@dataclass
class Cost:
    program_ns: float  # From its start to its end.
    tool_ns: float  # CPU time.


def children_ns() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (used.ru_utime + used.ru_stime) * 1e9


def output_of(*words: object) -> str:
    return subprocess.run([str(word) for word in words], stdout=subprocess.PIPE, text=True).stdout


def report(method: str, *options: str) -> Any:
    if method not in output_of(WISP, "info"):
        sys.exit(f"this user cannot sample {method}")
    return json.loads(output_of(WISP, "report", "--json", *options))


def cost(tool: Words, program: Words, reporter: Words) -> Cost:
    clear()
    before = children_ns()
    wall_ns, own_ns, _ = map(float, output_of(*tool, PROGRAMS / "measure", *program).split())
    if reporter:
        output_of(*reporter)
    return Cost(wall_ns, children_ns() - before - own_ns)


def compare_costs(title: str, program: Words) -> None:
    tools: dict[str, Words] = {"alone": [], "perf": PERF_DWARF, **METHODS}
    reporters: dict[str, Words] = {"alone": [], "perf": PERF_REPORT}
    runs = [
        {
            name: cost(tool, program, reporters.get(name, [WISP, "report"]))
            for name, tool in tools.items()
        }
        for _ in range(min(RUNS, 9))
    ]
    if report(OUTSIDE)["sampled_ns"] < runs[-1]["alone"].program_ns / 2:
        sys.exit("samples are missing")
    print(title)
    for name in "perf", *METHODS:
        ratios = [run[name].program_ns / run["alone"].program_ns for run in runs]
        show(f"  Slowdown, {name}", ratios, "x", SLOWDOWNS.get(name))
    for name in METHODS:
        ratios = [run[name].tool_ns / run["perf"].tool_ns for run in runs]
        show(f"  CPU to record and report, {name}", ratios, "x perf", 1)


def worst_gap(found: list[float], truth: list[float]) -> float:
    """In points, between two sets of times that are each scaled to 100."""
    return max(abs(100 * a / sum(found) - 100 * b / sum(truth)) for a, b in zip(found, truth))


def sampled_times(method: str, program: Words, names: list[str]) -> list[float]:
    clear()
    output_of(*METHODS[method], *program)
    times = {row["name"]: row["total_ns"] for row in report(method)["spans"]}
    return [times.get(name, 0) for name in names]


def compare_chatter(program: Words) -> None:
    output_of(*PERF, "--", *program)
    text = output_of(*PERF_REPORT, "--sort", "symbol")
    theirs = float(re.findall(r"([\d.]+)% +\[.\] between_calls", text)[0])
    for method in METHODS:
        gaps = []
        for _ in range(min(RUNS, 3)):
            (ns,) = sampled_times(method, program, ["between_calls"])
            gaps.append(abs(100 * ns / report(method)["sampled_ns"] - theirs))
        show(f"  Microseconds between calls, {method}", gaps, "points", 3)


def compare_shares() -> None:
    split: Words = [PROGRAMS / "sampled_work", "split", 2000]
    shapes, names = PROGRAMS / "sampled_hard_shapes", ["seventy", "twenty", "ten"]
    output_of(*PERF, "--", *split)
    text = output_of(*PERF_REPORT, "--sort", "symbol")
    perfs = [float(re.findall(rf"([\d.]+)% +\[.\] {name}\b", text)[0]) for name in names]
    brief = {"handle_request": 80.0, "housekeeping": 20.0}
    cases: dict[str, tuple[Words, dict[str, float]]] = {
        "Three functions": (split, dict(zip(names, [70, 20, 10]))),
        "The same, beside perf": (split, dict(zip(names, perfs))),
        "Threads of 0.6 ms": ([shapes, "threads", 2000], brief),
        "Processes of 0.6 ms": ([shapes, "processes", 2000], brief),
        "Bursts between sleeps": ([shapes, "bursts", 2000], {"short_burst": 20, "long_burst": 80}),
    }
    print("The worst error of a share")
    compare_chatter([shapes, "chatter", 4000])
    for title, (program, truth) in cases.items():
        for method in METHODS:
            found = [sampled_times(method, program, list(truth)) for _ in range(min(RUNS, 3))]
            gaps = [worst_gap(times, list(truth.values())) for times in found]
            show(f"  {title}, {method}", gaps, "points", 3)


@contextmanager
def serving(*words: object) -> Iterator["subprocess.Popen[str]"]:
    command, pipe = [str(word) for word in words], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as server:
        assert server.stdout and server.stdout.readline().startswith("ready")
        yield server


def compare_waits() -> None:
    """The server times its own waits, which take 0.3 to 6 ms."""
    print("The error of a wait's total")
    for method, tool in METHODS.items():
        errors: dict[str, list[float]] = {}
        for _ in range(min(RUNS, 3)):
            clear()
            with serving(*tool, PROGRAMS / "sampled_server", 16) as server:
                time.sleep(5)
                words = server.communicate()[0].split()
            rows = report(method, "--blocked", "--thread", "worker")["blocked"]
            for name, us in zip(words[::2], words[1::2]):
                found = sum(row["total_ns"] for row in rows if row["function"] == name)
                errors.setdefault(name, []).append(abs(found / int(us) / 10 - 100))
        for name, values in errors.items():
            show(f"  {name}, {method}", values, "%", 5)


def attach_to_many() -> None:
    seconds = 4
    print("Attached to 1,000 threads, of which two work")
    with serving(PROGRAMS / "sampled_server", 1000) as server:
        for method, tool in METHODS.items():
            clear()
            before = children_ns()
            output_of(*tool, "-p", server.pid, "--for", f"{seconds}s")
            cores = (children_ns() - before) / 1e9 / seconds
            if max(row["threads"] for row in report(method, "--blocked")["blocked"]) != 1000:
                sys.exit("threads are missing")
            show(f"  The tool's CPU, {method}", [cores], "cores", 0.25)
            show("    The trace", [os.path.getsize("trace.wisp") / seconds / 1000], "kB/s")


def sample() -> None:
    compare_costs("Sampling fib(42), whose stacks seldom repeat", [PROGRAMS / "fib_plain", 42])
    allocations: Words = [PROGRAMS / "allocations_plain", 30_000_000, 2, 1000, "free"]
    compare_costs("Sampling two busy threads with 1,000 stacks", allocations)
    compare_costs("Sampling two threads that wake each other", [PROGRAMS / "rally", 20_000])
    compare_shares()
    compare_waits()
    attach_to_many()
