"""Fibers that threads hand over at full speed, and fibers and async spans by the million."""

import ctypes
import json
import os
import resource
import sys

import pytest
from harness import BUILD, WISP, counts, outline, run, spans, trace, wisp

LIVES = 5 * 100_000 // 50


@pytest.fixture(autouse=True)
def remove_trace(clean_place):
    yield
    os.remove("trace.wisp")


def storm(scenario, count, **env):
    result = trace("fiber_storm", scenario, count, env=env)
    growth, handled = map(int, result.stdout.split())
    assert result.stderr == ""
    return growth * (1 if sys.platform == "darwin" else 1024), handled


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
@pytest.mark.parametrize("scenario", ["shared", "interrupted"])
def test_every_span_is_whole_however_the_fibers_move(scenario, clock):
    _, handled = storm(scenario, 100_000, WISP_CLOCK=clock)
    rows = spans()
    assert (rows["life"]["count"], rows["step"]["count"]) == (LIVES, 49 * LIVES)
    assert not any(row["open"] for row in rows.values())
    assert rows["life"]["total_ns"] - rows["life"]["self_ns"] >= rows["step"]["total_ns"]
    assert rows.get("handler", {"count": 0})["count"] == handled
    assert handled > 0 or scenario == "shared"


def test_a_ring_of_them_reads_without_a_warning_of_damage():
    storm("shared", 100_000, WISP_RING="1M")
    result = wisp("report", "--json")
    report = json.loads(result.stdout)
    assert report["lost"] and not report["damaged"] and len(result.stderr.splitlines()) == 1
    assert {row["name"] for row in report["spans"]} <= {"life", "step", "scheduler"}


def test_ended_fibers_leave_nothing_in_the_recorder():
    growth, _ = storm("one_after_another", 300_000)
    assert growth < 4 * 2**20 and counts() == {"life": 300_000}


def test_a_million_async_spans_are_read_in_little_memory():
    def limit():
        resource.setrlimit(resource.RLIMIT_DATA, (32 * 2**20, 32 * 2**20))

    growth, _ = storm("async_scopes", 1_000_000)
    (row,) = json.loads(run(WISP, "report", "--json", "-j1", preexec_fn=limit).stdout)["spans"]
    assert growth < 4 * 2**20 and (row["count"], row["open"]) == (1_000_000, 0)


def test_plain_functions():
    library = ctypes.CDLL(str(next(BUILD.glob("libwisp.[sd][oy]*"))))
    library.wisp_site_create.restype = ctypes.c_void_p
    size, key = ctypes.c_size_t, ctypes.c_uint64(2**63 + 1)

    def site(name):
        made = library.wisp_site_create(name, size(len(name)), None, size(0), 0, None, size(0))
        return ctypes.c_void_p(made)

    assert library.wisp_start(None) == 0
    library.wisp_fiber_name(key, b"100%s", size(5))
    library.wisp_async_begin(site(b"request"), key, b"GET", size(3))
    library.wisp_fiber_switch(key)
    library.wisp_wait_begin(site(b"lock"), key)
    library.wisp_wait_end()
    library.wisp_write(site(b"datum"), key)
    library.wisp_async_arg_int(site(b"status"), key, ctypes.c_int64(200))
    library.wisp_fiber_switch(ctypes.c_uint64(0))
    library.wisp_async_end(site(b"any"), key)
    assert library.wisp_stop() == 0
    assert outline("--thread", "100%s") == "lock{ } write:datum"
    assert outline("--thread", "async") == "GET{ arg:status }"
    assert {name: row["is_wait"] for name, row in spans().items()} == {
        "lock": True,
        "request": False,
    }
