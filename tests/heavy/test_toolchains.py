"""The oldest C library, and the newest compilers and linker, that Wisp is kept working with."""

import pytest
from backends import build as build_with_backend
from compiling import STRICT, check_disabled, check_program, compile_cleanly
from compiling import SOURCE as EVERY_NAME
from foreign import configure
from harness import BUILD, ROOT, counts, outline, run, wisp, wisp_json
from linux_targets import QEMU
from plugins import RECORDING, SOURCES, build_host, build_plugin, threads_that_work

NEWEST = ROOT / "build/tools/newest/bin"
OLD_ROOT = ROOT / "build/tools/oldest/x86_64-conda-linux-gnu/sysroot"
GCC = NEWEST / "x86_64-conda-linux-gnu-gcc"
GXX, CLANG, CLANGXX = (NEWEST / n for n in ("x86_64-conda-linux-gnu-g++", "clang", "clang++"))
# The helpers end with `-x none`, even if no file follows.
LENIENT = "-Wno-unused-command-line-argument"
MOLD = ("cc", "-B", NEWEST, "-fuse-ld=mold", "-g", "-I", BUILD)

# Debian's compiler would take its own C library's files before those of a sysroot.
OLD_GCC = (GCC, f"--sysroot={OLD_ROOT}", "-Wl,--as-needed")
OLD_LOADER, NEW_LOADER = (
    (root / "lib64/ld-linux-x86-64.so.2", "--library-path", root / "lib64")
    for root in (OLD_ROOT, NEWEST.parent / "x86_64-conda-linux-gnu/sysroot")
)


@pytest.fixture(scope="module")
def old_neighbour(tmp_path_factory):
    """The program's own calls, in the same file as the recorder."""
    output = tmp_path_factory.mktemp("old") / "neighbour.o"
    run(*OLD_GCC, *STRICT, "-fno-pie", "-I", BUILD, "-c", SOURCES / "neighbour.c", "-o", output)
    return output


@pytest.mark.parametrize("call", ["atfork", "library"])
def test_old_glibc_still_links_the_programs_own_calls(old_neighbour, call):
    run(*OLD_GCC, "-no-pie", old_neighbour, "-lpthread", "-ldl", "-o", "program")
    run(*OLD_LOADER, "./program", call)


def test_old_glibc_tells_of_a_fork_where_the_kernel_wipes_no_page(old_neighbour):
    run(*OLD_GCC, "-no-pie", old_neighbour, "-lpthread", "-ldl", "-o", "program")
    run("qemu-x86_64", *OLD_LOADER, "./program", "child", env=RECORDING)
    assert counts() == {"parent": 2000, "child": 1000}


# Neither the emulator nor the sanitizer can start a thread in the child of a threaded program.
@pytest.mark.parametrize(
    "compiler, launcher, more",
    [
        (OLD_GCC, OLD_LOADER, ["forked"]),
        ((CLANG,), NEW_LOADER, ["forked"]),
        (("aarch64-linux-gnu-gcc",), QEMU, []),
        (("cc", "-fsanitize=thread"), (), []),
    ],
    ids=["old glibc", "new glibc", "arm64", "thread sanitizer"],
)
def test_plugins(compiler, launcher, more):
    build_host("host", compiler=compiler)
    build_plugin("plugin.so", "-DWISP_IMPLEMENTATION", "-pthread", compiler=compiler)
    for scenario in ["handlers", "detached", *more]:
        assert run(*launcher, "./host", scenario, "./plugin.so", env=RECORDING).stderr == ""
        assert threads_that_work() == {1: 1, 2: 51 if scenario == "forked" else 50}


def test_old_glibc_runs_every_name():
    flags = "-I", BUILD, "-std=c99", "-DWISP_IMPLEMENTATION", "-pthread"
    loader = f"-Wl,--dynamic-linker={OLD_LOADER[0]},--disable-new-dtags,-rpath={OLD_LOADER[2]}"
    run(*OLD_GCC, *flags, loader, EVERY_NAME, "-o", "program")
    run("./program")
    assert sum(counts().values()) == 27


@pytest.mark.parametrize(
    "compiler, standard",
    [(GCC, "c99"), (GCC, "c23"), (GXX, "c++26"), (CLANG, "c23"), (CLANGXX, "c++26")],
    ids=lambda word: getattr(word, "name", word),
)
def test_new_compilers_give_no_warning(compiler, standard):
    compile_cleanly(compiler, standard, LENIENT, "-fPIC", "-DWISP_IMPLEMENTATION", "-fsyntax-only")
    check_disabled(compiler, standard, LENIENT)
    beside = LENIENT, "-DWISP_KEEP_RECORDER", "-c"
    build_with_backend("tiny.h", *beside, compiler=compiler, standard=standard, source=EVERY_NAME)


@pytest.mark.parametrize("compiler, standard", [(GCC, "c23"), (CLANGXX, "c++20")], ids=["c", "c++"])
def test_new_compilers_optimise_the_recorder(compiler, standard):
    check_program(compiler, standard, LENIENT, "-O2", "-DWISP_IMPLEMENTATION")


def test_a_scope_may_be_in_another_macros_argument():
    source = """#include "wisp.h"
        #define TWICE(code) code code
        int main(void) { TWICE({ WISP_SCOPE("a"); WISP_SCOPE("b"); }) }\n"""
    run(CLANG, "-pedantic", "-Werror", "-I", BUILD, "-fsyntax-only", "-xc", "-", input=source)


@pytest.mark.parametrize("compiler", [GCC, CLANG], ids=["gcc", "clang"])
def test_new_compilers_build_the_tool(compiler):
    configure("out", f"-DCMAKE_C_COMPILER={compiler}")
    run("cmake", "--build", "out", "--target", "wisp", timeout=500)
    report = "report", "--json", ROOT / "tests/frozen/calls.wisp"
    assert run(*NEW_LOADER, "out/wisp", *report).stdout == wisp(*report).stdout


@pytest.mark.parametrize("build_id", ["sha1", "md5", "sha256", "0x0102030405", "none"])
def test_molds_programs_have_names_and_have_not_changed(build_id):
    source = """void *volatile kept;
        void keep_block(void) { kept = __builtin_malloc(11); }
        int main(void) { keep_block(); }"""
    flags = f"-Wl,--build-id={build_id}", "-finstrument-functions"
    run(*MOLD, *flags, "-xc", "-", "-o", "app", input=source)
    assert "mold 2.4" in run("readelf", "-p", ".comment", "app").stdout
    assert "changed" not in wisp("record", "--heap", "./app").stderr
    assert counts() == {"main": 1, "keep_block": 1}
    assert wisp_json("heap")["sites"][0]["function"] == "keep_block"


def test_molds_copies_find_each_other():
    programs = ROOT / "tests/programs"
    run(*MOLD, "-shared", "-fPIC", "-fvisibility=hidden", programs / "libcopy.c", "-o", "plugin.so")
    run(*MOLD, programs / "copies.c", "-o", "app")
    run("./app", 1, "./plugin.so", env=RECORDING)
    assert outline() == "program{ plugin{ call 1{ program{ } arg:key } } }"
    assert len(wisp_json("info")["threads"]) == 1
