"""Programs that go on running while a test looks at them."""

import os
import subprocess
import time
from contextlib import contextmanager
from subprocess import PIPE

from harness import program


@contextmanager
def started(*command, env=None):
    words, env = [str(word) for word in command], {**os.environ, **(env or {})}
    with subprocess.Popen(words, env=env, stdin=PIPE, stdout=PIPE, stderr=PIPE, text=True) as child:
        try:
            yield child
        finally:
            child.kill()


def obedient(**settings):
    return started(program("obedient"), env={"WISP_OUT": "trace.wisp", **settings})


def tell(child, *orders):
    """Returns once they have been carried out."""
    for order in orders:
        print(order, file=child.stdin, flush=True)
        assert child.stdout.readline() == "\n"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
