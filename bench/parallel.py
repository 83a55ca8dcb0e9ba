"""OpenMP and MPI: what their probes cost, and whether the path and its predictions are right."""

import json
import re
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

from run import BUILD, MIB, ROOT, RUNS, WISP, clear, measure, show, span_ns

Words = list[object]

PROGRAMS = BUILD / "bench"
SOURCES = ROOT / "tests" / "programs" / "parallel"
FEW = min(RUNS, 5)
# MPI's launchers and libraries get a network of their own, with nothing but loopback.
APART: Words = ["unshare", "-rn", "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
AS_ROOT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}
LAUNCHERS: dict[str, Words] = {
    "mpich": ["mpirun.mpich", "-launcher", "fork", "-hosts", "127.0.0.1"],
    "openmpi": ["mpirun.openmpi", "--oversubscribe", "--mca", "btl", "self,vader"],
}
# A shape of changes.c, the span to halve, and a span whose halving buys nothing or little.
CHANGES = [("pipeline", "parse", "read"), ("barrier", "interior", "edge")]
CHANGES += [("lock", "update", "prepare"), ("graph", "leaf", "root")]


def build(name: str, *command: object) -> Path:
    subprocess.check_call([*map(str, command), "-O2", "-g", "-w", "-o", PROGRAMS / name])
    return PROGRAMS / name


def path(*options: object) -> Any:
    words = [str(word) for word in (WISP, "path", "--json", "--top", 1, *options)]
    return json.loads(subprocess.check_output(words))


def show_cost(figure: str, option: str, count: int, *command: object) -> None:
    """`command` has None in the place of the count. What a start costs is taken off."""

    def cpu_ns(*tool: object) -> float:
        def with_count(number: int) -> float:
            clear()
            words = [number if word is None else word for word in command]
            return measure(*APART, *tool, *words, env=AS_ROOT).cpu_ns

        none = with_count(0)
        return (with_count(count) - none) / count

    tool: Words = [WISP, "record", "-q", option]
    ratios = [span_ns("scope")() ** -1 * (-cpu_ns() + cpu_ns(*tool)) for _ in range(FEW)]
    rows = json.loads(subprocess.check_output([WISP, "report", "--json"]))["spans"]
    if sum(row["count"] for row in rows) < count:
        sys.exit(f"{figure}: the trace lacks spans")
    show(figure, ratios, "x span", 4)


def costs() -> None:
    tasks = build("openmp_tasks", "clang", "-fopenmp", ROOT / "bench" / "openmp_tasks.c")
    show_cost("CPU added to an OpenMP task, 1 thread", "--openmp", 6_000_000, tasks, None, 1)
    show_cost("  2 threads", "--openmp", 6_000_000, tasks, None, 2)
    for family, launcher in LAUNCHERS.items():
        calls = build(f"calls_{family}", f"mpicc.{family}", ROOT / "bench" / "mpi_calls.c")
        command = [*launcher, "-n", 1, calls, None]
        show_cost(f"CPU added to an MPI call, {family}", "--mpi", 9_000_000, *command)


def show_errors(figure: str, option: str, cases: list[tuple[Words, int, int]]) -> None:
    """Each case has its length and its work in milliseconds. A run gives its worst error."""

    def error(command: Words, length: int, work: int) -> float:
        measure(*APART, WISP, "record", "-q", option, *command, env=AS_ROOT)
        found = path()
        shares = found["length_ns"] / length / 1e6, found["work_ns"] / work / 1e6
        return 100 * float(max(abs(share - 1) for share in shares))

    show(figure, [max(error(*case) for case in cases) for _ in range(min(RUNS, 3))], "%", 10)


def known_answers() -> None:
    linked: Words = ["-I", BUILD, BUILD / "libwisp.a", "-pthread"]
    program = build("known_threads", "cc", SOURCES / "threads.c", *linked)
    scenes = {"sleepers": (100, 100), "crowd": (50, 300), "barrier": (100, 100)}
    cases = [([program, name], *answer) for name, answer in scenes.items()]
    show_errors("Error of work and length: threads", "--locks", cases)
    scenes = {"uneven": (120, 160), "depend": (80, 130), "groups": (100, 160), "tree": (35, 110)}
    for compiler in "gcc", "clang":
        program = build(f"known_{compiler}", compiler, "-fopenmp", SOURCES / "openmp.c")
        cases = [([program, name], *answer) for name, answer in scenes.items()]
        show_errors(f"  OpenMP from {compiler}", "--openmp", cases)
    jobs = {"wildcard": (2, 200, 200), "collectives": (4, 200, 200), "halves": (4, 100, 300)}
    for family, launcher in LAUNCHERS.items():
        program = build(f"known_{family}", f"mpicc.{family}", SOURCES / "mpi.c")
        cases = [([*launcher, "-n", n, program, name], a, b) for name, (n, a, b) in jobs.items()]
        show_errors(f"  MPI from {family}", "--mpi", cases)


def coz_share(program: Path, shape: str, name: str) -> tuple[float, float]:
    """Coz's forecast of the share of the time that is left, and the seconds that it ran for."""
    lines = (SOURCES / "changes.c").read_text().splitlines()
    line = next(i for i, text in enumerate(lines, 1) if f'WORK("{name}"' in text)
    start, periods = time.monotonic(), []
    for speedup in 0, 50:
        Path("profile.coz").unlink(missing_ok=True)
        fixed: Words = ["--fixed-line", f"changes.c:{line}", "--fixed-speedup", speedup]
        words = ["coz", "run", *fixed, "---", program, shape, "-", 100, 1000]
        subprocess.run([str(word) for word in words], capture_output=True, timeout=120)
        text = Path("profile.coz").read_text() if Path("profile.coz").exists() else ""
        spent = sum(map(int, re.findall(r"^experiment.*\tduration=(\d+)", text, re.MULTILINE)))
        passed = sum(map(int, re.findall(r"^throughput-point.*delta=(\d+)", text, re.MULTILINE)))
        periods.append(spent / passed if passed else float("nan"))
    return periods[1] / periods[0], time.monotonic() - start


def predictions() -> None:
    source: Words = [SOURCES / "changes.c", "-I", BUILD, "-pthread"]
    program = build("changes", "cc", *source, BUILD / "libwisp.a")
    for_coz = build("changes_coz", "cc", *source, "-DWISP_DISABLE", "-DWITH_COZ", "-gdwarf-3")

    def really(shape: str, name: str, percent: int) -> float:
        return median(measure(program, shape, name, percent).wall_ns for _ in range(3))

    def error(shape: str, name: str, real: float) -> float:
        measure(WISP, "record", "-q", "--locks", program, shape, name, 100)
        return 100 * abs(float(path("--what-if", f"{name}=50%")["predicted_ns"]) / real - 1)

    for shape, *names in CHANGES:
        for name in names:
            real = really(shape, name, 50)
            errors = [error(shape, name, real) for _ in range(FEW)]
            show(f"Error of halving {name} in a {shape}", errors, "%", 10)
        share, seconds = coz_share(for_coz, shape, names[0])
        real_share = really(shape, names[0], 50) / really(shape, names[0], 100)
        figure = f"  Coz, on {names[0]}, from {seconds:.0f} s of runs"
        show(figure, [100 * abs(share / real_share - 1)], "%")


def many_ranks() -> None:
    messages = 10_000_000
    clear()
    measure(WISP, "record", "-q", "--mpi", PROGRAMS / "ring_of_ranks", 1000, messages)
    found = path()
    if found["edges"] < messages or found["unmatched_reads"]:
        sys.exit(f"expected {messages} edges, but found {found['edges']}")
    usage = measure(WISP, "path", "--top", 30)
    show("Path of 1,000 ranks and 10 million messages", [usage.wall_ns / 1e9], "s", 30)
    show("  Memory", [usage.peak_bytes / MIB], "MiB", 953)


def parallel() -> None:
    costs()
    known_answers()
    predictions()
    many_ranks()
