"""Durations against the system's clock, and custom clocks that step back or wrap."""

import signal

import pytest
from harness import events, program, run, spans, trace, wisp_json


def durations():
    return [event["duration_ns"] for event in events() if event["kind"] == "end"]


def check_brackets(output):
    brackets = [[int(word) for word in line.split()] for line in output.splitlines()]
    assert len(brackets) == len(durations()) > 0
    for (least, most), duration in zip(brackets, durations()):
        assert least * 0.999 <= duration <= most * 1.001


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
@pytest.mark.parametrize("ending, status", [([], 0), (["kill"], -signal.SIGKILL)])
def test_durations_agree_with_the_monotonic_clock(clock, ending, status):
    result = trace("clocks", "sleeps", *ending, env={"WISP_CLOCK": clock}, status=status)
    assert result.stderr == ""
    check_brackets(result.stdout)
    assert wisp_json("info")["clock"] in {"monotonic"} | (
        {"tsc", "cntvct_el0"} if clock == "auto" else set()
    )


@pytest.mark.parametrize("bits", [32, 64])
def test_the_rate_of_a_wrapping_clock_is_measured(bits):
    check_brackets(run(program("clocks"), "measured", bits).stdout)
    assert wisp_json("info")["clock"] == "custom"


@pytest.mark.parametrize("bits", [24, 32, 64])
def test_a_clock_with_a_rate_is_exact_over_many_wraps(bits):
    steps = [0, 1, 2**14, 2**15, 2 ** min(bits, 33) - 1, 7]
    run(program("clocks"), "steps", bits, 10**6, 2**bits - 5, 300, *steps)
    assert durations() == [1000 * step for step in steps * 300 + [sum(steps) * 300]]


@pytest.mark.parametrize("steps", [[100, -30, 50], [-1000, 10], [5, -(2**40), 5]])
def test_a_step_back_takes_no_time_and_harms_no_other_span(steps):
    run(program("clocks"), "steps", 64, 10**9, 500, 2000, *steps)
    forward = [max(step, 0) for step in steps] * 2000
    assert durations() == forward + [sum(forward)]


@pytest.mark.parametrize("bits", [24, 32, 64])
@pytest.mark.parametrize("rate", [0, 10**9])
@pytest.mark.parametrize("steps", [[100, -30, 50], [-1000, 10], [0]])
def test_time_never_runs_back(bits, rate, steps):
    run(program("clocks"), "steps", bits, rate, 500, 500, *steps)
    times = [event["time_ns"] for event in events()]
    assert len(times) == 2 + 1000 * len(steps) and times == sorted(times)
    rows = spans()
    assert (
        0
        <= rows["step"]["total_ns"]
        <= rows["all"]["total_ns"]
        < 60 * 10**9 * (1000 if rate else 1)
    )
