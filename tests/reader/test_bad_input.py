"""Bad files and bad usage get a message that names the cause."""

import gzip
import json
import os
from pathlib import Path

import pytest
import spec_reader as spec
from harness import counts, lossy_json, refusal, wisp
from scripted import in_turn, play

READERS = [["report"], ["events"], ["info"], ["export", "-o", "out.json"]]


@pytest.mark.parametrize(
    "make, cause",
    [
        (lambda path: None, "no such file"),
        (Path.touch, "empty"),
        (Path.mkdir, "folder"),
        (os.mkfifo, "pipe"),
        (lambda path: path.write_text('{"events": []}'), "not a trace"),
        (lambda path: path.write_bytes(bytes(9000)), "not a Wisp trace"),
        (lambda path: path.write_bytes(spec.write_file([], version=2)), "version 2"),
        (lambda path: path.write_bytes(gzip.compress(spec.write_file([]))), "gunzip"),
        (lambda path: path.write_bytes(spec.write_file([])[:100]), "cut short"),
        (lambda path: path.write_bytes(spec.write_file([]).replace(b"\r\n", b"\n")), "as text"),
    ],
)
def test_an_unreadable_file_gets_one_line(make, cause):
    make(Path("bad.wisp"))
    play("0 wait")
    for command in READERS:
        message = refusal(*command, "trace.wisp", "bad.wisp")
        assert "bad.wisp" in message and cause in message
    assert not os.path.exists("out.json")


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ("reprot", "reprot"),
        ("report --bogus", "--bogus"),
        ("report -x", "-x"),
        ("report --top", "needs a value"),
        ("report --top many", "many"),
        ("report --top -1", "-1"),
        ("report --top 1.5", "whole number"),
        ("report --jobs 0", "1 or more"),
        ("report --by colour", "thread"),
        ("report --by arg:", "arg:KEY"),
        ("report --sort speed", "p99"),
        ("report --json --csv", "not both"),
        ("report --slowest 3 --by thread", "--slowest"),
        ("report --from 5", "unit"),
        ("report --from 2s --until 1s", "later"),
        ("report --from 999999999999h", "--from"),
        ("events --arg =1", "KEY"),
        ("events --arg n>big", "numbers"),
        ("events --arg n=>1", ">="),
        ("events --from 2e-2s", "exponent"),
        ("callers trace.wisp", "wisp callers main trace.wisp"),
        ("ctl categories -io", "put -- before"),
        ("export trace.wisp out.json", "after -o"),
        ("record -o x.pftrace true", "perfetto export"),
        ("record -o x.json.gz true", "chrome export"),
        ("pack -o x.json", "chrome export"),
        ("export", "--to"),
        ("export --to pdf", "chrome"),
        ("export --json", "--json"),
        ("record", "which program"),
        ("record --limit lots true", "lots"),
        ("record --limit 16x true", "16x"),
        ("record -o - true", "file"),
        ("record -o missing/x.wisp true", "missing/x.wisp"),
    ],
)
def test_bad_usage_gets_one_line(arguments, cause):
    play("0 wait")
    assert cause in refusal(*arguments.split())
    assert os.listdir() == ["trace.wisp"]


def test_one_recording_is_not_counted_twice_unawares():
    os.mkdir("runs")
    for _ in range(2):
        play("0 begin a; 1 end", "runs/r.wisp")
    assert sorted(os.listdir("runs")) == ["r.wisp", "r.wisp.old"] and counts("runs") == {"a": 1}
    assert counts("runs/r.wisp", "runs/r.wisp.old") == {"a": 2}
    wisp("pack", "runs/r.wisp")
    for operands in ["runs"], ["runs/r.wisp", "./runs/r.wisp"]:
        assert "counts twice" in wisp("report", *operands).stderr


def test_help_needs_no_trace():
    assert "usage:" in wisp(status=2).stderr
    for command in ("record", "info", "report", "events", "export"):
        assert command in wisp("--help").stdout
        assert wisp(command, "--help").stdout == wisp("help", command).stdout != ""


@pytest.fixture
def long_trace():
    """Its bytes, and its thread's chunks."""
    play(in_turn("a", [1] * 150_000))
    data = Path("trace.wisp").read_bytes()
    found = [chunk for chunk in spec.chunks(data) if chunk.kind == spec.THREAD]
    assert len(found) > 3
    return bytearray(data), found


def check_damage(data, warning, fewest, most):
    Path("trace.wisp").write_bytes(data)
    for command in READERS:
        assert warning in wisp(*command, "--name", "no such name").stderr
    report = lossy_json("report")
    assert report["damaged"] and wisp("report").stdout.startswith("Lost: ")
    assert fewest <= report["spans"][0]["count"] <= most
    return report


def test_a_cut_file_gives_every_intact_chunk(long_trace):
    data, found = long_trace
    cut = sorted(chunk.offset for chunk in found)[-2] + 1000
    kept = sum(chunk.counted for chunk in found if chunk.offset + chunk.size <= cut) // 2
    report = check_damage(data[:cut], "cut short", kept - 1, kept + 1 + 1000 // 6)
    assert report["lost"] > 0


@pytest.mark.parametrize("at", [0, 20, 57, 1000])
def test_a_damaged_chunk_costs_only_its_own_events(long_trace, at):
    data, found = long_trace
    victim = found[len(found) // 2]
    data[victim.offset + at] ^= 1
    kept = 150_000 - victim.counted // 2
    assert check_damage(data, "damaged", kept - 1, kept + 1)["lost"] == victim.counted


def test_a_damaged_header_costs_no_span(long_trace):
    data, _ = long_trace
    data[70] ^= 1
    Path("trace.wisp").write_bytes(data)
    result = wisp("report", "--json")
    assert "header is damaged" in result.stderr
    assert json.loads(result.stdout)["spans"][0]["count"] == 150_000


def test_lost_names_cost_no_span():
    play("0 begin a; 5 end")
    data = bytearray(Path("trace.wisp").read_bytes())
    assert counts() == {"a": 1}
    for chunk in spec.chunks(data):
        data[chunk.offset] ^= chunk.kind == spec.NAMES
    Path("trace.wisp").write_bytes(data)
    result = wisp("report")
    assert "names are missing" in result.stderr and "(name lost)" in result.stdout
