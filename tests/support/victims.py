"""Compares a trace of programs/victim.c with the program's own counts."""

import struct
from pathlib import Path

from harness import ring_json

NOTHING = [(0, 0)] * 3


def progress():
    """Each thread's finished spans and handlers."""
    counts = struct.unpack("6Q", Path("progress").read_bytes())
    return list(zip(counts[:3], counts[3:]))


def check_survivors(path, ring, before, after):
    """Each thread has an unbroken stretch, which ends between the two counts."""
    report, info = ring_json("report", path, "--by", "thread"), ring_json("info", path)
    assert report["problems"] == []
    assert ring or report["lost"] == info["lost"] == 0
    threads = {row["thread"]: row for row in info["threads"]}
    assert info["lost"] == sum(row["lost"] for row in threads.values())
    rows = {row["thread"]: row for row in report["spans"] if row["name"] == "span"}
    for number, (least, most) in enumerate(zip(before, after)):
        # A thread that runs on may lap a small ring while it is read, and overwrite its newest too.
        may_have_lapped = ring == "64K" and most[0] - least[0] > 100
        if may_have_lapped:
            least = max(least[0] - 5000, 0), 0
        thread = threads.get(str(number), {"events": 0, "lost": 0})
        emitted = thread["events"] + thread["lost"]
        assert 3 * least[0] + 2 * least[1] <= emitted <= 3 * most[0] + 2 * most[1] + 5
        row = rows.get(str(number), {"count": 0, "work": {}})
        assert row["count"] or not least[0] or may_have_lapped
        assert ring or least[0] <= row["count"] <= most[0] + 1
        total = row["work"].get("index", 0)
        # The first and the last span may lack their work.
        assert any(
            is_run(total, length, least[0], most[0] + 1, ring)
            for length in range(max(row["count"] - 2, 0), row["count"] + 1)
        ), (row, least, most)


def is_run(total, length, least, most, ring):
    """Is the total a sum of so many consecutive numbers, the last between least and most?"""
    if not length:
        return not total
    last, rest = divmod(total + length * (length - 1) // 2, length)
    return not rest and least <= last <= most and (ring or last == length)
