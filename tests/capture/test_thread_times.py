"""Under --locks, the path of real threads has their work, and not their time off the core."""

import json
import os
import sys

import pytest
from harness import pick, spans, wisp, wisp_json
from known_paths import MS, WITH_WISP, build, expect_path

# Each scene's length and work, and a wait that it has.
SCENES = {
    "sleepers": (100, 100, "join"),
    "crowd": (50, 300, "join"),
    "semaphore": (100, 100, "semaphore"),
    "barrier": (100, 100, "barrier"),
    "fiber": (100, 100, "join"),
    "c11": (100, 100, "join"),
    "processes": (100, 100, "consume"),
}


def keep_to_one_core():
    os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


@pytest.fixture(scope="module")
def threads(tmp_path_factory):
    return build("cc", "threads.c", *WITH_WISP, name=tmp_path_factory.mktemp("built") / "threads")


@pytest.mark.parametrize("scene", SCENES)
def test_length_and_work(threads, scene):
    wisp("record", "-q", "--locks", threads, scene)
    *times, wait = SCENES[scene]
    assert expect_path(*times)["knows_time_off_core"] and wait in spans()


def test_sleep_is_waiting_and_a_full_core_is_preemption(threads):
    wisp("record", "-q", "--locks", threads, "crowd", preexec_fn=keep_to_one_core)
    workers = expect_path(50, 300)["threads"][1:]
    assert sum(row["preempted_ns"] for row in workers) > 10 * sum(r["waiting_ns"] for r in workers)
    on_six = json.loads(wisp("path", "--cores", 6, "--json").stdout)
    assert on_six["change"] < -0.6

    wisp("record", "-q", "--locks", threads, "sleepers")
    answer = wisp_json("path")
    assert sum(row["waiting_ns"] > 90 * MS for row in answer["threads"]) >= 4
    assert answer["unseen_ns"] > 50 * MS and "count as idle" in wisp("path").stdout


def test_context_switches_serve_too():
    build("cc", "changes.c", *WITH_WISP)
    command = "./program", "graph", "-", 100, 10
    told = wisp("record", "--sample", *command, preexec_fn=keep_to_one_core).stderr
    if "from outside" in told:
        pytest.skip("there are no perf events")
    expect_path(40, 70)


def test_a_spin_lock_is_a_wait(threads):
    wisp("record", "-q", "--locks", threads, "spin")
    assert wisp_json("path")["work_ns"] == pytest.approx(100 * MS, rel=0.1)


def test_the_futexes_of_cpp20():
    wisp("record", "-q", "--locks", build("c++", "modern.cpp", "-std=c++20", "-pthread"), "latch")
    assert "futex" in spans() and wisp_json("path")["work_ns"] == pytest.approx(100 * MS, rel=0.1)
    assert wisp_json("path")["length_ns"] > 65 * MS  # A thread that comes late does not wait.


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_threads_and_holders_have_their_own_functions_names(level):
    program = build("c++", "modern.cpp", "-std=c++20", "-pthread", level)
    wisp("record", "-q", "--locks", program, "holder")
    assert {"background(char const*, int)", "reader::run()", "main::{lambda()#1}"} <= set(spans())
    rows = wisp_json("report", "--locks")["locks"]
    (worst,) = pick(rows[:1], "name", "function", "waker_function")
    assert worst == ("table_lock", "look_up()", "compact()")


def test_a_runtime_that_spins_unseen_is_told():
    wisp("record", "-q", "--locks", build("cc", "openmp.c", "-fopenmp"), "depend")
    assert "record it with --openmp" in wisp("path", "--json").stderr
    assert "saw no MPI_Init" in wisp("record", "--mpi", "true").stderr


FORKS = """import multiprocessing, os, subprocess, sys
child = multiprocessing.Process(target=os.system, args=[sys.argv[1]])
child.start()
child.join()
subprocess.run(sys.argv[1].split())
os.waitid(os.P_PID, os.posix_spawn(sys.argv[1].split()[0], sys.argv[1].split(), os.environ), 4)
"""


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_script_keeps_its_order(threads, shell):
    one = f"{threads} semaphore"
    wisp("record", "-q", "--locks", shell, "-c", f"{one}; {one} & {one}; wait; x=$({one}); true")
    expect_path(300, 400)


@pytest.mark.parametrize("shell", ["sh", "bash"])
def test_a_shells_wait_follows_its_jobs_and_programs_have_names(threads, shell):
    wisp("record", "-q", "--locks", shell, "-c", f"{threads} crowd & {threads} crowd & wait")
    assert json.loads(wisp("path", "--what-if", "threads=10%", "--json").stdout)["change"] < -0.6
    assert {row["program"] for row in wisp_json("path")["steps"]} == {shell, "threads"}
    assert "Program" in wisp("path").stdout


def test_a_pipeline_gets_no_confident_prediction(threads):
    wisp("record", "-q", "--locks", "sh", "-c", f"({threads} semaphore; sleep 0.3) | cat")
    assert "Pipes and sockets give no edges" in wisp("path", "--what-if", "--json").stderr


def test_every_way_to_start_a_program_keeps_its_order(threads):
    wisp("record", "-q", "--locks", sys.executable, "-c", FORKS, f"{threads} semaphore")
    answer = wisp_json("path")
    assert answer["length_ns"] > answer["work_ns"] - 30 * MS > 270 * MS
