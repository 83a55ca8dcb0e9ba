"""A program that is built with a sanitizer gets no report from the recorder."""

import pytest
from harness import BUILD, ROOT, run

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
]


@pytest.fixture(scope="module", params=["address,undefined", "thread"])
def built(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sanitized")
    compiler = ["gcc", "-g", "-O1", "-D_GNU_SOURCE", "-pthread", "-I", BUILD]
    compiler += [f"-fsanitize={request.param}", "-fno-sanitize-recover=all"]
    run(*compiler, "-c", ROOT / "src" / "library" / "wisp.c", cwd=folder)
    for name in {name for name, _, _ in RUNS}:
        run(*compiler, ROOT / "tests" / "programs" / f"{name}.c", "wisp.o", "-o", name, cwd=folder)
    return folder


@pytest.mark.parametrize("name, arguments, path", RUNS)
def test_no_report(built, name, arguments, path):
    assert "Sanitizer" not in run(built / name, *arguments.split(), env={"WISP_OUT": path}).stderr
