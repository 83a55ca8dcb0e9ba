"""What a user copies: wisp.h with wisp.c, or wisp_bare.h for a board."""

import json
import os
import shutil
from pathlib import Path

import pytest
from harness import BUILD, counts, run
from interface import BOARD

STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror"]
PROGRAM = """#include "wisp.h"
int main(int count, char **words)
{
    WISP_BEGIN("hello");
    WISP_END();
    return count > 1 ? wisp_snapshot(words[1]) : 0;
}
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """The program and the recorder's object file, with and without JSON."""
    folder = tmp_path_factory.mktemp("copied")
    for name in "wisp.h", "wisp.c":
        shutil.copy(BUILD / name, folder)
    (folder / "app.c").write_text(PROGRAM)
    for name, flags in ("whole", []), ("small", ["-DWISP_NO_JSON"]):
        run("cc", "-O2", *STRICT, *flags, "-c", "wisp.c", "-o", f"{name}.o", cwd=folder)
        run("cc", "app.c", f"{name}.o", "-o", name, cwd=folder)
    return folder


def code_size(path):
    sections = [line.split() for line in run("size", "-A", path).stdout.splitlines()]
    return sum(int(row[1]) for row in sections if row and row[0].startswith(".text"))


def test_the_two_files_are_enough_to_write_json(built):
    run(built / "whole", env={"WISP_OUT": "x.json"})
    events = json.loads(Path("x.json").read_text())["traceEvents"]
    assert [event["ph"] for event in events if event["name"] == "hello"] == ["B", "E"]


def test_the_code_stays_small(built):
    whole, small = code_size(built / "whole.o"), code_size(built / "small.o")
    assert small < 0.75 * whole
    macros = run("cc", "-E", "-dM", "-x", "c", "-", input="").stdout
    if "__GNUC__ 12\n" in macros and "__x86_64__" in macros:
        assert whole <= 130_000


def test_without_json_a_snapshot_still_works(built):
    run(built / "small", "copy.wisp", env={"WISP_OUT": "trace.wisp"})
    assert counts("copy.wisp") == counts() == {"hello": 1}


def test_without_json_the_trace_is_kept_in_its_place(built):
    warning = run(built / "small", env={"WISP_OUT": "x.json"}).stderr
    assert "x.json, so the .wisp file stays" in warning
    assert os.listdir() == ["x.wisp"] and counts("x.wisp") == {"hello": 1}


def test_without_json_such_a_snapshot_is_refused(built):
    result = run(built / "small", "copy.json", env={"WISP_OUT": "trace.wisp"}, status=4)
    assert "cannot write a snapshot to copy.json" in result.stderr
    assert os.listdir() == ["trace.wisp"]


@pytest.mark.parametrize(
    "flags", [[], ["-DWISP_IMPLEMENTATION", "-DWISP_FUNCTION_HOOKS"], ["-DWISP_DISABLE"]]
)
def test_the_header_for_boards_is_the_other_ones_bare_metal_part(flags):
    def expand(header, *more):
        source = f'#include "{header}"\nvoid f(void) {{ WISP_SCOPEF("%d", 1); }}\n'
        command = ["cc", "-E", "-P", "-I", BUILD, *flags, *more, "-x", "c", "-"]
        return run(*command, input=source).stdout.split()

    hooks = [flag for flag in BOARD if flag != "-DWISP_BARE_METAL"]
    assert expand("wisp_bare.h", *hooks) == expand("wisp.h", *BOARD)
    assert (BUILD / "wisp_bare.h").stat().st_size < (BUILD / "wisp.h").stat().st_size / 3
