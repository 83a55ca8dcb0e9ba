"""Builds the programs in programs/sampled, samples them, and reads the traces independently."""

import json
import os
import subprocess
import tempfile
from collections import Counter, defaultdict, namedtuple
from functools import cache
from pathlib import Path

import pytest
from harness import ROOT, WISP, run, wisp_json
from spec_reader import SITE, THREAD_ID, chunks, raw_events

SOURCES = ROOT / "tests" / "programs" / "sampled"
FOLDER = tempfile.TemporaryDirectory(prefix="wisp-sampled-")
SAMPLE, ON_CORE, OFF_CORE, STACK, PLACE, TASK, OBSERVED = 30, 31, 32, 59, 60, 61, 3
LOST = "(outer frames lost)"
STATUS = 3
PHRASES = {"perf": " Hz with perf events", "outside": " Hz from outside"}
both = pytest.mark.parametrize("method", PHRASES)

Frame = namedtuple("Frame", "name file line module")
Sample = namedtuple("Sample", "thread frames ns")
Task = namedtuple("Task", "pid tid parent since leader name")


@cache
def build(source, *flags, compiler="cc"):
    output = Path(tempfile.mkdtemp(dir=FOLDER.name)) / Path(source).stem
    usual = "-O2 -g -fomit-frame-pointer -D_GNU_SOURCE -pthread".split()
    run(compiler, *usual, SOURCES / source, *flags, "-o", output)
    return output


@cache
def has_perf_events():
    with tempfile.TemporaryDirectory() as folder:
        said = subprocess.run([WISP, "record", "--sample", "true"], cwd=folder, capture_output=True)
    return b"was refused" not in said.stderr


def need_perf_events():
    """A CI machine that forbids them would pass while it tested none of the sampler."""
    if not has_perf_events():
        if "CI" in os.environ:
            pytest.fail("this system forbids perf_event_open, which the tests need when CI is set")
        pytest.skip("this system forbids perf_event_open")


def launcher(method):
    """The words before a command that leave it only this method."""
    if method == "perf":
        need_perf_events()
    return [build("without_perf.c")] * (method == "outside")


def record(method, *words, status=STATUS, wisp=WISP, before=()):
    """`method` is "perf" or "outside"."""
    result = run(*before, *launcher(method), wisp, "record", "--sample", *words, status=status)
    assert "--quiet" in words or PHRASES[method] in result.stderr
    return result


def record_to_the_end(method, *words):
    """A sampler that gets no core misses the end of a short program, and says so. Try again."""
    for _ in range(3):
        record(method, *words)
        answer = json.loads(run(WISP, "report", "--samples", "--json").stdout)
        if answer["sampled_ns"] > 0.9 * answer["cpu_ns"]:
            return


def blocked(*options):
    """Each function's longest wait. It may also have met a page fault."""
    rows = wisp_json("report", "--blocked", *options)["blocked"]
    return {row["function"]: row for row in sorted(rows, key=lambda row: row["total_ns"])}


class Recording:
    def __init__(self, path="trace.wisp"):
        self.chunks = chunks(Path(path).read_bytes())
        self.sites, self.stacks, self.places, self.tasks, self.tids = {}, {}, {}, {}, {}
        self.samples, self.switches = [], defaultdict(list)
        for chunk in self.chunks:
            for event in raw_events(chunk.events) if not chunk.stream else ():
                self.read_name(chunk.process, *event)
        for chunk in self.chunks:
            ns = chunk.ns
            for kind, delta, site, values in raw_events(chunk.events) if chunk.stream else ():
                ns += delta
                if kind == SAMPLE:
                    observed = chunk.kind == OBSERVED
                    tid = self.tasks[site].tid if observed else self.tids[chunk[2:4]]
                    stack = self.stacks[chunk.process, values[0]]
                    self.samples.append(Sample(tid, self.frames_of(stack), values[1]))
                elif kind in (ON_CORE, OFF_CORE):
                    self.switches[site].append((ns, kind, *values))

    def read_name(self, process, kind, _, site, values):
        if kind == SITE:
            _, line, name, file, category = (*values, None, None)[:5]
            self.sites[process, site] = Frame(name, file, line, category)
        elif kind == STACK:
            place = self.sites.get((process, values[1]), ())[:2], values[2]
            self.stacks[process, site] = (*self.stacks.get((process, values[0]), ()), place)
        elif kind == PLACE:
            frames = [self.sites[process, frame] for frame in values[1:] if frame]
            self.places[self.sites[process, site][:2], values[0]] = frames[::-1]
        elif kind == TASK:
            self.tasks[site] = Task(*values[:6])
        elif kind == THREAD_ID:
            self.tids[process, site] = values[0]

    def frames_of(self, stack):
        """From the outermost in, and without the kernel's frames under a program's."""
        return tuple(
            frame
            for place in stack
            for frame in self.places.get(place, [Frame("?" if place[1] else LOST, "", 0, "")])
            if frame.module != "kernel" or place == stack[0]
        )

    def stacks_in(self, function):
        """The names in each stack that has this function innermost."""
        names = (tuple(frame.name for frame in sample.frames) for sample in self.samples)
        return Counter(stack for stack in names if stack[-1] == function)

    def ms_in(self, function):
        return sum(each.ns for each in self.samples if each.frames[-1].name == function) / 1e6

    def shares(self, *functions):
        total = sum(sample.ns for sample in self.samples) / 1e6
        return [100 * self.ms_in(function) / total for function in functions]
