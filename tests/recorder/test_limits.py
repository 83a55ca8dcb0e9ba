"""Sizes that a real program may reach, and a file that cannot grow or is taken away."""

import os
import resource
import sys

import pytest
from harness import counts, events, lossy_json, trace

MAX_DEPTH = 262144


def test_100000_threads_take_little_memory_and_disk():
    growth = int(trace("limits", "threads", 100000).stdout)
    assert growth * (1 if sys.platform == "darwin" else 1024) < 4 * 2**20
    assert os.path.getsize("trace.wisp") < 100000 * 400
    assert counts() == {"span": 100000}
    os.remove("trace.wisp")


def test_100000_sites():
    trace("limits", "sites", 100000)
    assert counts() == {f"site {i}": 2 for i in range(100000)}


def test_depth_10000():
    trace("limits", "depth", 10000)
    down = list(range(10000))
    assert [event["depth"] for event in events()] == down + down[::-1] + [0, 0]


def test_spans_past_the_greatest_depth_are_counted_as_lost():
    (warning,) = trace("limits", "depth", MAX_DEPTH + 10).stderr.splitlines()
    assert "too deep" in warning
    report = lossy_json("report")
    assert (report["lost"], report["problems"]) == (20, [])
    assert {row["name"]: row["count"] for row in report["spans"]} == {"deep": MAX_DEPTH, "after": 1}
    assert [event["depth"] for event in lossy_json("events", "--name", "after")["events"]] == [0, 0]


@pytest.mark.parametrize("size", [2**16, 2**19])
@pytest.mark.parametrize("by", ["setting", "rlimit"])
@pytest.mark.parametrize(
    "scenario, count, emitted",
    [("spans", 300000, 600000), ("threads", 5000, 10000), ("sites", 30000, 120000)],
)
def test_a_full_file_counts_what_it_could_not_keep(size, by, scenario, count, emitted):
    def set_rlimit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    how = {"preexec_fn": set_rlimit} if by == "rlimit" else {"env": {"WISP_LIMIT": str(size)}}
    (warning,) = trace("limits", scenario, count, **how).stderr.splitlines()
    assert "size limit" in warning
    assert os.path.getsize("trace.wisp") <= size
    info = lossy_json("info")
    assert info["events"] > 0 and info["lost"] > 0 and not info["damaged"]
    assert info["events"] + info["lost"] == emitted


def test_the_program_may_close_and_reuse_every_descriptor():
    assert trace("limits", "descriptors", 100000).stderr == ""
    assert counts() == {"span": 300000}
    assert os.path.getsize("own") == 0


def test_a_thread_is_not_cancelled_inside_the_recorder():
    trace("limits", "cancelled", 100000)
    assert counts() == {"span": 100000}
