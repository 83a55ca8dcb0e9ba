"""Files whose clocks differ in a known way are put on one clock by their messages."""

import random
from pathlib import Path

import pytest
import spec_reader as spec
from harness import wisp, wisp_json

SHARED, SEND, RECEIVE, LEAST_NS = 4096, 25, 26, 20_000


def save(name, events, offset=0, drift=0, step=0):
    """Events have true times. The clock is off by so much, and jumps by `step` after a second."""
    written, last = [spec.write_event(spec.DEPTH, 0, 0, 0, 0)], 0
    for time, kind, key in sorted(events):
        tick = round(time * (1 + drift)) + step * (time > 10**9)
        written.append(spec.write_event(spec.BEGIN, tick - last, 1))
        written += [spec.write_event(kind, 0, 2, key), spec.write_event(spec.END)]
        last = tick
    names = [
        spec.write_event(spec.PROCESS, 0, 0, 7, 1, "app\0"),
        spec.write_event(spec.SITE, 0, 1, 0, 1, "call", "a.c", ""),
        spec.write_event(spec.SITE, 0, 2, SHARED, 2, "message", "a.c", ""),
    ]
    thread = spec.write_chunk(spec.THREAD, b"".join(written), stream=1, counted=3 * len(events))
    blocks = spec.write_chunk(spec.NAMES, b"".join(names)), thread
    identity = dict(host=name, number=ord(name[0]))
    Path(name).write_bytes(spec.write_file(blocks, wall=10**18 + offset, **identity))


def exchange(routes, hosts):
    dice, events = random.Random(1), [[] for _ in range(hosts)]
    for time in range(10**6, 2 * 10**9, 10**6):
        source, target = dice.choice(routes)
        arrival = time + LEAST_NS + int(dice.expovariate(1 / 30_000))
        events[source].append((time, SEND, 10 * source + target))
        events[target].append((arrival, RECEIVE, 10 * source + target))
    return events


def delays(*files):
    query = "select min(to_ns - from_ns) as least, count(from_ns) as count from flows"
    (row,) = wisp_json("sql", query, *files)["rows"]
    return row["least"], row["count"]


@pytest.mark.parametrize("offset, ppm", [(0, 0), (5 * 10**6, 0), (-3 * 10**9, 80), (10**12, -900)])
def test_offset_and_drift_along_a_chain_of_hosts(offset, ppm):
    first, second, third = exchange([(0, 1), (1, 0), (1, 2), (2, 1)], 3)
    save("a.wisp", first)
    save("b.wisp", second, offset, ppm / 1e6)
    save("c.wisp", third, -offset // 2, 30e-6)
    files = "a.wisp", "b.wisp", "c.wisp"
    least, count = delays(*files)
    assert count == 1999 and 0 <= least <= 2 * LEAST_NS
    info = wisp_json("info", *files)
    fits = info["clocks"]
    assert fits[1]["drift_ppm"] == pytest.approx(-ppm, abs=25)
    assert LEAST_NS <= fits[1]["error_ns"] < fits[2]["error_ns"] < 12 * LEAST_NS

    # The stated error holds: no event is further than that from its true time.
    found = [e["time_ns"] for e in wisp_json("events", *files)["events"] if e["kind"] == "send"]
    true = sorted(time for time, kind, _ in first + second + third if kind == SEND)
    errors = [a - b for a, b in zip(found, true)]
    assert max(errors) - min(errors) <= 2 * info["clock_error_ns"]
    assert "agree to within" in wisp("path", *files).stdout


def test_messages_one_way_are_put_in_order_with_no_claim():
    first, second = exchange([(0, 1)], 2)
    save("a.wisp", first)
    save("b.wisp", second, -(10**8))
    assert delays("a.wisp", "b.wisp")[0] >= 0
    assert wisp_json("info", "a.wisp", "b.wisp")["clock_error_ns"] is None


def test_a_clock_that_was_set_is_told():
    first, second = exchange([(0, 1), (1, 0)], 2)
    save("a.wisp", first)
    save("b.wisp", second, step=10**8)
    assert "No steady clocks fit" in wisp("path", "a.wisp", "b.wisp", "--json").stderr
