"""An event whose call returned is in the file, however the program ends."""

import random
import signal
import struct
from pathlib import Path

import pytest
from harness import spans, trace, wisp_json


@pytest.mark.parametrize(
    "ending, status",
    [("exit", 0), ("_exit", 0), ("abort", -signal.SIGABRT), ("kill", -signal.SIGKILL)],
)
@pytest.mark.parametrize("count", [1, 100000])
def test_sudden_endings(ending, status, count):
    trace("script", "scope=io", f"spans={count}", ending, status=status)
    rows = {name: (row["count"], row["open"]) for name, row in spans().items()}
    assert rows == {"io": (1, 1), "span": (count, 0)}


@pytest.mark.parametrize("signals", [[], ["signals"]])
@pytest.mark.parametrize("seed", range(20))
def test_a_kill_at_a_random_moment(seed, signals):
    due = int(10 ** random.Random(seed).uniform(1, 5.7))
    trace("victim", due, *signals, status=-signal.SIGKILL)
    *returned, handled = struct.unpack("4Q", Path("progress").read_bytes())
    report = wisp_json("report", "--by", "thread")
    Path("trace.wisp").unlink()
    assert (report["lost"], report["damaged"], report["problems"]) == (0, False, [])

    rows = {row["thread"]: row for row in report["spans"] if row["name"] == "span"}
    for thread, least in enumerate(returned):
        row = rows.get(str(thread), {"count": 0, "open": 0, "work": {}})
        ended = row["count"] - row["open"]
        assert least <= ended <= row["count"] <= least + 1
        assert row["work"].get("index", 0) in [n * (n + 1) // 2 for n in (ended, row["count"])]
    handlers = sum(row["count"] for row in report["spans"] if row["name"] == "handler")
    assert handled <= handlers <= handled + len(returned)
