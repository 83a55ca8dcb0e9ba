"""Samples and their names, against perf and llvm-symbolizer."""

import re

import pytest
from harness import run
from sampled import Recording, both, build, need_perf_events, record

FUNCTIONS = "seventy", "twenty", "ten"


@both
def test_the_split_agrees_with_perf(method):
    need_perf_events()
    command = build("work.c"), "split", 2000
    run(*"perf record -q -N -o perf.data -e cpu-clock:u -F 1000 --".split(), *command, status=3)
    report = run(*"perf report -i perf.data --stdio --sort symbol".split()).stdout
    theirs = [float(re.search(rf"([\d.]+)% +\[.\] {name}\b", report)[1]) for name in FUNCTIONS]
    record(method, *command)
    assert Recording().shares(*FUNCTIONS) == pytest.approx(theirs, abs=3)


@pytest.mark.parametrize(
    "compiler, flag", [("cc", "-gdwarf-4"), ("cc", "-gsplit-dwarf"), ("clang", "-gdwarf-5")]
)
def test_frames_agree_with_llvm_symbolizer(compiler, flag):
    program = build("work.c", flag, compiler=compiler)
    record("perf", program, "family", 40)
    places = {
        address: frames
        for ((_, path), address), frames in Recording().places.items()
        if path == str(program) and frames[0].line
    }
    assert any(len(frames) > 1 for frames in places.values())
    answers = run("llvm-symbolizer", f"--obj={program}", *map(hex, places)).stdout.split("\n\n")
    for frames, answer in zip(places.values(), answers):
        theirs = re.findall(r"^(\w+).*\n(.*):(\d+):\d+$", answer, re.MULTILINE)
        assert [(name, file, str(line)) for name, file, line, _ in frames] == theirs[::-1]
