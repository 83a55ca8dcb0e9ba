"""`--calls` beside a debugger, with other toolchains, and under programs' own tests."""

import re
import resource
from pathlib import Path

import pytest
from harness import WISP, counts, rounds, run, wisp
from patched import SOURCES, attached, check_arguments, only_x86, random_server, record_calls
from patched import serving, state_of
from running import tell
from sampled import build

pytestmark = only_x86
GDB = "gdb", "-nx", "-batch"


def frames(printed):
    return re.findall(r"^#\d+ +(?:0x\w+ in )?(\w+)", printed, re.M)


def test_gdb_finds_a_fault_in_moved_code():
    gdb = *GDB, "-ex", "run", "-ex", "bt", build(SOURCES / "faulty.c")
    printed = wisp("record", "--calls", "--only=lib:faulty", *gdb).stdout
    assert frames(printed) == ["wisp_probe", "load", "add_loads", "main"]
    assert re.search(r"load \(from=\S*0x0\) at \S*faulty.c:\d+", printed)


def test_a_core_file():
    if Path("/proc/sys/kernel/core_pattern").read_text().strip() != "core":
        pytest.skip("this system puts its core files elsewhere")
    program, limit = build(SOURCES / "faulty.c"), resource.getrlimit(resource.RLIMIT_CORE)[1]

    def allow_cores():
        resource.setrlimit(resource.RLIMIT_CORE, (limit, limit))

    wisp("record", "--calls", program, status=139, preexec_fn=allow_cores)
    if not limit:
        pytest.skip("core files are forbidden")
    (core,) = Path().glob("core*")
    printed = run(*GDB, "-ex", "bt", program, core).stdout
    assert frames(printed)[-4:] == ["wisp_probe", "load", "add_loads", "main"]


def test_gdb_can_attach_to_a_program_that_wisp_is_attached_to():
    with serving(random_server()) as server, attached(server.pid):
        assert "main" in frames(run(*GDB, "-p", server.pid, "-ex", "bt").stdout)
        tell(server, "call")


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-O2 -flto -fuse-ld=lld"])
def test_clangs_arguments(flags):
    program = build(SOURCES / "arguments.c", *flags.split(), "-rdynamic", compiler="clang")
    record_calls(program, options=["--args=query,mixed,many,gives_large,passes_on,changed"])
    check_arguments()


@pytest.mark.parametrize("flags", ["", "-static"])
def test_musl(flags):
    Path("a.c").write_text("""
        #include <pthread.h>
        #include <stdio.h>
        __attribute__((noipa)) void *work(void *text) { puts(text); fflush(stdout); return 0; }
        int main(void) { work("ready"); for (pthread_t thread; getchar() > 0;)
                         { pthread_create(&thread, 0, work, ""); pthread_join(thread, 0); }
                         return 3; }""")
    run("musl-gcc", "-O2", *flags.split(), "a.c", "-o", "app")
    with serving("./app") as server:
        before = state_of(server.pid)
        with attached(server.pid):
            tell(server, "", "", "")
        assert state_of(server.pid) == before and counts()["work"] == 3
    if flags:
        wisp("record", "--calls", "./app", input="\n\n", status=3)
        assert counts().items() >= {"main": 1, "work": 3}.items()


EVERY_CALL = WISP, "record", "-q", "--calls", "--budget=none", "--ring=8M"


def test_python_passes_its_own_tests():
    quick = "dict exceptions generators json re struct threading_local zlib".split()
    more = "asyncgen bytes ctypes decimal itertools os pickle queue select set thread".split()
    tests = [f"test_{name}" for name in quick + more * rounds(0, 1)]
    said = run(*EVERY_CALL, "/usr/bin/python3", "-m", "test", *tests, timeout=3000)
    assert f"All {len(tests)} tests OK" in said.stdout
    unrecorded = re.findall(r"(\S+) was not recorded", said.stderr)
    assert set(unrecorded) <= {"/sbin/ldconfig"}  # It is static, and ctypes runs it.


def test_glib_passes_its_own_tests():
    quick = "array-test base64 hash mainloop regex string thread-pool tree signals".split()
    more = "asyncqueue bytes gdatetime gvariant keyfile list object queue strfuncs".split()
    for name in quick + more * rounds(0, 1):
        said = run(*EVERY_CALL, f"/usr/libexec/installed-tests/glib/{name}", timeout=600)
        assert "\nok " in said.stdout and "\nnot ok" not in said.stdout
        assert re.search(r"libglib-2.0\S* +\d+ of \d+ functions", wisp("info").stdout)
