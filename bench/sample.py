"""The cost of sampling at 1 kHz, beside perf with as much of each stack."""

import json
import os
import resource
import subprocess
import sys
from dataclasses import dataclass

from run import BUILD, RUNS, WISP, clear, show

BY_WISP: list[object] = [WISP, "record", "--quiet", "--sample"]
PERF_OPTIONS = "-q -N -B -o perf.data -e cpu-clock -F 1000 --call-graph dwarf,32768 --"
BY_PERF: list[object] = ["perf", "record", *PERF_OPTIONS.split()]


@dataclass
class Cost:
    program_ns: float  # From its start to its end.
    cpu_ns: float  # Of it and the tool together.
    tool_ns: float


def children_ns() -> float:
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    return (used.ru_utime + used.ru_stime) * 1e9


def cost(tool: list[object], program: list[object]) -> Cost:
    """perf leaves unwinding and naming to its report, which is not counted."""
    clear()
    before = children_ns()
    words = [str(word) for word in (*tool, BUILD / "bench" / "measure", *program)]
    wall_ns, own_ns, _ = map(float, subprocess.check_output(words).split())
    cpu_ns = children_ns() - before
    return Cost(wall_ns, cpu_ns, cpu_ns - own_ns)


def expect_samples(least_ns: float) -> None:
    report = json.loads(subprocess.check_output([WISP, "report", "--json"]))
    found = sum(row["self_ns"] for row in report["spans"])
    if found < least_ns or report["lost"]:
        sys.exit(f"expected samples of {least_ns:.0f} ns, but found {found}")
    if b"with perf events and 32 KiB" not in subprocess.check_output([WISP, "info"]):
        sys.exit("this user may not have perf events with 32 KiB of stack")


def compare(title: str, program: list[object]) -> None:
    tools: list[list[object]] = [[], BY_PERF, BY_WISP]
    runs = [[cost(tool, program) for tool in tools] for _ in range(min(RUNS, 7))]
    expect_samples(runs[-1][0].cpu_ns / 2)
    print(title)
    show("  Slowdown", [ours.program_ns / plain.program_ns for plain, _, ours in runs], "x")
    show("    Beside perf", [ours.program_ns / perf.program_ns for _, perf, ours in runs], "x", 1)
    show("  CPU with the tool's", [ours.cpu_ns / plain.cpu_ns for plain, _, ours in runs], "x")
    show("    Beside perf", [ours.cpu_ns / perf.cpu_ns for _, perf, ours in runs], "x", 1)
    show("  The tool's own CPU", [ours.tool_ns / 1e6 for _, _, ours in runs], "ms")
    show("    perf's", [perf.tool_ns / 1e6 for _, perf, _ in runs], "ms")
    show("  Bytes a sample", [os.path.getsize("trace.wisp") * 1e6 / runs[-1][0].cpu_ns], "bytes")


def sample() -> None:
    programs = BUILD / "bench"
    compare("Sampling fib(42), whose stacks seldom repeat", [programs / "fib_plain", 42])
    allocations: list[object] = [programs / "allocations_plain", 30_000_000, 2, 1000, "free"]
    compare("Sampling two busy threads with 1,000 stacks", allocations)
