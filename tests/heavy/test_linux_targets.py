"""The recorder's tests on arm64 (emulated), 32-bit x86 and musl. The tool here reads each trace."""

import os
import resource
import struct

import pytest
import call_cases
from cross import run_tests
from harness import ROOT, STRESS, counts, events, run, trace
from linux_targets import ARM64, I686, I686_ALIGNED, I686_CLANG, MUSL, TargetWay

TARGETS = [ARM64, I686, MUSL]

# Each file of tests, the programs that it runs, and which of its tests run without STRESS.
FILES = {
    "spans": ("spans", "every_kind or exact or labels or errno"),
    "formats": ("formats", "test_"),
    "clock": ("clocks", "auto and ending1 or many_wraps and 32"),
    "sinks": ("sinks", "everything"),
    "fork": ("forks", "across_a_fork"),
    "survival": ("script victim", "sudden and kill or moment and 0-signals and not 16M"),
    "signals": ("signals", "steady-auto or siglongjmp_from_a_handler and auto"),
    "ring": ("rings", "quiet_threads and 64K or frames_keep and 64K"),
    "fibers": ("fiber_script", "kill or snapshot or fork or ring_keeps"),
    "limits": ("limits", "full_file and spans and 65536 or descriptor"),
    "json_at_exit": ("script spans", ""),
    "control": ("script switching", ""),
    "settings": ("script spans", ""),
    "hazards": ("faults script", ""),
    "live": ("obedient victim script", ""),
    "fiber_model": ("fiber_script", ""),
    "fiber_storm": ("fiber_storm", ""),
}
NEED_OUR_MACHINE = [
    *["cpp_scopes", "destructors", "coroutines"],  # C++
    *["full_disk", "full_from_the_start"],  # A preloaded library that makes calls fail
    *["real_fibers", "never_wraps", "traced_functions", "plain_functions"],  # Other programs
]
CANNOT = {
    # The emulator has threads, handlers and memory of its own, and no seccomp. Its fork is slow,
    # and wipes no pages, so only fork handlers tell of one.
    ARM64: [
        *["no_malloc", "no_system_call", "100000_threads", "ended_fibers", "children_leave"],
        "counts_once[_Fork]",
        "other_endings and (abort or segv)",  # It prints a message of its own.
    ],
    I686: [],
    # No kernel headers. The reader prints as glibc does, so another test compares with that.
    MUSL: ["no_system_call", "equals_printf"],
}


def run_files(target, names, chosen="test_"):
    for name in names:
        for program in FILES[name][0].split():
            target.program(program)
    left_out = " or ".join(NEED_OUR_MACHINE + CANNOT.get(target, []))
    files = [next(ROOT.glob(f"tests/*/test_{name}.py")) for name in names]
    run_tests(target.folder, *files, "-k", f"({chosen}) and not ({left_out})", env={"STRESS": "0"})


def run_quick_tests(target, names):
    run_files(target, names, " or ".join(f"test_{n}.py and ({FILES[n][1]})" for n in names))


@pytest.mark.parametrize("target", TARGETS, ids=str)
@pytest.mark.parametrize("name", FILES if STRESS else ["a few of each"])
def test_the_recorders_tests(target, name):
    if STRESS:
        for program in "spans script harmless limits tool_script".split():
            target.program(program)
        run_files(target, [name])
    else:
        run_quick_tests(target, [name for name in FILES if FILES[name][1]])


def test_fibers_keep_their_order_on_a_coarse_counter():
    """The emulator's moves once in a microsecond."""
    run_files(ARM64, ["fiber_storm"], "shared-auto")


def test_32_bit_atomics_are_aligned():
    chosen = "many_wraps and 32 or frames_keep and 64K or info_after_a_kill"
    run_files(I686_ALIGNED, ["clock", "ring", "fibers"], chosen)


def test_32_bit_clang_needs_no_library_for_atomics():
    run(I686_CLANG.program("script"), "start", "spans=100000")
    assert counts() == {"span": 100000}


@pytest.mark.parametrize("scenario", ["integers", "floats", "strings", "numbered_twice"])
def test_musl_formats_read_as_glibc_prints_them(scenario):
    expected = trace("formats", scenario).stdout.splitlines()
    run(MUSL.program("formats"), scenario, env={"WISP_OUT": "trace.wisp"})
    assert [event["name"] for event in events()] == expected


class TestLargeFilesIn32Bits:
    """The files are sparse."""

    def close_the_gap(self, offset):
        with open("trace.wisp", "rb") as whole, open("short.wisp", "wb") as short:
            start = bytearray(whole.read(2**16))
            whole.seek(offset)
            rest = whole.read()
            struct.pack_into("<Q", start, 128, len(start) + len(rest))  # `written`
            short.write(start + rest)
        return "short.wisp"

    @pytest.mark.parametrize("boundary", [2**31, 2**32])
    def test_a_trace_grows_past(self, boundary):
        assert run(I686.program("far"), boundary - 2**19).stderr == ""
        assert os.path.getsize("trace.wisp") > boundary
        assert counts(self.close_the_gap(boundary - 2**19)) == {"span": 200000}

    def test_a_size_limit_past_4_gib_does_not_kill_the_program(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (2**33, 2**33))

        assert "size limit" in run(I686.program("far"), 2**33 - 2**19, preexec_fn=limit).stderr

    def test_a_snapshot(self):
        run(I686.program("far"), 2**16, "snapshot.wisp")
        os.truncate("snapshot.wisp", 2**32)
        run(I686.program("far"), 2**16, "snapshot.wisp")
        assert counts("snapshot.wisp") == {"span": 200000}

    def test_a_warning_reaches_a_long_log(self):
        with open("log", "wb") as log:
            log.truncate(2**32)
        settings = {"WISP_OUT": "missing/trace.wisp"}
        run("sh", "-c", '"$0" mark 2>>log', I686.program("script"), env=settings)
        assert "no such file" in run("tail", "-c", 200, "log").stdout

    def test_the_clock_lasts_past_2038(self):
        needed = run("nm", "-uj", I686.recorder()).stdout.split()
        assert [name for name in needed if "clock_" in name] == ["__clock_gettime64"]


WAYS = [TargetWay(ARM64, "-O2", "preloaded"), TargetWay(I686, "-O2", "static")]
WAYS += [TargetWay(MUSL, "-O2", "static")]
if STRESS:
    WAYS += [TargetWay(ARM64, "-O0", "preloaded"), TargetWay(I686, "-O0", "linked")]
    WAYS += [TargetWay(MUSL, "-O0", "linked")]


@pytest.mark.parametrize("way", WAYS, ids=str)
class TestCalls:
    def test_frames(self, way):
        for case in call_cases.FRAMES:
            call_cases.TestFrames().test_shapes(way, case)

    def test_spans(self, way):
        call_cases.TestSpans().test_nesting(way)

    def test_jumps(self, way):
        linked_hooks_miss = {"from_inlined", "then_array", "by_pointer"}
        for case in call_cases.JUMPS:
            if way.hooks == "preloaded" or case not in linked_hooks_miss:
                call_cases.TestJumps().test_longjmp(way, case)

    def test_signals(self, way):
        for stack in ["same", "below", "above"] if STRESS else ["above"]:
            call_cases.TestSignals().test_handlers_return(way, stack)


def test_linked_hooks_on_arm64():
    TestCalls().test_frames(TargetWay(ARM64, "-O2", "static"))
