"""Spans in a signal handler that interrupts the recorder."""

import os

import pytest
from harness import events, ring_json, rounds, trace, wisp_json


@pytest.fixture(autouse=True)
def remove_trace(clean_place):
    yield
    os.remove("trace.wisp")


def record(scenario, clock):
    """The program's own counts, and the rows of its report."""
    result = trace("signals", scenario, env={"WISP_CLOCK": clock})
    report = wisp_json("report")
    assert (result.stderr, report["lost"], report["damaged"]) == ("", 0, False)
    assert len(wisp_json("info")["threads"]) == 1
    assert not any(row["open"] for row in report["spans"])
    return [int(word) for word in result.stdout.split()], report


def depths(name):
    return {event["depth"] for event in events("--name", name)}


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
@pytest.mark.parametrize("scenario", ["steady", "own_stack", "bursts"])
def test_counts_are_exact_and_handlers_nest(scenario, clock):
    (rounds, handled, inside), report = record(scenario, clock)
    rows = {row["name"]: row for row in report["spans"]}
    expected = {"outer": rounds, "inner": rounds, "handler": handled, "inside %ld %s": inside}
    assert {name: row["count"] for name, row in rows.items()} == expected
    assert report["problems"] == []
    assert depths("handler") <= {0, 1, 2}
    # A handler's children are exactly the spans that it recorded.
    children = rows["handler"]["total_ns"] - rows["handler"]["self_ns"]
    assert 0 <= children - rows["inside %ld %s"]["total_ns"] <= rows["handler"]["overhead_ns"]


def test_an_event_that_a_handler_kept_from_the_file_is_not_counted_as_lost():
    if not trace("signals", "amid_publishing", status=None).returncode:
        pytest.skip("needs the processor's own clock")
    info = wisp_json("info")
    assert (info["events"], info["lost"]) == (40001, 0)


@pytest.mark.parametrize("clock", ["auto", "monotonic"])
def test_recording_goes_on_after_siglongjmp_from_a_handler(clock):
    (rounds, jumps, _), report = record("jumps", clock)
    counts = {row["name"]: row["count"] for row in report["spans"]}
    assert counts["attempt"] == counts["handler"] == counts["after %ld"] == jumps
    assert rounds <= counts["inner"] <= counts["outer"] <= rounds + jumps
    assert depths("attempt") == depths("after*") == {0}
    assert "stray_end" not in [problem["kind"] for problem in report["problems"]]


@pytest.mark.parametrize("ring", ["64K", "1M"])
@pytest.mark.parametrize("scenario", ["steady", "own_stack", "bursts"])
def test_a_ring_accounts_for_every_event(scenario, ring):
    result = trace("signals", scenario, env={"WISP_RING": ring})
    info = ring_json("info")
    assert (result.stderr, ring_json("report")["problems"]) == ("", [])
    loops, handled, inside = map(int, result.stdout.split())
    assert info["events"] + info["lost"] == 4 * loops + 2 * handled + 2 * inside


@pytest.mark.parametrize("ring", ["64K", "1M"])
def test_a_ring_goes_on_after_siglongjmp_from_a_handler(ring):
    jumps = rounds(3000, 50000)
    result = trace("signals", "jumps", env={"WISP_RING": ring, "JUMPS": str(jumps)})
    after = ring_json("events", "--name", "after*")["events"]
    assert (result.stderr, after[-1]["name"]) == ("", f"after {jumps}")
    assert {event["depth"] for event in after} == {0}
    assert ring_json("info")["events"] > 1000
