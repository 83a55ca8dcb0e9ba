"""Under `wisp record`, a signal reaches the program as often as it does alone."""

import ctypes
import os
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path
from signal import SIGALRM, SIGCONT, SIGKILL, SIGRTMIN, SIGSTOP, SIGTERM, SIGTSTP, SIGUSR1

import pytest
import sampled
from harness import rounds, run, wisp_json
from listening import (
    LISTENER,
    RECORD,
    Conversation,
    both_ways,
    kill_family,
    processes,
    reset_signals,
    state_of,
)
from running import wait_until

UNHEARD = {SIGKILL, SIGSTOP, signal.SIGTTIN, signal.SIGTTOU, signal.SIGRTMAX}
EVERY = sorted(signal.valid_signals() - UNHEARD)
# It stays in the group as its leader, and outlasts the signals.
SCRIPT = ["sh", "-c", 'trap : TERM USR1; exec 3<&0; "$@" <&3 & while ! wait; do :; done', "sh"]


@contextmanager
def listening(*command, prepare=reset_signals):
    """Gives the first process, which leads a session, and the conversation with the listener."""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, start_new_session=True, preexec_fn=prepare, **pipes) as first:
        try:
            talk = Conversation(first.stdout.fileno(), first.stdin.fileno())
            talk.tell("ready")
            yield first, talk
        finally:
            kill_family(first.pid)


def children_of(parent):
    return [pid for pid, status in processes().items() if status[1] == parent]


def witness_of(tool, talk):
    (witness,) = set(children_of(tool.pid)) - {talk.pid()}
    return witness


@both_ways
@pytest.mark.parametrize("way", ["group", "process", "program", "itself"])
def test_each_signal_arrives_once(tool, way):
    with listening(*tool, LISTENER) as (first, talk):
        pid = {"group": -first.pid, "process": first.pid, "program": talk.pid()}.get(way)
        for number in EVERY:
            os.kill(pid, number) if pid else talk.send(f"killpg {number}\n")
            assert talk.heard(first.pid, number) == [number]
        talk.send("exit\n")
        assert first.wait(60) == 7


@both_ways
def test_signals_to_the_group_and_to_the_process_do_not_hide_each_other(tool):
    with listening(*tool, LISTENER) as (first, talk):
        for turn in range(rounds(30, 1000)):
            os.kill(-first.pid if turn % 3 else first.pid, SIGTERM)
            assert talk.heard(first.pid, SIGTERM) == [SIGTERM]


def test_a_burst_to_the_group_is_not_repeated():
    with listening(*RECORD, LISTENER) as (first, talk):
        for _ in range(200):
            os.killpg(first.pid, SIGUSR1)
        talk.tell("all have come")
        assert talk.heard(first.pid) == []
        first.send_signal(SIGUSR1)
        assert talk.heard(first.pid) == [SIGUSR1]


@both_ways
def test_real_time_signals_keep_their_count_and_value(tool):
    with listening(*tool, LISTENER) as (first, talk):
        for turn in range(600):
            os.kill(-first.pid if turn % 3 else first.pid, SIGRTMIN)
        assert talk.heard(first.pid) == [SIGRTMIN] * 600
        for value in 200, 300:
            assert ctypes.CDLL(None).sigqueue(first.pid, SIGRTMIN, ctypes.c_void_p(value)) == 0
        assert talk.heard(first.pid) == [SIGRTMIN + 200, SIGRTMIN + 300]


@both_ways
def test_children_get_what_the_group_gets_and_no_more(tool):
    with listening(*tool, LISTENER, "child") as (first, talk):
        first.send_signal(SIGUSR1)
        assert talk.heard(first.pid) == [SIGUSR1]
        os.killpg(first.pid, SIGTERM)
        heard = talk.heard(first.pid, 100 + SIGTERM)
        assert sorted(heard) == [SIGTERM, 100 + SIGTERM]


@both_ways
@pytest.mark.parametrize("move", ["group", "session"])
def test_the_leader_of_a_job_cannot_leave_it(tool, move):
    with listening(*tool, LISTENER, move, "child") as (first, talk):
        os.killpg(first.pid, SIGTERM)
        assert sorted(talk.heard(first.pid, 100 + SIGTERM)) == [SIGTERM, 100 + SIGTERM]
        first.send_signal(SIGUSR1)
        assert talk.heard(first.pid) == [SIGUSR1]


@both_ways
@pytest.mark.parametrize("move", ["stay", "group", "session"])
def test_a_program_in_a_script_may_leave_the_group(tool, move):
    with listening(*SCRIPT, *tool, LISTENER, move) as (script, talk):
        (started,) = children_of(script.pid)
        os.killpg(script.pid, SIGTERM)
        assert talk.heard(started) == [SIGTERM] * (move == "stay")
        wait_until(lambda: (os.getpgid(started) == script.pid) == (move == "stay"))
        os.killpg(script.pid, SIGUSR1)
        os.kill(started, SIGTERM)
        assert sorted(talk.heard(started)) == [SIGUSR1] * (move == "stay") + [SIGTERM]


@both_ways
@pytest.mark.parametrize(
    "number, move, count", [(SIGRTMIN, "stay", 2), (SIGRTMIN, "group", 1), (SIGTERM, "session", 1)]
)
def test_timeout_signals_the_process_and_the_group(tool, number, move, count):
    with listening("timeout", f"-s{number:d}", "1h", *tool, LISTENER, move) as (timeout, talk):
        (started,) = children_of(timeout.pid)
        timeout.send_signal(SIGALRM)
        text = talk.until(f"{SIGCONT:03}\n")
        assert text.count(f"{number:03}\n") + talk.heard(started).count(number) == count


@both_ways
def test_twins_that_come_together_are_merged(tool):
    with listening(*tool, LISTENER) as (first, talk):
        pid = talk.pid()
        os.killpg(first.pid, SIGSTOP)
        wait_until(lambda: state_of(first.pid) == state_of(pid) == "T")
        first.send_signal(SIGTERM)
        os.killpg(first.pid, SIGTERM)
        os.killpg(first.pid, SIGCONT)
        assert talk.heard(first.pid) == [SIGTERM, SIGCONT]


@both_ways
def test_a_stopped_group_is_continued_through_one_process(tool):
    with listening(*tool, LISTENER) as (first, talk):
        os.killpg(first.pid, SIGSTOP)
        wait_until(lambda: {*map(state_of, [first.pid, *children_of(first.pid)])} == {"T"})
        for _ in range(2):
            first.send_signal(SIGCONT)
            assert talk.heard(first.pid, SIGCONT) == [SIGCONT]


@both_ways
@pytest.mark.parametrize("move", ["stay", "group"])
def test_a_job_that_no_shell_could_continue_does_not_stop(tool, move):
    with listening(*tool, LISTENER, move, f"default {SIGTSTP:d}") as (first, talk):
        os.killpg(first.pid, SIGTSTP)
        talk.heard(first.pid)
        talk.send("exit\n")
        assert first.wait(60) == 7


@pytest.mark.parametrize("options", [[], ["--sample"], ["--ring", "1M", "--trigger", "a>1s"]])
def test_ignored_and_blocked_signals_stay_so(options):
    def prepare():
        for number in signal.SIGHUP, signal.SIGCHLD, SIGTSTP, SIGRTMIN:
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_SETMASK, [SIGTERM, signal.SIGCHLD, SIGRTMIN + 1])

    def masks(*tool):
        """Without the two signals that glibc keeps for itself, and sets as it needs them."""
        found = run(*tool, "grep", "^Sig[BI]", "/proc/self/status", preexec_fn=prepare).stdout
        return [int(word, 16) & ~(3 << 31) for word in found.split()[1::2]]

    assert masks(*RECORD, *options) == masks()


@both_ways
def test_a_program_may_catch_what_its_parent_ignored(tool):
    with listening("nohup", *tool, LISTENER) as (first, talk):
        first.send_signal(signal.SIGHUP)
        assert talk.heard(first.pid) == [signal.SIGHUP]


@pytest.mark.parametrize("number", [SIGALRM, signal.SIGSEGV, SIGRTMIN])
def test_any_signal_that_kills_the_program_leaves_a_finished_trace(number):
    with listening("prlimit", "--core=0", *RECORD, LISTENER, f"default {number:d}") as (tool, _):
        os.killpg(tool.pid, number)
        assert tool.wait(60) == 128 + number
    assert wisp_json("info")["processes"][0]["ending"] == f"killed by signal {number:d}"


def test_only_a_signal_to_end_cuts_the_wait_for_a_daemon():
    script = f'exec 3<&0; "{LISTENER}" <&3 &'
    with listening("nohup", *RECORD, "sh", "-c", script) as (tool, talk):
        daemon = talk.pid()
        wait_until(lambda: children_of(tool.pid) == [daemon])
        for harmless in signal.SIGHUP, SIGUSR1, SIGRTMIN:
            tool.send_signal(harmless)
        with pytest.raises(subprocess.TimeoutExpired):
            tool.wait(1.5)
        tool.send_signal(SIGALRM)
        assert tool.wait(60) == 0 and talk.tell("alive") == ""


def test_the_program_inherits_no_child_and_no_descriptor():
    run(*RECORD, LISTENER, "childless", input="")
    listing = ["--no-preload", "ls", "/proc/self/fd"]
    assert run(*RECORD[:2], *listing).stdout == run(*listing[1:]).stdout


@pytest.mark.parametrize("ending", ["exit", "kill", "stop and kill"])
def test_the_witness_ends_with_the_tool(ending):
    # The script keeps the group from being orphaned, which would wake the witness.
    with listening("bash", "-c", 'set -m; "$@" & exec sleep 1h', "sh", *RECORD, LISTENER) as both:
        script, talk = both
        (tool,) = children_of(script.pid)
        (witness,) = set(children_of(tool)) - {talk.pid()}
        if "stop" in ending:
            os.kill(witness, SIGSTOP)
            wait_until(lambda: state_of(witness) == "T")
        talk.send("exit\n") if ending == "exit" else os.kill(tool, SIGKILL)
        wait_until(lambda: state_of(tool) == state_of(witness) == "Z")


def test_signals_are_passed_on_without_the_witness():
    with listening(*RECORD, LISTENER) as (tool, talk):
        os.kill(witness_of(tool, talk), SIGKILL)
        tool.send_signal(SIGTERM)
        assert talk.heard(tool.pid) == [SIGTERM]


@pytest.mark.parametrize("pattern", [["wisp"], ["-f", "wisp record"], ["-f", "listener"]])
def test_a_signal_by_name_finds_the_witness_only_with_the_program(pattern):
    with listening(*RECORD, LISTENER) as (tool, talk):
        found = run("pgrep", "--session", tool.pid, *pattern).stdout.split()
        assert str(tool.pid) in found
        assert (str(witness_of(tool, talk)) in found) == (str(talk.pid()) in found)


def test_the_witness_is_not_sampled():
    sampled.need_perf_events()
    with listening(*RECORD, "--sample", LISTENER) as (tool, talk):
        pid = talk.pid()
        os.killpg(tool.pid, SIGTERM)
        talk.heard(tool.pid)
        talk.send("exit\n")
        assert tool.wait(60) == 7
    assert {task.pid for task in sampled.Recording(Path("trace.wisp")).tasks.values()} == {pid}
