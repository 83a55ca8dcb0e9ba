"""An event whose call returned is in the file, however the program ends."""

import random
import signal
from pathlib import Path

import pytest
from harness import rounds, spans, trace
from victims import check_survivors, progress


@pytest.mark.parametrize(
    "ending, status",
    [("exit", 0), ("_exit", 0), ("abort", -signal.SIGABRT), ("kill", -signal.SIGKILL)],
)
@pytest.mark.parametrize("count", [1, 100000])
def test_sudden_endings(ending, status, count):
    trace("script", "scope=io", f"spans={count}", ending, status=status)
    rows = {name: (row["count"], row["open"]) for name, row in spans().items()}
    assert rows == {"io": (1, 1), "span": (count, 0)}


def end_suddenly(seed, ring, ending, signals, status):
    due = int(10 ** random.Random(seed).uniform(1, 6.3 if ring == "16M" else 5.7))
    result = trace("victim", due, ending, signals, env={"WISP_RING": ring}, status=status)
    assert result.stderr == ""
    check_survivors("trace.wisp", ring, progress(), progress())
    Path("trace.wisp").unlink()


@pytest.mark.parametrize("ring", ["", "64K", "1M", "16M"])
@pytest.mark.parametrize("signals", ["quiet", "signals"])
@pytest.mark.parametrize("seed", range(rounds(6, 125)))
def test_a_kill_at_a_random_moment(seed, signals, ring):
    end_suddenly(seed, ring, "kill", signals, -signal.SIGKILL)


@pytest.mark.parametrize("ring", ["", "64K"])
@pytest.mark.parametrize("signals", ["quiet", "signals"])
@pytest.mark.parametrize(
    "ending, status",
    [("exit", 0), ("_exit", 0), ("abort", -signal.SIGABRT), ("segv", -signal.SIGSEGV)],
)
@pytest.mark.parametrize("seed", range(rounds(2, 20)))
def test_other_endings_while_threads_record(seed, ending, status, signals, ring):
    end_suddenly(seed, ring, ending, signals, status)
