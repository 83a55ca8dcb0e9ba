"""`wisp annotate`."""

import json
import os
from pathlib import Path

import pytest
import spec_reader as spec
from harness import csv_rows, pick, wisp, wisp_json
from scenarios import MUTUAL, TIMES
from scripted import play
from spec_reader import write_chunk, write_event, write_file


def record(*spans, wall=0):
    """Each span is (name, file, line, duration)."""
    sites = events = b""
    for site, (name, file, line, duration) in enumerate(spans, 1):
        sites += write_event(spec.SITE, 0, site, 0, line, name, file, "")
        events += write_event(spec.BEGIN, 0, site) + write_event(spec.END, duration)
    blocks = write_chunk(spec.NAMES, sites), write_chunk(spec.THREAD, events, stream=1)
    Path("trace.wisp").write_bytes(write_file(blocks, wall=wall))


def lines(*options, keys=("line",)):
    return pick(wisp_json("annotate", *options)["lines"], *keys)


def numbered(path, count):
    Path(path).write_text("".join(f"line {i + 1}\n" for i in range(count)))


def test_context():
    numbered("a.c", 20)
    record(("f", "a.c", 2, 10), ("g", "a.c", 4, 20), ("h", "a.c", 19, 5))
    assert lines("--context", "1") == [(i,) for i in (1, 2, 3, 4, 5, 18, 19, 20)]
    assert lines("--all", keys=["text"]) == [(f"line {i + 1}",) for i in range(20)]
    assert lines("-C0", keys=("name", *TIMES))[1] == ("g", 1, 20, 20)
    assert pick(csv_rows("annotate", "-C0"), "file", "line", "text")[0] == ("a.c", "2", "line 2")
    assert wisp("annotate").stdout.count("…") == 1


def test_files_by_self_time_or_by_choice():
    os.mkdir("src")
    numbered("a.c", 1)
    numbered("src/b.c", 1)
    record(("f", "a.c", 1, 10), ("g", "src/b.c", 1, 20))
    assert lines(keys=["file"]) == [("src/b.c",), ("a.c",)]
    assert lines("--source", "b.*", keys=["file"]) == [("src/b.c",)]
    assert "No file matches" in wisp("annotate", "--source", "z").stdout


def test_recursion_and_two_sites_on_a_line():
    play(MUTUAL)
    Path("script").write_text("a(); b();\n")
    os.utime("script", (0, 0))
    assert lines(keys=("name", *TIMES, "mean_ns")) == [("a", 2, 100, 40, 80), ("b", 2, 80, 60, 60)]
    assert "[a] a(); b();\n" in wisp("annotate").stdout


def test_line_endings_tabs_and_controls():
    Path("a.c").write_bytes(b"\xef\xbb\xbfone\r\n\ttwo\r\n\x1b[2J\xff")
    record(("f", "a.c", 2, 10), ("beyond", "a.c", 2**32 - 1, 1))
    assert lines(keys=["text"]) == [("one",), ("\ttwo",), ("\x1b[2J\ufffd",), (None,)]
    shown = wisp("annotate").stdout
    assert "2      two\n" in shown and "\x1b" not in shown and "[beyond]" in shown


@pytest.mark.parametrize(
    "path, why",
    [("gone.c", "--source-dir"), ("pipe", "regular"), (".", "regular"), ("big", "16 MiB")],
)
def test_sources_that_are_not_read(path, why):
    os.mkfifo("pipe")
    Path("big").touch()
    os.truncate("big", 17 << 20)
    record(("f", path, 3, 10))
    result = wisp("annotate", "--json")
    assert why in result.stderr
    assert pick(json.loads(result.stdout)["lines"], "line", "total_ns", "text") == [(3, 10, None)]


def test_sources_that_moved():
    os.makedirs("here/src")
    numbered("here/src/a.c", 1)
    Path("here/a.c").write_text("another\n")
    record(("f", "gone/project/src/a.c", 1, 10))
    assert lines("--source-dir", "here", keys=["text"]) == [("line 1",)]
    wisp("annotate", "--source-dir", "nowhere", status=2)


def test_a_source_newer_than_the_trace():
    numbered("a.c", 1)
    record(("f", "a.c", 1, 10), wall=10**18)
    assert "newer than the trace" in wisp("annotate").stdout


def test_a_function_in_the_place_of_a_trace_gets_advice():
    assert "put --name before it" in wisp("annotate", "parse", status=2).stderr
