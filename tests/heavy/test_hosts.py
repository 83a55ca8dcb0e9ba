"""The probes in programs with another C library, allocator, sanitizer or sandbox."""

import json
import shutil

import pytest
from harness import ROOT, WISP, run, wisp
from hosts import build, every_mode, record_unnoticed


@every_mode
@pytest.mark.parametrize("launcher", [("sh", "-c"), ("env", "-i")], ids=str)
def test_a_musl_program_that_a_launcher_starts_is_spared(mode, launcher):
    foreign = build("leaker.c", compiler="musl-gcc")
    said = record_unnoticed(mode, *launcher, foreign).stderr
    assert ("another processor or C library" in said) == bool(mode)


def test_the_probes_work_with_musl():
    """The tool needs libraries that Debian has only for glibc, so this stands in for its own."""
    sources = [*ROOT.glob("src/preload/*.c"), *ROOT.glob("src/preload/probes/*.c")]
    flags = "-O2 -Wall -Wextra -Werror -shared -fPIC -fvisibility=hidden -D_GNU_SOURCE".split()
    flags += "-I", WISP.parent, "-I", ROOT / "src"
    sources.remove(scalar := ROOT / "src/preload/probes/call_probes.c")
    run("musl-gcc", *flags, "-mgeneral-regs-only", "-c", scalar)
    run("musl-gcc", *flags, *sources, "call_probes.o", "-o", "probes.so")
    launcher = build("launcher.c", "-static"), "LD_PRELOAD=./probes.so", "execv"
    wisp("record", "--heap", *launcher, build("leaker.c", compiler="musl-gcc"))
    sites = json.loads(wisp("heap", "--json").stdout)["sites"]
    assert [site["leaked_blocks"] for site in sites if site["function"] == "leak"] == [1000]
    contended = build("contended.c", compiler="musl-gcc")
    assert wisp("record", "--locks", *launcher, contended).stdout == "40000 40000\n"
    assert '"barrier"' in wisp("report", "--json").stdout


@every_mode
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_thread_sanitizer_finds_the_races_that_it_finds_alone(mode, compiler):
    program = build("contended.c", "-fsanitize=thread", compiler=compiler)
    fixed_layout = ["setarch", "-R"]  # Older sanitizers fail where addresses are very random.
    assert record_unnoticed(mode, *fixed_layout, program).stdout == "40000 40000\n"
    racy = wisp("record", *mode, *fixed_layout, program, "races", status=66)
    assert "racing" in racy.stderr and "reported 1 warnings" in racy.stderr


@every_mode
def test_memory_sanitizer_finds_no_fault_in_the_probes(mode):
    program = build("contended.c", "-fsanitize=memory", compiler="clang")
    assert record_unnoticed(mode, "setarch", "-R", program).stdout == "40000 40000\n"


@every_mode
def test_address_sanitizer_starts_in_an_empty_environment(mode):
    program = build("contended.c", "-fsanitize=address")
    assert record_unnoticed(mode, "setarch", "-R", "env", "-i", program).stdout == "40000 40000\n"


@every_mode
def test_valgrind_finds_no_fault_in_the_probes(mode):
    program = build("contended.c", "-finstrument-functions")
    record_unnoticed(mode, "valgrind", "-q", "--error-exitcode=9", program)


def test_an_operator_new_that_bypasses_malloc_passes_no_gate():
    wisp("record", "--heap", build("leaky_new.cpp", "-ljemalloc"))
    wisp("heap", "--fail-on-leak", status=1)


def test_a_preloaded_allocator_goes_behind_the_probes():
    script = f"LD_PRELOAD=libjemalloc.so.2:$LD_PRELOAD exec {build('leaker.c')}"
    wisp("record", "--heap", "sh", "-c", script)
    sites = json.loads(wisp("heap", "--json").stdout)["sites"]
    assert [site["leaked_blocks"] for site in sites if site["function"] == "leak"] == [1000]


@every_mode
def test_a_filter_from_libseccomp_does_not_kill(mode):
    program = build("with_libseccomp.c", "-finstrument-functions", "-lseccomp")
    assert "seccomp" in record_unnoticed(mode, program).stderr


def test_the_probes_follow_into_a_sandbox_that_hides_wisp_and_the_trace():
    shutil.copy(build("leaker.c"), "leaker")
    sandbox = "bwrap --ro-bind /usr /usr --symlink usr/lib /lib --symlink usr/lib64 /lib64"
    sandbox += " --proc /proc --unshare-pid --clearenv --ro-bind leaker /leaker /leaker"
    if run(*sandbox.split(), status=None).returncode:
        pytest.skip("no sandbox can be made")
    assert "not recorded" not in record_unnoticed(["--heap"], *sandbox.split()).stderr
    sites = json.loads(wisp("heap", "--json").stdout)["sites"]
    assert 1000 in [site["leaked_blocks"] for site in sites]
