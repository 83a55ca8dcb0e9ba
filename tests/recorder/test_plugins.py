"""A plug-in with the recorder in it loads, whatever its thread-local data, and never allocates."""

import shutil
import sys
from collections import Counter

import pytest
from harness import BUILD, ROOT, WISP, counts, events, run, wisp_json

SOURCES = ROOT / "tests/programs/toolchains"
RECORDING = {"WISP_OUT": "trace.wisp"}

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it is about glibc's loader")


def build_plugin(output, *words, compiler=("cc",)):
    run(*compiler, "-I", BUILD, "-shared", "-fPIC", SOURCES / "plugin.c", *words, "-o", output)


def build_host(output, *words, compiler=("cc",)):
    source = SOURCES / "plugin_host.c"
    run(*compiler, "-std=gnu11", source, *words, "-pthread", "-ldl", "-o", output)


def threads_that_work():
    """How many threads had each number of spans."""
    ends = [event for event in events("--name", "work") if event["kind"] == "end"]
    return Counter(Counter((event["pid"], event["tid"]) for event in ends).values())


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("plugins")
    build_host(folder / "host")
    build_plugin(folder / "static.so", BUILD / "libwisp.a")
    build_plugin(folder / "header.so", "-DWISP_IMPLEMENTATION", "-fvisibility=hidden")
    build_plugin(folder / "shared.so", BUILD / "libwisp.so", f"-Wl,-rpath,{BUILD}")
    return folder


@pytest.mark.parametrize("way", ["static", "header", "shared"])
@pytest.mark.parametrize("launcher", [[], [WISP, "record"]], ids=["alone", "record"])
def test_it_loads_and_a_handler_never_allocates(built, way, launcher):
    run(*launcher, built / "host", "handlers", built / f"{way}.so", env=RECORDING)
    assert threads_that_work() == {1: 1, 2: 50}


def test_it_does_not_allocate_while_nothing_is_recorded(built):
    run(built / "host", "handlers", built / "static.so")


def test_a_hundred_plugins_load(built):
    build_plugin("small.so", "-DSCRATCH=1", BUILD / "libwisp.a")
    plugins = [shutil.copy("small.so", f"./{number}.so") for number in range(100)]
    run(built / "host", "load", *plugins, env=RECORDING)
    assert threads_that_work() == {100: 1}


@pytest.mark.parametrize(
    "scenario, expected",
    [("late", {2: 51}), ("crowd", {1: 1, 2: 1500}), ("forked", {1: 1, 2: 51})],
)
def test_each_thread_has_its_own_spans(built, scenario, expected):
    assert run(built / "host", scenario, built / "static.so", env=RECORDING).stderr == ""
    assert threads_that_work() == expected
    assert wisp_json("report")["problems"] == []


@pytest.mark.parametrize("loaded", ["at the start", "behind another", "later"])
def test_a_library_that_the_program_starts_with_need_not_seek(built, loaded):
    source = """#include "wisp.h"
        void work(void) { WISP_SCOPE("work"); __builtin_printf("%d", wispi_thread_offset != 0); }"""
    shared = ["cc", "-shared", "-fPIC", "-Wl,--no-as-needed", "-I", BUILD]
    run(*shared, "-xc", "-", "-xnone", BUILD / "libwisp.a", "-o", "asks.so", input=source)
    run(*shared, "./asks.so", "-o", "another.so")
    first = {"at the start": ["./asks.so"], "behind another": ["./another.so"], "later": []}[loaded]
    build_host("host", "-Wl,--no-as-needed", *first)
    assert run("./host", "load", "./asks.so", env=RECORDING).stdout == str(len(first))
    assert counts() == {"work": 1}
