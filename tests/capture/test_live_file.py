"""What happens to the trace's file and its disk while a program is being recorded."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, WISP, counts, run, wisp
from hosts import build
from running import started


def traced(*flags):
    return build("leaker.c", "-finstrument-functions", *flags)


@pytest.mark.parametrize(
    "step", ["rm out/t.wisp", "rm -r out", "mv out/t.wisp moved", "mv out elsewhere"]
)
@pytest.mark.parametrize("preloads", [True, False])
def test_a_trace_that_leaves_its_path_loses_nothing(step, preloads):
    app = traced() if preloads else traced(BUILD / "libwisp-hooks.a", "-static")
    options = ["-o", "out/t.wisp"] + ["--no-preload"] * (not preloads)
    os.mkdir("out")
    script = f"umask 0; {app}; {step}; {app}; {app}"
    private = "sh", "-c", 'umask 077; "$@"', "sh"
    assert run(*private, WISP, "record", "-q", *options, "sh", "-c", script).stderr == ""
    assert counts("out/t.wisp")["leak"] == 3000
    assert os.listdir("out") == ["t.wisp"] and os.stat("out/t.wisp").st_mode & 0o077 == 0


def test_a_file_that_takes_the_traces_place_stays():
    script = f"{traced()}; rm trace.wisp; echo mine > trace.wisp; {traced()}"
    assert "has taken the place" in wisp("record", "sh", "-c", script).stderr
    assert Path("trace.wisp").read_text() == "mine\n"
    assert counts(*Path().glob("trace.wisp.*.wisp"))["leak"] == 2000


def endless(*flags):
    return build("endless.c", "-finstrument-functions", *flags)


def disturb(action, *command, env=None):
    """Acts once the program is recording, lets it run on, and gives what was said."""
    with started(*command, env=env) as child:
        assert child.stdout.readline() == "running\n"
        action()
        output, errors = child.communicate("go on\n")
        assert (output, child.returncode) == ("done\n", 0), errors
        return errors


def test_a_deleted_trace_comes_back_without_wisp_record():
    app = endless(BUILD / "libwisp-hooks.a")
    disturb(Path("trace.wisp").unlink, app, env={"WISP_OUT": "trace.wisp"})
    assert counts()["last_steps"] == 3


@pytest.mark.parametrize("size", [0, 4096, 10_000])
@pytest.mark.parametrize(
    "mode", [[], ["--heap", "--locks"], ["--ring=1M"], ["--sample"], ["--trigger=step>1s"]], ids=str
)
def test_truncation_kills_neither_the_program_nor_the_tool(mode, size):
    said = disturb(lambda: os.truncate("trace.wisp", size), WISP, "record", *mode, endless())
    assert "truncated" in said
    wisp("diff", "trace.wisp", "trace.wisp", "--fail-above=0", status=2)


@pytest.mark.parametrize("settings", [{}, {"WISP_RING": "1M"}], ids=str)
def test_truncation_does_not_kill_a_program_that_records_by_itself(settings):
    app, env = endless(BUILD / "libwisp-hooks.a"), {"WISP_OUT": "trace.wisp", **settings}
    assert "truncated" in disturb(lambda: os.truncate("trace.wisp", 0), app, env=env)


@pytest.mark.parametrize("mode", [[], ["--heap", "--locks"], ["--ring=1M"]], ids=str)
def test_truncation_spares_threads_that_block_every_signal(mode):
    command = WISP, "record", *mode, endless()
    disturb(lambda: os.truncate("trace.wisp", 0), *command, env={"BLOCKS": "1"})


def test_a_thread_survives_while_another_is_still_letting_go_of_the_file(request):
    """On one core, threads are stopped in mid-event. A read that finds nothing is made slow."""
    Path("slow.c").write_text("""#include <sys/syscall.h>
        #include <unistd.h>
        __attribute__((no_instrument_function)) long pread64(int file, void *to, size_t n, long at)
        { long size = syscall(SYS_pread64, file, to, n, at); if (!size) usleep(10000);
          return size; }""")
    app, cores = endless(Path("slow.c").resolve(), "-rdynamic"), os.sched_getaffinity(0)
    request.addfinalizer(lambda: os.sched_setaffinity(0, cores))
    os.sched_setaffinity(0, {min(cores)})
    env = {"WISP_OUT": "t.wisp", "WISP_RING": "1M"}
    command = "env", f"LD_PRELOAD={BUILD}/libwisp-preload.so", app
    for _ in range(12):
        assert "truncated" in disturb(lambda: os.truncate("t.wisp", 0), *command, env=env)
        os.remove("t.wisp")


@pytest.mark.parametrize("mode", [[], ["--heap"], ["--heap", "--ring=1M"], ["--sample"]], ids=str)
def test_a_file_that_is_copied_over_the_trace_stays_as_it_is(mode):
    run("sh", "-c", "seq 300000 > big")
    script = f"{traced()}; cp big trace.wisp; {traced()} && {traced()} && echo well"
    assert wisp("record", *mode, "bash", "-c", script).stdout.endswith("well\n")
    assert Path("trace.wisp").read_bytes() == Path("big").read_bytes()


def on_small_disk(script):
    """Runs it on a disk of 20 MiB, and gives the lines that it prints."""
    os.mkdir("disk")
    command = ["unshare", "-rm", "sh", "-ec"]
    mount = "mount -t tmpfs -o size=20m none disk"
    if subprocess.run([*command, mount], capture_output=True).returncode:
        pytest.skip("no disk can be mounted")
    free = "df -k --output=avail . | tail -1; cp trace.wisp .."
    return run(*command, f"{mount}; cd disk; {script}; {free}")


def test_a_trace_leaves_the_last_of_its_disk_to_others():
    app = build("sandboxed.c", "-finstrument-functions")
    result = on_small_disk(f"{WISP} record --heap sh -c 'for i in $(seq 12); do {app} work; done'")
    assert 1024 <= int(result.stdout.split()[-1]) < 2048
    assert result.stdout.count("ok") == 12 and "nearly full" in result.stderr
    info = wisp("info", "--json")
    assert "nearly full" in info.stderr and json.loads(info.stdout)["lost"] > 0


def test_a_deleted_trace_comes_back_without_room_for_two():
    app = build("sandboxed.c", "-finstrument-functions")
    script = f"for i in 1 2 3 4 5 6 7; do {app} work; done; rm trace.wisp"
    on_small_disk(f"{WISP} record -q --heap sh -c '{script}'")
    assert os.path.getsize("trace.wisp") > 10 << 20 and counts()["step"] == 700_007


def test_a_limit_that_fits_may_use_the_last_of_a_disk():
    fill = "head -c 19500K /dev/zero > full"
    assert on_small_disk(f"{fill}; {WISP} record -q --limit 500K {traced()}").stderr == ""
    assert counts()["leak"] == 1000
