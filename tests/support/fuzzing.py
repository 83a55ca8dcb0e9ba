"""Runs a libFuzzer program of the sanitized build on the folder `corpus`."""

import os
from pathlib import Path

from harness import BUILD, run


def fuzz(name, total_seconds, round_seconds, *options, **env):
    """A command that refuses its input leaks, so each round has a new process.

    FUZZ_SECONDS replaces the total, and FUZZ_SEED chooses another course."""
    total_seconds = int(os.environ.get("FUZZ_SECONDS", total_seconds))
    for done in range(0, total_seconds, round_seconds):
        seconds = min(round_seconds, total_seconds - done)
        seed = int(os.environ.get("FUZZ_SEED", 1)) + done
        result = run(
            BUILD / f"sanitize/tests/fuzz_{name}",
            *options,
            *f"-timeout=20 -detect_leaks=0 -max_total_time={seconds} -seed={seed} corpus".split(),
            env={"ASAN_OPTIONS": "detect_leaks=0:quarantine_size_mb=32", **env},
            status=None,
            timeout=seconds + 200,
        )
        assert result.returncode == 0, f"The input is in {Path.cwd()}\n{result.stderr[-6000:]}"
        print(*result.stderr.splitlines()[-2:], sep="\n")
