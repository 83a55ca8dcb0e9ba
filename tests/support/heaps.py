"""Records the heaps of real programs, and writes traces whose ticks are exact."""

import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import spec_reader as spec
from harness import BUILD, ROOT, run, wisp, wisp_json
from spec_reader import write_chunk, write_event, write_file

FOLDER = tempfile.TemporaryDirectory(prefix="wisp-heap-")
EXAMPLES = "hello", "leak", "leak_threads", "churn", "churn_threads"
ALLOC, FREE, PROCESS_END, STACK, PLACE = 28, 29, 55, 59, 60
FUNCTIONS = "main", "load", "parse", "draw"


@cache
def build(source, *flags):
    output = Path(tempfile.mkdtemp(dir=FOLDER.name)) / Path(source).stem
    compiler = ["c++", "-std=c++17"] if source.endswith(".cpp") else ["cc", "-D_GNU_SOURCE"]
    source = ROOT / "tests" / "programs" / "heap" / source
    run(*compiler, "-g", "-pthread", "-I", BUILD, source, *flags, "-o", output)
    return output


def example(name):
    return BUILD / "examples" / f"heap_{name}"


def record(*command, **options):
    return wisp("record", "--heap", "--", *command, **options)


def heap(*arguments):
    return wisp_json("heap", *arguments)


def leaks(*arguments, table="sites", key="function"):
    """Blocks and bytes by name, of the rows that have any."""
    found = {}
    for row in heap(*arguments)[table]:
        if row["leaked_blocks"]:
            blocks, size = found.get(row[key], (0, 0))
            found[row[key]] = blocks + row["leaked_blocks"], size + row["leaked_bytes"]
    return found


def lost(*arguments):
    """Bytes by function."""
    found = Counter()
    for row in heap(*arguments)["sites"]:
        found[row["function"]] += row["unreachable_bytes"]
    return dict(+found)


def write_heap(*threads, skews=None):
    """A thread is a list of (tick, address) for a free, (tick, address, size, function) for an
    allocation, and (tick, address, None) to undo a free. Main calls the other functions. A skew
    is added to a thread's times, but not to its ticks."""
    names = [write_event(spec.PROCESS, 0, 0, 77, 1, "app\0")]
    names += [write_event(spec.SITE, 0, 1, 0, 5, "pool", "pool.c", "")]
    names += [write_event(spec.SITE, 0, 2, 8, 0, "", "/opt/lib/libapp.so", "")]
    for n, name in enumerate(FUNCTIONS, 1):
        names += [write_event(spec.SITE, 0, 2 + n, 64, n, name, f"src/{name}er.c", "libapp.so")]
        names += [write_event(STACK, 0, n, int(n > 1), 2, n), write_event(PLACE, 0, 2, n, 2 + n)]
    chunks, end = [], max(event[0] for events in threads for event in events) + 10**6
    for stream, events in enumerate(threads, 1):
        names += [write_event(spec.THREAD_ID, 0, stream, 77 + stream, f"t{stream}")]
        for sequence, first in enumerate(range(0, len(events), 20_000)):
            part = events[first:][:20_000]
            body, now = [write_event(spec.DEPTH, 0, 0, 0, 0)], part[0][0]
            for tick, address, *more in part:
                values = [more[0], FUNCTIONS.index(more[1]) + 1] if len(more) == 2 else []
                body += [write_event(ALLOC if more else FREE, tick - now, 1, address, *values)]
                now = tick
            place = dict(stream=stream, sequence=sequence, before=first, counted=len(part))
            clock = dict(tick=part[0][0], ns=part[0][0] + (skews[stream - 1] if skews else 0))
            chunks += [write_chunk(spec.THREAD, b"".join(body), **place, **clock)]
    names += [write_event(PROCESS_END, 0, 0, end, end, 1, 0)]
    blocks = [write_chunk(spec.NAMES, b"".join(names)), *chunks]
    Path("trace.wisp").write_bytes(write_file(blocks, rate=0 if skews else 10**9))
