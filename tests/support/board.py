"""Builds firmware for a Cortex-M0+, and runs it on an emulated RP2040."""

import json
import re
from pathlib import Path

from harness import BUILD, ROOT, run

SOURCES = ROOT / "tests" / "programs" / "board"
RAM = 0x20000000
KINDS, INTERRUPTS, TASKS, SLEEPS, CALLS, CHATTER, DEEP = range(7)
RING, STREAM, MANUAL = range(3)


def build(elf, source, *flags):
    recorder = [] if "WISP_IMPLEMENTATION" in source.read_text() else [ROOT / "src/library/wisp.c"]
    run(
        *("arm-none-eabi-gcc", "-mcpu=cortex-m0plus", "-mthumb", "-g", "-Werror", "-Wall"),
        *("-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-I", BUILD, "-I", SOURCES),
        *("-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections", "-nostartfiles"),
        *("--specs=nano.specs", "-T", SOURCES / "rp2040.ld", SOURCES / "start.c", source),
        *(*recorder, *flags, "-o", elf),
    )
    run("arm-none-eabi-objcopy", "-O", "binary", elf, f"{elf}.bin")
    return elf


def emulate(elf, *arguments, cycles=10**13):
    """Leaves uart.bin and ram.bin. The status is None if the cycles ran out."""
    script = ROOT / "tests" / "tools" / "rp2040.js"
    result = json.loads(run("node", script, f"{elf}.bin", cycles, *arguments).stdout)
    assert not result["complaints"]
    return result


def dump_ring(elf):
    """Copies the buffer to trace.wisp, as a debugger would."""
    symbols = run("arm-none-eabi-nm", "-S", elf).stdout
    start, size = (int(x, 16) for x in re.search(r"(\w+) (\w+) . buffer$", symbols, re.M).groups())
    Path("trace.wisp").write_bytes(Path("ram.bin").read_bytes()[start - RAM :][:size])


def sizes(elf):
    """Bytes of code and constants, and of RAM."""
    text, data, bss = map(int, run("arm-none-eabi-size", elf).stdout.splitlines()[1].split()[:3])
    return text, data + bss
