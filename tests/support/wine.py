"""Runs Windows programs under Wine, in one prefix that all tests share."""

import fcntl
import functools
import os
import subprocess
from pathlib import Path

import harness

PREFIX = harness.BUILD / "wine"
GCC = ["x86_64-w64-mingw32-gcc"]
GXX = ["x86_64-w64-mingw32-g++"]
LIBGCC = Path(harness.run(*GCC, "-print-libgcc-file-name").stdout.strip()).parent
CLANG = ["clang", "--target=x86_64-w64-mingw32", "-fuse-ld=lld", f"-L{LIBGCC}"]
SETTINGS = {
    "WINEPREFIX": str(PREFIX),
    "WINEDEBUG": "-all",
    # No installers for .NET and HTML, no desktop menus, and no debugger to wait for after a crash.
    "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe,winedbg.exe=",
    "LC_ALL": "C.UTF-8",
    "DISPLAY": "",
}


def quietly(*command, check=True):
    """Wine's services outlive the command that starts them, and would hold its pipes open."""
    nowhere = {name: subprocess.DEVNULL for name in ("stdin", "stdout", "stderr")}
    subprocess.run(command, env={**os.environ, **SETTINGS}, check=check, timeout=300, **nowhere)


@functools.cache
def environment():
    """Makes the prefix if need be, and starts a server that stays for a minute after its use."""
    PREFIX.mkdir(parents=True, exist_ok=True)
    with open(harness.BUILD / "wine.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        quietly("wineserver", "-p60", check=False)  # It fails if one is running.
        quietly("wine", "cmd", "/c", "exit")
    return SETTINGS


def command(program):
    return ["wine", str(program)]


def run(program, *arguments, env=None, **options):
    """As harness.run."""
    return harness.run(
        *command(program), *arguments, env={**environment(), **(env or {})}, **options
    )
