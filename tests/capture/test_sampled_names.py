"""Functions, threads and programs have their right names, whatever the toolchain or the run did."""

import os
from pathlib import Path

import pytest
from harness import pick, run, spans, wisp, wisp_json
from sampled import SOURCES, STATUS, Recording, both, build, record, record_to_the_end


def hottest():
    return wisp_json("report")["spans"][0]


@pytest.mark.parametrize(
    "symbol, name",
    [
        ("main.(*server).slow", "main.(*server).slow"),
        ("parse.isra.0.cold", "parse"),
        ("_Z5parsei.llvm.123456", "parse(int)"),
        ("_Z4halfDF16_", "half(_Float16)"),
        ("_ZN29_$LT$a..B$u20$as$u20$c..D$GT$4slow17h0123456789abcdefE", "<a::B as c::D>::slow"),
        ("_RNvCs1234_5shape4area", "shape::area"),
    ],
)
def test_symbols(symbol, name):
    run("objcopy", "-g", f"--redefine-sym=spin={symbol}", build("renamed.c"), "app")
    record_to_the_end("outside", "./app", "spin")
    assert hottest()["name"] == name


def test_a_long_name_is_short_in_text_and_whole_in_json():
    Path("a.cpp").write_text("""
        #include <map>
        #include <string>
        #include <vector>
        using table = std::map<std::string, std::vector<std::string>>;
        template <class T> __attribute__((noinline)) void fill(T &, const std::vector<T> &)
        { for (volatile long i = 0; i < 30000000; i = i + 1); }
        int main() { table all; fill(all, {}); return 3; }""")
    run("c++", "-O1", "a.cpp", "-o", "app")
    record_to_the_end("outside", "./app")
    assert len(hottest()["name"]) > 500 and "…" not in hottest()["name"]
    (line,) = (line for line in wisp("report", "-n", 1).stdout.splitlines() if "fill<" in line)
    assert len(line) < 200


@both
def test_a_stub_is_named_and_has_its_caller(method):
    record(method, "--rate", 10000, build("renamed.c", "-fno-builtin"), "stub")
    assert {stack[-3:] for stack in Recording().stacks_in("labs@plt")} == {
        ("main", "call_labs", "labs@plt")
    }


def test_folded_functions_are_named_together():
    flags = "-ffunction-sections", "-fno-ipa-icf", "-fuse-ld=gold", "-Wl,--icf=all"
    record("outside", build("renamed.c", *flags), "spin")
    assert hottest()["name"] in ("spin or twin (folded)", "twin or spin (folded)")


def test_debug_sections_with_zstd():
    compress = "objcopy", "--compress-debug-sections=zstd", build("renamed.c"), "app"
    if run(*compress, status=None).returncode:
        pytest.skip("this objcopy has no zstd")
    record_to_the_end("outside", "./app", "spin")
    assert hottest()["file"] == str(SOURCES / "renamed.c")


def test_debug_information_that_cannot_be_read():
    run("cc", "-O1", "-g", "-gsplit-dwarf", "-D_GNU_SOURCE", SOURCES / "renamed.c", "-o", "app")
    for path in Path().glob("*.dwo"):
        os.remove(path)
    assert ".dwo files that are not there" in record("outside", "./app", "spin").stderr
    assert hottest()["name"] == "spin"


@both
@pytest.mark.parametrize("fate", ["rm app", "rm app; cp /bin/true app"])
def test_a_program_that_is_deleted_or_rebuilt(method, fate):
    script = f"cp {build('renamed.c')} app; ./app spin; {fate}"
    assert "warning" not in record(method, "sh", "-c", script, status=0).stderr
    assert pick([hottest()], "name", "module") == [("spin", "app")]


@both
def test_code_that_a_jit_compiler_lists(method):
    if os.uname().machine != "x86_64":
        pytest.skip("the generated code is x86-64")
    os.remove(record(method, build("renamed.c"), "jit").stdout.strip())
    assert pick([hottest()], "name", "module") == [("JS:*count down", "jit")]


@pytest.mark.parametrize(
    "mode, question, table",
    [("--heap", "heap", "heaps"), ("--sample", "report --by process", "processes")],
)
def test_a_process_title_does_not_rename_the_program(mode, question, table):
    wisp("record", mode, build("renamed.c"), "title", "-" * 40, status=STATUS)
    assert [row["program"] for row in wisp_json(*question.split())[table]] == ["renamed"] * 2


NAMES = {"by another", "by itself", "by prctl"}


@pytest.mark.parametrize("mode", ["--heap", "--locks", "--locks --sample"])
def test_late_thread_names(mode):
    wisp("record", *mode.split(), build("renamed.c"), "threads", status=STATUS)
    assert NAMES <= {row["thread"] for row in wisp_json("info")["threads"]}


@both
def test_late_thread_names_from_the_kernel(method):
    record(method, "--no-preload", build("renamed.c"), "threads")
    assert NAMES <= {row["thread"] for row in wisp_json("info")["threads"]}
    assert "spin" in spans("--thread", "by prctl")
