"""--openmp on programs from GCC, Clang and gfortran."""

import json
import os
from pathlib import Path

import pytest
from harness import ROOT, pick, run, spans, wisp, wisp_json
from known_paths import MS, build, expect_path, line_of

NEWEST = ROOT / "build/tools/newest"
COMPILERS = {
    "gcc": ["gcc"],
    "clang": ["clang"],
    "newest": [NEWEST / "bin/clang", f"-Wl,-rpath,{NEWEST / 'lib'}"],
}
SCENES = dict(barrier=(100, 100), depend=(80, 130), alone=(80, 130))
SCENES |= dict(groups=(100, 160), tree=(35, 110), doacross=(100, 100))


@pytest.fixture(scope="module", params=COMPILERS)
def program(request, tmp_path_factory):
    compiler, *options = COMPILERS[request.param]
    name = tmp_path_factory.mktemp("built") / request.param
    return build(compiler, "openmp.c", "-fopenmp", *options, name=name)


def record(program, scene, *options):
    told = wisp("record", "--openmp", *options, program, scene).stderr
    assert ("ran on LLVM's" in told) == (program.name == "gcc") and "warning" not in told


def named(kind, text):
    return f"{kind} openmp.c:{line_of('openmp.c', f'/* {text} */')}"


@pytest.mark.parametrize("scene", SCENES)
def test_length_and_work(program, scene):
    record(program, scene)
    expect_path(*SCENES[scene])
    assert wisp_json("report")["problems"] == []
    assert not any("0x" in name or row["open"] for name, row in spans().items())


@pytest.mark.parametrize("scene", ["depend", "alone"])
def test_tasks_have_their_lines_and_every_edge(program, scene):
    record(program, scene)
    query = """select a.name as source, b.name as target, count(*) as count from flows f
        join spans a on a.id = from_span_id join spans b on b.id = to_span_id
        where f.name = 'depend' group by 1, 2"""
    rows = wisp_json("sql", query)["rows"]
    first, reader, last = (named("task", text) for text in ("first", "reader", "last"))
    expected = {(first, reader, 3), (reader, last, 3), (first, last, 1)}
    assert set(pick(rows, "source", "target", "count")) == expected


def test_a_region_ends_for_all_of_its_threads(program):
    record(program, "uneven")
    report = wisp_json("report")
    (region,) = report["regions"]
    assert (region["count"], region["threads"]) == (2, 2) and region["name"].startswith("parallel")
    assert spans()[region["name"]]["total_ns"] < 2 * region["total_ns"] + 10 * MS
    assert report["serial_ns"] > 640 * MS and any(name.startswith("loop ") for name in spans())
    assert report["serial_ns"] + region["total_ns"] == pytest.approx(report["duration_ns"], rel=0.1)


def ranked(key):
    """Shares and work hold beside a busy neighbour too, of whom the replay may warn."""
    ranking = json.loads(wisp("path", "--what-if", "--json").stdout)["what_if"]
    return dict(pick(ranking, "name", key))


@pytest.mark.parametrize("options", [[], ["--locks"]])
def test_workers_follow_a_faster_serial_part(program, options):
    record(program, "serial", *options)
    assert ranked("saved_share")["(main thread)"] == pytest.approx(1 / 3, rel=0.25)


def test_a_span_around_a_region_includes_its_workers(program):
    record(program, "serial", "--calls", "--only", "main")
    assert ranked("time_ns")["main"] == pytest.approx(320 * MS, rel=0.1)


def test_a_thread_that_only_waits_is_half_the_imbalance(program):
    record(program, "barrier")
    assert wisp_json("report")["regions"][0]["imbalance"] > 0.4


def test_a_critical_section_is_a_lock(program):
    record(program, "critical")
    assert wisp_json("path")["work_ns"] == pytest.approx(100 * MS, rel=0.1)
    (row,) = wisp_json("report", "--locks")["locks"]
    assert row["kind"] == "omp critical" and row["waker_file"].endswith("openmp.c")


def test_other_probes_go_with_it(program):
    record(program, "depend", "--heap", "--sample")
    assert spans("--spans")[named("task", "reader")]["count"] == 3
    assert wisp_json("report", "--samples")["regions"]


def test_what_llvm_lacks_is_refused_before_the_start():
    build("gcc", "openmp.c", "-fopenmp", "-DOFFLOADS", "-foffload=disable")
    told = wisp("record", "--openmp", "sh", "-c", "./program tree", status=2).stderr
    assert "needs GOMP_target_ext, which LLVM's OpenMP runtime lacks" in told


def test_a_scan_is_refused_and_a_schedule_is_kept():
    Path("scan.c").write_text(
        "int main(void) { int sum = 0, sums[9];\n"
        "#pragma omp parallel for reduction(inscan, +:sum)\n"
        "for (int i = 0; i < 9; i++) { sum += i;\n#pragma omp scan inclusive(sum)\n"
        "sums[i] = sum; } return sums[8] != 36; }"
    )
    run("gcc", "-fopenmp", "scan.c", "-o", "scan")
    assert "lacks in part" in wisp("record", "--openmp", "./scan", status=2).stderr
    Path("kind.c").write_text(
        "#include <omp.h>\nint main(void) { omp_sched_t kind; int chunk;\n"
        "#pragma omp parallel for schedule(runtime)\nfor (int i = 0; i < 9; i++) {}\n"
        "omp_get_schedule(&kind, &chunk); return (kind & 7) != omp_sched_dynamic; }"
    )
    run("gcc", "-fopenmp", "kind.c", "-o", "kind")
    run("./kind")
    wisp("record", "--openmp", "./kind")


def test_a_regions_work_is_the_paths(program):
    core = {min(os.sched_getaffinity(0))}
    pinned = dict(preexec_fn=lambda: os.sched_setaffinity(0, core))
    wisp("record", "--openmp", "--calls", program, "groups", **pinned)
    (region,) = wisp_json("report")["regions"]
    assert region["work_ns"] == pytest.approx(160 * MS, rel=0.1) and region["total_ns"] > 150 * MS


def test_a_runtime_that_is_found_by_rpath_is_told():
    folder = Path(run("gcc", "-print-file-name=libgomp.so.1").stdout.strip()).resolve().parent
    build("gcc", "openmp.c", "-fopenmp", f"-Wl,--disable-new-dtags,-rpath,{folder}")
    assert "by a path of its own" in wisp("record", "--openmp", "./program", "tree").stderr
    wisp("record", "--openmp", "env", "LD_PRELOAD=libomp.so.5", "./program", "tree")
    expect_path(*SCENES["tree"])


def test_fortran_keeps_its_result_and_its_cores():
    Path("sum.f90").write_text(
        "use omp_lib\ninteger :: i, total = 0\n!$omp parallel do reduction(+:total)\n"
        "do i = 1, 100\ntotal = total + i\nend do\nprint *, total, omp_get_num_procs()\nend\n"
    )
    run("gfortran", "-g", "-fopenmp", "sum.f90", "-o", "sum")
    printed = wisp("record", "--openmp", "./sum", env={"OMP_PROC_BIND": "true"}).stdout
    assert printed.split() == ["5050", str(len(os.sched_getaffinity(0)))]
    assert wisp_json("report")["regions"][0]["file"].endswith("sum.f90")
