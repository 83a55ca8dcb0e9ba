"""`wisp record --calls` counts every call, and the program does as it does alone."""

import json
import os
import re
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, WISP, counts, refusal, run, spans, wisp, wisp_json
from hosts import as_root
from patched import SOURCES, facts, only_x86, paths, record_calls
from sampled import LOST, Recording, both, build, record

pytestmark = only_x86


def flow(*flags):
    return build(SOURCES / "flow.c", "-ldl", *flags)


@pytest.mark.parametrize("flags", ["", "-fcf-protection", "-fno-pie -no-pie", "-Os"])
def test_a_tail_call_goes_inside_its_caller(flags):
    assert record_calls(flow(*flags.split()), "tail") == ""
    assert counts() == {"main": 1, "at_tail": 1, "leaf": 1, "ping": 1001, "pong": 1000}
    assert paths()["main;at_tail;leaf"] == 1 and max(path.count(";") for path in paths()) <= 17
    assert not any(row["open"] for row in spans().values())


@pytest.mark.parametrize(
    "how, expected",
    [
        ("longjmp", {"main;jump_often;leaf": 10, "main;jump_often" + ";jump_out" * 4: 10}),
        ("children", {"leaf": 1, "main;start_children;leaf": 2, "main;at_tail;leaf": 1}),
        ("cancel", {"end_early": 2, "end_early;leaf": 2}),
        ("backtrace", {"main;count_frames": 1}),
    ],
)
def test_other_ways_out(how, expected):
    assert record_calls(flow(), how) == ""
    assert {path: paths().get(path) for path in expected} == expected


def test_the_fibers_of_swapcontext_are_followed():
    record_calls(flow(), "fibers")
    assert paths().items() >= {"main;switch_fibers;resume_fiber": 11, "on_fiber;leaf": 10}.items()
    assert "unwound" not in wisp("events").stdout
    assert not any(row["open"] for row in spans().values())


def test_signals_that_interrupt_probes():
    calls, ticks = map(int, record_calls(flow(), "signals").split())
    assert counts() == {"main": 1, "at_tail": calls, "leaf": calls, "on_tick": ticks}


def test_exceptions():
    Path("a.cpp").write_text("""
        #include <cstdio>
        #define APART __attribute__((noinline))
        struct guard { APART ~guard() { std::puts("left"); } };
        APART void thrower(int n) { if (n) throw n; }
        APART void middle(int n) { guard kept; thrower(n); }
        APART void after() { std::puts("caught"); }
        int main(int n, char **) { for (int i = 0; i < 5; i++) try { middle(n); }
                                   catch (int) { after(); } return 3; }""")
    for flags in [], ["-static-libstdc++", "-static-libgcc"]:
        run("c++", "-O2", "-g", "a.cpp", *flags, "-o", "app")
        record_calls("./app")
        assert paths()["main;middle(int);thrower(int)"] == paths()["main;after()"] == 5


@pytest.mark.parametrize("options", [["--budget=none"], ["--budget=none", "--min-time=1us"], []])
def test_registers_flags_and_data_are_kept(options):
    if " avx " not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs AVX")
    run("cc", "-g", SOURCES / "registers.s", "-Wl,--section-start=distant=0x1000000", "-o", "app")
    record_calls("./app", options=options)
    if options == ["--budget=none"]:
        assert paths() == {
            "main": 1,
            "main;passes_on": 100000,
            "main;passes_on;keeps_all": 100000,
            "main;leaves_segment": 1,
            "main;stays_inside": 1,
            "main;counts_down": 1,
            "main;tail_if_zero": 2,
            "main;tail_if_zero;keeps_all": 1,
        }
        assert facts()["left in app, for results or arguments in the flags"] == "gives_carry"
        assert facts()["left in app, for data, or code that nothing leads to"] == "has_table"
        assert facts()["left in app, for a restartable sequence"] == "has_sequence"


def test_no_page_is_writable_and_executable():
    assert wisp("record", "--calls", flow(), "maps", status=1).stdout == "0\n"


def test_plugins_that_come_and_go():
    for name in "one", "two":
        Path("a.c").write_text(f"""
            __attribute__((noinline)) long {name}(long n) {{ return n * {len(name)} + *"{name}"; }}
            __attribute__((constructor)) static void start(void) {{ volatile long n = {name}(1); }}
            long work(long n) {{ return {name}(n) + 1; }}""")
        run("cc", "-O2", "-g", "-shared", "-fPIC", "a.c", "-o", f"{name}.so")
    assert record_calls(flow(), "plugins", "./one.so", "./one.so", "./two.so", "./one.so") == ""
    assert counts() == {"main": 1, "start": 4, "work": 4, "one": 6, "two": 2}


def test_the_budget_takes_only_the_hot_function_and_says_so():
    assert "calls of tiny are incomplete" in record_calls(flow(), "hot", options=())
    rows = {row["name"]: row for row in json.loads(wisp("report", "--json").stdout)["spans"]}
    assert (rows["request"]["count"], rows["request"]["complete"]) == (400, True)
    assert rows["tiny"]["count"] < 1e6 and not rows["tiny"]["complete"]
    assert "incomplete" in wisp("report").stdout and "tiny" in wisp("tree").stderr
    for command in ["report"], ["report", "--slowest=1"], ["tree"], ["callers", "request"]:
        assert " at most" in wisp(*command).stdout
        assert json.loads(wisp(*command, "--json").stdout)["self_is_upper_bound"]
    os.rename("trace.wisp", "old.wisp")
    wisp("record", "--calls", "--budget=50%", flow(), "hot", status=3)
    wisp("diff", "old.wisp", "trace.wisp", "--gate=counts", "--fail-above=0%")


def test_the_time_of_a_removed_function_falls_to_the_one_that_jumped_to_it():
    assert "mostly_short are incomplete" in record_calls(flow(), "jump", options=["--budget=50%"])
    rows = {row["name"]: row for row in json.loads(wisp("report", "--json").stdout)["spans"]}
    assert rows["hands_over"]["max_ns"] > 50e6


def test_the_time_of_a_function_that_is_not_wanted_falls_there_too():
    record_calls(flow(), "jump", options=["--only=hands_over"])
    assert spans()["hands_over"]["max_ns"] > 50e6 and counts() == {"hands_over": 5000}


def test_the_budget_leaves_the_function_of_a_trigger():
    said = wisp("record", "--calls", "--trigger=mostly_short>40ms", flow(), "jump", status=3).stderr
    assert "mostly_short took" in said and "mostly_short are incomplete" not in said


def test_the_advice_on_what_to_skip_can_be_pasted():
    record_calls(flow(), "hot")
    assert "  wisp record --calls --skip 'tiny'" in wisp("report").stdout


def test_the_budget_takes_short_functions_before_a_long_one():
    for _ in range(3):
        assert "are incomplete" in record_calls(flow(), "even", options=["--budget=5%"])
        rows = {row["name"]: row for row in json.loads(wisp("report", "--json").stdout)["spans"]}
        assert (rows["lengthy"]["count"], rows["lengthy"]["complete"]) == (60000, True)


@pytest.mark.parametrize(
    "options, expected",
    [
        ("--only leaf,main", {"main": 1, "main;leaf": 1}),
        ("--skip ping,pong,leaf", {"main": 1, "main;at_tail": 1}),
        ("--depth 2", {"main": 1, "main;at_tail": 1, "main;ping": 1}),
    ],
)
def test_the_options_of_function_tracing(options, expected):
    record_calls(flow(), "tail", options=options.split())
    assert paths() == expected


def test_with_the_other_probes_and_a_ring():
    record_calls(flow(), "cancel", options="--heap --locks --sample --ring 4M".split())
    assert counts("--spans")["end_early"] == 2 and wisp_json("heap")["sites"]


def test_the_programs_own_spans():
    Path("a.c").write_text("""
        #include "wisp.h"
        __attribute__((noinline)) void inner(void) { WISP_SCOPE("own"); }
        int main(void) { WISP_SCOPE("outer"); inner(); inner(); return 3; }""")
    run("cc", "-O2", "-g", "-I", BUILD, "a.c", BUILD / "libwisp.a", "-pthread", "-o", "app")
    record_calls("./app")
    assert paths()["main;outer;inner;own"] == 2 and not any("wisp" in name for name in counts())


def test_what_is_left_alone_is_told():
    record_calls(flow("-finstrument-functions"), "tail")
    assert counts()["leaf"] == 1
    assert any("-finstrument-functions" in text for text in facts().values())


def test_a_plan_is_kept_for_the_next_run_and_never_trusted_if_damaged():
    record_calls(flow(), "tail")
    (kept,) = Path(os.environ["XDG_CACHE_HOME"]).glob("wisp/plans/*")
    first, whole = kept.stat().st_ino, kept.read_bytes()
    record_calls(flow(), "tail")
    assert kept.stat().st_ino == first and counts()["pong"] == 1000
    kept.write_bytes(whole[:-40] + bytes(40))
    record_calls(flow(), "tail")
    assert kept.read_bytes() == whole and counts()["pong"] == 1000


@pytest.mark.parametrize(
    "options, why",
    [
        ("--budget 10%", "--budget needs --calls"),
        ("--calls --budget 0%", "percentage above zero"),
        ("--calls --budget 0.1", "such as 10%, or none"),
        ("--calls --no-preload", "--no-preload forbids"),
    ],
)
def test_refusals(options, why):
    assert why in refusal("record", *options.split(), "true")


def test_a_program_that_replaces_functions_of_the_c_library():
    Path("a.c").write_text("""
        #include <stddef.h>
        #include <sys/syscall.h>
        #include <unistd.h>
        size_t strlen(const char *text) { size_t n = 0; while (text[n]) n++; return n; }
        int sigprocmask(int how, void *set, void *old)
        { return syscall(SYS_rt_sigprocmask, how, set, old, 8); }
        int main(void) { return strlen("abc"); }""")
    run("cc", "-g", "-fno-builtin", "-rdynamic", "a.c", "-o", "app")
    wisp("record", "--calls", "./app", status=3, timeout=20)
    assert counts()["main"] == 1


def test_a_sanitizer_that_is_linked_in_is_left_alone():
    program = flow("-fsanitize=address", "-static-libasan")
    assert "patched no function" in record_calls(program, "tail")


@pytest.mark.parametrize("flags", ["-static", "-static-pie", "-static -fcf-protection"])
def test_a_static_program(flags):
    assert record_calls(flow(*flags.split()), "tail") == ""
    expected = {"main": 1, "at_tail": 1, "leaf": 1, "ping": 1001, "pong": 1000}
    assert counts().items() >= expected.items()
    record_calls(flow(*flags.split()), "cancel")
    assert counts()["end_early"] == 2 and len(wisp_json("info")["threads"]) == 3
    calls, ticks = map(int, record_calls(flow(*flags.split()), "signals").split())
    assert (counts()["leaf"], counts()["on_tick"]) == (calls, ticks)


def test_a_static_program_with_the_other_options():
    options = "--only leaf,main --heap --locks".split()
    said = record_calls(flow("-static"), "tail", options=options)
    assert "--locks cannot watch" in said and "--calls" not in said and "--heap" not in said
    assert [row["name"] for row in json.loads(wisp("tree", "--json").stdout)["tree"]] == [
        "main",
        "leaf",
    ]


def test_functions_of_the_c_library_by_name():
    Path("a.c").write_text("""
        #include <stdlib.h>
        #include <string.h>
        #include <unistd.h>
        __attribute__((noinline)) void work(char *text)
        { free(malloc(strlen(text))); getpid(); close(-1); }
        int main(int n, char **words) { for (n = 0; n < 7; n++) work(*words); return 3; }""")
    run("cc", "-g", "-fno-builtin", "a.c", "-o", "app")
    record_calls("./app", options=["--only=work,getpid,close,malloc,strlen"])
    assert paths() == {"work": 7, "work;malloc": 7, "work;getpid": 7, "work;close": 7}
    why = "code that the loader picks for each processor"
    assert "strlen" in facts()[f"left in libc.so.6, for {why}"]
    record_calls("./app", options=["--only=*,getpid"])
    assert counts() == {"main": 1, "work": 7, "getpid": 7}
    record_calls("./app", options=["--only=*"])
    assert counts() == {"main": 1, "work": 7}


@pytest.mark.parametrize("how", ["cancel", "children", "longjmp", "signals"])
def test_all_of_the_c_library(how):
    record_calls(flow(), how, options=["--only=lib:libc,lib:flow", "--budget=none"])
    assert counts()["main"] >= 1 and counts()["exit"] >= 1


def test_a_function_that_begins_with_a_call():
    Path("a.c").write_text("""
        #define APART __attribute__((noipa))
        APART int inner(void) { return 1; }
        APART int outer(void) { return inner() + 2; }
        int main(void) { return outer() | 1; }""")
    run("cc", "-Os", "a.c", "-o", "app")
    assert re.search(r"<outer>:\n.*push.*\n.*call", run("objdump", "-d", "app").stdout)
    record_calls("./app")
    assert paths() == {"main": 1, "main;outer": 1, "main;outer;inner": 1}


@pytest.mark.parametrize("how", ["handled", "ticks"])
def test_backtrace_leads_out_of_probes_and_moved_code(how):
    record_calls(build(SOURCES / "faulty.c"), how)
    assert counts()["load"] >= 1


@both
def test_samples_in_probes_have_their_functions_and_callers(method):
    record(method, "--calls", "--budget=none", "--ring=8M", "--rate=5000", flow(), "hot")
    stacks = [[frame.name for frame in sample.frames] for sample in Recording().samples]
    inside = [names for names in stacks if {"on_entry", "on_return"} & {*names}]
    assert len(inside) > 50 and all("serve" in names and LOST not in names for names in inside)
    assert not any("jit" in frame.module for each in Recording().samples for frame in each.frames)


@as_root
@pytest.mark.parametrize(
    "launcher", ["setpriv --reuid=65534 --regid=65534 --clear-groups", "unshare -pf --mount-proc"]
)
def test_a_child_of_another_user_or_namespace(launcher):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        for path in WISP, BUILD / "libwisp-probes.so", flow():
            shutil.copy(path, folder)
        words = *launcher.split(), f"{folder}/flow", "tail"
        said = run(f"{folder}/wisp", "record", "--calls", "--only=pong", *words, status=3).stderr
    assert "not recorded" not in said and counts()["pong"] == 1000


def test_a_library_without_start_files_is_said_to_be_missed():
    Path("a.c").write_text("long work(long n) { return n * 77777 + 1; }")
    run("cc", "-O2", "-shared", "-fPIC", "-nostartfiles", "a.c", "-o", "one.so")
    Path("a.c").write_text("""#include <dlfcn.h>
        int main(void) { return dlopen("./one.so", RTLD_NOW) ? 3 : 1; }""")
    run("cc", "a.c", "-ldl", "-o", "app")
    assert "one.so was not recorded: it was linked without the start" in record_calls("./app")
