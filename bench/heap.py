"""The cost of recording the heap, beside heaptrack and gperftools, and of reading it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from run import BUILD, MIB, RUNS, WISP, clear, measure, show

PAIRS, PEER_PAIRS, READ = 2_000_000, 500_000, 10_000_000
BY_WISP: list[object] = [WISP, "record", "--quiet", "--heap"]
HUSHED: list[object] = ["sh", "-c", '"$@" 2>/dev/null', "sh"]
BY_HEAPTRACK = [*HUSHED, "heaptrack"]
BY_GPERFTOOLS = [*HUSHED, "env", "LD_PRELOAD=libtcmalloc.so.4", "HEAPPROFILE=profile"]


def expect_allocations(count: int, leaked: int) -> None:
    answer = json.loads(subprocess.check_output([WISP, "heap", "--json", "--name", "level_10"]))
    found = answer["allocations"], answer["leaked_blocks"], answer["unmatched_frees"]
    if found != (count, leaked, 0) or answer["lost"]:
        sys.exit(f"expected {count} allocations and {leaked} leaks, but found {found}")


def added_ns(tool: list[object], program: list[object], pairs: int) -> float:
    """The tool's start and exit are left out, which favours the peers."""

    def cpu_ns(count: int, before: list[object]) -> float:
        clear()
        return measure(*before, program[0], count, *program[1:], "free").cpu_ns

    fixed = cpu_ns(10_000, tool) - cpu_ns(10_000, [])
    plain = cpu_ns(pairs, [])
    return (cpu_ns(pairs, tool) - plain - fixed) / (pairs - 10_000)


def compare(program: Path, threads: int, stacks: int, goal: float) -> None:
    command: list[object] = [program, threads, stacks]
    ours, shares = [], []
    for _ in range(min(RUNS, 5)):
        theirs = added_ns(BY_HEAPTRACK, command, PEER_PAIRS)
        ours.append(added_ns(BY_WISP, command, PAIRS))
        shares.append(ours[-1] / theirs)
    expect_allocations(PAIRS, 0)
    show(f"  Threads: {threads}, stacks: {stacks:,}", ours, "ns")
    show("    Beside heaptrack", shares, "x", round(goal, 3))
    show("    Beside gperftools", [ours[-1] / added_ns(BY_GPERFTOOLS, command, 100_000)], "x")


def heap_recording() -> None:
    for name, title, goal in ("plain", "without", 1 / 3), ("pointers", "with", 1 / 7):
        print(f"Added to malloc and free, {title} frame pointers")
        for threads in 1, 10:
            for stacks in 1, 1000:
                compare(BUILD / "bench" / f"allocations_{name}", threads, stacks, goal)


def heap_reading() -> None:
    for fate, title in ("free", "freed"), ("keep", "live"):
        for threads in 1, 10:
            clear()
            measure(*BY_WISP, BUILD / "bench" / "allocations_pointers", READ, threads, 1000, fate)
            expect_allocations(READ, READ * (fate == "keep"))
            runs = [measure(WISP, "heap", "--json") for _ in range(min(RUNS, 5))]
            seconds = [run.wall_ns / 1e9 for run in runs]
            show(f"Heap of 10 million, all {title}, threads: {threads}", seconds, "s", 2)
            show("  CPU", [run.cpu_ns / 1e9 for run in runs], "s")
            show("  Memory", [run.peak_bytes / MIB for run in runs], "MiB")
            show("  Bytes an allocation", [os.path.getsize("trace.wisp") / READ], "bytes")


def heap() -> None:
    heap_recording()
    heap_reading()
