"""Builds wisp.exe, and runs it under Wine."""

import pytest
import wine
from foreign import cross_build
from harness import BUILD, ROOT, run

FOLDER = BUILD / "windows"
TOOL, GUEST, HOOKS = (FOLDER / name for name in ("wisp.exe", "guest.exe", "libwisp-hooks.a"))


@pytest.fixture(scope="module", autouse=True)
def programs():
    cross_build(FOLDER, "mingw", "-DCMAKE_UNITY_BUILD=ON", targets=["wisp", "wisp_hooks"])
    guest = ROOT / "tests/programs/windows/guest.c"
    run(*wine.GCC, "-municode", "-I", FOLDER, guest, HOOKS, "-o", GUEST)


def tool(*arguments, **options):
    return wine.run(TOOL, *arguments, **options)
