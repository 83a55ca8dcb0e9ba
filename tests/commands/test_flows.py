"""Reads are tied to writes, receives to sends and waits to wakes, as exported arrows show."""

import pytest
from exported import arrows_in
from graphs import match, random_tasks
from harness import lossy_json, wisp, wisp_json
from scenarios import DIAMOND, TIED, threads
from scripted import play


def arrows(script, *options):
    play(script)
    wisp("export", "-o", "out.json", *options)
    if not options:
        play(script, "own.json")
        assert arrows_in("own.json") == arrows_in("out.json")
    return arrows_in("out.json")


def task(name, start, *uses):
    inside = [f"{start + 1} {use}" for use in uses]
    return ";".join([f"{start} begin {name}", *inside, f"{start + 5} end"])


def test_versions_and_many_readers_inside_one_span():
    tasks = [task("v1", 0, "write x 1"), task("a", 10, "read x 1", "read x 2", "read y 1")]
    tasks += [task("v2", 20, "read x 1", "write x 1", "read x 1"), "29 next x 1", task("b", 30)]
    script = ";".join(["0 begin main", *tasks, "99 end"])
    assert arrows(script) == [("v1", 5, "a", 10), ("v1", 5, "v2", 20), ("v2", 25, "b", 30)]
    assert wisp_json("path")["unmatched_reads"] == 2
    assert arrows(script, "--name", "v1", "--name", "b") == []
    assert arrows(script, "--from", "15ns") == [("v2", 25, "b", 30)]


def test_a_queue_with_a_backlog():
    senders = ";".join(task(f"s{i}", 10 * i, "send q") for i in range(3))
    receivers = [task(f"r{i}", 50 + 10 * i, "receive q") for i in range(4)]
    script = threads(senders, receivers[0], ";".join(receivers[1:]))
    expected = [(f"s{i}", 10 * i + 5, f"r{i}", 50 + 10 * i) for i in range(3)]
    assert arrows(script) == expected
    assert arrows(script, "--thread", "t0", "--thread", "t2") == expected[1:]


def test_a_reader_that_started_earlier():
    script = threads(
        "0 begin W;5 write x;20 end", "1 begin R;7 read x;9 end;10 begin S;12 read x;30 end"
    )
    assert arrows(script) == [("W", 5, "R", 7), ("W", 5, "S", 10)]


def test_a_wait_takes_the_last_wake_while_it_is_open():
    waker = "0 begin W;1 wake w;11 wake w;12 wake w;13 wake w 1;16 wake w;40 end"
    script = threads(waker, "2 await w;5 end;10 await w;15 end", "11 await w;14 end")
    assert arrows(script) == [("W", 12, "w", 14), ("W", 12, "w", 15)]
    assert arrows(script, "--no-waits") == []


def test_equal_times():
    assert arrows(TIED) == [("A", 5, "B", 5), ("A", 5, "w", 5), ("B", 5, "C", 5)]


def test_a_cycle_of_no_length():
    arrows(threads(*(f"0 begin a;0 write {a};0 read {b};0 end" for a, b in ("xy", "yx"))))
    assert wisp_json("path")["edges"] == 2


def test_processes_do_not_share_keys():
    play(task("w", 0, "write x"), "a.wisp")
    play(task("r", 10, "read x"), "b.wisp")
    assert wisp_json("path", "a.wisp", "b.wisp")["edges"] == 0


@pytest.mark.parametrize("seed", range(5))
def test_random_graphs(seed):
    script, _, uses = random_tasks(seed)
    assert arrows(script) == sorted((a.name, t, b.name, u) for (a, t), (b, u) in match(uses)[0])


def test_losses_make_queues_uncertain():
    play(";".join([DIAMOND] + ["70 send q"] * 100_000), "trace.wisp", 65536)
    assert lossy_json("path")["queues_uncertain"] and "wrong send" in wisp("path").stdout
