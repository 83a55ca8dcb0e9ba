"""The names of traced functions."""

import os
import re
import shutil
from pathlib import Path

import pytest
import spec_reader
from harness import BUILD, WISP, counts, run, spans, wisp, wisp_json
from naming import (
    APP,
    BUILDS,
    CALLS,
    SOURCES,
    build,
    check_app,
    check_build,
    check_library,
    check_shapes,
    copy_tool,
    record,
)

HOOKS = [BUILD / "libwisp-hooks.a", "-pthread"]


def build_plugin(name, *flags, output=None, compiler="cc"):
    flags = ["-shared", "-fPIC", f"-DNAME={name}", *flags]
    build(output or f"lib{name}.so", ["plugin.c"], *flags, compiler=compiler)


def check_unnamed(why):
    result = wisp("report", "--json")
    assert why in result.stderr and "module+offset" in result.stderr
    names = re.findall(r'"name": ?"([^"]*)"', result.stdout)
    assert len(names) == len(CALLS) and all(re.fullmatch(r"app\+0x[0-9a-f]+", n) for n in names)


@pytest.mark.parametrize("flags", BUILDS)
def test_names_files_and_lines(flags):
    check_build("cc", flags)


@pytest.mark.parametrize("flags", ["-O2", "-O2 -fno-PIE -no-pie"])
def test_a_shared_library(flags):
    check_library("cc", flags)


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -flto"])
def test_cpp_is_demangled(flags):
    check_shapes("c++", flags)


@pytest.mark.parametrize("flags", ["-gdwarf-4", "-gdwarf-5"])
def test_sources_named_from_a_build_folder(flags):
    paths = [os.path.relpath(SOURCES / source) for source in APP]
    run("cc", "-g", flags, "-finstrument-functions", *paths, "-o", "app")
    record("./app")
    assert all(os.path.isabs(row["file"]) for row in spans().values())
    assert os.path.samefile(spans()["main"]["file"], SOURCES / "app.c")


def test_a_static_program_with_the_hooks():
    build("app", APP, "-static", *HOOKS)
    record("./app")
    check_app()


def test_without_debug_information_there_are_names_and_a_hint():
    build("app", APP, "-g0")
    assert "build with -g" in wisp("record", "./app").stderr
    assert counts() == CALLS


def load(linked, *arguments):
    build("loader", ["loader.c"], *(HOOKS if linked else []), "-ldl")
    if linked:
        return run("./loader", *arguments, env={"WISP_OUT": "trace.wisp"}).stdout.split()
    return wisp("record", "./loader", *arguments).stdout.split()


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("flags", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_two_libraries_at_one_address(linked, flags):
    build_plugin("one", flags)
    build_plugin("two", flags)
    addresses = load(linked, "./libone.so", "./libtwo.so", "./libone.so")
    assert counts() == {"main": 1, "enter": 3, "one": 2, "two": 1}
    if len(set(addresses[1:])) > 1:
        pytest.skip("the loader did not reuse the address")


@pytest.mark.parametrize("linked", [False, True])
def test_one_relative_path_in_two_folders(linked):
    os.mkdir("sub dir")
    build_plugin("one", output="lib.so")
    build_plugin("two", output="sub dir/lib.so")
    load(linked, "sub dir", "./lib.so", "/", "./lib.so")
    assert counts() == {"main": 1, "enter": 2, "one": 1, "two": 1}


def split_debug_file(debug_file):
    run("objcopy", "--only-keep-debug", "app", debug_file)
    run("objcopy", "--strip-all", f"--add-gnu-debuglink={debug_file}", "app")


@pytest.mark.parametrize("debug_file", ["app.debug", ".debug/other.dbg"])
@pytest.mark.parametrize("flags", ["-Wl,--build-id", "-Wl,--build-id=none", "-no-pie"])
def test_a_debug_link(debug_file, flags):
    os.mkdir(".debug")
    build("app", APP, "-O2", flags)
    split_debug_file(debug_file)
    record("./app")
    check_app()


@pytest.mark.parametrize("flags", ["-Wl,--build-id", "-Wl,--build-id=none"])
def test_the_debug_file_of_another_build_is_not_used(flags):
    build("app", APP, flags)
    split_debug_file("app.debug")
    build("other", APP, flags, "-Dhidden=wrong")
    run("objcopy", "--only-keep-debug", "other", "app.debug")
    wisp("record", "./app")
    check_unnamed("stripped")


def test_stored_names_outlast_the_binary():
    build("app", APP)
    record("./app")
    build("app", APP, "-Dhidden=wrong")
    check_app()
    os.remove("app")
    check_app()


@pytest.mark.parametrize("flags", ["-Wl,--build-id", "-Wl,--build-id=none"])
@pytest.mark.parametrize("replace", [shutil.copy, os.replace])
def test_another_binary_is_never_used(flags, replace):
    build("other", APP, flags, "-Dhidden=wrong", *HOOKS)
    build("app", APP, flags, *HOOKS)
    run("./app", env={"WISP_OUT": "trace.wisp"})
    check_app()
    run("sleep", "0.02")  # The clock that stamps files is coarse.
    replace("other", "app")
    check_unnamed("has changed")
    os.remove("app")
    check_unnamed("is not there")


def test_a_stripped_program_is_named_once_its_symbols_are_back():
    build("whole", APP, "-Wl,--build-id")
    run("strip", "whole", "-o", "app")
    assert "stripped" in wisp("record", "./app").stderr
    check_unnamed("stripped")
    address = re.search(r"0*(\w+) T main", run("nm", "whole").stdout)[1]
    assert f"app+0x{address}" in wisp("report").stdout
    os.replace("whole", "app")
    check_app()


def test_the_format_page_is_enough_to_read_the_names():
    build("app", APP)
    record("./app")
    threads, _, lost = spec_reader.read(Path("trace.wisp").read_bytes())
    [found] = threads.values()
    expected = wisp_json("events")["events"]
    assert not lost and [(e.kind, e.name) for e in found] == [
        (e["kind"], e["name"]) for e in expected
    ]


@pytest.mark.parametrize(
    "flags, cause, cure",
    [
        ("-fno-instrument-functions", "is not instrumented", "-finstrument-functions"),
        ("-static", "statically", "libwisp-hooks.a"),
        ("-static-pie", "statically", "libwisp-hooks.a"),
    ],
)
def test_silence_is_explained(flags, cause, cure):
    build("app", APP, flags)
    message = wisp("record", "./app").stderr
    assert "nothing was recorded" in message and cause in message and cure in message


@pytest.mark.skipif(os.getuid() != 0, reason="only root can give a file away")
def test_a_set_uid_program_is_explained():
    if (
        os.statvfs(".").f_flag & os.ST_NOSUID
        or "NoNewPrivs:\t1" in run("cat", "/proc/self/status").stdout
    ):
        pytest.skip("the bit has no effect here")
    build("app", APP)
    os.chown("app", 65534, -1)
    os.chmod("app", 0o4755)
    assert "set-uid" in wisp("record", "./app").stderr


def test_a_silent_script_is_not_told_to_recompile_itself():
    Path("go.sh").write_text("#!/bin/sh\n/bin/true\n")
    os.chmod("go.sh", 0o755)
    message = wisp("record", "./go.sh").stderr
    assert "is a script" in message and "-finstrument-functions" in message


@pytest.mark.parametrize("folder", ["my tools", "a:b"])
def test_the_tool_in_an_awkward_folder(folder):
    build("app", APP)
    assert run(copy_tool(folder), "record", "-q", "sh", "-c", "cd /; $OLDPWD/app").stderr == ""
    check_app()


def test_the_next_step_can_be_pasted():
    build("app", APP)
    step = wisp("record", "-o", "Jo's trace.wisp", "./app").stderr.split("next: wisp")[1]
    assert "util_step" in run("sh", "-c", '"$0"' + step, WISP).stdout
