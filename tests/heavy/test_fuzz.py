"""libFuzzer finds no trace that makes the reader crash, hang or take much memory.

It runs for 15 s, 600 s with STRESS=1, or FUZZ_SECONDS. FUZZ_SEED chooses another course."""

import os
import sys
from pathlib import Path

import pytest
from fuzzing import fuzz
from graphs import random_tasks
from harness import rounds, trace, wisp
from instrumented import Way
from probed import of_every_kind
from scenarios import AWKWARD, TIED, UNEVEN
from scripted import play, random_script

LIMITS = "-malloc_limit_mb=128 -rss_limit_mb=2048 -max_len=70000".split()
PREFER_QUICK_INPUTS = "-entropic_scale_per_exec_time=1"
TIMED = "0 at a gpu 10 50;1 at b gpu 20 30;2 at c gpu 25 70;3 at a disk 0 5;4 count n 3;5 info k v"


def sow():
    """Small real traces, each as it was recorded and packed."""

    def keep(name):
        wisp("pack", "-o", f"corpus/{name}.packed")
        os.rename("trace.wisp", f"corpus/{name}")

    os.mkdir("corpus")
    for name, script in dict(
        spans=random_script(7, 80)[0],
        awkward=AWKWARD,
        frames=UNEVEN,
        timed=TIMED,
        tied=TIED,
        tasks=random_tasks(1, 2, 4)[0],
    ).items():
        play(script)
        keep(name)
    Path("trace.wisp").write_bytes(of_every_kind())
    keep("probed")
    for name in ("integers", "floats", "wide"):
        trace("formats", name)
        if os.path.getsize("trace.wisp") < 70000:
            keep(name)
    trace("spans", "kinds", env={"WISP_RING": "64K"})
    keep("ring")
    trace("limits", "depth", 3000, env={"WISP_RING": "64K"})
    keep("deep")
    way = Way("cc", "-O0", "linked")
    way.record(way.build("startup.c"))
    keep("functions")


@pytest.mark.skipif(sys.platform != "linux", reason="Apple's Clang has no libFuzzer")
def test_no_input_harms_the_reader():
    sow()
    fuzz("reader", rounds(15, 600), 120, *LIMITS, PREFER_QUICK_INPUTS)
