"""The demo compresses real files, and its trace accounts for every byte."""

import os
import random
from pathlib import Path

from harness import BUILD, spans, wisp, wisp_json

DEMO = BUILD / "examples/compress"


def test_bytes_as_work_add_up():
    os.mkdir("folder")
    sizes = {"folder/empty": 0, "folder/small": 1000, "big": 1_500_000}
    for path, size in sizes.items():
        Path(path).write_bytes(random.Random(size).randbytes(size // 2) + bytes(size // 2))
    total = sum(sizes.values())
    assert f"3 files, {total} bytes" in wisp("record", DEMO, "folder", "big").stdout
    report, rows = wisp_json("report"), spans()
    for name, times in (("read", 1), ("deflate", 1), ("inflate", 1), ("checksum", 2)):
        assert rows[name]["work"] == {"bytes": times * total}
    assert rows["block"]["count"] == rows["read"]["count"] == 14
    assert rows["block"]["total_ns"] - rows["block"]["self_ns"] == sum(
        rows[name]["total_ns"] for name in ("deflate", "inflate", "checksum")
    )
    assert report["problems"] == [] and not any(row["open"] for row in rows.values())
    assert [(row["name"], row["last"]) for row in report["counters"]] == [("queued blocks", 0)]
    assert {row["value"] for row in wisp_json("report", "--by", "arg:path")["spans"]} == set(sizes)
    threads = [row["thread"] for row in wisp_json("info")["threads"]]
    assert threads[:3] == ["reader", "worker 1", "worker 2"]


def test_it_compresses_the_sources_by_default():
    wisp("record", DEMO)
    assert spans()["file"]["count"] > 10 and "B/s" in wisp("report").stdout


def test_a_missing_file_is_named():
    assert "missing: No such file" in wisp("record", DEMO, "missing", status=1).stderr


def test_each_block_depends_on_its_file():
    Path("big").write_bytes(random.Random(1).randbytes(1_500_000))
    wisp("record", DEMO, "big")
    path = wisp_json("path")
    assert (path["edges"], path["unmatched_reads"]) == (12, 0)
    assert {step["name"] for step in path["steps"]} <= {"file", "block"}


def test_the_cache_example_gives_a_rate_for_each_walk():
    wisp("record", BUILD / "examples" / "cache")
    rows = [line for line in wisp("report").stdout.splitlines() if line.startswith("by ")]
    assert len(rows) == 16 and all("B/s" in row for row in rows)
