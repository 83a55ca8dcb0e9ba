"""`wisp record --calls -p` patches a running program, and leaves it as it was."""

import json
import os
import shutil
import signal
import tempfile
import time
from pathlib import Path

import pytest
from harness import BUILD, WISP, counts, refusal, ring_json, run, wisp, wisp_json
from hosts import as_root
from patched import attached, facts, only_x86, paths, random_server, serving, state_of
from running import started, tell, wait_until

pytestmark = only_x86
NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups".split()


def rows():
    return {row["name"]: row for row in json.loads(wisp("report", "--json").stdout)["spans"]}


@pytest.mark.parametrize("flags", ["", "-fno-pie -no-pie", "-static"])
def test_counts_are_exact_and_nothing_stays_behind(flags):
    with serving(random_server(*flags.split())) as server:
        before = state_of(server.pid)
        for _ in range(2):
            with attached(server.pid, "--budget=none") as recorder:
                assert state_of(server.pid)[0] != before[0]
                tell(server, "call", "call", "call")
            assert state_of(server.pid) == before and "warning" not in recorder.said
            assert paths()["ordered"] == paths()["ordered;answer"] == 30
            assert "stopped recording" in wisp("info").stdout and "longest pause" in facts()
        assert "Anonymous:             0 kB" in code_mapping(server.pid)


def code_mapping(pid):
    maps = Path(f"/proc/{pid}/smaps").read_text()
    return maps[maps.index(" r-xp ") :].partition("VmFlags")[0]


def test_the_budget_and_the_other_options_while_it_is_busy():
    with serving(random_server()) as server:
        tell(server, "busy")
        before = state_of(server.pid)
        wisp("record", "--calls", "-p", server.pid, "--for=500ms", "--sample", "--ring=8M")
        assert state_of(server.pid) == before
        assert "are incomplete" in wisp("report").stderr
        assert json.loads(wisp("report", "--samples", "--json").stdout)["samples"] > 100
        with attached(server.pid, "--only=ordered", "--args=ordered"):
            tell(server, "call")
        assert counts() == {"ordered": 10} and counts("--arg", "n=3") == {"ordered": 1}


def test_a_trigger():
    with serving(random_server()) as server:
        options = "--ring=4M", "--trigger=ordered>1ns", "--keep=1", "--only=ordered"
        with attached(server.pid, *options) as recorder:
            tell(server, "call")
        assert "over budget: 10; snapshots kept: 1" in recorder.said


def test_children_plugins_and_a_new_program():
    Path("a.c").write_text("long work(long n) { return n * 77777 + 1; }")
    run("cc", "-O2", "-shared", "-fPIC", "a.c", "-o", "plugin.so")

    def has_row(name, order):
        tell(server, order)
        return name in rows()

    with serving(random_server()) as server:
        with attached(server.pid, "--only=answer,ordered,work"):
            tell(server, "fork")
            wait_until(lambda: "answer" in rows())
            wait_until(lambda: has_row("work", "plugin"))
            tell(server, "exec")
            wait_until(lambda: has_row("ordered", "call"))
        (child,) = Path(f"/proc/{server.pid}/task/{server.pid}/children").read_text().split()
        assert state_of(child)[1] == state_of(server.pid)[1] == []
        assert state_of(child)[0].items() >= state_of(server.pid)[0].items()


def test_a_hangup_restores_it_too():
    with serving(random_server()) as server:
        before = state_of(server.pid)
        with attached(server.pid) as recorder:
            recorder.send_signal(signal.SIGHUP)
            assert recorder.wait(60) == 0
        assert state_of(server.pid) == before


def test_libraries_that_take_each_others_place():
    for name, body in ("one", "sink = n; return n + 1"), ("two", "sink = n + 9; return n * 5"):
        Path("a.c").write_text(f"volatile int sink; int work(int n) {{ sink = 0; {body}; }}")
        run("cc", "-O2", "-shared", "-fPIC", "a.c", "-o", f"{name}.so")
    Path("a.c").write_text("""
        #include <dlfcn.h>
        #include <poll.h>
        #include <stdio.h>
        #include <unistd.h>
        int main(void) {
            puts("ready"), fflush(stdout);
            for (int i = 0; !poll(&(struct pollfd){0, POLLIN}, 1, 0); i++) {
                void *library = dlopen(i % 2 ? "./one.so" : "./two.so", RTLD_NOW);
                int (*work)(int) = dlsym(library, "work");
                for (int n = 0; n < i % 7; n++, usleep(300))
                    if (work(n) != (i % 2 ? n + 1 : n * 5))
                        return 1;
                dlclose(library);
            }
            return 3; }""")
    run("cc", "-O2", "a.c", "-ldl", "-o", "app")
    with serving("./app") as server:
        for _ in range(25):
            wisp("record", "--calls", "-p", server.pid, "--for=120ms")


def test_a_server_that_forks_all_the_time():
    with serving("bash", "-c", "echo ready; until read -t 0; do (sleep 0); done; exit 3") as server:
        said = wisp("record", "--calls", "-p", server.pid, "--for=1s", "--ring=32M").stderr
        assert "not recorded" not in said and "keeps some" not in said


def test_a_program_that_ends_meanwhile():
    with started(random_server()) as server:
        server.stdout.readline()
        with attached(server.pid) as recorder:
            tell(server, "call")
            server.stdin.close()
            assert (server.wait(60), recorder.wait(60)) == (3, 0)
    assert counts()["ordered"] == 10 and wisp_json("info")["processes"][0]["ending"] == "exited"


def test_a_wait_keeps_its_timeout():
    with serving(random_server()) as server:
        print("wait", file=server.stdin, flush=True)
        time.sleep(1.2)
        wisp("record", "--calls", "-p", server.pid, "--for=1s")
        assert 2990 <= int(server.stderr.readline()) < 3900


def test_after_a_kill_it_retreats_by_itself_and_can_be_recorded_again():
    with serving(random_server()) as server:
        tell(server, "busy")
        before = state_of(server.pid)
        with attached(server.pid, "--budget=none", "--ring=4M") as recorder:
            assert "another `wisp record`" in refusal("record", "--calls", "-p", server.pid)
            patched = state_of(server.pid)
            recorder.kill()
            recorder.wait()
        wait_until(lambda: state_of(server.pid)[0] != patched[0])
        assert ring_json("info")["processes"][0]["ending"] == "stopped recording"
        with attached(server.pid, "--only=ordered"):
            tell(server, "call")
        assert counts() == {"ordered": 10} and state_of(server.pid) == before


def test_a_truncated_trace_kills_nobody():
    with serving(random_server()) as server:
        tell(server, "busy")
        before = state_of(server.pid)
        with attached(server.pid, "--budget=none", "--limit=50M") as recorder:
            os.truncate("trace.wisp", 0)
            tell(server, "call")
            recorder.wait(60)
        assert state_of(server.pid) == before


@pytest.mark.parametrize("flags", ["", "-static -s"])
def test_a_seccomp_filter_that_comes_later_and_one_that_is_there(flags):
    with serving(random_server(*flags.split())) as server:
        with attached(server.pid, "--budget=none") as recorder:
            tell(server, "sandbox", "call", "call")
        assert "seccomp filter" in recorder.said
        tell(server, "call")
        assert "has a seccomp filter" in refusal("record", "--calls", "-p", server.pid)
        tell(server, "call")


def test_a_stopped_program_stays_stopped():
    with serving(random_server()) as server:
        before = state_of(server.pid)
        server.send_signal(signal.SIGSTOP)
        wisp("record", "--calls", "-p", server.pid, "--for=10ms")
        wait_until(lambda: "T (stopped)" in Path(f"/proc/{server.pid}/status").read_text())
        server.send_signal(signal.SIGCONT)
        tell(server, "call")
        assert state_of(server.pid) == before


@as_root
@pytest.mark.parametrize(
    "server_as, tool_as",
    [(NOBODY, NOBODY), (NOBODY, []), ("unshare -pfm --kill-child".split(), [])],
)
def test_other_users_and_namespaces(server_as, tool_as):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        os.chdir(folder)
        for path in WISP, BUILD / "libwisp-agent.so", random_server():
            shutil.copy(path, folder)
        with serving(*server_as, "./server") as server:
            with attached(server.pid, "--only=ordered", tool=[*tool_as, "./wisp"]):
                tell(server, "call")
        assert counts() == {"ordered": 10}


@as_root
def test_a_refusal_leaves_the_last_trace():
    with tempfile.TemporaryDirectory() as folder, serving(random_server()) as server:
        os.chmod(folder, 0o777)
        for path in WISP, BUILD / "libwisp-agent.so":
            shutil.copy(path, folder)
        command = *NOBODY, "./wisp", "record", "--calls", "-p", server.pid
        assert "run wisp as that user" in run(*command, status=2, cwd=folder).stderr
        assert not Path(folder, "trace.wisp").exists()
