"""`wisp record --sample`, with perf events and from outside."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import pytest
from harness import BUILD, ROOT, WISP, ring_json, run, spans, wisp, wisp_json
from sampled import (
    LOST,
    OFF_CORE,
    ON_CORE,
    SOURCES,
    STATUS,
    PHRASES,
    Recording,
    both,
    build,
    need_perf_events,
    record,
    record_to_the_end,
)

LIBRARY = ("-shared", "-fPIC")


def work(*flags):
    return build("work.c", *flags)


def from_main(stack):
    assert stack[0] == "_start", stack
    return stack[stack.index("main") :]


def only_stack(recording):
    (stack,) = recording.stacks_in("leaf")
    return from_main(stack)


def line_of(text):
    lines = (SOURCES / "work.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@both
def test_a_known_split(method):
    assert record(method, work(), "split", 2000).stdout == "done\n"
    rows = spans()
    total = sum(row["self_ns"] for row in rows.values())
    shares = [100 * rows[name]["self_ns"] / total for name in ("seventy", "twenty", "ten")]
    assert shares == pytest.approx([70, 20, 10], abs=3)
    assert rows["main"]["total_ns"] == pytest.approx(2e9, rel=0.25)
    assert f"at 1000{PHRASES[method]}" in wisp("info").stdout


@both
def test_inlined_calls_have_their_lines(method):
    record(method, work(), "inlined", 60)
    stacks = {each.frames[-3:-1] for each in Recording().samples if each.frames[-1].name == "leaf"}
    source = str(SOURCES / "work.c")
    outer = ("around_inlined", source, line_of("The outer call"), "work")
    assert stacks == {(outer, ("inlined", source, line_of("The inlined call"), "work"))}


@both
@pytest.mark.parametrize(
    "mode, outer, inner",
    [
        ("qsort", "sort", "compare"),
        ("signal", "interrupted", "handler"),
        ("realigned", "realigned", "realigned"),
    ],
)
def test_stacks_need_no_frame_pointers(method, mode, outer, inner):
    record(method, work(), mode, 60)
    stack = only_stack(Recording())
    assert (stack[1], stack[-2]) == (outer, inner)


@both
def test_a_deep_stack_keeps_its_inner_frames(method):
    record(method, work(), "deep", 60)
    # The kernel's frames, where a sample has any, count among the 256.
    stacks = Recording().stacks_in("leaf")
    assert stacks.most_common(1)[0][0] == (LOST, *["descend"] * 255, "leaf")
    assert all(stack[0] == LOST and set(stack[1:-1]) == {"descend"} for stack in stacks)


@both
def test_a_library_that_takes_another_s_place(method):
    libraries = [build("library.c", *LIBRARY, f"-DHIDDEN={name}") for name in ("one", "two")]
    record(method, work(), "none", 30, *libraries)
    assert {from_main(stack) for stack in Recording().stacks_in("leaf")} == {
        ("main", "load", "enter_library", name, "leaf") for name in ("one", "two")
    }


def test_stripped_code_groups_by_function_and_is_named_once_its_debug_file_is_there():
    shutil.copy(build("library.c", *LIBRARY), "library")
    run("objcopy", "--only-keep-debug", "library", "kept")
    start = next(line for line in run("nm", "library").stdout.splitlines() if "hidden" in line)
    run("strip", "library")
    assert "warning" not in record("perf", work(), "none", 30, "./library").stderr
    assert only_stack(Recording())[-2] == f"library+{int(start.split()[0], 16):#x}"
    os.rename("kept", "library.debug")
    wisp("pack", "-o", "packed.wisp")
    assert only_stack(Recording("packed.wisp"))[-2] == "hidden"


def test_names_outlive_the_program():
    shutil.copy(work(), "work")
    record("perf", "./work", "inlined", 30)
    os.remove("work")
    assert wisp("pack", "-o", "packed.wisp").stderr == ""
    assert only_stack(Recording("packed.wisp"))[1] == "around_inlined"


@both
@pytest.mark.parametrize("flags", [(), ("-Wl,--build-id=none",)], ids=["id", "no id"])
def test_a_program_that_is_rebuilt_and_deleted_keeps_its_names(method, flags):
    shutil.copy(work(*flags), "work")
    other = work(*flags, "-Daround_inlined=rebuilt", "-O1")
    script = f"./work inlined 40; rm work; cp {other} work; ./work inlined 40; rm work"
    assert "warning" not in record(method, "sh", "-c", script, status=0).stderr
    callers = {from_main(stack)[1] for stack in Recording().stacks_in("leaf")}
    assert callers == {"around_inlined", "rebuilt"}


@pytest.mark.parametrize(
    "flags",
    [("-static",), ("-no-pie",), ("-fno-asynchronous-unwind-tables",), ("-Wl,--build-id=none",)],
    ids=" ".join,
)
def test_other_ways_to_build(flags):
    assert "warning" not in record("perf", work(*flags), "qsort", 40).stderr
    stack = only_stack(Recording())
    assert (stack[1], stack[-2]) == ("sort", "compare")


@both
def test_stacks_lead_out_of_the_vdso(method):
    assert "warning" not in record(method, work(), "clock", 100).stderr
    inside = [each for each in Recording().samples if "vdso" in each.frames[-1].module]
    led_out = sum("read_the_clock" in [frame.name for frame in each.frames] for each in inside)
    assert led_out > 0.9 * len(inside)  # The program's start reads the clock too.


@both
def test_threads_fork_and_exec(method):
    record_to_the_end(method, work(), "family", 60)
    recording = Recording()
    stacks = recording.stacks_in("leaf")
    assert {stack[-2] for stack in stacks} == {"worker", "in_child", "inlined"}
    assert not any(LOST in stack for stack in stacks)
    assert len({each.thread for each in recording.samples if each.frames[-1].name == "leaf"}) == 3
    assert recording.ms_in("leaf") == pytest.approx(240, rel=0.25)


def test_each_thread_goes_on_and_off_the_cores_in_turn():
    record("perf", work(), "family", 30)
    recording = Recording()
    names = sorted(task.name for task in recording.tasks.values())
    assert names == ["first", "second", *["work"] * 4]
    for number, task in recording.tasks.items():
        moves = recording.switches[number]
        assert moves[-1][1] == OFF_CORE and moves[-1][3] == 2
        if task.name != "work":
            assert [move[1] for move in moves] == [ON_CORE, OFF_CORE] * (len(moves) // 2)
            assert sum(off[0] - on[0] for on, off in zip(moves[::2], moves[1::2])) > 25e6
    assert any(move[1] == OFF_CORE and move[3] == 0 for move in recording.switches[1])


def test_an_ordinary_user():
    if os.geteuid() or int(Path("/proc/sys/kernel/perf_event_paranoid").read_text()) != 2:
        pytest.skip("needs root, and the kernel's usual rule for other users")
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for path in WISP, work(), BUILD / "libwisp-preload.so":
            shutil.copy(path, folder)
        os.chdir(folder)
        user = "prlimit --memlock=65536 setpriv --reuid=65534 --regid=65534 --clear-groups".split()
        said = record("perf", "./work", "qsort", 60, wisp="./wisp", before=user).stderr
        assert "8 KiB of stack, leaving out time in the kernel" in said
        assert only_stack(Recording())[1] == "sort"
        in_kernel = "dd if=/dev/urandom of=/dev/null bs=100M count=1".split()
        record("perf", *in_kernel, wisp="./wisp", before=user, status=0)
        assert "spent in the kernel" in wisp("report", "--samples").stdout


def test_a_set_uid_program_is_explained():
    need_perf_events()
    if os.geteuid() or os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("needs root, and a folder where set-uid works")
    shutil.copy(work(), "work")
    os.chown("work", 65534, 65534)
    os.chmod("work", 0o4755)
    said = wisp("record", "--sample", "./work", "none", 0, status=STATUS).stderr
    assert "no samples of ./work" in said and "set-uid" in said


def test_the_rate():
    record("perf", "--rate", 250, work(), "inlined", 200)
    recording = Recording()
    assert {sample.ns for sample in recording.samples[:-1]} == {4_000_000}
    assert len(recording.samples) == pytest.approx(50, rel=0.25)


@both
def test_a_pause_drops_samples(method):
    script = f"{work()} qsort 40; {WISP} ctl trace.wisp resume; {work()} inlined 40"
    record(method, "--paused", "sh", "-c", script)
    assert only_stack(Recording())[1] == "around_inlined"


def test_the_method_is_told_with_its_cause():
    said = record("outside", work(), "none", 0).stderr
    assert "perf_event_open was refused (Operation not permitted)" in said
    assert record("outside", "--quiet", work(), "none", 0).stderr == ""


def test_a_search_does_not_skip_a_library_that_was_just_loaded():
    Path("a.c").write_text("""#include <time.h>
        void tick(int (*read)(int, struct timespec *))
        { struct timespec now; for (int i = 0; i < 5000000; i++) read(1, &now); }""")
    run("cc", "-O1", "-shared", "-fPIC", "a.c", "-o", "late.so")
    Path("a.c").write_text("""#include <dlfcn.h>
        #include <time.h>
        int main(void) {
            void *read = dlsym(dlopen("linux-vdso.so.1", RTLD_NOW), "__vdso_clock_gettime");
            while (clock() < 50000) continue;
            void (*tick)(void *) = dlsym(dlopen("./late.so", RTLD_NOW), "tick");
            tick(read ? read : clock_gettime);
            return 3; }""")
    run("cc", "a.c", "-ldl", "-o", "app")
    record("outside", "./app")
    stacks = [[frame.name for frame in each.frames] for each in Recording().samples]
    assert sum("tick" in names for names in stacks) > 10
    assert all({"tick", "clock"} & {*names} for names in stacks if names[-1] == "clock_gettime")


@both
def test_a_ring_keeps_the_newest_samples(method):
    ms = 8000 if method == "outside" else 2500  # On a busy machine that is far slower to fill it.
    script = f"{work()} qsort 50; {work()} inlined {ms}"
    record(method, "--ring", "256K", "--rate", 20000, "sh", "-c", script)
    assert only_stack(Recording())[1] == "around_inlined"
    info = ring_json("info")
    assert info["lost"] > 1000 and PHRASES[method] in wisp("info").stdout
    assert os.path.getsize("trace.wisp") <= 260 << 10


def test_what_does_not_fit_the_limit_is_counted():
    said = record("perf", "--limit", "64K", "--rate", 20000, work(), "inlined", 500).stderr
    assert "events were lost" in said and "could not be stored" not in said
    assert only_stack(Recording())[1] == "around_inlined"
    assert json.loads(wisp("info", "--json").stdout)["lost"] > 1000


@pytest.mark.parametrize("option", ["--heap", "--locks"])
def test_a_static_program_keeps_the_probes_out_and_runs(option):
    launcher, stripped = build("without_perf.c"), work("-static", "-s")
    result = run(launcher, WISP, "record", option, stripped, "none", 0, status=STATUS)
    assert result.stdout == "done\n"
    assert f"warning: {option} " in result.stderr and "linked statically" in result.stderr


@pytest.mark.parametrize(
    "options, why",
    [
        ("--rate 100", "--rate needs --sample"),
        ("--sample --rate 0", "--rate"),
        ("--sample --rate 20001", "at most 20000"),
        ("--heap --no-preload", "--no-preload forbids"),
        ("--locks --no-preload", "--no-preload forbids"),
        ("--event page-faults", "--event needs perf events, but perf_event_open was refused"),
        ("--event luck", "it must be one of page-faults"),
        ("--sample --for 0s", "more than 0"),
        ("--sample --serial port", "does not apply to --serial"),
    ],
)
def test_refusals(options, why):
    command = build("without_perf.c"), WISP, "record", *options.split(), "true"
    assert why in run(*command, status=2).stderr
    assert not os.listdir()


@both
def test_sampling_needs_no_library(method):
    record(method, "--no-preload", work("-static"), "inlined", 30)
    assert only_stack(Recording())[1] == "around_inlined"


def test_a_live_file_can_be_packed_and_followed():
    need_perf_events()
    command = WISP, "record", "--sample", "sh", "-c", f"{work()} inlined 50; echo ran; read line"
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, **pipes) as recorder:
        assert recorder.stdout.readline() == b"done\n" and recorder.stdout.readline() == b"ran\n"
        with subprocess.Popen([WISP, "events", "--follow", "--json"], **pipes) as follower:
            for _ in range(100):
                assert wisp("pack", "-o", "packed.wisp").stderr == ""
                if Recording("packed.wisp").ms_in("leaf") > 35:
                    break
                time.sleep(0.1)
            recorder.communicate(b"\n")
            followed = json.loads(follower.communicate()[0])
    assert only_stack(Recording("packed.wisp"))[1] == "around_inlined"
    assert (followed["lost"], followed["damaged"]) == (0, False)
    assert len(followed["events"]) == len(wisp_json("events")["events"]) > 35


def test_a_trigger_s_snapshot_has_named_samples():
    traced = work("-finstrument-functions")
    record("perf", "--trigger", "around_inlined>10ms", traced, "inlined", 60)
    (snapshot,) = set(os.listdir()) - {"trace.wisp"}
    assert only_stack(Recording(snapshot))[1] == "around_inlined"


def test_stripped_code_comes_with_advice():
    for strip in [], ["-s"]:
        source = ROOT / "examples/cholesky.c"
        run("cc", "-DWISP_DISABLE", f"-I{BUILD}", *strip, source, "-pthread", "-lm", "-o", "app")
        wisp("record", "--sample", "./app", 4, 1)
        assert ("install its debug symbols" in wisp("report").stdout) == bool(strip)


def test_a_run_that_was_not_sampled_is_no_improvement():
    wisp("record", "--sample", "-o", "old.wisp", work(), "qsort", 60, status=3)
    wisp("record", "--heap", "-o", "new.wisp", "true")
    assert "not sampled" in wisp("diff", "old.wisp", "new.wisp", status=2).stderr
