"""The cost of recording the heap, beside heaptrack and gperftools, and of reading it."""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from run import BUILD, MIB, ROOT, RUNS, WISP, clear, measure, show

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
    show("    Beside heaptrack", shares, "x", goal)
    show("    Beside gperftools", [ours[-1] / added_ns(BY_GPERFTOOLS, command, 100_000)], "x")


def heap_recording() -> None:
    for name, title, goal in ("plain", "without", 0.18), ("pointers", "with", 0.12):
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
            size = os.path.getsize("trace.wisp") / READ
            show("  Bytes an allocation", [size], "bytes", 14 if fate == "free" else None)


def answer(*arguments: str) -> dict[str, int]:
    printed = subprocess.run([WISP, "heap", "--json", *arguments], capture_output=True).stdout
    return dict(json.loads(printed))


def heap_size() -> None:
    rows = "with recursive n(i) as (select 1 union all select i + 1 from n where i < 300000)"
    table = f"create table t as {rows} select i, hex(randomblob(8)) b from n"
    programs: list[list[object]] = [
        ["sqlite3", ":memory:", table, "create index o on t(b)", "select max(lower(b)) from t"],
        ["jq", "-n", "[range(300000) | {a: tostring}] | map(.a | ascii_downcase) | length"],
        ["cmake", "--help-full"],
        ["clang-format", *sorted(ROOT.glob("src/report/*.c"))],
    ]
    for program in programs:
        clear()
        subprocess.run([*map(str, BY_WISP + program)], stdout=subprocess.DEVNULL, check=True)
        subprocess.run([WISP, "pack", "-o", "packed.wisp"], capture_output=True, check=True)
        count = answer("packed.wisp")["allocations"]
        show(f"Bytes an allocation, {program[0]}", [os.path.getsize("trace.wisp") / count], "bytes")
        show("  Packed", [os.path.getsize("packed.wisp") / count], "bytes", 1.2)


def redis_cpu_ns(tool: list[object]) -> float:
    """That of the server and the tool while they serve. The client is not counted."""
    clear()
    os.symlink(str(shutil.which("redis-check-rdb")), "redis-server")
    command = [*tool, "./redis-server", "--port", 0, "--unixsocket", "s", "--save", ""]
    with subprocess.Popen([*map(str, command)], stdout=subprocess.DEVNULL) as started:
        while not Path("s").exists():
            time.sleep(0.01)
        info = subprocess.check_output("redis-cli -s s info server".split(), text=True)
        pids = {started.pid, int(info.split("process_id:")[1].split()[0])}

        def used() -> int:
            files = [file for pid in pids for file in Path(f"/proc/{pid}").glob("task/*/schedstat")]
            return sum(int(file.read_text().split()[0]) for file in files)

        before = used()
        load = "redis-benchmark -s s -q -t set,get,lpush,lpop,hset -r 100000 -n 500000 -d 100 -P 16"
        subprocess.run(load.split(), stdout=subprocess.DEVNULL, check=True)
        spent = used() - before
        subprocess.run("redis-cli -s s shutdown nosave".split(), check=True)
    return spent


def heap_sampling() -> None:
    sampled = [*BY_WISP, "--heap-sample", "512K"]
    ratios = [redis_cpu_ns([]) ** -1 * redis_cpu_ns(sampled) for _ in range(min(RUNS, 11))]
    if not answer()["allocations"]:
        sys.exit("expected samples of Redis's blocks")
    show("Redis under --heap-sample 512K", ratios, "x", 1.02)
    show("  Under --heap", [redis_cpu_ns([]) ** -1 * redis_cpu_ns(BY_WISP)], "x")


def seconds_after_main(*tool: object) -> float:
    clear()
    command = [*map(str, [*tool, BUILD / "bench" / "live_blocks", READ])]
    left_main = int(subprocess.run(command, capture_output=True).stdout)
    return (time.monotonic_ns() - left_main) / 1e9


def heap_scanning() -> None:
    stops, answers, theirs = [], [], []
    for _ in range(min(RUNS, 5)):
        theirs.append(seconds_after_main("env", "LD_PRELOAD=liblsan.so.0"))
        stops.append(seconds_after_main(*BY_WISP))
        answers.append(stops[-1] + measure(WISP, "heap", "--unreachable").wall_ns / 1e9)
    if answer()["unreachable_blocks"] != 1:
        sys.exit("expected one lost block")
    show("Scan of 10 million blocks by LeakSanitizer", theirs, "s")
    show("  Wisp's, beside it", [a / b for a, b in zip(stops, theirs)], "x", 1)
    show("  With `wisp heap` after it", [a / b for a, b in zip(answers, theirs)], "x", 1)


def heap() -> None:
    heap_recording()
    heap_reading()
    heap_size()
    heap_sampling()
    heap_scanning()
