"""A program that is built with a sanitizer gets no report from the recorder."""

import pytest
from harness import BUILD, ROOT, rounds, run

RUNS = [
    ("spans", "kinds", "trace.json"),
    ("spans", "labels", "trace.wisp"),
    ("formats", "integers", "trace.json"),
    ("formats", "floats", "trace.json"),
    ("formats", "wide", "trace.json"),
    ("formats", "long_text", "trace.json"),
    ("switching", "file", ""),
    ("switching", "file", "trace.json"),
    ("switching", "sink", ""),
    ("sinks", "buffer 5001 4 20000", ""),
    ("sinks", "write 0 4 20000", ""),
    ("limits", "threads 200", "trace.wisp"),
    ("limits", "sites 5000", "trace.json"),
    ("limits", "depth 10000", "trace.json"),
    ("signals", "steady", "trace.wisp"),
    ("faults", "frames=3000", "trace.json"),
    ("faults", "snapshots=2000", "trace.wisp"),
    ("fiber_storm", "shared 5000", "trace.wisp"),
    ("fiber_storm", "interrupted 5000", "trace.json"),
    ("hooked", "together=5000 deep=300", "trace.wisp"),
]
LAPS = rounds(10_000, 200_000)
RING_RUNS = [
    ("faults", f"together={LAPS} threads=100 deep=300 name=5000 together={LAPS}", "trace.wisp"),
    ("faults", f"frames={LAPS}", "trace.json"),
    ("faults", f"snapshots={LAPS // 3}", "trace.wisp"),
    ("fiber_storm", "shared 5000", "trace.wisp"),
    ("hooked", f"together={LAPS} frames=1000", "trace.wisp"),
    ("limits", "threads 200", "trace.wisp"),
    ("signals", "steady", "trace.wisp"),
]


@pytest.fixture(scope="module", params=["address,undefined", "thread"])
def built(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sanitized")
    compiler = ["gcc", "-g", "-O1", "-D_GNU_SOURCE", "-pthread", "-I", BUILD]
    compiler += [f"-fsanitize={request.param}", "-fno-sanitize-recover=all"]
    run(*compiler, "-c", ROOT / "src" / "library" / "wisp.c", cwd=folder)
    run(*compiler, "-I", ROOT / "src", "-c", ROOT / "src" / "library" / "hooks.c", cwd=folder)
    hooked = ["-finstrument-functions", ROOT / "tests" / "programs" / "faults.c", "hooks.o"]
    run(*compiler, *hooked, "wisp.o", "-o", "hooked", cwd=folder)
    for name in {name for name, _, _ in RUNS} - {"hooked"}:
        run(*compiler, ROOT / "tests" / "programs" / f"{name}.c", "wisp.o", "-o", name, cwd=folder)
    return folder


@pytest.mark.parametrize("name, arguments, path", RUNS)
def test_no_report(built, name, arguments, path):
    assert "Sanitizer" not in run(built / name, *arguments.split(), env={"WISP_OUT": path}).stderr


@pytest.mark.parametrize("size", ["64K", "1M"])
@pytest.mark.parametrize("name, arguments, path", RING_RUNS)
def test_no_report_from_a_ring(built, name, arguments, path, size):
    env = {"WISP_OUT": path, "WISP_RING": size}
    assert "Sanitizer" not in run(built / name, *arguments.split(), env=env).stderr
