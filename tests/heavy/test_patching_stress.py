"""A busy threaded server is attached to and left again and again, at times by a kill of Wisp."""

import random
import socket
import struct
import threading
import time
from contextlib import contextmanager

import pytest
from harness import WISP, rounds, wisp
from patched import only_x86, random_server, serving, state_of
from running import started, tell

pytestmark = only_x86


def ask(questions):
    with socket.socket(socket.AF_UNIX) as line:
        line.settimeout(60)
        line.connect("socket")
        return [line.send(struct.pack("I", number)) and line.recv(4) for number in questions]


@contextmanager
def clients():
    """Each asks on a new connection, and so of a new thread, until the block ends."""
    expected, done, results = ask(range(20)), threading.Event(), []

    def keep_asking():
        while not done.wait(0.002):
            results.append(False)
            results[-1] = ask(range(20)) == expected

    client = threading.Thread(target=keep_asking)
    client.start()
    try:
        yield
    finally:
        done.set()
        client.join()
    assert len(results) > 10 and all(results)


@pytest.mark.parametrize("compiler, flags", [("cc", "-O2"), ("clang", "-Os")])
def test_attaching_again_and_again(compiler, flags):
    chance = random.Random(compiler)
    with serving(random_server(flags, compiler=compiler)) as server:
        tell(server, "busy")
        with clients():
            before, took = state_of(server.pid)[0], 0.1
            for turn in range(rounds(60, 500)):
                budget = chance.choice(["--budget=none", "--budget=10%"])
                command = "record", "--calls", "-p", server.pid, "--for=5ms", "--ring=4M", budget
                if turn % 3 == 1:
                    with started(WISP, *command):
                        time.sleep(chance.uniform(0, took))
                    continue
                began = time.monotonic()
                assert "keeps some patches" not in wisp(*command).stderr
                took = time.monotonic() - began
                assert state_of(server.pid)[0] == before
