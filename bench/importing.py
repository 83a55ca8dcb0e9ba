"""Reading Chrome JSON, beside yajl with empty callbacks."""

import json
import os
import random
import subprocess
import sys
from pathlib import Path

from run import BUILD, MIB, ROOT, RUNS, WISP, clear, measure, show

BLOCK = 50_000
IMPORT: list[object] = [WISP, "info", "--thread", "tiny", "trace.json"]
INFO: list[object] = ["sh", "-c", '"$0" info --json trace.json >info.json', WISP]
CALL = '{"ts":@%07d.%03d,"ph":"%s","pid":4321,"name":"function_%d"},\n'
STEP = (
    '{"pid":4321,"tid":4321,"ph":"X","ts":@%07d,"dur":%d,"name":"Step%d",'
    '"args":{"detail":"std::vector<item_%d>::push_back"}},\n'
)


def block_of_tree(is_sorted: bool) -> str:
    """BLOCK spans: as uftrace writes them, or as Clang does. Each @ is for the block's number."""
    chance, lines, now = random.Random(1), [], 0
    stack: list[tuple[int, int]] = []
    left = BLOCK
    while left or stack:
        now += chance.randrange(1, 20)
        begins = left and (not stack or (len(stack) < 30 and chance.random() < 0.5))
        name, start = (chance.randrange(500), now) if begins else stack.pop()
        if begins:
            stack.append((name, start))
            left -= 1
        if is_sorted:
            lines.append(CALL % (now, chance.randrange(1000), "B" if begins else "E", name))
        elif not begins:
            lines.append(STEP % (start, now - start, name % 40, chance.randrange(5000)))
    return "".join(lines)


def write_json(is_sorted: bool, size: int) -> int:
    """Returns how many spans it has."""
    clear()
    block = block_of_tree(is_sorted)
    blocks = size // len(block) + 1
    with open("trace.json", "w") as file:
        file.write('{"traceEvents":[\n')
        for number in range(blocks):
            file.write(block.replace("@", str(100 + number)))
        file.write('{"ph":"i","ts":1000000000,"pid":4321,"tid":"tiny"}]}\n')
    return blocks * BLOCK


def check_spans(count: int) -> None:
    found = json.loads(Path("info.json").read_text())["spans"]
    if found != count:
        sys.exit(f"expected {count} spans, but found {found}")


def import_speed() -> None:
    """The first command converts the whole file, and then reads only a thread with one event."""
    floor = BUILD / "bench" / "bare_yajl"
    subprocess.check_call(["cc", "-O2", ROOT / "bench" / "bare_yajl.c", "-lyajl", "-o", floor])
    for is_sorted, title in (True, "B and E in order"), (False, "X by their ends"):
        spans = write_json(is_sorted, 100_000_000)
        commands: list[list[object]] = [IMPORT, [floor, "trace.json"], INFO]
        runs = [[measure(*command).cpu_ns for command in commands] for _ in range(min(RUNS, 7))]
        check_spans(spans)
        size = os.path.getsize("trace.json")
        times = [ours / bare for ours, bare, _ in runs]
        show(f"Import, {title}: CPU", times, "x yajl", round(1 / 0.6, 3))
        show("  Speed", [size * 1e3 / ours for ours, _, _ in runs], "MB/s")
        show("  With all of wisp info", [info / bare for _, bare, info in runs], "x yajl")


def import_memory() -> None:
    spans = write_json(False, 2_000_000_000)
    usage = measure(*INFO)
    check_spans(spans)
    show("Import of 2 GB, X by their ends: memory", [usage.peak_bytes / MIB], "MiB", 1024)
    show("  CPU", [usage.cpu_ns / 1e9], "s")
    clear()


def importing() -> None:
    import_speed()
    import_memory()
