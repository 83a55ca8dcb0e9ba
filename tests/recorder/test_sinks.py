"""Recording into a buffer or through a write function."""

import os

import pytest
from harness import counts, lossy_json, program, run


@pytest.mark.parametrize(
    "kind, size, threads, spans",
    [("buffer", 4096, 1, 10), ("buffer", 2**22, 4, 30000), ("write", 0, 4, 30000)],
)
def test_everything_arrives(kind, size, threads, spans):
    assert run(program("sinks"), kind, size, threads, spans).stderr == ""
    assert os.listdir() == ["sink.wisp"]
    assert counts("sink.wisp") == {"thread": threads, "span": threads * (spans - 1)}


@pytest.mark.parametrize("size", [4096, 5001, 100000])
@pytest.mark.parametrize("threads", [1, 4])
def test_a_full_buffer_counts_what_it_could_not_keep(size, threads):
    (warning,) = run(program("sinks"), "buffer", size, threads, 30000).stderr.splitlines()
    assert "buffer is full" in warning
    info = lossy_json("info", "sink.wisp")
    assert info["events"] > 0 and not info["damaged"]
    assert info["events"] + info["lost"] == 2 * threads * 30000


@pytest.mark.parametrize("refused_after", [1000, 50000])
def test_a_refused_write_is_counted_and_later_ones_go_on(refused_after):
    (warning,) = run(program("sinks"), "write", refused_after, 1, 30000).stderr.splitlines()
    assert "write function failed" in warning
    info = lossy_json("info", "sink.wisp")
    assert info["events"] > info["lost"] > 0
    assert info["events"] + info["lost"] == 60000
