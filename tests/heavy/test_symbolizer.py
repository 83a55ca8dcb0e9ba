"""Names from llvm-symbolizer: for PE, for Mach-O, and for ELF in a tool without libdw."""

import json
import os
import re
import shutil
import struct
from pathlib import Path

import pytest
import wine
from debug_server import debug_server
from foreign import ZIG, addresses, build_without, configure, save_calls, save_samples
from harness import ROOT, WISP, counts, run, spans, wisp
from naming import APP, CALLS, HOMES, SOURCES, build, check_app, place_of

FUNCTIONS = ["main", "hidden", "util_step"]


def check_places():
    assert {name: (row["file"], row["line"]) for name, row in spans().items()} == {
        name: place_of(name, HOMES.get(name, "app.c")) for name in FUNCTIONS
    }


def check_unnamed(why, tool=WISP, env=None):
    result = run(tool, "report", "--json", env=env)
    assert why in result.stderr and len(result.stderr.splitlines()) == 1
    rows = json.loads(result.stdout)["spans"]
    assert rows and all("+0x" in row["name"] for row in rows)


def build_macho(name, *flags, processor="aarch64"):
    """As on a Mac, the debug information stays in the objects until dsymutil gathers it."""
    compiler = [ZIG, "cc", "-target", f"{processor}-macos", "-fno-sanitize=undefined", "-g"]
    objects = [f"{processor}-{Path(source).stem}.o" for source in APP]
    for source, output in zip(APP, objects):
        run(*compiler, *flags, "-c", SOURCES / source, "-o", output)
    run(*compiler, *objects, "-o", name)


def trace_macho(name, path=None, save=save_calls):
    uuid = run("llvm-dwarfdump", "--uuid", name).stdout.split()[1].replace("-", "").lower()
    save(os.path.abspath(path or name), uuid, addresses(name, *FUNCTIONS))


def test_mach_o_has_names_and_with_a_dsym_lines():
    build_macho("app")
    trace_macho("app")
    assert {name: row["file"] for name, row in spans().items()} == dict.fromkeys(FUNCTIONS)
    run("dsymutil", "app")
    check_places()
    build_macho("app", "-Dhidden=wrong")
    check_unnamed("has changed")


def test_each_part_of_a_universal_binary():
    for processor in ("aarch64", "x86_64"):
        build_macho(processor, processor=processor)
    [lipo] = Path(shutil.which("llvm-symbolizer")).resolve().parent.glob("llvm-lipo")
    run(lipo, "-create", "aarch64", "x86_64", "-output", "app")
    for processor in ("aarch64", "x86_64"):
        trace_macho(processor, "app")
        assert set(counts()) == set(FUNCTIONS)


def build_pe(name, *flags, compiler=wine.GCC):
    run(*compiler, "-g", *(SOURCES / source for source in APP), *flags, "-o", name)


def trace_pe(name, path=None, places=None, save=save_calls):
    listing = run("llvm-readobj", "--coff-debug-directory", name).stdout
    guid = re.sub(r"\W", "", re.search(r"PDBGUID: (.*)", listing)[1]).lower()
    age = struct.pack("<I", int(re.search(r"PDBAge: (\d+)", listing)[1])).hex()
    places = places or addresses(name, *FUNCTIONS, nm="x86_64-w64-mingw32-nm")
    save(path or os.path.abspath(name), guid + age, places)


@pytest.fixture
def pe():
    build_pe("app.exe", "-Wl,--build-id")
    trace_pe("app.exe")


def test_pe_with_a_pdb():
    build_pe("twin.exe", compiler=wine.CLANG)  # With a PDB, the program has no symbol table.
    places = addresses("twin.exe", *FUNCTIONS, nm="x86_64-w64-mingw32-nm")
    build_pe("app.exe", "-gcodeview", "-Wl,--pdb=", compiler=wine.CLANG)
    trace_pe("app.exe", places=places)
    files = {name: row["file"] for name, row in spans().items()}
    assert files == {name: place_of(name, HOMES.get(name, "app.c"))[0] for name in FUNCTIONS}


@pytest.mark.parametrize("form", ["pe", "mach-o"])
def test_the_places_of_stacks(form):
    if form == "pe":
        build_pe("app.exe", "-Wl,--build-id")
        trace_pe("app.exe", save=save_samples)
    else:
        build_macho("app")
        run("dsymutil", "app")
        trace_macho("app", save=save_samples)
    files = {name: row["file"] for name, row in spans().items()}
    assert files == {name: place_of(name, HOMES.get(name, "app.c"))[0] for name in FUNCTIONS}


def test_a_copy_of_a_windows_program_in_the_working_folder(pe):
    for path in (r"C:\Users\Jo\app.exe", r"\\server\share\app.exe"):
        trace_pe("app.exe", path)
        check_places()
    build_pe("app.exe", "-Wl,--build-id", "-Dhidden=wrong")
    check_unnamed("has changed")


def test_a_stripped_library_does_not_lend_its_exported_names():
    build_pe("app.dll", "-shared", "-Wl,--build-id")
    places = addresses("app.dll", "util_step", nm="x86_64-w64-mingw32-nm")
    run("x86_64-w64-mingw32-strip", "app.dll")
    trace_pe("app.dll", places=places)
    check_unnamed("stripped")


def test_a_path_stays_a_path(pe):
    name = "@a b;$(touch x)`touch x`'\"\n-é.exe"
    os.rename("app.exe", name)
    trace_pe(name, name)
    check_places()
    assert not os.path.exists("x")


def stand_in(script):
    Path("symbolizer").write_text(f"#!/bin/sh\n{script}\n")
    os.chmod("symbolizer", 0o755)
    return {"LLVM_SYMBOLIZER_PATH": "./symbolizer"}


def test_one_process_names_a_whole_module(pe):
    result = wisp("report", env=stand_in('echo >>starts; exec llvm-symbolizer "$@"'))
    assert all(name in result.stdout for name in FUNCTIONS) and Path("starts").read_text() == "\n"


def test_a_missing_or_dying_symbolizer_is_explained(pe):
    check_unnamed("needs llvm-symbolizer, from LLVM; put it on PATH", env={"PATH": "/nowhere"})
    check_unnamed("gives no answer", env=stand_in("exit 1"))
    check_unnamed("module+offset", env=stand_in('head -1 | llvm-symbolizer "$@"'))


def test_damaged_headers_are_refused(pe):
    whole = Path("app.exe").read_bytes()
    for magic in (b"MZ", b"\x7fELF\2", b"\x7fELF\1", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe"):
        for filler in (b"", b"\xff" * 4096, b"\4\0\0\0" * 1024):
            Path("app.exe").write_bytes(magic + filler)
            check_unnamed("has changed")
    Path("app.exe").write_bytes(whole[:200] + b"\xff" * 4096)
    check_unnamed("has changed")


@pytest.fixture(scope="module")
def without_libdw(tmp_path_factory):
    return build_without("libdw", tmp_path_factory.mktemp("without"))


@pytest.mark.parametrize("flags", ["-O0", "-O2 -flto -no-pie"])
def test_without_libdw_the_symbolizer_names_elf(without_libdw, flags):
    build("app", APP, *flags.split())
    assert run(without_libdw, "record", "-q", "./app").stderr == ""
    check_app()


def test_the_symbolizer_asks_a_server_only_if_told_to(without_libdw):
    with debug_server() as (env, asked):
        said = run(without_libdw, "record", "./app", env=env).stdout
        assert asked == [] and said.strip() == env["DEBUGINFOD_URLS"]
        run(without_libdw, "record", "--debuginfod", "./app", env=env)
        assert asked


def test_record_does_not_wait_for_its_own_symbolizer(without_libdw):
    build("app", APP)
    run(without_libdw, "record", "--skip", "file:vendor", "./app", timeout=60)
    assert counts() == {name: CALLS[name] for name in CALLS if name not in HOMES}


def test_without_libdw_cpp_and_thumb_code(without_libdw):
    build("app", ["shapes.cpp"], "-O2", "-flto", compiler="c++")
    run(without_libdw, "record", "./app")
    assert {"geo::area(int, int)", "(anonymous namespace)::local(int)"} < set(counts())

    flags = ["-mcpu=cortex-m0plus", "-nostdlib", "-Wl,--build-id", "-e", "main"]
    run("arm-none-eabi-gcc", "-g", *flags, *(SOURCES / source for source in APP), "-o", "board")
    build_id = re.search(r"Build ID: (\w+)", run("readelf", "-n", "board").stdout)[1]
    save_calls("board", build_id, [place | 1 for place in addresses("board", *FUNCTIONS)])
    run(without_libdw, "pack", "-o", "packed.wisp")
    os.replace("packed.wisp", "trace.wisp")
    os.remove("board")
    check_places()


def test_without_either_the_tool_says_which(without_libdw):
    build("app", APP)
    run(without_libdw, "record", "./app", env={"PATH": "/nowhere"})
    check_unnamed("built without libdw", without_libdw, env={"PATH": "/nowhere"})


def test_a_library_that_is_insisted_on_must_be_there():
    toolchain = ROOT / "cmake/toolchains/mingw.cmake"
    result = configure("build", "--toolchain", toolchain, "-DWISP_WITH_LIBDW=ON", status=1)
    assert "WISP_WITH_LIBDW is on, but libdw" in result.stderr
