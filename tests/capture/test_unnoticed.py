"""A recorded program behaves as it does alone."""

import json

import pytest
from harness import BUILD, events, run, wisp, wisp_json
from hosts import build, every_mode, record_unnoticed

SCENES = ("pending_dlerror", "odd_deadlines", "robust_mutex", "bus_errors", "sent_bus_error")


@every_mode
@pytest.mark.parametrize("scene", [*SCENES, "blocking", "closing"])
def test_a_program_sees_what_it_would_see_alone(mode, scene):
    record_unnoticed(mode, build("observer.c"), scene)


@every_mode
@pytest.mark.parametrize("flags", [(), ("-static-libstdc++",), ("-Wl,--hash-style=sysv",)])
def test_a_plugins_constructor_may_wait_for_a_thread_that_throws(mode, flags, monkeypatch):
    monkeypatch.setenv("PLUGIN", str(build("thrower.cpp", "-shared", "-fPIC", *flags)))
    assert record_unnoticed(mode, build("observer.c"), "loading").stdout.startswith("caught 1\n")


@every_mode
def test_a_script_may_take_the_numbers_of_wisps_descriptors(mode):
    script = "for n in $(seq 248 254); do eval \"exec $n>f; /bin/echo $n >&$n\"; cat f; done"
    assert record_unnoticed(mode, "bash", "-c", script).stdout.count("\n") == 7
    wisp_json("info")


@pytest.mark.parametrize("is_deep", [False, True])
def test_a_library_is_found_by_its_callers_path_however_it_binds(is_deep, monkeypatch):
    folder = build("thrower.cpp", "-shared", "-fPIC").parent
    host = build("observer.c", f"-Wl,--enable-new-dtags,-rpath,{folder}")
    if is_deep:
        monkeypatch.setenv("DEEP", "1")
    record_unnoticed(["--heap"], host, "loading_by_name")
    gate = wisp("heap", "--fail-on-leak", status=None)
    assert gate.returncode != 2 and "RTLD_DEEPBIND" not in gate.stderr


def test_a_cancelled_wait_has_ended():
    record_unnoticed(["--locks"], build("observer.c"), "cancelled_wait")
    on_condition = [event["kind"] for event in events() if event["name"] == "condition"]
    assert on_condition == ["begin", "end"]


def stack_use(*command):
    return max(int(line) for line in run(*command).stdout.split())


@pytest.mark.parametrize("more", [(), ("--ring=1M",), ("--categories=*,-io",)], ids=str)
@pytest.mark.parametrize(
    "work, mode, flags",
    [
        ("blocks", ["--heap"], []),
        ("waits", ["--locks"], []),
        ("calls", [], ["-finstrument-functions"]),
        ("calls", ["--skip=main", "--min-time=1ns"], ["-finstrument-functions"]),
        ("calls", ["--no-preload"], ["-finstrument-functions", BUILD / "libwisp-hooks.a"]),
        ("spans", [], ["-DWITH_SPANS", BUILD / "libwisp.a"]),
        ("spans", ["--no-preload"], ["-DWITH_SPANS", BUILD / "libwisp.a"]),
    ],
)
def test_a_probe_takes_at_most_a_kibibyte_of_stack(work, mode, flags, more):
    program = build("stack_use.c", *flags, "-Wl,-z,now")
    recorded = stack_use(BUILD / "wisp", "record", *mode, *more, program, work)
    assert wisp("info", "--json").stdout.count('"events"') > 1
    assert recorded - stack_use(program, work) <= 1024


SANDBOX_MODES = [(), ("--heap",), ("--heap", "--locks", "--sample", "--ring=1M")]


def sandboxed():
    return build("sandboxed.c", "-finstrument-functions")


@pytest.mark.parametrize("mode", SANDBOX_MODES, ids=str)
@pytest.mark.parametrize("scene", ["by_prctl", "strict", "all_threads", "by_argument", "then_exec"])
def test_a_seccomp_filter_does_not_kill_a_recorded_program(mode, scene):
    recorded = record_unnoticed(mode, sandboxed(), scene)
    assert recorded.stdout == "ok\n" and "seccomp" in recorded.stderr
    assert "seccomp" in wisp("report").stderr
    gate = wisp("diff", "trace.wisp", "trace.wisp", "--fail-above=0%", status=2)
    assert "seccomp" in gate.stderr


def test_what_a_filter_keeps_out_is_counted():
    record_unnoticed(["--heap"], build("sandboxed.c"), "by_prctl")
    info = json.loads(wisp("info", "--json").stdout)
    assert info["lost"] > 0 and info["events"] + info["lost"] == 2 * 100_001
    assert "seccomp" in wisp("heap", "--fail-on-leak", status=2).stderr


@pytest.mark.parametrize("scene", ["harmless", "refused"])
def test_recording_goes_on_under_a_filter_that_allows_it(scene):
    assert record_unnoticed(["--heap"], sandboxed(), scene).stderr == ""
    assert wisp_json("heap", "--fail-on-leak")["allocations"] == 100_001


def test_a_filter_is_not_weakened():
    wisp("record", "--heap", sandboxed(), "breaks_out", status=128 + 31)
