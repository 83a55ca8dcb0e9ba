"""Builds the recorder and the test programs for Windows."""

from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import wine
from compiling import STRICT
from harness import BUILD, ROOT, run

PROGRAMS = ROOT / "tests" / "programs"
RECORDER = ROOT / "src" / "library" / "wisp.c"
KEPT = TemporaryDirectory(prefix="wisp-windows-")
FOLDER = Path(KEPT.name)
TRACE = {"WISP_OUT": "trace.wisp"}
GCC, GXX, CLANG = map(tuple, (wine.GCC, wine.GXX, wine.CLANG))


@cache
def stand_ins():
    for header in ("sys/wait.h", "sys/mman.h", "dlfcn.h", "alloca.h"):
        stand_in = FOLDER / "include" / header
        stand_in.parent.mkdir(parents=True, exist_ok=True)
        stand_in.write_text(f'#include "{PROGRAMS}/windows/posix.h"\n')
    return FOLDER / "include"


@cache
def build(name, *arguments, compiler=GCC):
    run(*compiler, "-I", BUILD, "-I", stand_ins(), *arguments, "-o", FOLDER / name)
    return FOLDER / name


def recorder():
    return build("wisp.o", "-O2", "-std=c99", *STRICT, "-c", RECORDER)


def posix():
    return build("posix.o", "-c", PROGRAMS / "windows" / "posix.c")


def portable(source, *flags, name=None, compiler=GCC):
    """A program of the Linux tests, with a stand-in for what it needs of POSIX."""
    flags = ("-include", PROGRAMS / "windows" / "posix.h", PROGRAMS / source, *flags, posix())
    return build(name or f"{Path(source).stem}.exe", *flags, "-static", compiler=compiler)


def script(*words, **options):
    return wine.run(portable("script.c", recorder()), *words, **options)
