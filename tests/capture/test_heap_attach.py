"""`wisp record --heap -p` records a running service, and leaves it as it was."""

import re
import signal
from pathlib import Path

import pytest
from harness import BUILD, WISP, refusal, run, wisp
from heaps import build, heap, leaks, lost
from patched import facts, only_x86, serving, state_of
from running import started, wait_until

pytestmark = only_x86


@pytest.mark.parametrize("flags", ["", "-static"])
def test_a_running_service(flags):
    with serving(build("service.c", "-O1", *flags.split())) as server:
        before = state_of(server.pid)
        for _ in range(2):
            said = wisp("record", "--heap", "-p", server.pid, "--for=600ms").stderr
            assert state_of(server.pid) == before and "warning" not in said
        found = leaks("--wrapper=get_memory")
        assert set(found) == {"lose_request", "add_to_journal", "churn"}
        assert abs(found["lose_request"][0] - found["add_to_journal"][0]) <= 1
        assert set(lost()) == {"lose_request"}
        assert lost()["lose_request"] > 0.7 * found["lose_request"][1]
        assert heap()["unmatched_frees"] == 64 and heap()["peak_rss_bytes"] > 5e6
        assert "from before the recording" in wisp("heap").stdout and "longest pause" in facts()
        assert heap("--growth")["sites"][0]["function"] == "lose_request"


@pytest.mark.parametrize("options", ["--heap", "--heap-sample=64K", "--heap --calls"])
def test_it_leaves_while_threads_are_in_the_allocator(options):
    with serving(build("service.c", "-O1"), 0, "hammer") as server:
        for _ in range(6):
            wisp("record", *options.split(), "-p", server.pid, "--for=50ms")
            assert "libwisp" not in Path(f"/proc/{server.pid}/maps").read_text()


def test_a_pause_is_told():
    with serving(build("service.c", "-O1")) as server:
        wisp("record", "--heap", "-p", server.pid, "--for=100ms", "--paused")
    assert "while recording was paused" in wisp("heap").stdout


def test_a_kill_leaves_the_service_well():
    with serving(build("service.c", "-O1"), 0, "hammer") as server:
        code = state_of(server.pid)[0]
        with started(WISP, "record", "--heap", "-p", server.pid, "--ring=8M") as recorder:
            wait_until(lambda: state_of(server.pid)[0] != code)
            recorder.send_signal(signal.SIGKILL)
        wisp("record", "--heap", "-p", server.pid, "--for=50ms", "--force")
        assert state_of(server.pid)[0] == code and heap()["allocations"]


def test_a_program_with_no_symbols_of_its_allocator_is_refused():
    run("strip", build("service.c", "-O1", "-static"), "-o", "app")
    with serving("./app") as server:
        assert "no symbols" in refusal("record", "--heap", "-p", server.pid)


def test_what_is_freed_while_wisp_leaves_was_still_live():
    Path("a.c").write_text("""#include <stdio.h>
        #include <stdlib.h>
        void *slots[1000];
        int main(void) { puts("ready"); fflush(stdout);
            for (unsigned i = 0;; i++) { slots[i % 1000] = realloc(slots[i % 1000], 1000);
                                         for (volatile int turn = 0; turn < 9999; turn++); } }""")
    run("cc", "-g", "a.c", "-o", "app")
    with started("./app") as server:
        server.stdout.readline()
        wisp("record", "--heap", "-p", server.pid, "--for=300ms")
        assert heap()["leaked_blocks"] in (999, 1000) and heap()["unreachable_blocks"] == 0
        wisp("record", "--heap-sample=1K", "-p", server.pid, "--for=300ms")
        assert "older blocks" in wisp("heap").stdout


def test_the_agent_never_sleeps_in_a_way_that_ends_the_borrowed_threads_wait():
    """One leaving in forty has to sleep, so the code is checked for the two system calls."""
    code = run("objdump", "-d", "--disassemble=nanosleep", BUILD / "libwisp-agent.so").stdout
    assert "$0x10f," in code and not re.search(r"\$0x(23|e6),", code)
