"""Runs programs/listener.c, alone or recorded, and hears which signals it gets."""

import os
import select
import signal
from contextlib import suppress
from pathlib import Path

import pytest
from harness import WISP, program

LISTENER = str(program("listener"))
# With a probe, the tool does not say that it recorded nothing.
RECORD = [str(WISP), "record", "--quiet", "--locks"]

# Each test runs without Wisp too, which shows that it expects the right thing.
both_ways = pytest.mark.parametrize("tool", [[], RECORD], ids=["alone", "recorded"])


def reset_signals():
    """Whoever runs the tests may ignore or block some."""
    for number in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP}:
        signal.signal(number, signal.SIG_DFL)
    signal.pthread_sigmask(signal.SIG_SETMASK, [])


def status_of(pid):
    """Its state, parent, group and session. One that is gone counts as a zombie."""
    with suppress(OSError):
        state, *numbers = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[:4]
        return (state, *map(int, numbers))
    return "Z", 0, 0, 0


def state_of(pid):
    return status_of(pid)[0]


def processes():
    return {int(name): status_of(name) for name in os.listdir("/proc") if name.isdigit()}


def kill_family(leader):
    """Kills a session, and its descendants that have left it."""
    known = processes()
    family = [pid for pid, status in known.items() if status[3] == leader]
    for pid in family:
        family += [each for each in known if known[each][1] == pid and each not in family]
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


class Conversation:
    def __init__(self, reading, writing):
        self.reading, self.writing, self.text = reading, writing, ""

    def send(self, text):
        os.write(self.writing, text.encode())

    def until(self, ending):
        """What is printed before these words."""
        while ending not in self.text:
            assert select.select([self.reading], [], [], 30)[0], (ending, self.text)
            more = os.read(self.reading, 4096)
            assert more, (ending, self.text)
            self.text += more.decode().replace("\r", "")
        before, _, self.text = self.text.partition(ending)
        return before

    def tell(self, order):
        self.send(order + "\n")
        return self.until(order + "\n")

    def pid(self):
        return int(self.tell("pid").split()[-1])

    def heard(self, through, first=None):
        """The signals so far, once `first` has come. No signal overtakes the one that ends them."""
        text = self.until(f"{first:03}\n") + f"{first:03}\n" if first else ""
        os.kill(through, signal.SIGRTMAX)
        text += self.until(f"{signal.SIGRTMAX:03}\n")
        return [int(word) for word in text.split("\n") if word.isdigit()]
