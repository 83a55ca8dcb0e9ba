"""Builds and records programs, and checks the names and places of their functions."""

import os
import re
import shutil
from pathlib import Path

from harness import ROOT, WISP, counts, run, spans, wisp

SOURCES = ROOT / "tests/programs/named"
APP = ["app.c", "vendor/util.c"]
CALLS = {"main": 1, "visible": 1, "hidden": 2, "inlined": 2, "util_sum": 1, "util_step": 3}
HOMES = {"inlined": "vendor/util.h", "util_sum": "vendor/util.c", "util_step": "vendor/util.c"}
BUILDS = [
    "-O0",
    "-O2 -fPIE -pie",
    "-O2 -fno-PIE -no-pie",
    "-O2 -flto",
    "-O2 -gsplit-dwarf",
    "-O2 -gsplit-dwarf -gdwarf-4",
    "-O2 -gdwarf-4",
    "-O2 -gdwarf-5",
    "-O2 -gz -ffunction-sections -Wl,--gc-sections",
]
SHAPES = {
    "main",
    "geo::Point::Point(int)",
    "geo::Point::operator<(geo::Point const&) const",
    "geo::Point::operator()(int, int) const",
    "geo::Point::operator,(int) const",
    "geo::area(int)",
    "geo::area(int, int)",
    "geo::first(char const*)",
    "geo::first(char const*, char const*)",
    "int geo::pick<int, char>(int, char)",
    "(anonymous namespace)::local(int)",
}


def build(output, sources, *flags, compiler="cc"):
    paths = [SOURCES / source for source in sources]
    run(compiler, "-g", "-D_GNU_SOURCE", "-finstrument-functions", *paths, *flags, "-o", output)


def record(*arguments, **options):
    """Records, and expects no warning."""
    assert wisp("record", "--quiet", *arguments, **options).stderr == ""


def place_of(name, source):
    lines = (SOURCES / source).read_text().splitlines()
    definition = re.compile(rf"\S.*\b{name}\(.*[^;]$")
    return str(SOURCES / source), next(n for n, s in enumerate(lines, 1) if definition.match(s))


def check_app():
    rows = spans()
    assert {name: row["count"] for name, row in rows.items()} == CALLS
    assert {name: (row["file"], row["line"]) for name, row in rows.items()} == {
        name: place_of(name, HOMES.get(name, "app.c")) for name in CALLS
    }


def check_build(compiler, flags):
    build("app", APP, *flags.split(), compiler=compiler)
    record("./app")
    check_app()


def check_library(compiler, flags):
    build("libutil.so", APP[1:], "-O2", "-shared", "-fPIC", compiler=compiler)
    build("app", APP[:1], *flags.split(), "-L.", "-lutil", compiler=compiler)
    record("./app", env={"LD_LIBRARY_PATH": "."})
    check_app()


def check_shapes(compiler, flags):
    build("app", ["shapes.cpp"], *flags.split(), compiler=compiler)
    record("./app")
    assert counts() == dict.fromkeys(SHAPES, 1)
    row = spans()["geo::area(int)"]
    assert (row["file"], row["line"]) == place_of("area", "shapes.cpp")
    assert all(row["file"] and row["line"] for row in spans().values())


def copy_tool(folder):
    os.mkdir(folder)
    shutil.copy(WISP.parent / "libwisp-preload.so", folder)
    return Path(shutil.copy(WISP, folder)).resolve()
