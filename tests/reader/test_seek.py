"""A time range reads only the chunks that it needs, and gives what a whole read would."""

import json
from pathlib import Path

import pytest
import spec_reader as spec
from harness import pick, report, spans, wisp, wisp_json
from scripted import play

PADDING = "." * 1000
RANGE = "--from", "10000ns", "--until", "10010ns"


def busy(start, end):
    """Short spans, with about a chunk for each 400 ns."""
    for now in range(start, end, 2):
        yield from (f"{now} item {now}", f"{now} note {PADDING}", f"{now + 1} end")


def record(*, details):
    """`outer` and `inner` reach across the range, from and to chunks that are far apart."""

    def given(*lines):
        return lines if details else ()

    play(
        [*busy(0, 2000), "2000 text outer", *busy(2000, 4000), *given("4000 int early 1")]
        + [*busy(4000, 6000), "6000 text inner", *busy(6000, 8000), *given("8000 work bytes 500")]
        + [*busy(8000, 14000), *given("14000 work bytes 500", "14000 int late 2")]
        + [*busy(14000, 16000), "16000 end", *busy(16000, 20000), "20000 wait"]
    )


def damage_between(start, end):
    """Damages the chunks whose first short span is numbered in this range."""
    data, damaged = bytearray(Path("trace.wisp").read_bytes()), 0
    chunks = [chunk for chunk in spec.chunks(bytes(data)) if chunk.kind == spec.THREAD]
    for chunk in chunks[len(chunks) * start // 20000 : len(chunks) * end // 20000]:
        data[chunk.offset + 200] ^= 0xFF
        damaged += 1
    assert damaged
    Path("trace.wisp").write_bytes(data)


@pytest.mark.parametrize("jobs", ["-j1", "-j4"])
def test_spans_that_reach_in_keep_their_text_and_flags(jobs):
    record(details=False)
    assert report(*RANGE, jobs, keys=("name", "count", "total_ns", "self_ns", "open")) == [
        ("inner", 1, 10, 5, 0),
        ("outer", 1, 10, 0, 1),
        ("item %ld", 6, 5, 5, 0),
    ]
    assert report(*RANGE, jobs, "--name", "outer", keys=["name"]) == [("outer",)]
    rows = wisp_json("events", *RANGE, "--name", "*er")["events"]
    assert pick(rows, "kind", "name", "remark") == [
        ("begin", "outer", None),
        ("begin", "inner", None),
        ("end", "inner", None),
        ("end", "outer", "still open"),
    ]


def test_arguments_and_work_are_found_in_any_chunk():
    record(details=True)
    assert spans(*RANGE)["inner"]["work"] == {"bytes": 1}
    for test, name in ("early=1", "outer"), ("late=2", "inner"):
        assert list(spans(*RANGE, "--arg", test)) == [name]
        assert pick(wisp_json("tree", *RANGE, "--arg", test)["tree"], "name") == [(name,)]
        assert {e["name"] for e in wisp_json("events", *RANGE, "--arg", test)["events"]} == {name}
    rows = wisp_json("tree", "--calls", *RANGE)["calls"]
    assert [row["name"] for row in rows if row["kind"] == "arg"] == ["early", "late"]


@pytest.mark.parametrize("command", ["report", "tree", "tree --calls", "events"])
def test_chunks_that_are_not_needed_are_not_read(command):
    play([*busy(0, 20000)])
    intact = wisp_json(*command.split(), *RANGE)
    damage_between(1000, 8000)
    damage_between(12000, 19000)
    assert wisp_json(*command.split(), *RANGE) == intact and intact["lost"] == 0
    assert json.loads(wisp("info", *RANGE, "--json").stdout)["damaged"]


def test_a_stray_end_counts_only_in_the_range():
    play("0 macro; 1 end; 2 end; 10 macro; 20 end")
    assert wisp_json("report", "--until", "5ns")["problems"]
    assert not wisp_json("report", "--from", "5ns").get("problems")
