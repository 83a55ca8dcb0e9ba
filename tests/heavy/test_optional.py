"""The tool without each library that it can do without. test_symbolizer.py has libdw."""

from pathlib import Path

import pytest
from foreign import build_without
from harness import report, run, wisp
from scripted import play, random_script


@pytest.fixture(autouse=True)
def recorded():
    play(random_script(1, 300)[0])


def check_refusal(library, *command):
    assert f"built without {library}" in run(*command, status=2).stderr


def check_report(tool, path):
    assert run(tool, "report", "--csv", path).stdout == wisp("report", "--csv", path).stdout != ""


def test_without_zstd(tmp_path):
    tool = build_without("zstd", tmp_path / "build")
    assert "not compressed" in run(tool, "pack", "-o", "plain.wisp").stderr
    assert report("plain.wisp") == report()
    check_report(tool, "plain.wisp")
    wisp("pack", "-o", "packed.wisp")
    check_refusal("zstd", tool, "report", "packed.wisp")


def test_without_zlib(tmp_path):
    tool = build_without("zlib", tmp_path / "build")
    check_refusal("zlib", tool, "export", "-o", "t.json.gz")
    for name in "t.json", "t.pftrace":
        run(tool, "export", "-o", name)
    check_report(tool, "t.json")
    check_refusal("zlib", tool, "export", "-o", "t.pprof")
    wisp("export", "-o", "deflated.pftrace")
    assert Path("t.pftrace").stat().st_size > Path("deflated.pftrace").stat().st_size
    wisp("export", "-o", "t.json.gz")
    check_refusal("zlib", tool, "report", "t.json.gz")


def test_without_yajl(tmp_path):
    tool = build_without("yajl", tmp_path / "build")
    run(tool, "export", "-o", "t.json")
    check_refusal("yajl", tool, "report", "t.json")
    check_report(tool, "trace.wisp")


def test_without_sqlite(tmp_path):
    tool = build_without("sqlite", tmp_path / "build")
    check_refusal("SQLite", tool, "sql", "SELECT 1")
    check_report(tool, "trace.wisp")


def test_without_civetweb(tmp_path):
    tool = build_without("civetweb", tmp_path / "build")
    check_refusal("civetweb", tool, "view")
    assert "civetweb" in run(tool, "tsp", status=2).stderr
    check_report(tool, "trace.wisp")
