"""Counts that do not vary from run to run: instructions, by callgrind, and bytes of code."""

import os
import re
import subprocess
from pathlib import Path


def count(build: Path, program: str, *arguments: object, hooked: bool = False) -> int:
    env = {**os.environ, "WISP_OUT": "counted.wisp"}
    if hooked:
        env["LD_PRELOAD"] = str(build / "libwisp-preload.so")
    tool = "valgrind", "--tool=callgrind", "--callgrind-out-file=/dev/null"
    command = [*tool, str(build / "bench" / program), *map(str, arguments)]
    said = subprocess.run(command, env=env, capture_output=True, text=True, check=True).stderr
    return int(re.findall(r"Collected : (\d+)", said)[0])


def of_scope(build: Path) -> float:
    """With the loop around it, and the writing of the file."""
    few, many = (count(build, "spans", "scope", turns, 1) for turns in (200_000, 1_200_000))
    return (many - few) / 1_000_000


def of_call(build: Path) -> float:
    """What -finstrument-functions adds to a call of fib."""
    calls = {20: 21_891, 26: 392_835}
    few, many = (
        count(build, "fib_instrumented", n, hooked=True) - count(build, "fib_plain", n)
        for n in calls
    )
    return (many - few) / (calls[26] - calls[20])


def bytes_of_site(build: Path) -> float:
    """The size of a function that has nothing but a WISP_SCOPE, with any cold part."""
    table = subprocess.check_output(["nm", "-S", build / "bench" / "sites"], text=True)
    return sum(int(size, 16) for size in re.findall(r" (\w+) t site_\d", table)) / 1000
