"""Runs each command that reads a trace at two sizes, ten times apart, on shapes that hurt.

SHAPES=names,depth chooses among them, and SCALE=10 makes both sizes larger."""

import os
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from run import BUILD, MIB, WISP, Usage, clear, measure, show

GOAL = 13
MOST_SECONDS = 20
LIMITED: list[object] = ["sh", "-c", f'ulimit -t {MOST_SECONDS}; exec "$@" 2>../errors', "sh"]

FORMATS = "perfetto tracecompass chrome ctf callgrind pprof folded svg".split()
PROFILES = FORMATS[4:]
IMPORTS = "perfetto chrome callgrind pprof folded".split()
EVERYWHERE = [
    "report",
    "report --by thread",
    "tree",
    "tree --bottom-up --depth 8",
    "callers '*'",
    "annotate",
    "events",
    "info",
    "diff trace",
    "sql 'select name, sum(self_ns) from spans group by name'",
    "pack -o out",
    *(f"export --to {name} -o out" for name in FORMATS),
    "export --to parquet -o out",
]
ON_EDGES = ["path", "path --what-if=50%", "path --cores 4"]
ON_SPANS = [
    "report --by site",
    "report --by arg:size",
    "report --slowest 10",
    "report --explain work",
    "tree --calls",
    "tree --by thread",
    "frames",
    "frames --frame slowest",
    *ON_EDGES[:2],
    "pack --from 100us -o out",
]


def table(name: str) -> str:
    return f"sql 'select * from {name}'"


ON_BLOCKS = [
    *(f"heap --by {grouping}" for grouping in ("site", "stack", "thread", "span", "size")),
    "heap --growth",
    "tree --profile leaks",
    "tree --profile peak --bottom-up",
    table("allocations"),
    *(f"export --to {name} --profile heap -o out" for name in PROFILES),
]

ON_WAITS = ["report --locks", "report --blocked", "tree --profile wall", *ON_EDGES]

# The smaller count, and the commands besides those for every shape.
SHAPES = {
    "spans": (10_000, [*ON_SPANS, table("args")]),
    "names": (3000, ON_SPANS),
    "texts": (3000, [*ON_SPANS, table("notes"), table("marks")]),
    "threads": (1000, [*ON_SPANS, table("threads"), table("flows")]),
    "fibers": (1000, [*ON_SPANS, "report --explain task", table("threads"), table("flows")]),
    "recursion": (2000, [*ON_SPANS, *ON_BLOCKS]),
    "depth": (500, ON_SPANS),
    "frames": (5000, [*ON_SPANS, table("frames")]),
    "counters": (5000, ["report --counters", table("counters")]),
    "flows": (5000, [*ON_EDGES, table("flows")]),
    "async": (3000, ON_SPANS),
    "overlaps": (3000, ON_SPANS),
    "mixture": (500, [*ON_SPANS, *ON_BLOCKS, table("frames"), table("flows")]),
    "allocations": (1000, [*ON_BLOCKS, "heap --unreachable", table("stacks")]),
    "samples": (200_000, ["report --by core", table("samples"), table("stacks")]),
    "files": (100, ON_SPANS),
    "locks": (1000, ON_WAITS),
    "ranks": (50, ["report --traffic", *ON_EDGES[:2], table("flows")]),
    **{name: (3000, []) for name in IMPORTS},
}
# Folded stacks and pprof repeat all of a path's callers, so there the job itself grows faster.
LEFT_OUT = {"recursion": ["folded"], "depth": ["folded", "pprof"], "files": ["pack"]}


@dataclass
class Growth:
    title: str
    cpu: float
    memory: float


def record(shape: str, count: int, folder: Path) -> None:
    program, trace = BUILD / "bench" / "shapes", folder / "trace"
    probes = {
        "allocations": ["--heap"],
        "samples": ["--sample", "--rate", "10000"],
        "locks": ["--locks", "--sample"],
    }
    folder.mkdir()
    if shape in probes:
        measure(WISP, "record", "--quiet", *probes[shape], "-o", trace, program, shape, count)
    elif shape == "ranks":
        ring = program.with_name("ring_of_ranks")
        measure(WISP, "record", "--quiet", "--mpi", "-o", trace, ring, count, 200 * count)
    elif shape in IMPORTS:
        measure(program, "names", count, folder / "own")
        measure(WISP, "export", "--to", shape, "-o", trace, folder / "own")
    elif shape == "files":
        trace.mkdir()
        for number in range(count):
            subprocess.check_call([program, "names", "10", trace / f"{number}.wisp"])
    else:
        measure(program, shape, count, trace)


def cost(command: str, folder: str) -> Usage:
    os.chdir(folder)
    try:
        return measure(*LIMITED, WISP, *shlex.split(command), "trace")
    except subprocess.CalledProcessError:
        said = Path("../errors").read_text() or f"it crashed, or took over {MOST_SECONDS} s"
        sys.exit(f"wisp {command} failed on the {folder} trace: {said}")
    finally:
        subprocess.check_call(["rm", "-rf", "out"])
        os.chdir("..")


def ratio(small: float, large: float, start: float, noise: float) -> float:
    """What any run takes to start would hide the growth."""
    return (large - start) / max(small - start, noise)


def compare(shape: str, command: str, start: Usage) -> Growth:
    """A ratio past the goal is measured again, since noise only adds time."""
    small, large = [], []
    for _ in range(3):
        small.append(cost(command, "small"))
        large.append(cost(command, "large"))
        least_ns = [min(run.cpu_ns for run in runs) for runs in (small, large)]
        cpu = ratio(least_ns[0], least_ns[1], start.cpu_ns, noise=start.cpu_ns / 2)
        if not GOAL < cpu < 3 * GOAL:
            break
    memory = ratio(small[0].peak_bytes, large[0].peak_bytes, start.peak_bytes, noise=MIB)
    return Growth(f"{shape}: {command}", cpu, memory)


def growth() -> None:
    clear()
    record("spans", 1, Path("small"))
    start = min((cost("report", "small") for _ in range(10)), key=lambda run: run.cpu_ns)
    found: list[Growth] = []
    for shape in os.environ.get("SHAPES", ",".join(SHAPES)).split(","):
        count, commands = SHAPES[shape]
        count *= int(os.environ.get("SCALE", "1"))
        clear()
        record(shape, count, Path("small"))
        record(shape, 10 * count, Path("large"))
        for command in ["report", "tree"] if shape in IMPORTS else [*EVERYWHERE, *commands]:
            if set(command.split()).isdisjoint(LEFT_OUT.get(shape, [])):
                found.append(compare(shape, command, start))
    print(f"Ten times the input, for {len(found)} pairs of a shape and a command")
    show("  CPU", [each.cpu for each in found], "x")
    for each in sorted(found, key=lambda each: each.cpu, reverse=True)[:5]:
        show(f"    {each.title:.42}", [each.cpu], "x", GOAL)
    show("  Memory", [each.memory for each in found], "x")
    for each in sorted(found, key=lambda each: each.memory, reverse=True)[:3]:
        show(f"    {each.title:.42}", [each.memory], "x", GOAL)
