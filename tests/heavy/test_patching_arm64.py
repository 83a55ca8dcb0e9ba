"""`--calls` on arm64, under QEMU. This machine's tool plans, and the emulated probes apply."""

from pathlib import Path

import pytest
from foreign import configure
from harness import counts, rounds, run, spans, wisp, wisp_json
from linux_targets import QEMU
from patched import SOURCES, arguments_of, only_x86, paths, random_program

pytestmark = only_x86
GCC, CLANG = ["aarch64-linux-gnu-gcc"], ["clang", "--target=aarch64-linux-gnu"]
# The emulated counter is not the tool's, so it gives right counts, from the fast paths, and the
# system's clock gives right times, from the slow ones.
both_clocks = pytest.mark.parametrize("clock", ["auto", "monotonic"])


@pytest.fixture(scope="module")
def probes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("arm64")
    system = "-DCMAKE_SYSTEM_NAME=Linux", "-DCMAKE_SYSTEM_PROCESSOR=aarch64"
    configure(folder, *system, f"-DCMAKE_C_COMPILER={GCC[0]}")
    run("cmake", "--build", folder, "--target", "wisp_probes", timeout=500)
    return folder / "libwisp-probes.so"


def record(probes, *words, options=("--budget=none",), clock="auto"):
    alone = run(*QEMU, "./app", *words, status=3)
    command = *QEMU, "-E", f"LD_PRELOAD={probes}", "./app", *words
    settings = {"status": 3, "env": {"WISP_CLOCK": clock}}
    traced = wisp("record", "-q", "--calls", "--only=lib:app", *options, *command, **settings)
    assert traced.stdout == alone.stdout
    return traced.stderr


def left_out():
    rows = wisp_json("info")["info"]
    return {name for row in rows if "left in" in row["key"] for name in row["value"].split(", ")}


@pytest.mark.parametrize("seed", range(rounds(1, 25)))
@pytest.mark.parametrize(
    "flags", ["-O0", "-O2", "-Os -fno-pie -no-pie", "-O3 -mbranch-protection=standard"]
)
@pytest.mark.parametrize("compiler", [[*GCC, "-fno-ipa-icf"], CLANG], ids=["gcc", "clang"])
def test_counts_equal_those_that_the_functions_keep_themselves(probes, compiler, flags, seed):
    Path("a.c").write_text(random_program(f"arm64 {flags} {seed}", counts_itself=True))
    run(*compiler, *flags.split(), "-w", "a.c", "-o", "app")
    record(probes)
    kept = map(int, run(*QEMU, "./app", status=3).stdout.splitlines()[0].split())
    expected = {f"f{n}": count for n, count in enumerate(kept) if f"f{n}" not in left_out()}
    assert len(expected) >= 57 and counts().items() >= expected.items()
    assert not any(row["open"] for row in spans().values())
    run("aarch64-linux-gnu-strip", "app")
    record(probes)


@both_clocks
def test_registers_flags_and_data_are_kept(probes, clock):
    run(*GCC, SOURCES / "registers_arm64.s", "-o", "app")
    record(probes, clock=clock)
    assert {path: count for path, count in paths().items() if path.startswith("main")} == {
        "main": 1,
        "main;passes_on": 30000,
        "main;passes_on;keeps_all": 30000,
        "main;stays_inside": 1,
        "main;begins_with_page": 1,
        "main;tail_if_zero": 3,
        "main;tail_if_zero;keeps_all": 2,
        "main;counts_down": 1,
    }
    assert left_out() == {"has_literal"}


@pytest.mark.parametrize(
    "how, expected",
    [
        ("tail", {"main;at_tail;leaf": 1}),
        ("longjmp", {"main;jump_often;leaf": 10, "main;jump_often" + ";jump_out" * 4: 10}),
        ("cancel", {"end_early;leaf": 2}),
        ("fibers", {"on_fiber;leaf": 10}),
        ("backtrace", {"main;count_frames": 1}),
    ],
)
def test_other_ways_out(probes, how, expected):
    run(*GCC, "-O2", "-D_GNU_SOURCE", "-pthread", SOURCES / "flow.c", "-o", "app")
    record(probes, how, clock="monotonic")
    assert paths().items() >= expected.items()


def test_the_budget(probes):
    run(*GCC, "-O2", "-D_GNU_SOURCE", "-pthread", SOURCES / "flow.c", "-o", "app")
    assert "calls of tiny are incomplete" in record(probes, "hot", options=["--budget=1%"])


def test_arguments(probes):
    """The emulator has no call to read memory safely, so only registers are checked."""
    run(*GCC, "-O2", "-g", SOURCES / "arguments.c", "-o", "app")
    record(probes, options=["--args=mixed,gives_large"])
    assert arguments_of("mixed") == [
        dict(small=-5, ratio=0.5, big=2**63, exact=2.25, flag=1, shade=1, result=2.75)
    ]
    assert arguments_of("gives_large") == [{"seed": 42}]
