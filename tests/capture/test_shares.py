"""Shares and stacks are right for the programs that fool a sampler."""

import json
import os
import re

import pytest
from harness import lossy_json, run, spans, wisp, wisp_json
from sampled import Recording, both, build, need_perf_events, record, record_to_the_end


def record_shape(method, shape, ms, *options, flags=()):
    """Gives the CPU time that the program itself found it had used."""
    return int(record(method, *options, build("hard_shapes.c", *flags), shape, ms).stdout) * 1000


def nearly_whole_report():
    """A virtual machine that is held up for some milliseconds loses a few samples, and says so."""
    answer = json.loads(wisp("report", "--json").stdout)
    assert answer["lost"] < 0.03 * answer["samples"]
    return answer


def share_of(first, second):
    rows = {row["name"]: row for row in nearly_whole_report()["spans"]}
    return 100 * rows[first]["total_ns"] / (rows[first]["total_ns"] + rows[second]["total_ns"])


@both
@pytest.mark.parametrize("shape", ["threads", "processes"])
def test_tasks_that_are_shorter_than_a_period(method, shape):
    used = record_shape(method, shape, 1500)
    assert share_of("handle_request", "housekeeping") == pytest.approx(80, abs=6)
    answer = nearly_whole_report()
    assert answer["sampled_ns"] > 0.65 * answer["cpu_ns"] > 0.65 * 1.5e9
    if shape == "threads":
        assert answer["cpu_ns"] == pytest.approx(used, rel=0.05)


@both
def test_system_calls_do_not_draw_the_samples(method):
    pinned = "taskset", "-c", min(os.sched_getaffinity(0))
    said = record(method, build("hard_shapes.c"), "chatter", 1500, before=pinned).stderr
    answer = nearly_whole_report()
    (found,) = (row["total_ns"] for row in answer["spans"] if row["name"] == "between_calls")
    truth = int(re.search(r"worked (\d+)", said)[1]) / answer["cpu_ns"]
    assert found / answer["cpu_ns"] == pytest.approx(truth, abs=0.1) and 0.1 < truth < 0.95


@both
def test_short_bursts_between_sleeps(method):
    record_shape(method, "bursts", 2000)
    assert share_of("short_burst", "long_burst") == pytest.approx(20, abs=5)


@both
@pytest.mark.parametrize(
    "shape, stack",
    [("buffer", ("with_buffer", "spin")), ("assembly", ("call_kernel", "bare_kernel"))],
)
def test_stacks_reach_main(method, shape, stack):
    record_shape(method, shape, 500)
    found = Recording().stacks_in(stack[-1])
    whole = sum(count for names, count in found.items() if names[-3:] == ("main", *stack))
    assert whole > 0.9 * sum(found.values()) > 50
    lost = sum(count for names, count in found.items() if "lost" in names[0])
    assert whole + lost == sum(found.values())


def test_a_reader_that_falls_behind_invents_no_caller():
    record_shape("perf", "starved assembly", 100)
    found = Recording().stacks_in("bare_kernel")
    assert sum(found.values()) > 50
    assert all("lost" in names[0] or names[-2] == "call_kernel" for names in found), found


@both
def test_a_thread_with_a_small_stack_that_blocks_signals(method):
    record_to_the_end(method, "--ring", "4M", build("hard_shapes.c"), "cramped", 200)
    assert Recording().ms_in("spin") == pytest.approx(200, rel=0.15)


def test_a_thread_that_waits_for_a_late_sampler_is_not_working():
    slow = build("slow_tracer.c", "-shared", "-fPIC", "-DAFTERWARDS")
    command = "--no-preload", build("hard_shapes.c"), "buffer", 500
    record("outside", *command, before=("env", f"LD_PRELOAD={slow}"))
    answer = wisp_json("report")
    assert 0.5 < answer["sampled_ns"] / answer["cpu_ns"] < 1.1


def test_periods_that_a_late_timer_skipped_are_not_lost_events():
    def lost():
        record_shape("perf", "chatter", 30, "--rate", 20000)
        return json.loads(wisp("info", "--json").stdout)["lost"]

    assert any(lost() == 0 for _ in range(4))  # A held-up sampler really does lose some.


def test_samples_that_are_lost_at_the_end_are_counted():
    if tuple(map(int, os.uname().release.split(".")[:1])) < (6,):
        pytest.skip("the kernel tells of these from 6.0 on")
    used = record_shape("perf", "starve", 800)
    answer = lossy_json("report")
    assert answer["samples"] + answer["lost"] > 770 and answer["samples"] < 550
    assert answer["cpu_ns"] == pytest.approx(used, rel=0.05)
    assert "The shares leave out the other" in wisp("report").stdout
    assert "all of them the sampler's" in wisp("report").stdout


def test_lost_samples_stop_no_gate_on_the_heap():
    record_shape("perf", "starve", 800, "--heap")
    assert lossy_json("info")["lost"] > 100
    wisp("heap", "--unreachable", "--fail-on-leak")


def test_page_faults_are_counted_and_never_shown_as_time():
    record_shape("perf", "faults", 100, "--event", "page-faults")
    answer = wisp_json("report")
    assert (answer["event"], answer["spans"][0]["name"]) == ("page-faults", "touch_pages")
    assert answer["spans"][0]["self_events"] == pytest.approx(50_000, rel=0.1)
    for command in ["tree"], ["callers", "touch_pages"], ["annotate"]:
        text = wisp(*command, "--json").stdout
        assert '"self_events"' in text and "self_ns" not in text
    query = "SELECT sum(events) AS n, max(duration_ns) AS ns FROM samples"
    (row,) = wisp_json("sql", query)["rows"]
    assert (row["n"], row["ns"]) == (answer["sampled_events"], 0)
    compared = wisp("diff", "trace.wisp", "trace.wisp", "--json").stdout
    assert "_events" in compared and "self_ns" not in compared
    assert "events: events" in wisp("export", "--to", "callgrind", "-o", "-").stdout


def test_a_counter_that_the_machine_lacks():
    need_perf_events()
    result = wisp("record", "--event", "cache-misses", "true", status=None)
    if result.returncode:
        assert "this machine cannot count cache-misses" in result.stderr and not os.listdir()
    else:
        assert "cache-misses" in wisp("info").stdout


def test_the_kernels_frames_are_named_for_root():
    if os.geteuid():
        pytest.skip("needs root")
    record_shape("perf", "faults", 0)
    rows = wisp_json("report", "--by", "module")["spans"]
    assert rows[0]["name"] == "kernel"
    assert spans()["handle_mm_fault"]["total_ns"] > 0.3 * spans()["touch_pages"]["total_ns"]


@both
def test_by_process_and_module(method):
    script = f"{build('work.c')} inlined 100; {build('hard_shapes.c')} buffer 200"
    record(method, "sh", "-c", script)
    answer = wisp_json("report", "--by", "process")
    first, second = answer["processes"][:2]
    assert (first["program"], second["program"]) == ("hard_shapes", "work")
    assert (first["cpu_ns"], second["cpu_ns"]) == pytest.approx((2e8, 1e8), rel=0.1)
    assert (answer["spans"][0]["name"], answer["spans"][0]["pid"]) == ("spin", first["pid"])
    modules = wisp_json("report", "--by", "module")["spans"]
    assert [row["name"] for row in modules[:2]] == ["hard_shapes", "work"]


@both
def test_a_program_in_a_pid_namespace_is_one_process(method):
    if run("unshare", "-rpf", "true", status=None).returncode:
        pytest.skip("this system forbids user namespaces")
    program = build("work.c", "-finstrument-functions")
    record_to_the_end(method, "unshare", "-rpf", program, "inlined", 100)
    inside = wisp_json("report", "--samples", "--within", "around_inlined")
    assert inside["sampled_ns"] == pytest.approx(1e8, rel=0.2)
