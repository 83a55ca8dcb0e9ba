"""Recording follows a program through its launchers, and no gate judges what it could not see."""

import json
import os
import re
import shutil
import signal
from pathlib import Path

import pytest
from harness import WISP, counts, refusal, run, wisp
from hosts import as_root, build, private_tool, record_unnoticed
from running import started, wait_until

WAYS = "execv execvp execl execlp execle fexecve syscall vfork spawn spawnp system popen".split()


def leaked():
    """The blocks that leaker.c is seen to leak, by a gate that fails for them."""
    gate = wisp("heap", "--fail-on-leak", "--json", status=1)
    assert "not recorded" not in gate.stderr
    sites = json.loads(gate.stdout)["sites"]
    return sum(site["leaked_blocks"] for site in sites if site["function"] == "leak")


def excuse():
    return refusal("heap", "--fail-on-leak")


@pytest.mark.parametrize("change", ["clear", "LD_PRELOAD=libm.so.6"])
@pytest.mark.parametrize("way", WAYS)
def test_the_probes_follow_every_way_of_starting(change, way):
    command = build("launcher.c"), change, way, build("leaker.c")
    assert record_unnoticed(["--heap"], *command).stderr == ""
    assert leaked() == 1000


def test_the_launchers_own_preload_stays():
    script = "export LD_PRELOAD=libm.so.6; exec cat /proc/self/maps"
    maps = wisp("record", "--heap", "sh", "-c", script).stdout
    assert "libm.so.6" in maps and "libwisp-probes.so" in maps


def test_spans_follow_through_an_empty_environment():
    wisp("record", "env", "-i", build("leaker.c", "-finstrument-functions"))
    assert counts()["leak"] == 1000


def test_a_command_with_quotes_reaches_its_shell_unchanged():
    command = """printf '%s|' "$0" 'it'\\''s' "a  b" $#"""
    printed = record_unnoticed([], build("launcher.c"), "clear", "system", command).stdout
    assert "it's|a  b|0" in printed


@as_root
@pytest.mark.parametrize("steps", ["execv", "close execv", "closefrom clear spawn", "clear vfork"])
def test_the_probes_follow_to_another_user(steps):
    launcher = build("launcher.c")
    command = launcher, "nobody", *steps.split(), build("leaker.c")
    assert run(private_tool(), "record", "-q", "--heap", *command).stderr == ""
    assert leaked() == 1000
    assert Path("trace.wisp").stat().st_mode & 0o002 == 0


def test_a_program_that_is_run_by_the_loader_is_itself():
    loader = re.search(r"/\S*/ld-\S*", run("ldd", build("leaker.c")).stdout)[0]
    assert wisp("record", "-q", "--heap", loader, build("leaker.c")).stderr == ""
    assert leaked() == 1000


@as_root
def test_a_set_uid_program_ignores_wisp_and_that_is_noted():
    os.chmod(".", 0o755)
    shutil.copy(build("leaker.c"), "other")
    os.chown("other", 65534, 65534)
    os.chmod("other", 0o4755)
    if os.statvfs(".").f_flag & os.ST_NOSUID:
        pytest.skip("this disk ignores the bit")
    printed = wisp("record", "--heap", "env", "-i", "./other")
    assert printed.stdout == "" and "./other was not recorded" in printed.stderr
    assert "privileges" in excuse()


@pytest.mark.parametrize("launcher", [("env",), ("sh", "-c"), ()], ids=str)
def test_a_static_program_is_told_of_by_every_command(launcher):
    static = build("leaker.c", "-static", "-s")
    assert "statically" in wisp("record", "--heap", *launcher, static).stderr
    wisp("pack", "-o", "packed.wisp")
    told = f"{static} was not recorded: it is linked statically"
    for command in "report", "info", "tree", "events", "export -o t.json":
        assert told in wisp(*command.split()).stderr
    assert "statically" in excuse()
    assert "statically" in refusal("heap", "--fail-on-leak", "packed.wisp")
    wisp("diff", "trace.wisp", "packed.wisp", "--fail-above=0", "--gate=allocations", status=2)


def test_a_program_is_looked_at_in_the_folder_where_it_will_start():
    wisp("record", "--heap", build("launcher.c"), "chdir", build("leaker.c", "-static"))
    assert "statically" in excuse()


@as_root
def test_a_program_that_cannot_be_read_is_spared_and_noted():
    os.chmod(shutil.copy(build("leaker.c"), hidden := f"{build('leaker.c')}-hidden"), 0o711)
    record_unnoticed(["--heap"], build("launcher.c"), "nobody", "clear", "execv", hidden)
    assert "may be run but not read" in excuse()


@pytest.mark.parametrize("flags", [(), ("-static",)], ids=str)
def test_the_kernel_tells_of_a_start_that_no_interposer_saw(flags):
    if "from outside" in wisp("record", "--sample", "true").stderr:
        pytest.skip("perf events are forbidden")
    leaker = build("leaker.c", *flags)
    wisp("record", "--heap", build("launcher.c"), "unseen", leaker)
    assert f"{leaker} was not recorded" in excuse()


def test_a_program_that_is_killed_as_it_starts_has_not_escaped():
    script = "for i in $(seq 200); do sleep 9 & for j in $(seq $i); do :; done; kill -9 $!; done"
    assert "not recorded" not in wisp("record", "--heap", "sh", "-c", script).stderr


def test_a_pause_is_told_of():
    script = f"{WISP} ctl pause; {build('leaker.c')}; {WISP} ctl resume"
    wisp("record", "--heap", "sh", "-c", script)
    assert "was paused or stopped" in wisp("heap", "--json").stderr


def test_a_trace_that_was_cut_before_its_first_block_is_no_evidence():
    wisp("record", "--heap", build("leaker.c"))
    wisp("pack", "--until=1us", "-o", "cut.wisp")
    assert "still running" in refusal("heap", "--fail-on-leak", "cut.wisp")


def test_a_static_program_is_no_gap_where_no_probe_was_wanted():
    script = f"{build('leaker.c', '-static')}; {build('leaker.c', '-finstrument-functions')}"
    assert wisp("record", "-q", "sh", "-c", script).stderr == ""
    wisp("diff", "trace.wisp", "trace.wisp", "--fail-above=0%")


def test_a_launcher_may_name_another_trace():
    leaker = build("leaker.c", "-finstrument-functions")
    wisp("record", "--heap", "env", "WISP_OUT=other.wisp", leaker)
    assert counts("other.wisp")["leak"] == 1000
    assert "another WISP_OUT" in excuse()


def test_a_ring_that_has_turned_is_no_evidence():
    wisp("record", "--heap", "--ring=256K", build("sandboxed.c"), "work")
    assert "no longer holds" in excuse()
    assert "no longer holds" in refusal("diff", "trace.wisp", "trace.wisp", "--fail-above=0%")


def test_a_limit_that_was_reached_is_no_evidence():
    wisp("record", "--heap", "--limit=256K", build("sandboxed.c"), "work")
    assert "were lost" in excuse()


def test_a_killed_program_might_have_freed_its_blocks():
    wisp("record", "--heap", "sh", "-c", "kill -9 $$", status=137)
    assert "was killed" in excuse()


@pytest.mark.parametrize("mode, words", [("--heap", "stacks are cut"), ("--sample", "samples")])
def test_a_trace_says_that_wisp_record_was_killed(mode, words):
    with started(WISP, "record", mode, build("leaker.c"), "go") as tool:
        assert tool.stdout.readline() == "waiting\n"
        if mode == "--heap":
            assert "still being recorded" in excuse()
        tool.send_signal(signal.SIGKILL)
        tool.wait()
        Path("go").touch()
        tool.stdout.read()
    wait_until(lambda: "still running" not in wisp("info").stdout)
    assert words in wisp("report").stderr
    if mode == "--heap":
        assert words in excuse()
    else:
        assert words in refusal("diff", "trace.wisp", "trace.wisp", "--samples", "--fail-above=0")
