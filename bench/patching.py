"""`wisp record --calls`: what a call costs, how much is patched, and what real jobs lose."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from subprocess import PIPE

from run import BUILD, RUNS, WISP, clear, expect_spans, measure, show, show_to_floor

Words = list[object]

CALLS: Words = [WISP, "record", "--quiet", "--calls"]
QUERY = """create table t as with recursive n(i) as
(select 1 union all select i + 1 from n where i < 2000000) select i, i * 7919 % 10007 as k from n;
create index by_k on t(k); select count(distinct k), sum(i) from t;"""
PYTHON = "import json\nfor i in range(600000): json.loads(json.dumps({'a': [i, str(i)]}))"
CMAKE = 'foreach(i RANGE 500000)\nmath(EXPR sum "0${sum} + ${i} % 7")\nendforeach()'
READ_SYMBOLS: Words = ["-ex", f"symbol-file -readnow {WISP}", "-ex", "maintenance check-symtabs"]
# By the module whose functions are counted.
JOBS: dict[str, Words] = {
    "libsqlite3": ["sqlite3", ":memory:", QUERY],
    "perl": ["perl", "-e", "$seen{$_ * 7919 % 10007}++ for 1 .. 20000000"],
    "python3": ["/usr/bin/python3", "-c", PYTHON],
    "gdb": ["gdb", "-nx", "-batch", "-readnow", "-ex", "maintenance check-symtabs", WISP],
    "gdb, twelve times as long": ["gdb", "-nx", "-batch", *READ_SYMBOLS * 12],
    "cmake": ["cmake", "-P", "job.cmake"],
}


def wall_ns(*words: object) -> float:
    quiet = "sh", "-c", '"$@" >/dev/null 2>&1', "sh"
    return measure(*quiet, *words, env={"XDG_CACHE_HOME": os.path.abspath("cache")}).wall_ns


def patched() -> dict[str, tuple[int, int]]:
    printed = subprocess.check_output([WISP, "info", "--json"], stderr=subprocess.DEVNULL)
    rows = {row["key"]: row["value"] for row in json.loads(printed)["info"]}
    found = {key: re.match(r"(\d+) of (\d+)", text) for key, text in rows.items()}
    return {key.split()[-1]: (int(m[1]), int(m[2])) for key, m in found.items() if m}


def cost_of_a_call() -> None:
    calls, program = 10_000_000, BUILD / "bench" / "leaf_calls"

    def added_ns(*tool: object) -> float:
        clear()
        few, many = (measure(*tool, program, count).cpu_ns for count in (0, calls))
        return (many - few - measure(program, calls).cpu_ns) / calls

    ours: Words = [*CALLS, "--budget", "none"]
    show_to_floor("CPU added to a call", lambda: added_ns(*ours), 1.3, runs=min(RUNS, 9))
    expect_spans(calls + 1)
    show_to_floor("  uftrace -P", lambda: added_ns("uftrace", "record", "-P", "leaf"), runs=1)


def planning() -> None:
    command: Words = ["cmake", "--version"]
    first, second = [], []
    for _ in range(min(RUNS, 5)):
        shutil.rmtree("cache", ignore_errors=True)
        first.append(wall_ns(*CALLS, *command) - wall_ns(*command))
        second.append(wall_ns(*CALLS, *command) - wall_ns(*command))
    sizes = subprocess.check_output(["size", "-A", *patched()], text=True)
    megabytes = sum(map(int, re.findall(r"^\.text +(\d+)", sizes, re.M))) / 1e6
    for title, times in ("Planning and patching cmake", first), ("  On a second run", second):
        show(title, [ns / 1e6 / megabytes for ns in times], "ms/MB", 40)


def pause_on_attach() -> None:
    """As the program sees it: the longest that any of its threads went without running."""
    cases: dict[str, list[str]] = {"a small program": [], "a large one": libraries_of("cmake")}
    for name, libraries in cases.items():
        command = [str(BUILD / "bench" / "longest_gap"), *libraries]
        with subprocess.Popen(command, stdin=PIPE, stdout=PIPE, text=True) as child:
            assert child.stdin and child.stdout
            gaps = []
            for turn in range(min(RUNS, 9) + 2):
                if turn:
                    wall_ns(*CALLS, "-p", child.pid, "--for", "50ms")
                print(file=child.stdin, flush=True)
                gaps.append(int(child.stdout.readline()) / 1e6)
        show(f"The pause on attach and leave, {name}", gaps[2:], "ms", 20)


def libraries_of(program: str) -> list[str]:
    return re.findall(r"=> (/\S+)", subprocess.getoutput(f"ldd {shutil.which(program)}"))


def real_jobs() -> None:
    clear()
    Path("job.cmake").write_text(CMAKE)
    for module, job in JOBS.items():
        wall_ns(*CALLS, *job)
        name = module.partition(",")[0]
        done, whole = next(row for path, row in patched().items() if name in Path(path).name)
        show(f"{module}: functions left alone", [100 - 100 * done / whole], "%", 2)
        ratios = [wall_ns(*CALLS, *job) / wall_ns(*job) for _ in range(min(RUNS, 5))]
        show("  Slowdown with the default budget", ratios, "x", 1.1)


def patching() -> None:
    cost_of_a_call()
    planning()
    pause_on_attach()
    real_jobs()
