"""Runs the recorder's tests on programs that were built for another system."""

import os
import shlex
import sys
from pathlib import Path

from harness import ROOT, run


def add_launcher(folder, name, *command):
    """Makes `harness.program(name)` run this command, such as an emulator and its program."""
    script = Path(folder, name)
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    script.chmod(0o755)


def run_tests(folder, *selection, env=None):
    """The native tool reads what the programs in this folder record."""
    result = run(
        *(sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", *selection),
        env={"PROGRAMS_DIR": os.path.abspath(folder), **(env or {})},
        cwd=ROOT / "tests",
        status=None,
        timeout=500,
    )
    assert result.returncode == 0 and " skipped" not in result.stdout, result.stdout[-6000:]
