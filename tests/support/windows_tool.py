"""Builds wisp.exe, and runs it under Wine."""

import fcntl

import pytest
import wine
from foreign import cross_build
from harness import BUILD, ROOT, run

FOLDER = BUILD / "windows"
TOOL, GUEST, HOOKS = (FOLDER / name for name in ("wisp.exe", "guest.exe", "libwisp-hooks.a"))


@pytest.fixture(scope="module", autouse=True)
def programs():
    # Two files of tests share the build, and may run at once.
    with open(BUILD / "windows.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        cross_build(FOLDER, "mingw", "-DCMAKE_UNITY_BUILD=ON", targets=["wisp", "wisp_hooks"])
        guest = ROOT / "tests/programs/windows/guest.c"
        run(*wine.GCC, "-municode", "-I", FOLDER, guest, HOOKS, "-o", GUEST)


def tool(*arguments, **options):
    return wine.run(TOOL, *arguments, **options)
