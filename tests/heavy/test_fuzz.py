"""libFuzzer finds no trace that makes the reader crash, hang or take much memory.

It runs for 15 s, 600 s with STRESS=1, or FUZZ_SECONDS. FUZZ_SEED chooses another course."""

import os
import sys
from pathlib import Path

import pytest
from graphs import random_tasks
from harness import BUILD, ROOT, run, trace, wisp
from instrumented import Way
from probed import of_every_kind
from scripted import play, random_script
from test_export import AWKWARD
from test_flows import TIED
from test_frames import UNEVEN

SECONDS = int(os.environ.get("FUZZ_SECONDS", 600 if os.environ.get("STRESS") == "1" else 15))
ROUND = 120  # A command that refuses its input leaks, so the process is replaced now and then.
LIMITS = "-timeout=20 -malloc_limit_mb=128 -rss_limit_mb=2048 -max_len=70000 -detect_leaks=0"
PREFER_QUICK_INPUTS = "-entropic_scale_per_exec_time=1"
FOLDERS = "format decode chrome platform base import trace table analyse export"
COMMANDS = "options subject report tree callers frames path heap events info export"
LEFT_OUT = "base/message.c trace/naming.c analyse/annotate.c analyse/source.c".split()
LEFT_OUT += ["platform/elf.c", "platform/macho.c", "trace/places.c"]
TIMED = "0 at a gpu 10 50;1 at b gpu 20 30;2 at c gpu 25 70;3 at a disk 0 5;4 count n 3;5 info k v"


def build():
    source = ROOT / "src"
    files = [path for folder in FOLDERS.split() for path in sorted((source / folder).glob("*.c"))]
    files = [path for path in files if str(path.relative_to(source)) not in LEFT_OUT]
    files += [source / "cli" / f"{name}.c" for name in COMMANDS.split()]
    files.append(ROOT / "tests" / "fuzz" / "reader.c")
    files.append(BUILD / "embedded/flame_graph_script.c")
    flags = "-O1 -g1 -D_GNU_SOURCE -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all"
    includes = ["-DHAVE_ZSTD=1", "-I", source, "-I", ROOT / "include"]
    run("clang", *flags.split(), *includes, *files, "-lm", "-lzstd", "-o", "reader", timeout=400)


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
    build()
    for done in range(0, SECONDS, ROUND):
        seconds, seed = min(ROUND, SECONDS - done), int(os.environ.get("FUZZ_SEED", 1)) + done
        result = run(
            Path("reader").resolve(),
            *f"{LIMITS} -max_total_time={seconds} -seed={seed} corpus".split(),
            PREFER_QUICK_INPUTS,
            env={"ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=32"},
            status=None,
            timeout=seconds + 200,
        )
        assert result.returncode == 0, f"The input is in {Path.cwd()}\n{result.stderr[-6000:]}"
        print(*result.stderr.splitlines()[-2:], sep="\n")
