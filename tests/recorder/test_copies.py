"""Several copies of the recorder in one process share one timeline."""

import os
import re
import shutil

import pytest
from harness import BUILD, ROOT, WISP, outline, program, run, trace, wisp_json
from plugins import nested

PROGRAMS = ROOT / "tests" / "programs"


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """Two more plug-ins, one from another version of Wisp, and a program with no copy."""
    folder = tmp_path_factory.mktemp("copies")
    shutil.copy(program("libcopy"), folder / "first.so")
    shutil.copy(program("libcopy"), folder / "second.so")
    header = (BUILD / "wisp.h").read_text()
    for old, new in [
        (r"#define WISPI_LAYOUT \d+", "#define WISPI_LAYOUT 999"),
        (r"typedef struct wispi_writer {", r"\g<0> uint64_t added[3];"),
    ]:
        header, replaced = re.subn(old, new, header)
        assert replaced == 1
    (folder / "wisp.h").write_text(header)
    shared = ["-shared", "-fPIC", "-fvisibility=hidden"]
    run("cc", "-I", folder, *shared, PROGRAMS / "libcopy.c", "-o", folder / "other.so")
    run("cc", "-I", BUILD, "-DWISP_DISABLE", PROGRAMS / "copies.c", "-o", folder / "bare", "-ldl")
    return folder


@pytest.mark.parametrize("plugins", [["first"], ["first", "second"], ["other", "first"]])
@pytest.mark.parametrize("start", ["environment", "call", "record"])
def test_plugins_nest_in_the_program_and_may_be_reloaded(built, plugins, start):
    arguments = [50] + [built / f"{name}.so" for name in plugins]
    if start == "environment":
        trace("copies", *arguments)
    else:
        run(*[WISP, "record"] * (start == "record"), program("copies"), *arguments)
    assert outline() == " ".join([nested(len(plugins), True)] * 50)
    assert len(wisp_json("info")["threads"]) == 1
    assert os.listdir() == ["trace.wisp"]


@pytest.mark.parametrize("plugins", [["first"], ["first", "other"], ["other", "first"]])
def test_a_program_without_wisp_reloads_its_plugins(built, plugins):
    libraries = [built / f"{name}.so" for name in plugins]
    run(built / "bare", 50, *libraries, env={"WISP_OUT": "trace.wisp"})
    assert outline() == " ".join([nested(len(plugins), False)] * 50)
    assert os.listdir() == ["trace.wisp"]
