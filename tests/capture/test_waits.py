"""Where a sampled program waits, on what, and for how long."""

import subprocess
import time

import pytest
from harness import WISP, pick, run, wisp, wisp_json
from running import started
from sampled import STATUS, blocked, both, build, launcher


def serve(method, seconds, *options, flags=(), idle=16):
    """Gives the server's port, and its own sums of nanoseconds by function."""
    command = *launcher(method), WISP, "record", "--sample", *options, build("server.c", *flags)
    with subprocess.Popen(["sleep", str(seconds)], stdout=subprocess.PIPE) as timer:
        done = subprocess.run([*command, str(idle)], stdin=timer.stdout, capture_output=True)
    assert done.returncode == STATUS and b"warning" not in done.stderr
    _, port, *words = done.stdout.decode().split()
    return port, {name: 1000 * int(us) for name, us in zip(words[::2], words[1::2])}


@both
def test_each_wait_has_its_call_its_target_and_its_time(method):
    port, truth = serve(method, 3)
    rows = blocked("--thread", "worker")
    assert pick([rows[name] for name in truth], "syscall", "target") == [
        ("clock_nanosleep", None),
        ("clock_nanosleep", None),
        ("read", f"tcp 127.0.0.1:{port}"),
        ("futex", "table_lock"),
    ]
    # The program's own sums also have the time that it waited for a core.
    assert {name: rows[name]["total_ns"] for name in truth} == pytest.approx(truth, rel=0.3)
    assert rows["back_off"]["total_ns"] == pytest.approx(truth["back_off"], rel=0.15)


@both
def test_an_idle_pool_comes_last(method):
    serve(method, 0.5)
    rows = wisp_json("report", "--blocked")["blocked"]
    pool = blocked()["await_work"]
    assert pool["idle"] and pool["threads"] == 16 and pool["total_ns"] > 10 * rows[0]["total_ns"]
    assert not any(blocked()[name]["idle"] for name in ("nap", "back_off", "fetch", "update_table"))
    assert [row["idle"] for row in rows] == sorted(row["idle"] for row in rows)
    assert "await_work" not in wisp("report").stdout.partition("held up")[2] != ""


@both
@pytest.mark.parametrize("flags", ["", "-fno-omit-frame-pointer", "-O0 -fno-omit-frame-pointer"])
def test_a_blocked_stack_is_whole_without_its_frame_pointer(method, flags):
    serve(method, 0.3, flags=flags.split(), idle=1)
    text = wisp("export", "--profile", "blocked", "--to", "folded", "-o", "-").stdout
    times = {stack: int(ns) for stack, ns in (line.rsplit(" ", 1) for line in text.splitlines())}
    for name in "nap", "back_off", "fetch", "update_table":
        whole = sum(ns for stack, ns in times.items() if f"start_thread;serve;{name};" in stack)
        assert whole > 0.9 * sum(ns for stack, ns in times.items() if f";{name};" in stack) > 0


@both
def test_the_wall_profile_is_running_and_blocked_time(method):
    serve(method, 0.5, idle=0)
    totals = {
        kind: wisp_json("tree", "--profile", kind, "--thread", "worker")["total_ns"]
        for kind in ("samples", "blocked", "wall")
    }
    assert totals["wall"] == totals["samples"] + totals["blocked"]
    assert 0.6 < totals["wall"] / wisp_json("report")["duration_ns"] < 1.1
    wisp("export", "--profile", "wall", "-o", "wall.pprof")
    wisp("export", "--profile", "blocked", "-o", "blocked.svg")


@both
def test_filters_choose_waits(method):
    serve(method, 0.6, flags=("-finstrument-functions",), idle=2)
    assert list(blocked("--within", "back_off")) == ["back_off"]
    assert list(blocked("--name", "fetch")) == ["fetch"]
    part = blocked("--from", "200ms", "--until", "300ms")["await_work"]
    assert part["total_ns"] == pytest.approx(2e8, rel=0.05)


@both
def test_a_hang_is_explained_and_a_servers_own_locks_hold_it_up(method):
    with started(build("stuck.c")) as program:
        program.stdout.readline()
        time.sleep(0.1)
        run(*launcher(method), WISP, "record", "-p", program.pid, "--for", "200ms")
        program.kill()
    rows = wisp_json("report", "--blocked")["blocked"]
    assert sorted(pick(rows, "function", "callers", "idle", "threads")) == [
        ("await_client", "main", True, 1),
        ("await_latch", "acquire_table_lock < update", False, 2),
        ("await_latch", "await_job", True, 2),
        ("take_lock", "contend", False, 2),
    ]
    assert {row["target"] for row in rows} == {None, "2 different ones", "unix listening on door"}
    assert "acquire_table_lock" in wisp("report").stdout
