"""backends/usdt.h, as readelf lists its probes and as gdb finds them when it stops there."""

import re
import struct
from pathlib import Path

import pytest
from backends import BESIDE, EVERY_COMPILER, PRINTED, RECORD, build
from compiling import SOURCE
from harness import counts, run

# Each probe's arguments: s for a string and d for a number.
PROBES = {
    "begin": "ssssd",
    "end": "",
    "flow": "ssd",
    "alloc": "sdd",
    "free": "sd",
    "arg_int": "sd",
    "fiber_name": "ds",
    "async_begin": "dss",
    **dict.fromkeys(["arg_str", "note", "mark", "info"], "ss"),
    **dict.fromkeys(["arg_float", "work", "counter"], "sdd"),
    **dict.fromkeys(["frame", "frame_begin", "frame_end", "thread_name"], "s"),
    **dict.fromkeys(["fiber_switch", "fiber_end", "async_end"], "d"),
}


def notes():
    pattern = r"Provider: wisp\s+Name: (\w+)\s+.*Semaphore: (\w+)\s+Arguments:(.*)"
    return re.findall(pattern, run("readelf", "-n", "program").stdout)


def attach(*probes):
    """Runs the program in gdb, and gives a line for each stop, then the program's own."""
    script = ["set debuginfod enabled off", "set disable-randomization off"]
    for probe in probes:
        kinds = PROBES[probe]
        pattern = "|".join({"s": "%s", "d": "%ld"}[kind] for kind in kinds)
        values = "".join(f", $_probe_arg{i}" for i in range(len(kinds)))
        script += [f"break -probe-stap wisp:{probe}", "commands", "silent"]
        script += [f'printf "> {probe} {pattern}\\n"{values}', "continue", "end"]
    Path("script").write_text("\n".join([*script, "run > output\n"]))
    lines = run("gdb", "-nx", "-batch", "-x", "script", "./program").stdout.splitlines()
    stops = [line[2:].strip() for line in lines if line.startswith("> ")]
    return stops + Path("output").read_text().splitlines()


def as_printed(line):
    """A stop, as printer.h would have put it."""
    probe, _, rest = line.partition(" ")
    values = rest.split("|")
    if probe == "begin":
        assert values[3].endswith("events.c") and int(values[4]) > 0
        values[3:] = ["spans"]
    elif PROBES.get(probe) == "sdd" and probe != "alloc":
        (real,) = struct.unpack("d", struct.pack("q", int(values[2])))
        assert int(values[1]) == int(real)
        values[1:] = [f"{real:g}"]
    return f"{probe} {'|'.join(values)}".strip()


@pytest.mark.parametrize("compiler, standard", EVERY_COMPILER)
def test_gdb_reads_every_probe(compiler, standard):
    build("usdt.h", "-O2", compiler=compiler, standard=standard)
    assert {name for name, _, _ in notes()} == set(PROBES)
    for name, semaphore, arguments in notes():
        assert int(semaphore, 16) and len(arguments.split()) == len(PROBES[name])
    assert [as_printed(line) for line in attach(*PROBES)] == PRINTED.splitlines()


def test_only_an_attached_probe_evaluates_its_arguments():
    build("usdt.h")
    assert run("./program").stdout == "evaluated 0\n"
    assert attach("mark") == ["mark tick %d|tick 5", "evaluated 1"]


def test_the_recorder_runs_beside_the_probes():
    build("usdt.h", *BESIDE)
    assert run("./program", env=RECORD).stdout == "evaluated 26\n"
    assert counts()["load %d %s"] == 1
    assert attach("mark") == ["mark tick %d|tick 5", "evaluated 1"]


def test_without_semaphores_the_probes_are_always_on():
    build("usdt.h", "-include", "sys/sdt.h")
    assert not any(int(semaphore, 16) for _, semaphore, _ in notes())
    assert attach("mark") == ["mark tick %d|tick 5", "evaluated 26"]


@pytest.mark.parametrize("compiler, standard", EVERY_COMPILER)
@pytest.mark.parametrize("mode", [[], BESIDE], ids=["alone", "beside"])
def test_every_name_is_clean_in_two_files(compiler, standard, mode):
    Path("other.c").write_text('#include "wisp.h"\nvoid other(void) { WISP_FUNC(); }\n')
    other = ["-x", "c++" if "++" in standard else "c", "other.c", "-x", "none"]
    build("usdt.h", "-O2", *other, *mode, compiler=compiler, standard=standard, source=SOURCE)
    run("./program")
