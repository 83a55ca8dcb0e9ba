"""Programs whose work goes by their CPU clocks, so that their paths are known on a busy machine."""

import pytest
from harness import BUILD, ROOT, run, wisp, wisp_json

SOURCES = ROOT / "tests/programs/parallel"
WITH_WISP = ["-I", BUILD, "-I", ROOT / "backends", BUILD / "libwisp.a", "-pthread"]
MS = 1e6


def build(compiler, source, *options, name="./program"):
    run(compiler, "-O2", "-g", SOURCES / source, *options, "-o", name)
    return name


def line_of(source, text):
    lines = (SOURCES / source).read_text().splitlines()
    (line,) = [number for number, words in enumerate(lines, 1) if text in words]
    return line


def expect_path(length, work, *files):
    """Both are in milliseconds. Returns the answer."""
    answer, whole = wisp_json("path", *files), wisp_json("info", *files)["duration_ns"]
    assert answer["length_ns"] == pytest.approx(length * MS, rel=0.1, abs=6 * MS)
    assert answer["work_ns"] == pytest.approx(work * MS, rel=0.1)
    assert answer["unmatched_reads"] == 0
    for row in answer["threads"]:
        assert row["busy_ns"] + row["waiting_ns"] + row["preempted_ns"] + row["idle_ns"] == whole
    return answer


def check_coroutines(compiler, *options):
    build(compiler, "coroutines.cpp", "-std=c++20", *WITH_WISP, *options)
    wisp("record", "-q", "./program")
    assert wisp_json("report")["problems"] == []
    assert not any(row["open"] for row in wisp_json("report")["spans"])
    query = """select s.name, p.name as parent, count(*) as count, min(s.duration_ns) as least
        from spans s left join spans p on p.id = s.parent_id
        where s.name in ('parent', 'child', 'abandoned', 'turn') group by 1, 2"""
    rows = wisp_json("sql", query)["rows"]
    found = {(row["name"], row["parent"]): row for row in rows}
    assert {key: row["count"] for key, row in found.items()} == {
        ("parent", None): 20,
        ("child", "parent"): 40,
        ("abandoned", None): 1,
        ("turn", "worker"): 80,
    }
    assert found["child", "parent"]["least"] > 3 * MS
