"""A kill may come between any two instructions, so each state of the file must read well.

Random kills seldom meet a window of one instruction. programs/stepped.c stops in them all."""

import os
import sys
from subprocess import PIPE, Popen

import pytest
from harness import program, ring_json, rounds

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's ptrace")


# The spans wrap the ring. In a file they fill the small slot, and at length the large one too.
@pytest.mark.parametrize("ring, spans, note", [("", rounds(4, 102), 2000), ("64K", 120, 600)])
@pytest.mark.parametrize("alarm_every", rounds([19997], [0, 9973, 12007, 19997]))
def test_no_state_is_damaged_or_has_fewer_events(ring, spans, note, alarm_every):
    command = [program("stepped"), str(spans), str(note), str(alarm_every)]
    counts = []
    with Popen(command, env={**os.environ, "WISP_RING": ring}, stdin=PIPE, stdout=PIPE) as stepper:
        for _ in stepper.stdout:
            info = ring_json("info", "killed.wisp")
            assert ring or not info["lost"]
            counts.append(info["events"] + info["lost"])
            os.write(stepper.stdin.fileno(), b"\n")
    assert stepper.returncode == 0 and bool(info["lost"]) == bool(ring)
    assert counts == sorted(counts) and counts[-1] > 3 * spans
    assert len(set(counts)) > 3 * spans
