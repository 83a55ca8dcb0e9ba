"""The environment's settings, and the path that a trace gets."""

import os
import subprocess
from pathlib import Path

import pytest
from harness import counts, outline, program, trace, wisp_json


@pytest.mark.parametrize("text", ["1m", "1M", "1 MiB", " 1mb ", "1024k", "1048576", "1.0M", "'1m'"])
def test_sizes_as_people_type_them(text):
    assert "size limit" in trace("script", "spans=300000", env={"WISP_LIMIT": text}).stderr
    assert 2**19 < os.path.getsize("trace.wisp") <= 2**20


@pytest.mark.parametrize("text", ["1", "yes", "True", " ON ", "0", "no", "False", "off", ""])
def test_switches_as_people_type_them(text):
    assert trace("script", "mark", "resume", "mark=io", env={"WISP_PAUSED": text}).stderr == ""
    is_paused = text in ("1", "yes", "True", " ON ")
    assert outline() == ("mark:io" if is_paused else "mark:net mark:io")


@pytest.mark.parametrize("text", ["io", "IO", "db, io", "db io", "*, -net", "'io'"])
def test_categories_as_people_type_them(text):
    trace("script", "mark=net", "mark=io", env={"WISP_CATEGORIES": text})
    assert outline() == "mark:io"


@pytest.mark.parametrize(
    "name, text, cause",
    [
        ("WISP_LIMIT", "16", "unit"),
        ("WISP_LIMIT", "16 parsecs", "unit"),
        ("WISP_LIMIT", "1,5m", "comma"),
        ("WISP_LIMIT", "-1m", "number"),
        ("WISP_LIMIT", "9" * 30, "too large"),
        ("WISP_PAUSED", "maybe", "yes"),
        ("WISP_CLOCK", "sundial", "monotonic"),
        ("WISP_CATEGORIES", "x" * 600, "longer"),
    ],
    ids=lambda text: text[:16],
)
def test_a_bad_setting_is_named_and_recording_goes_on(name, text, cause):
    (warning,) = trace("script", "mark", env={name: text}).stderr.splitlines()
    assert name in warning and cause in warning
    assert outline() == "mark:net"


@pytest.mark.parametrize(
    "path, cause",
    [
        ("missing/trace.wisp", "no such"),
        ("file/trace.wisp", "not a folder"),
        ("folder", "not an ordinary file"),
        ("pipe", "not an ordinary file"),
        ("x" * 5000, "too long"),
    ],
    ids=lambda text: text[:16],
)
def test_an_unwritable_path_is_one_warning(path, cause):
    Path("file").touch()
    os.mkdir("folder")
    os.mkfifo("pipe")
    (warning,) = trace("script", "spans=1000", env={"WISP_OUT": path}).stderr.splitlines()
    assert path[:100] in warning and cause in warning
    assert sorted(os.listdir()) == ["file", "folder", "pipe"]


def test_process_and_host_in_the_path():
    pid = int(trace("script", "pid", env={"WISP_OUT": "%h-%p-%%p.wisp"}).stdout)
    assert os.listdir() == [f"{os.uname().nodename}-{pid}-%p.wisp"]


def test_the_last_trace_is_kept_and_never_truncated():
    trace("script", "spans=1")
    os.link("trace.wisp", "first")
    trace("script", "spans=2")
    trace("script", "spans=3")
    assert [counts(path)["span"] for path in ("first", "trace.wisp.old", "trace.wisp")] == [1, 2, 3]


def test_a_second_run_writes_beside_a_live_trace():
    with subprocess.Popen(
        [program("script"), "mark=io", "wait", "mark=io"],
        env={**os.environ, "WISP_OUT": "trace.wisp"},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    ) as first:
        assert first.stdout.readline() == b"waiting\n"
        pid = int(trace("script", "pid", "mark=net").stdout)
        assert wisp_json("info")["events"] == 1
    assert outline() == "mark:io mark:io"
    assert outline(f"trace.{pid}.wisp") == "mark:net"
