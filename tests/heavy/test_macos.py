"""The recorder and the tool compile and link for macOS. Nothing here runs them."""

import re

import pytest
from compiling import STRICT
from compiling import SOURCE as EVERY_NAME
from foreign import ZIG, cross_build
from harness import ROOT, run

# A universal binary's names for the processors, and Zig's.
PROCESSORS = {"arm64": "aarch64", "x86_64": "x86_64"}


def check_program(path, processor):
    """It is for this processor, and all that it lacks is bound to the system's library."""
    assert f"Arch: {PROCESSORS[processor]}\n" in run("llvm-readobj", "-h", path).stdout
    needs = run("llvm-nm", "-m", "-u", path).stdout.splitlines()
    assert needs and all(line.endswith("(from libSystem)") for line in needs)
    return needs


@pytest.mark.parametrize("processor", PROCESSORS)
def test_the_tool_the_libraries_and_programs_link(processor):
    options = ["-DCMAKE_UNITY_BUILD=ON", f"-DMACOS_PROCESSOR={PROCESSORS[processor]}"]
    cross_build("build", "macos", *options, targets=["all"])
    check_program("build/wisp", processor)
    check_program("build/libwisp.dylib", processor)
    exported = run("llvm-nm", "-gj", "--defined-only", "build/libwisp.dylib").stdout.split()
    assert "_wisp_start" in exported
    assert all(re.match("_wisp|___dso_handle|__mh_", name) for name in exported)

    compiler = [ZIG, "cc", "-target", f"{PROCESSORS[processor]}-macos", "-I", "build"]
    compiler.append("-fno-sanitize=undefined")
    sources = [ROOT / "tests/programs/named" / name for name in ("app.c", "vendor/util.c")]
    run(*compiler, "-finstrument-functions", *sources, "build/libwisp-hooks.a", "-o", "app")
    # These call malloc, and so does the first use of a thread-local variable.
    needs = "".join(check_program("app", processor))
    assert "_tlv_atexit" not in needs and "alloc" not in needs
    # Here flock would cover the mark that tells a live trace.
    assert "_flock" not in needs

    language = ["-std=c99"] if processor == "arm64" else ["-x", "c++", "-std=c++11"]
    compiler[1] = "cc" if processor == "arm64" else "c++"
    run(*compiler, *language, *STRICT, "-DWISP_IMPLEMENTATION", "-c", EVERY_NAME, "-o", "every.o")
    assert "TLV" not in run("llvm-objdump", "-r", "every.o").stdout
