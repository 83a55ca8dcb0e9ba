"""What real profilers write gives the figures of their own readers."""

import gzip
import json
import os
import re
from collections import Counter
from pathlib import Path

import pytest
from chrome_json import answer
from harness import ROOT, pick, run, wisp, wisp_json
from peer_readers import pprof, pprof_top, speedscope_table
from perfetto_queries import ask_perfetto
from sampled import need_perf_events
from scripted import play, random_script

OURS = "main", "parse", "draw", "spin"
NEWEST_CLANG = ROOT / "build/tools/newest/bin/clang++"


def build(*flags):
    source = ROOT / "tests/programs/hosts/profiled.c"
    run(
        "cc",
        "-O1",
        "-g",
        "-fno-omit-frame-pointer",
        source,
        "-Wl,--no-as-needed",
        *flags,
        "-o",
        "app",
    )


def amounts(*arguments, names=None):
    own, total = Counter(), Counter()
    for row in answer("report", *arguments)["spans"]:
        own[row["name"]] += row.get("self_ns", row.get("self_events"))
        total[row["name"]] += row.get("total_ns", row.get("total_events"))
    return {name: (own[name], total[name]) for name in total if not names or name in names}


@pytest.mark.parametrize("stacks", [["-g"], ["--call-graph", "dwarf"], []], ids=str)
def test_perf(stacks):
    need_perf_events()
    build()
    run(
        "perf",
        "record",
        "-o",
        "perf.data",
        "-N",
        "-e",
        "cpu-clock,page-faults",
        *stacks,
        "./app",
        500_000,
    )
    flat = "--stdio --no-children --no-inline --no-group -g none -F period,sym".split()
    parts = run("perf", "report", "-i", "perf.data", *flat).stdout.split("# Samples:")[1:]
    for event, part in zip(("cpu-clock", "page-faults"), parts):
        theirs = Counter()
        for period, name in re.findall(r"^ +(\d+) +\[.\] (\S+)", part, re.M):
            theirs[name] += int(period)
        ours = {
            name: own for name, (own, _) in amounts("perf.data", "--event", event).items() if own
        }
        assert sum(ours.values()) == sum(theirs.values())
        assert event != "cpu-clock" or all(ours[name] == theirs[name] for name in ("spin", "draw"))
    found = amounts("perf.data", "--event", "cpu-clock")
    assert answer("report", "perf.data")["sampled_ns"]
    assert not stacks or found["main"][1] >= found["draw"][0]
    Path("perf.txt").write_text(
        run("perf", "script", "-i", "perf.data", "--header", "--no-inline").stdout
    )
    Path("perf.data.gz").write_bytes(gzip.compress(Path("perf.data").read_bytes(), 1))
    for path in "perf.txt", "perf.data.gz":
        assert amounts(path, "--event", "cpu-clock") == found


def test_gperftools_and_what_pprof_makes_of_it():
    build("-lprofiler")
    run("./app", 500_000, env={"CPUPROFILE": "cpu.prof", "CPUPROFILE_FREQUENCY": "1000"})
    theirs = {k: v for k, v in pprof_top("ns", "app", "cpu.prof").items() if k in OURS}
    assert amounts("cpu.prof", names=OURS) == theirs and len(theirs) == 4
    for how in "local", "none":
        pprof("-proto", f"-symbolize={how}", "-output=cpu.pb.gz", "app", "cpu.prof")
        assert amounts("cpu.pb.gz", names=OURS) == theirs
    assert "profiled.c" in wisp("annotate", "cpu.prof", "--source-dir", ROOT).stdout
    os.utime("cpu.prof", (0, 0))
    result = wisp("report", "cpu.prof")
    assert "is newer than" in result.stderr and "spin" not in result.stdout


@pytest.mark.parametrize("event", ["inuse_space", "alloc_space", "alloc_objects"])
def test_a_heap_of_gperftools(event):
    build("-ltcmalloc")
    run("./app", env={"HEAPPROFILE": "heap"})
    top = pprof_top("B" * ("space" in event), f"-sample_index={event}", "app", "heap.0001.heap")
    theirs = {name: pair for name, pair in top.items() if name in OURS}
    assert amounts("heap.0001.heap", "--event", event, names=OURS) == theirs
    assert theirs["parse"][0] in (300_000, 100)


GO = """package main
import ("os"; "runtime"; "runtime/pprof"; "sort"; "time")
var kept [][]int
func main() {
    cpu, _ := os.Create("cpu.pb.gz"); heap, _ := os.Create("heap.pb.gz")
    pprof.StartCPUProfile(cpu)
    for start := time.Now(); time.Since(start) < time.Second / 2; {
        list := make([]int, 20000)
        for i := range list { list[i] = i * i % 977 }
        sort.Ints(list); kept = append(kept, list)
    }
    pprof.StopCPUProfile(); runtime.GC(); pprof.WriteHeapProfile(heap)
}
"""


def test_profiles_of_go():
    Path("main.go").write_text(GO)
    run("go", "run", "main.go", env={"GOCACHE": os.path.abspath("cache"), "GOFLAGS": "-mod=mod"})
    assert amounts("cpu.pb.gz") == pprof_top("ns", "cpu.pb.gz")
    assert amounts("heap.pb.gz") == {k: v for k, v in pprof_top("B", "heap.pb.gz").items() if v[1]}


def annotated(tool, *options):
    costs = Counter()
    row = r"^ *([\d,]+) +(?:\( ?[\d.]+%\))? +[^:\n]*:(.*?)(?: \[.*\])?$"
    for cost, name in re.findall(row, run(tool, "--auto=no", *options, "out").stdout, re.M):
        costs[name] += int(cost.replace(",", ""))
    return +costs


@pytest.mark.parametrize("event", ["Ir", "D1mr"])
@pytest.mark.parametrize("more", [[], ["--dump-instr=yes", "--collect-jumps=yes"]], ids=str)
def test_callgrind(event, more):
    build()
    run(
        "valgrind",
        "--tool=callgrind",
        "--cache-sim=yes",
        *more,
        "--callgrind-out-file=out",
        "./app",
    )
    options = "--threshold=100", f"--show={event}", f"--sort={event}"
    wisp_json("info", "out", "--event", event)
    ours = amounts("out", "--event", event)
    assert {name: own for name, (own, _) in ours.items() if own} == annotated(
        "callgrind_annotate", *options
    )
    totals = annotated("callgrind_annotate", "--inclusive=yes", *options)
    assert {name: ours[name][1] for name in ours if name in OURS} == {
        name: totals[name] for name in totals if name in OURS
    }


def test_callgrind_on_an_interpreter_has_the_files_own_totals():
    run(
        "valgrind",
        "--tool=callgrind",
        "--compress-strings=no",
        "--callgrind-out-file=out",
        "/usr/bin/python3",
        "-Sc",
        "import json",
    )
    called = Counter()
    for name, cost in re.findall(r"^cfn=(.*)\ncalls=.*\n\S+ (\d+)$", Path("out").read_text(), re.M):
        called[name] += int(cost)
    ours = amounts("out")
    wrong = [name for name in called if "'" not in name and ours[name][1] != called[name]]
    assert len(called) > 1000 and wrong == []


def test_a_tracepoint_keeps_its_stacks():
    if run(
        *"perf record -o perf.data -g -e sched:sched_switch sleep 0.1".split(), status=None
    ).returncode:
        pytest.skip("this system forbids tracepoints")
    assert "(no stack)" not in amounts("perf.data")


def test_cachegrind():
    build()
    run("valgrind", "--tool=cachegrind", "--cache-sim=yes", "--cachegrind-out-file=out", "./app")
    for event in "Ir", "D1mw":
        theirs = annotated("cg_annotate", "--threshold=0", f"--show={event}", f"--sort={event}")
        assert {name: own for name, (own, _) in amounts("out", "--event", event).items()} == theirs


def test_a_profile_of_node_and_its_folded_stacks_in_speedscope():
    Path("app.js").write_text(
        "function inner(n) { let s = 0; while (n--) s += Math.sqrt(n); return s; }\n"
        "function outer() { let s = 0; for (let i = 0; i < 3e7; i++) s ^= i;"
        " return inner(4e7) + s; }\n"
        "outer();\n"
    )
    run("node", "--cpu-prof", "--cpu-prof-name=app.cpuprofile", "--no-turbo-inlining", "app.js")
    wisp("export", "app.cpuprofile", "-o", "app.folded")
    ours = amounts("app.cpuprofile")
    assert amounts("app.folded") == {name: pair for name, pair in ours.items() if pair[1]}
    timed, folded = speedscope_table("app.cpuprofile"), speedscope_table("app.folded")
    for name in "inner", "outer":
        assert [int(cell.replace(",", "")) for cell in folded[name]][::-1] == list(ours[name])
    scale = {"ms": 1e6, "s": 1e9, "µs": 1e3}
    theirs = [
        float(number) * scale[unit]
        for number, unit in re.findall(r"([\d.]+)(\D+)", timed["inner"][1])
    ]
    assert theirs == pytest.approx([ours["inner"][0]], rel=0.005)


SLICES = "select name, count(*) n, sum(dur) ns from slice where dur > 0 group by 1 order by 1"
SPANS = """select name, count(*) n, sum(duration_ns) ns from spans where duration_ns
    group by 1 order by 1"""


def test_wisps_own_export_reads_back_as_in_perfetto():
    flows = "0 thread;9 begin a;9 write x;20 end;21 count c 4;21 leave;30 begin b;30 read x;40 end"
    play(random_script(3, 3000)[0] + flows.split(";"))
    wisp("export", "-o", "out.pftrace")
    slices, arrows = ask_perfetto("out.pftrace", SLICES, "select count(*) n from flow")
    found = answer(
        "sql", f"{SPANS}; select count(*) n from flows; select value from counters", "out.pftrace"
    )
    assert [[*row.values()] for row in found["rows"] + found["rows_2"]] == slices + arrows
    assert arrows == [[1]]
    assert {"value": 4} in found["rows_3"]


def test_a_trace_of_chromium_as_in_perfetto():
    flags = "--headless --no-sandbox --disable-gpu --disable-background-networking --no-first-run"
    tracing = "--trace-startup=toplevel,blink --trace-startup-format=proto --trace-startup-file=out"
    run(
        "chromium",
        *flags.split(),
        *tracing.split(),
        "--user-data-dir=user",
        "--dump-dom",
        "about:blank",
    )
    (slices,) = ask_perfetto(
        "out", SLICES.replace("dur > 0", "dur > 0 and category like '%toplevel%'")
    )
    rows = answer(
        "sql",
        SPANS.replace("where", "where remark is null and category like '%toplevel%' and"),
        "out",
    )["rows"]
    assert [[*row.values()] for row in rows] == slices and sum(row["n"] for row in rows) > 500


def test_a_build_with_ninja_and_the_newest_clang():
    Path("a.cpp").write_text("#include <regex>\nstd::regex pattern;\n")
    Path("b.cpp").write_text("#include <map>\nstd::map<int, int> numbers;\n")
    os.mkdir("build")
    Path("build/build.ninja").write_text(
        f"rule cc\n command = {NEWEST_CLANG} -c -ftime-trace $in -o $out\n"
        "build a.o: cc ../a.cpp\nbuild b.o: cc ../b.cpp\n"
    )
    run("ninja", "-C", "build")
    log = [line.split("\t") for line in Path("build/.ninja_log").read_text().splitlines()[1:]]
    found = amounts("build")
    assert {job[3]: found[job[3]][1] for job in log} == {
        job[3]: (int(job[1]) - int(job[0])) * 10**6 for job in log
    }
    entries = json.loads(Path("build/a.json").read_text())["traceEvents"]
    edges = [entry for entry in entries if entry["name"] == "Source"]
    assert {entry["ph"] for entry in edges} == {"b", "e"}
    (theirs,) = [
        b["ts"] - a["ts"]
        for a, b in zip(edges[::2], edges[1::2])
        if a["args"]["detail"].endswith("/regex")
    ]
    rows = answer("report", "build/a.json", "--name", "Source", "--by", "arg:detail")["spans"]
    assert pick(rows, "total_ns")[0] == (theirs * 1000,) and rows[0]["value"].endswith("/regex")
    unit = amounts("build/a.json")
    assert sum(own for own, _ in unit.values()) == unit["ExecuteCompiler"][1]
    starts = "select name, start_ns, end_ns from spans where name in ('a.o', 'ExecuteCompiler')"
    spans = {
        row["name"]: row for row in answer("sql", starts + " order by duration_ns", "build")["rows"]
    }
    assert abs(spans["a.o"]["end_ns"] - spans["ExecuteCompiler"]["end_ns"]) < 0.5e9
