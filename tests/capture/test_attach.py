"""`wisp record -p` and `wisp stacks`, on a program that is already running."""

import os
import shutil
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pytest
from harness import WISP, refusal, rounds, run, spans, wisp, wisp_json
from running import started, tell, wait_until
from sampled import PHRASES, STATUS, Recording, blocked, both, build, launcher, record

NOBODY = "setpriv --reuid=65534 --regid=65534 --clear-groups".split()
as_root = pytest.mark.skipif(os.geteuid(), reason="needs root")


@contextmanager
def running(*command):
    with started(*command) as child:
        assert child.stdout.readline().startswith("ready")
        yield child
        child.stdin.close()
        assert child.wait(60) == STATUS, child.stderr.read()


def attach(method, pid, *options, before=(), wisp=WISP):
    said = run(*before, *launcher(method), wisp, "record", "-p", pid, *options).stderr
    assert PHRASES[method] in said and "warning" not in said


@contextmanager
def attached(method, pid, *options):
    with started(*launcher(method), WISP, "record", "-p", pid, *options) as tool:
        assert "until it ends, or Ctrl-C" in tool.stderr.readline()
        wait_until(lambda: "compute" in wisp("report", status=None).stdout)
        yield tool


@contextmanager
def shared_folder(*files):
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        for path in WISP, build("without_perf.c"), *files:
            shutil.copy(path, folder)
        os.chdir(folder)
        yield


@both
def test_it_covers_the_threads_and_children_that_come_later(method):
    with running(build("server.c"), 3) as server, attached(method, server.pid) as tool:
        tell(server, "")
        tool.send_signal(signal.SIGINT)
        assert tool.wait(60) == 0
    rows = spans()
    for name in "late_thread", "late_process":
        assert rows[name]["total_ns"] == pytest.approx(2e8, rel=0.2)
    waits = blocked()
    assert waits["await_work"]["threads"] == 3
    assert "worker" in wisp("info").stdout


@both
def test_it_ends_with_the_program(method):
    with started(build("server.c")) as server, attached(method, server.pid) as tool:
        server.stdin.close()
        assert tool.wait(60) == 0
    assert "compute" in spans()


@both
def test_for_a_time_it_counts_only_that_time(method):
    with running(build("server.c"), 300) as server:
        tell(server, "")
        attach(method, server.pid, "--for", "500ms")
    answer = wisp_json("report")
    assert answer["duration_ns"] >= 5e8 and "late_thread" not in spans()
    assert 0.03 * answer["duration_ns"] < answer["cpu_ns"] < 0.3 * answer["duration_ns"]
    waits = blocked()
    assert waits["await_work"]["total_ns"] == pytest.approx(300 * answer["duration_ns"], rel=0.2)


@pytest.mark.parametrize("options", [["--sample"], []], ids=["samples", "spans"])
def test_for_ends_the_recording_of_a_program_that_goes_on(options):
    work = build("work.c", "-finstrument-functions")
    script = f"{work} inlined 20; sleep 1; {work} qsort 20"
    done = wisp("record", *options, "--for", "600ms", "sh", "-c", script, status=STATUS)
    assert done.stdout == "done\ndone\n" and "the time is up" in done.stderr
    rows = spans(*["--samples"] * len(options))
    assert "around_inlined" in rows and "sort" not in rows


@pytest.mark.parametrize(
    "call", "epoll signal timeout sleep pipe socket zero sendfile copy".split()
)
def test_the_program_notices_no_stop(call):
    record("outside", "--rate", 10000, build("touchy.c"), call, 700)
    assert len(Recording().samples) > 5


def test_a_thread_that_is_stopped_again_before_it_runs_notices_nothing():
    """Busy neighbours take its core while the kernel is moving it back to its call."""
    touchy = build("touchy.c")

    def stream(number):
        for _ in range(rounds(4, 100)):
            record("outside", "--rate", 10000, "-o", f"{number}.wisp", touchy, "sendfile", 700)

    with ThreadPoolExecutor() as pool:
        list(pool.map(stream, range(4)))


def test_a_killed_tool_leaves_no_stop():
    with running(build("touchy.c"), "sleep", 1500) as program:
        for attempt in range(8):
            command = WISP, "record", "-p", program.pid, "--rate", 20000
            with started(*launcher("outside"), *command) as tool:
                tool.stderr.readline()
                time.sleep(0.02 + attempt / 1000)
                tool.kill()
                tool.wait()
            status = Path(f"/proc/{program.pid}/status").read_text()
            assert "TracerPid:\t0" in status and "stop" not in status.split("Tgid")[0]


def test_a_signal_that_meets_a_stop_is_delivered():
    script = "n=0; trap 'n=$((n+1))' USR1; for i in $(seq 20000); do kill -USR1 $$; done; echo $n"
    assert record("outside", "--rate", 20000, "sh", "-c", script, status=0).stdout == "20000\n"


def test_the_tool_ends_though_its_sampler_takes_the_last_signal():
    thief = build("taken_signal.c", "-shared", "-fPIC")
    before = "timeout", "-s", "KILL", 30, "env", f"LD_PRELOAD={thief}"
    assert record("outside", "echo", "done", before=before, status=0).stdout == "done\n"


@pytest.mark.parametrize("is_held_up", [False, True], ids=["quick", "slow"])
@pytest.mark.parametrize("busy_threads", [0, 1, 4])
def test_a_second_thread_that_is_stopped_in_an_exec_goes_on(busy_threads, is_held_up):
    hold = ["env", f"LD_PRELOAD={build('slow_waiter.c', '-shared', '-fPIC')}"] * is_held_up
    command = "--rate", 20000, build("relaunched.c"), *[busy_threads] * rounds(200, 2000)
    assert record("outside", *command, before=hold, status=0).stdout == "done\n"


def test_a_program_that_is_stopped_in_an_exec_in_a_pid_namespace_goes_on():
    if run("unshare", "-rpf", "true", status=None).returncode:
        pytest.skip("this system forbids user namespaces")
    parent_inside = "unshare", "-rpf", "timeout", "-s", "KILL", 60
    command = *parent_inside, *["env"] * rounds(300, 3000), "echo", "done"
    assert record("outside", "--rate", 20000, *command, status=0).stdout == "done\n"


@as_root
@pytest.mark.parametrize("before", [[], ["env", "LD_PRELOAD=./slow_tracer"]], ids=["quick", "slow"])
def test_a_set_uid_program_keeps_its_privileges(before):
    with shared_folder("/usr/bin/id", build("slow_tracer.c", "-shared", "-fPIC")):
        if os.statvfs(".").f_flag & os.ST_NOSUID:
            pytest.skip("needs a folder where set-uid works")
        os.chmod("id", 0o4755)
        script = "unset LD_PRELOAD; for i in $(seq 200); do env ./id -u; done"
        command = *before, "./wisp", "record", "--sample", "--rate", 20000, "--no-preload"
        assert run("./without_perf", *NOBODY, *command, "sh", "-c", script).stdout == "0\n" * 200


@as_root
@both
def test_an_ordinary_user_and_files_that_are_gone(method):
    libc = next(word for word in run("ldd", build("server.c")).stdout.split() if "/libc." in word)
    with shared_folder(build("server.c"), libc):
        with running(*NOBODY, "env", "LD_LIBRARY_PATH=.", "./server") as server:
            os.remove("server")
            os.remove("libc.so.6")
            tool = ["./without_perf"] * (method == "outside") + ["./wisp"]
            said = run(*NOBODY, *tool, "record", "-p", server.pid, "--for", "300ms").stderr
        assert "warning" not in said
        assert {"compute", "serve"} <= spans().keys()
        assert "usleep" in wisp("tree", "--profile", "blocked").stdout


@as_root
@both
def test_a_container(method):
    os.mkdir("root")
    shutil.copy(build("server.c", "-static"), "root/inside")
    with running("unshare", "-pf", "--root=root", "/inside") as parent:
        attach(method, run("pgrep", "-P", parent.pid).stdout.strip(), "--for", "300ms")
    assert spans()["compute"]["module"] == "inside"


@as_root
@pytest.mark.parametrize("command", [["record", "-p"], ["stacks"]])
def test_another_users_process_is_explained(command):
    with shared_folder(), running(build("server.c")) as server:
        said = run(*NOBODY, "./wisp", *command, server.pid, status=2).stderr
        assert "belongs to user 0; run wisp as that user, or with sudo" in said
        assert not os.path.exists("trace.wisp")


@pytest.mark.parametrize(
    "words, why",
    [
        (["-p", "redis"], "'redis' is no process id"),
        (["-p", "12 34"], "several process ids"),
        (["-p", "4194304"], "there is no process 4194304"),
        (["-p", "1", "true"], "name no program"),
        (["-p", "1", "--locks"], "--locks does not apply to --pid"),
    ],
)
def test_refusals(words, why):
    assert why in refusal("record", *words) and not os.listdir()


def test_stacks_groups_equal_threads():
    with running(build("server.c"), 5) as server:
        wait_until(lambda: "5 threads in futex on has_work" in wisp("stacks", server.pid).stdout)
        groups = wisp_json("stacks", server.pid)["stacks"]
        tids = sorted(map(int, os.listdir(f"/proc/{server.pid}/task")))
    assert sorted(tid for group in groups for tid in group["threads"]) == tids
    assert len(groups[-1]["threads"]) == 5 and "await_work" in groups[-1]["stack"]
    (main,) = (group for group in groups if group["threads"] == [server.pid])
    assert (main["syscall"], main["target"]) == ("read", "pipe") and "main" in main["stack"]


@pytest.mark.parametrize("stop", [False, True], ids=["running", "stopped"])
def test_stacks_of_a_thread_that_spins(stop):
    with subprocess.Popen([build("work.c"), "inlined", "60000"]) as program:
        try:
            wait_until(lambda: "leaf" in wisp("stacks", program.pid).stdout)
            if stop:
                program.send_signal(signal.SIGSTOP)
                os.waitpid(program.pid, os.WUNTRACED)
            (group,) = wisp_json("stacks", program.pid)["stacks"]
            assert ("stopped" in Path(f"/proc/{program.pid}/status").read_text()) == stop
        finally:
            program.kill()
    at = group["stack"].index("leaf")
    assert group["stack"][at : at + 4] == ["leaf", "inlined", "around_inlined", "main"]


@pytest.mark.parametrize("checks_leaks", [True, False])
def test_leak_sanitizer_gets_the_threads_to_itself(checks_leaks):
    setting = f"ASAN_OPTIONS=detect_leaks={checks_leaks:d}"
    plain, checked = build("work.c"), build("work.c", "-fsanitize=address")
    script = f"{plain} qsort 50; {setting} {checked} inlined 100"
    said = record("outside", "--no-preload", "sh", "-c", script).stderr
    assert ("set ASAN_OPTIONS=detect_leaks=0" in said) == checks_leaks
    gate = wisp("diff", "trace.wisp", "trace.wisp", "--fail-above=0", status=2 * checks_leaks)
    assert ("could not look into" in gate.stderr) == checks_leaks
