"""Addresses that are steps from earlier ones read the same however a chunk is entered."""

import json
from pathlib import Path

import pytest
import spec_reader as spec
from harness import WISP, pick, run, wisp, wisp_json
from running import started, wait_until

# It prints what it does. Large blocks lie far from small ones, and a handler allocates in between.
PROGRAM = r"""
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
static void *held[64];
static void turn(int unused) {
    static unsigned state = 1;
    state = state * 1664525 + 1013904223;
    void **slot = held + (state >> 26);
    if (*slot) printf("free %p\n", *slot);
    free(*slot);
    printf("alloc %p\n", *slot = malloc(state >> 8 & 63 ? state >> 16 & 255 : 40 << 20));
}
int main(void) {
    static char buffer[4096];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    signal(SIGUSR1, turn);
    for (int i = 0; i < 30000; i++) {
        i % 1000 ? turn(0) : (void)raise(SIGUSR1);
        if (i % 500 == 0) usleep(10000);
    }
}
"""


@pytest.fixture
def app():
    Path("app.c").write_text(PROGRAM)
    run("cc", "app.c", "-o", "app")
    return "./app"


def listed(events):
    return [" ".join(row) for row in pick(events, "kind", "address") if row[1]]


def listed_in(*arguments):
    return listed(json.loads(wisp("events", "--top=0", "--json", *arguments).stdout)["events"])


def by_the_formats_page(path):
    chunks = [c for c in spec.chunks(Path(path).read_bytes()) if c.kind == spec.THREAD]
    events = [event for chunk in chunks for event in spec.raw_events(chunk.events)]
    kinds = {spec.ALLOC: "alloc", spec.FREE: "free"}
    return [f"{kinds[kind]} {values[0]:#x}" for kind, _, _, values in events if kind in kinds]


def test_whole_packed_and_cut(app):
    done = wisp("record", "--heap", app).stdout.splitlines()
    wisp("pack", "-o", "packed.wisp")
    for path in "trace.wisp", "packed.wisp":
        assert listed_in(path) == by_the_formats_page(path) == done
    third = wisp_json("info")["duration_ns"] // 3
    wisp("pack", f"--from={third}ns", f"--until={2 * third}ns", "-o", "cut.wisp")
    middle = "\n".join(listed_in("cut.wisp"))
    assert 1000 < middle.count("\n") < len(done) - 2000 and middle in "\n".join(done)
    threads = [c for c in spec.chunks(Path("trace.wisp").read_bytes()) if c.kind == spec.THREAD]
    assert sum(chunk.size for chunk in threads) < 10 * len(done)


def test_while_it_is_written(app):
    with started("sh", "-c", f"'{WISP}' record --heap {app} > done") as tool:
        wait_until(lambda: Path("done").exists() and Path("done").stat().st_size)
        followed = json.loads(wisp("events", "--follow", "--json").stdout)["events"]
        assert tool.wait(60) == 0
    assert listed(followed) == Path("done").read_text().splitlines()


def test_a_ring_has_the_newest(app):
    done = wisp("record", "--heap", "--ring=256K", app).stdout.splitlines()
    kept = listed_in()
    assert 1000 < len(kept) < len(done) and kept == done[-len(kept) :]
