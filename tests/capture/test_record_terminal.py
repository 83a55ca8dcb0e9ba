"""On a terminal, and under a shell's job control, a recorded program behaves as it does alone."""

import fcntl
import os
import pty
import shlex
import signal
import struct
import termios
from contextlib import contextmanager
from pathlib import Path
from signal import SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGSTOP, SIGTSTP, SIGWINCH

import pytest
from listening import (
    LISTENER,
    Conversation,
    both_ways,
    kill_family,
    reset_signals,
    state_of,
    status_of,
)
from running import wait_until

PROMPT = "prompt>"
STOPPABLE = f"default {SIGTSTP:d}"
both_places = pytest.mark.parametrize("move", ["stay", "group"])


@contextmanager
def on_a_terminal(*command):
    pid, terminal = pty.fork()
    if not pid:
        try:
            reset_signals()
            modes = termios.tcgetattr(0)
            modes[3] = modes[3] & ~termios.ECHO | termios.NOFLSH
            termios.tcsetattr(0, termios.TCSANOW, modes)
            os.execvpe(command[0], command, {**os.environ, "PS1": PROMPT, "HISTFILE": ""})
        finally:
            os._exit(127)
    try:
        yield pid, Conversation(terminal, terminal)
    finally:
        kill_family(pid)
        os.waitpid(pid, 0)
        os.close(terminal)


@contextmanager
def shell():
    with on_a_terminal("bash", "--norc", "--noediting", "-i") as (_, talk):
        talk.until(PROMPT)
        yield talk


def start_job(talk, tool, *orders, rest=""):
    """Gives the process that the shell started, and the listener's."""
    talk.send(shlex.join([*tool, LISTENER, *orders, "ready"]) + rest + "\n")
    talk.until("ready\n")
    pid = talk.pid()
    return status_of(pid)[1] if tool else pid, pid


def finish_job(talk):
    talk.send("exit\n")
    talk.until(PROMPT)
    talk.send("echo status $?\n")
    talk.until("status 7\n")


@both_ways
@both_places
def test_keys_and_resizing_arrive_once(tool, move):
    with shell() as talk:
        job, _ = start_job(talk, tool, move)
        talk.heard(job)
        for key, number in [("\x03", SIGINT), ("\x1c", SIGQUIT), ("\x1a", SIGTSTP)] * 3:
            talk.send(key)
            assert talk.heard(job, number) == [number]
        fcntl.ioctl(talk.writing, termios.TIOCSWINSZ, struct.pack("4H", 30, 90, 0, 0))
        assert talk.heard(job, SIGWINCH) == [SIGWINCH]
        finish_job(talk)


@both_ways
@both_places
@pytest.mark.parametrize("stop", ["\x1a", f"raise {SIGTSTP:d}\n", f"raise {SIGSTOP:d}\n"])
def test_a_job_stops_and_comes_back(tool, move, stop):
    with shell() as talk:
        job, pid = start_job(talk, tool, move, STOPPABLE)
        talk.heard(job)
        for _ in range(2):
            talk.send(stop)
            assert "Stopped" in talk.until(PROMPT) and state_of(pid) == "T"
            talk.send("fg\n")
            assert talk.heard(job, SIGCONT) == [SIGCONT]
            talk.tell("reading")
        finish_job(talk)


@both_ways
@both_places
def test_a_job_in_the_background_stops_to_read(tool, move):
    with shell() as talk:
        talk.send(shlex.join([*tool, LISTENER, move]) + " & wait $!; echo waited $?\n")
        talk.until(f"waited {128 + signal.SIGTTIN}\n")
        talk.send("fg\n")
        talk.until(f"{SIGCONT:03}\n")
        talk.tell("reading")
        finish_job(talk)


@both_ways
@pytest.mark.parametrize("number", [SIGCONT, signal.SIGKILL])
def test_a_stopped_job_goes_on_with_its_program(tool, number):
    with shell() as talk:
        talk.send(shlex.join([*tool, "sh", "-c", "echo $$ sleeps; exec sleep 1h"]) + "\n")
        pid = int(talk.until(" sleeps\n").split()[-1])
        job = status_of(pid)[1] if tool else pid
        os.kill(pid, SIGSTOP)
        assert "Stopped" in talk.until(PROMPT)
        os.kill(pid, number)
        wait_until(lambda: state_of(job) == ("S" if number == SIGCONT else "Z"))


@both_ways
@both_places
def test_the_head_of_a_pipeline_reads_the_terminal(tool, move):
    with shell() as talk:
        start_job(talk, tool, move, rest=" | cat")
        talk.tell("reading")


@both_ways
def test_the_child_of_timeout_reads_the_terminal_and_gets_ctrl_c(tool):
    with shell() as talk:
        start_job(talk, [*tool, "timeout", "1h"], f"default {SIGINT:d}")
        talk.send("\x03")
        talk.until(PROMPT)
        talk.send("echo status $?\n")
        talk.until(f"status {128 + SIGINT}\n")


@both_ways
def test_a_recorded_shell_has_jobs_of_its_own(tool):
    with shell() as talk:
        talk.send(shlex.join([*tool, "bash", "--norc", "--noediting", "-i"]) + "\n")
        talk.until(PROMPT)
        job, _ = start_job(talk, [], STOPPABLE)
        talk.send("\x1a")
        assert "Stopped" in talk.until(PROMPT)
        talk.send("fg\n")
        assert talk.heard(job, SIGCONT) == [SIGCONT]
        finish_job(talk)


@both_ways
def test_a_hang_up_arrives_once(tool):
    os.mkfifo("orders")
    os.mkfifo("heard")
    with on_a_terminal("sh", "-c", 'exec "$@" <orders >heard', "sh", *tool, LISTENER) as both:
        leader, terminal = both
        with Path("orders").open("wb") as orders, Path("heard").open("rb") as heard:
            talk = Conversation(heard.fileno(), orders.fileno())
            talk.tell("ready")
            # This closes the terminal, and leaves something to close later.
            os.dup2(heard.fileno(), terminal.reading)
            assert talk.heard(leader, SIGCONT) == [SIGHUP, SIGCONT]
