"""A plug-in with the recorder in it loads, whatever its thread-local data, and never allocates."""

import shutil
import sys

import pytest
from harness import BUILD, WISP, counts, run, wisp_json
from plugins import RECORDING, build_host, build_plugin, threads_that_work

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it is about glibc's loader")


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
