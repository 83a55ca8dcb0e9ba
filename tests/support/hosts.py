"""Builds the programs of programs/hosts, which know nothing of the probes that are put in them."""

import os
import shutil
import tempfile
from functools import cache
from pathlib import Path

import pytest
from harness import BUILD, ROOT, WISP, run, wisp

FOLDER = tempfile.TemporaryDirectory(prefix="wisp-hosts-")
os.chmod(FOLDER.name, 0o755)
MODES = [(), ("--heap",), ("--locks",), ("--heap", "--locks", "--ring=1M")]
every_mode = pytest.mark.parametrize("mode", MODES, ids=lambda mode: "".join(mode) or "plain")
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="it changes its user")


@cache
def build(source, *flags, compiler=None):
    folder = Path(tempfile.mkdtemp(dir=FOLDER.name))
    folder.chmod(0o755)
    compiler = compiler or ("c++" if source.endswith(".cpp") else "cc")
    command = [compiler, "-g", "-O1", "-D_GNU_SOURCE", "-pthread", "-I", BUILD]
    run(*command, ROOT / "tests/programs/hosts" / source, *flags, "-o", folder / Path(source).stem)
    return folder / Path(source).stem


def record_unnoticed(mode, *command):
    """Checks that a program says and returns what it does alone. Gives what Wisp said."""
    alone = run(*command, status=None)
    status = alone.returncode if alone.returncode >= 0 else 128 - alone.returncode
    recorded = wisp("record", "-q", *mode, "--", *command, status=status)
    lines = recorded.stderr.splitlines()
    assert recorded.stdout == alone.stdout
    assert [line for line in lines if not line.startswith("wisp:")] == alone.stderr.splitlines()
    return recorded


def private_tool():
    """A copy of the tool in a folder that no other user may enter."""
    folder = Path("private")
    folder.mkdir(0o700)
    for path in WISP, BUILD / "libwisp-preload.so", BUILD / "libwisp-probes.so":
        shutil.copy(path, folder)
    return folder.resolve() / "wisp"
