"""Each call that the recorder makes of the system fails in turn: once, and from then on.

Past the first few, a seeded sample of the calls is tried, or all of them with STRESS=1."""

import errno
import json
import os
import platform
import random
import shutil
from pathlib import Path

import pytest
from harness import STRESS, program, run, wisp
from instrumented import Way

pytestmark = pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="the shim is for glibc")

FOREVER = 10**9
CALLS = {
    "mmap": errno.ENOMEM,
    "munmap": errno.ENOMEM,
    "madvise": errno.EINVAL,
    "open": errno.EMFILE,
    "pread": errno.EIO,
    "pwrite": errno.EIO,
    "short": errno.ENOSPC,
    "fcntl": errno.EMFILE,
    "flock": errno.ENOLCK,
    "stat": errno.EIO,
    "fstat": errno.EIO,
    "readlink": errno.EIO,
    "rename": errno.EACCES,
    "unlink": errno.EACCES,
    "getcwd": errno.ENOENT,
    "getrlimit": errno.EPERM,
    "uname": errno.EPERM,
    "syscall": errno.ENOSYS,
    "pthread_key_create": errno.EAGAIN,
    "pthread_setspecific": errno.ENOMEM,
}
WORK = "spans=10 deep=300 threads=300 spans=7000"
MODES = {
    "file": (f"{WORK} fork=10", {}),
    "ring": (f"{WORK} fork=10", {"WISP_RING": "64K"}),
    "json": ("spans=10 threads=300 spans=500", {"WISP_OUT": "trace.json"}),
    "snapshot": ("spans=10 threads=300 spans=500 snapshot=copy.wisp", {}),
    "functions": (WORK, {}),
}


def accounted(path):
    info = json.loads(wisp("info", "--json", path).stdout)
    assert not info["damaged"]
    return info["events"] + info["lost"]


def exported(path):
    return sorted(event["ph"] for event in json.loads(Path(path).read_text())["traceEvents"])


class Trial:
    """A mode's run without a fault, to which those with one are compared."""

    def __init__(self, mode):
        self.mode, (self.steps, self.env) = mode, MODES[mode]
        self.program = program("faults")
        if mode == "functions":
            self.program = Way("cc", "-O1", "linked").build("../faults.c")
        self.run("", steps="spans=3000", WISP_OUT="trace.wisp")
        self.earlier = Path("run/trace.wisp").read_bytes()
        self.output = self.run("", earlier=self.earlier).stdout
        self.emitted = accounted("run/trace.wisp") if mode == "functions" else int(self.output)
        self.whole = exported("run/trace.json") if mode == "json" else None

    def run(self, fault, earlier=None, steps=None, **env):
        shutil.rmtree("run", ignore_errors=True)
        os.mkdir("run")
        if earlier:
            Path("run/trace.wisp").write_bytes(earlier)
        env = {"WISP_OUT": "trace.wisp", **self.env, **env, "FAULT": fault, "FAULT_MARK": "failed"}
        env["LD_PRELOAD"] = str(program("libfaults"))
        return run(self.program, *(steps or self.steps).split(), env=env, cwd="run")

    def check(self, fault):
        """False if the run made too few calls to meet the fault."""
        result = self.run(fault, self.earlier)
        warnings = result.stderr.splitlines()
        assert result.stdout == self.output
        assert len(warnings) <= 2 and all(line.startswith("wisp: ") for line in warnings)
        files = {path.name: path.read_bytes() for path in Path("run").iterdir() if path.is_file()}
        assert self.earlier in files.values(), "the last run's trace is gone"
        made = [name for name, data in files.items() if data and data != self.earlier]
        can_warn = not fault.startswith("fstat")  # It must see that stderr is safe to write to.
        assert made or warnings or not can_warn, "nothing was recorded, and nothing said"
        for name in made:
            if name.endswith(".wisp"):
                assert accounted(f"run/{name}") - self.emitted == 0, name
            elif name.endswith(".json") and not any("being lost" in line for line in warnings):
                assert exported(f"run/{name}") == self.whole
            else:
                assert name.endswith(".json") or fault.startswith("unlink")
        if self.mode == "snapshot":
            assert "copy.wisp" in made or warnings or not can_warn
        return os.path.exists("run/failed")


@pytest.mark.parametrize("mode", MODES)
def test_each_call_fails_in_turn(mode):
    trial, dice, failures = Trial(mode), random.Random(mode), []
    for call, error in CALLS.items():
        for count in (1, FOREVER):
            nth, met = 1, True
            while met:
                fault = f"{call} {nth} {count} {error}"
                try:
                    met = trial.check(fault)
                except AssertionError as failure:
                    failures.append(f"FAULT='{fault}': {str(failure).splitlines()[:2]}")
                    met = os.path.exists("run/failed")
                assert met or nth > 1 or call not in ("mmap", "open", "pread", "pwrite", "short")
                nth += 1 if STRESS or nth < 7 else dice.randint(1, nth)
    assert not failures, "\n".join(failures)
