"""In a file and in a ring: the disk fills, or the program or its user takes the file away."""

import json
import os
import platform
import resource
import subprocess
from pathlib import Path

import pytest
from harness import program, trace, wisp

RING = {"WISP_RING": "64K"}
BUSY = "spans=20000 threads=300 fork=300"
modes = pytest.mark.parametrize("mode", [{}, RING], ids=["file", "ring"])
needs_shim = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the shim is for glibc")


def play(steps, mode, **options):
    """The count of events emitted, and the warnings."""
    result = trace("faults", *steps.split(), env=mode, timeout=30, **options)
    return int(result.stdout), result.stderr.splitlines()


def lost_of(emitted, path="trace.wisp"):
    info = json.loads(wisp("info", "--json", path).stdout)
    assert not info["damaged"] and info["events"] + info["lost"] == emitted
    return info["lost"]


def count_of(name):
    rows = json.loads(wisp("report", "--json").stdout)["spans"]
    return sum(row["count"] for row in rows if row["name"] == name)


def on_disk(mode):
    """The disk is full while "full" exists."""
    return {**mode, "LD_PRELOAD": str(program("libfaults")), "FAULT_FULL": "full"}


def limited_to(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


@needs_shim
@modes
@pytest.mark.parametrize("before", ["", "spans=1", "spans=20000"])
def test_recording_goes_on_when_a_full_disk_is_freed(mode, before):
    steps = f"{before} mkdir=full {BUSY} remove=full sleep=150 deep=20"
    emitted, warnings = play(steps, on_disk(mode))
    assert lost_of(emitted) > 0 and count_of("deep") == 20
    assert all("disk is full" in line for line in warnings) and len(warnings) == (not mode)


@needs_shim
@modes
def test_a_disk_that_is_full_from_the_start_is_one_warning(mode):
    os.mkdir("full")
    (warning,) = play(BUSY, on_disk(mode))[1]
    assert "disk is full" in warning and os.listdir() == ["full"]


@needs_shim
def test_a_long_text_on_a_full_disk_does_not_hang():
    emitted, _ = play("spans=1 mkdir=full text=4000 spans=1", on_disk({}))
    lost_of(emitted)


@modes
@pytest.mark.parametrize("size", [0, 100, 4096, 8192, 12289, 65535, 65536, 200_000])
def test_any_limit_on_file_size(mode, size):
    emitted, warnings = play(BUSY, mode, preexec_fn=limited_to(size))
    assert all("size limit" in line for line in warnings)
    assert len(warnings) == (not mode or size < 65536)
    if size >= (65536 if mode else 4096):
        assert lost_of(emitted) > 0
    else:
        assert os.listdir() == []


@modes
@pytest.mark.parametrize("path", ["missing/trace.wisp", "file/trace.wisp", "link"])
def test_an_unwritable_path(mode, path):
    Path("file").write_text("mine")
    os.symlink("file", "link")
    (warning,) = play(BUSY, {**mode, "WISP_OUT": path})[1]
    assert path in warning
    assert sorted(os.listdir()) == ["file", "link"] and Path("file").read_text() == "mine"


@modes
@pytest.mark.parametrize(
    "steps",
    [
        "remove=trace.wisp",
        "mkdir=away chdir=away",
        "close",
        "close mkdir=away chdir=away",
        "own=own",
        "close spans=20000 own=own",
    ],
)
def test_recording_goes_on(mode, steps):
    emitted, warnings = play(f"spans=10 link=kept {steps} {BUSY}", mode)
    assert warnings == [] and bool(lost_of(emitted, "kept")) == bool(mode)
    assert "own" not in steps or Path("own").read_text() == "mine"
    assert "away" not in steps or os.listdir("away") == []


@modes
@pytest.mark.parametrize("output", ["trace.wisp", "trace.json"])
def test_the_programs_own_file_at_the_traces_path_is_untouched(mode, output):
    steps = f"spans=10 link=kept remove=trace.wisp own=trace.wisp {BUSY}"
    emitted, warnings = play(steps, {**mode, "WISP_OUT": output})
    assert len(warnings) == (not mode) + (output == "trace.json")
    assert lost_of(emitted, "kept") > 0
    assert Path("trace.wisp").read_text() == "mine"


@modes
@pytest.mark.parametrize("steps", ["close", "own=own", "mkdir=away chdir=away"])
def test_json_is_written_where_it_was_asked_for(mode, steps):
    assert play(f"spans=10 {steps} spans=10", {**mode, "WISP_OUT": "trace.json"})[1] == []
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    assert sum(event.get("name") == "outer" and event["ph"] != "E" for event in events) == 20
    assert not os.path.exists("trace.wisp")


@modes
@pytest.mark.parametrize("steps", ["", "close"])
def test_runs_given_one_path_each_get_a_file(mode, steps):
    runs = [
        subprocess.Popen(
            [program("faults"), "spans=1", *steps.split(), "wait", f"spans={9000 + i}"],
            env={**os.environ, **mode, "WISP_OUT": "trace.wisp"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        for i in range(6)
    ]
    assert all(run.stdout.readline() == b"waiting\n" for run in runs)
    emitted = {run.pid: int(run.communicate(b"\n", timeout=60)[0]) for run in runs}
    assert len(os.listdir()) == len(runs)
    for pid, count in emitted.items():
        own = f"trace.{pid}.wisp"
        lost_of(count, own if os.path.exists(own) else "trace.wisp")


@modes
@pytest.mark.parametrize("size", [3999, 4001, 10**7])
def test_a_long_name_is_cut(mode, size):
    emitted, warnings = play(f"name={size}", mode)
    assert warnings == [] and lost_of(emitted) == 0
    (row,) = json.loads(wisp("report", "--json").stdout)["spans"]
    assert row["name"] == "n" * size or row["name"].strip("n") in ("…", "...")
    assert len(row["name"]) <= 4003


@pytest.mark.parametrize("size", ["1K", "65535", "65G", "9" * 30])
def test_a_ring_of_a_size_past_the_limits_is_refused(size):
    (warning,) = play("spans=1", {"WISP_RING": size})[1]
    assert "WISP_RING" in warning
