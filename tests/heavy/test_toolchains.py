"""The oldest C library, and the newest compilers and linker, that Wisp is kept working with."""

import pytest
from harness import BUILD, ROOT, counts, run
from linux_targets import QEMU
from test_plugins import RECORDING, SOURCES, build_host, build_plugin, threads_that_work

NEWEST = ROOT / "build/tools/newest/bin"
OLD_ROOT = ROOT / "build/tools/oldest/x86_64-conda-linux-gnu/sysroot"
GCC = NEWEST / "x86_64-conda-linux-gnu-gcc"

# Debian's compiler would take its own C library's files before those of a sysroot.
OLD_GCC = (GCC, f"--sysroot={OLD_ROOT}", "-Wl,--as-needed")
OLD_LOADER = (OLD_ROOT / "lib64/ld-linux-x86-64.so.2", "--library-path", OLD_ROOT / "lib64")


@pytest.fixture(scope="module")
def old_neighbour(tmp_path_factory):
    """The program's own calls, in the same file as the recorder."""
    output = tmp_path_factory.mktemp("old") / "neighbour.o"
    run(*OLD_GCC, "-I", BUILD, "-c", SOURCES / "neighbour.c", "-o", output)
    return output


@pytest.mark.parametrize("call", ["atfork", "library"])
@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
def test_old_glibc_still_links_the_programs_own_calls(old_neighbour, call, kind):
    run(*OLD_GCC, kind, old_neighbour, "-lpthread", "-ldl", "-o", "program")
    run(*OLD_LOADER, "./program", call)


def test_a_static_program_still_links_its_own_dlopen():
    run("cc", "-static", "-I", BUILD, SOURCES / "neighbour.c", "-o", "program")
    run("./program", "library")


def test_old_glibc_tells_of_a_fork_where_the_kernel_wipes_no_page(old_neighbour):
    run(*OLD_GCC, old_neighbour, "-lpthread", "-ldl", "-o", "program")
    run("qemu-x86_64", *OLD_LOADER, "./program", "child", env=RECORDING)
    assert counts() == {"parent": 2000, "child": 1000}


# Neither the emulator nor the sanitizer can start a thread in the child of a threaded program.
@pytest.mark.parametrize(
    "compiler, launcher, more",
    [
        (OLD_GCC, OLD_LOADER, ["forked"]),
        (("aarch64-linux-gnu-gcc",), QEMU, []),
        (("cc", "-fsanitize=thread"), (), []),
    ],
    ids=["old glibc", "arm64", "thread sanitizer"],
)
def test_plugins(compiler, launcher, more):
    build_host("host", compiler=compiler)
    build_plugin("plugin.so", "-DWISP_IMPLEMENTATION", "-pthread", compiler=compiler)
    for scenario in ["handlers", "detached", *more]:
        assert run(*launcher, "./host", scenario, "./plugin.so", env=RECORDING).stderr == ""
        assert threads_that_work() == {1: 1, 2: 51 if scenario == "forked" else 50}
