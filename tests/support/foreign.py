"""Builds the project for another system, and writes traces of programs that cannot run here."""

import json
import re
import shlex
import shutil
from pathlib import Path

import spec_reader as spec
from harness import BUILD, ROOT, run
from spec_reader import write_chunk, write_event, write_file

ZIG = ROOT / "build/tools/zig/bin/zig"
MODULE = 8


def configure(folder, *options, **settings):
    quick = ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_C_FLAGS=-Werror -g0", "-DWISP_BUILD_TESTS=OFF"]
    return run("cmake", "-S", ROOT, "-B", folder, *quick, *options, **settings)


def cross_build(folder, toolchain, *options, targets):
    configure(folder, "--toolchain", ROOT / f"cmake/toolchains/{toolchain}.cmake", *options)
    run("cmake", "--build", folder, "--target", *targets, timeout=500)


def build_without(library, folder):
    """The native tool. Only what asks for the library is compiled again, with CMake's flags."""
    off = f"-DWISP_WITH_{library.upper()}=OFF"
    said = configure(folder, off, "-GUnix Makefiles", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON").stdout
    assert f"without {library}" in said
    link = shlex.split((folder / "CMakeFiles/wisp.dir/link.txt").read_text())
    for step in json.loads((folder / "compile_commands.json").read_text()):
        output, source = re.search(r"-o (\S+)", step["command"])[1], Path(step["file"])
        # What is embedded has no source yet.
        text = source.read_text() if output in link and source.exists() else ""
        if re.search(f"HAVE_{library.upper()}|CAN_PATCH|CAN_INJECT|CAN_SERVE_TSP", text):
            run("sh", "-c", step["command"], cwd=folder)
    reused = {word for word in link if word[-2:] in (".o", ".a") and not (folder / word).exists()}
    run(*(BUILD / word if word in reused else word for word in link), cwd=folder)
    shutil.copy(BUILD / "libwisp-preload.so", folder)
    return folder / "wisp"


def addresses(program, *names, nm="llvm-nm"):
    """From the symbol table, where Mach-O puts an underscore in front."""
    table = run(nm, program).stdout
    return [int(re.search(rf"^(\w+) [tT] _?{name}$", table, re.M)[1], 16) for name in names]


def save_calls(path, build_id, places):
    """A trace with one call of the function at each of these addresses of a module."""
    sites = [write_event(spec.SITE, 0, 1, MODULE, 0, build_id, str(path), "")]
    calls = []
    for site, place in enumerate(places, 2):
        sites.append(write_event(spec.SITE, 0, site, spec.FUNCTION, 0, "", "", "", 1, place))
        calls += [write_event(spec.BEGIN, 10, site), write_event(spec.END, 10)]
    save_events(sites, calls)


def save_samples(path, build_id, places):
    """A trace with one sample at each of these addresses of a module."""
    sites = [write_event(spec.SITE, 0, 1, MODULE, 0, build_id, str(path), "")]
    sites += [write_event(spec.STACK, 0, n, 0, 1, place) for n, place in enumerate(places, 1)]
    save_events(sites, [write_event(spec.SAMPLE, 10, 0, n + 1, 1000) for n in range(len(places))])


def save_events(sites, calls):
    process = write_event(spec.PROCESS, 0, 0, 77, 1, "app\0")
    names = process + write_event(spec.THREAD_ID, 0, 1, 78, "main") + b"".join(sites)
    events = write_event(spec.DEPTH, 0, 0, 0, 0) + b"".join(calls)
    chunks = [
        write_chunk(spec.NAMES, names),
        write_chunk(spec.THREAD, events, stream=1, counted=len(calls)),
    ]
    Path("trace.wisp").write_bytes(write_file(chunks))
