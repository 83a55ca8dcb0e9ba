"""`wisp heap` on written traces, whose every figure is known."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest
from harness import csv_rows, on_terminal, pick, rounds, wisp
from heaps import FUNCTIONS, heap, leaks, write_heap
from scripted import play

STORY = [
    (1_000, 0xA0, 100, "load"),
    (2_000, 0xB0, 30, "parse"),
    (3_000, 0xB0),
    (20_000, 0xB0, 500, "parse"),
    (30_000, 0xC0, 7, "draw"),
    (40_000, 0xB0),
    (50_000, 0xD0, 64, "draw"),
]


def test_sites_have_leaks_peak_counts_and_sizes():
    write_heap(STORY)
    answer = heap()
    assert pick([answer], "peak_bytes", "peak_ns", "leaked_bytes") == [(607, 30_000, 171)]
    keys = "allocations", "leaked_blocks", "leaked_bytes", "peak_bytes", "short_lived"
    assert pick(answer["sites"], "function", "line", *keys, "mean_bytes", "largest_bytes") == [
        ("load", 2, 1, 1, 100, 100, 0, 100, 100),
        ("draw", 4, 2, 2, 71, 7, 0, 36, 64),
        ("parse", 3, 2, 0, 0, 500, 1, 265, 500),
    ]
    assert heap("--short", "21us")["short_lived"] == 2
    assert [row["function"] for row in csv_rows("heap", "--sort", "peak", "--top", 1)] == ["parse"]


def test_allocated_between_a_and_b_and_still_live_at_c():
    write_heap(STORY)
    between = "--from", "10us", "--until", "35us"
    assert leaks(*between) == {"draw": (1, 7)}
    assert leaks(*between, "--live-at", "39us") == {"draw": (1, 7), "parse": (1, 500)}
    assert leaks("--live-at", "2.5us") == {"load": (1, 100), "parse": (1, 30)}
    assert "earlier than" in wisp("heap", *between, "--live-at", "1us", status=2).stderr


def test_groupings_and_filters():
    write_heap(STORY, [(60_000, 0xE0, 2**40, "load"), (61_000, 0xF0, 0, "load")])
    assert leaks("--by", "thread", table="threads", key="thread") == {
        "t1": (3, 171),
        "t2": (2, 2**40),
    }
    assert pick(heap("--by", "size")["sizes"], "from_bytes", "to_bytes", "allocations") == [
        (low, high, 1)
        for low, high in [(0, 1), (5, 8), (17, 32), (33, 64), (65, 128), (257, 512)]
        + [(2**39 + 1, 2**40)]
    ]
    stack = heap("--by", "stack")["stacks"][0]["stack"]
    assert stack.splitlines() == ["load at loader.c:2", "main at mainer.c:1"]
    assert leaks("--name", "dr*") == {"draw": (2, 71)}
    assert leaks("--name", "main", "--thread", "t1") == {"load": (1, 100), "draw": (2, 71)}
    assert leaks("--category", "libapp.so") == leaks() != leaks("--category", "other") == {}
    assert "no pool is called 'x'" in wisp("heap", "--pool", "x", status=2).stderr


def test_text_fits_a_terminal():
    write_heap(STORY)
    lines = on_terminal(80, "heap", "--by", "stack")
    assert "Leaked      171 bytes in 3 blocks" in lines and max(map(len, lines)) <= 80
    assert [line.split()[0] for line in lines[-6:]] == "load main draw main parse main".split()


def test_what_does_not_match_is_counted():
    write_heap([(1, 8), (2, 16, 5, "load"), (3, 16, 6, "draw"), (4, 24, None), (5, 32, 1, "parse")])
    assert pick([heap()], "unmatched_frees", "missing_frees", "peak_bytes") == [(1, 1, 7)]
    assert leaks() == {"draw": (1, 6), "parse": (1, 1)}


def test_a_failed_realloc_keeps_its_block():
    write_heap([(1, 16, 5, "load"), (2, 16), (4, 16, None)], [(2, 32, 1, "draw"), (3, 32)])
    assert pick(heap()["sites"], "allocations", "leaked_bytes", "short_lived") == [
        (1, 5, 0),
        (1, 0, 1),
    ]
    assert leaks("--live-at", "3ns") == {"load": (1, 5)}


@pytest.mark.parametrize("order", [1, -1])
def test_a_coarse_clock_does_not_misorder_threads(order):
    one = [(1, 16, 5, "load"), (9, 16), (20, 32, 1, "parse")]
    other = [(9, 16, 6, "draw"), (20, 32)]
    write_heap(*[one, other][::order])
    assert leaks() == {"draw": (1, 6)}
    assert pick([heap()], "unmatched_frees", "missing_frees") == [(0, 0)]


@pytest.mark.parametrize("early_free", [40, 90, 110])
def test_a_free_whose_clock_was_read_early_finds_its_block(early_free):
    giver = [(1, 16, 5, "load"), (50, 16), (60, 16, 5, "load"), (100, 16), (120, 16, 6, "parse")]
    write_heap(giver, [(early_free, 16), (200, 16, 7, "draw")])
    assert leaks() == {"draw": (1, 7)}
    assert pick([heap()], "unmatched_frees", "missing_frees") == [(0, 0)]


def test_a_free_that_was_early_by_many_blocks_finds_its_own():
    pairs = [[(tick, 16, 5, "load"), (tick + 50, 16)] for tick in range(100, 9000, 100)]
    write_heap([*sum(pairs, []), (9000, 16, 6, "parse")], [(120, 16)])
    assert pick([heap()], "unmatched_frees", "leaked_blocks") == [(0, 0)]


def test_a_free_with_no_allocation_does_not_take_the_next_block():
    write_heap([(1, 16), (2, 16, 5, "load"), (3, 32)], [(5000, 32, 6, "draw")])
    assert leaks() == {"load": (1, 5), "draw": (1, 6)} and heap()["unmatched_frees"] == 2


@pytest.mark.parametrize("addresses, skews", [(5, [0, 900, 2000]), (20_000, None)])
@pytest.mark.parametrize("seed", range(rounds(1, 20)))
def test_it_agrees_with_a_model(addresses, skews, seed):
    """Few addresses pass quickly between threads whose times disagree. Many fill the table."""
    dice, threads, live, held = random.Random(seed), [[], [], []], {}, Counter()
    peak, at_peak = 0, None
    for tick in range(10**9, 10**9 + 10 * 30_000, 10):
        address = 16 * dice.randrange(addresses)
        if address in live:
            size, function = live.pop(address)
            held[function] -= size
        else:
            size, function = live[address] = dice.randrange(1, 999), dice.choice(FUNCTIONS)
            held[function] += size
        dice.choice(threads).append((tick, address, *live.get(address, ())))
        if sum(held.values()) > peak:
            peak, at_peak = sum(held.values()), dict(held)
    write_heap(*threads, skews=skews)
    answer = heap()
    assert pick([answer], "peak_bytes", "unmatched_frees", "missing_frees") == [(peak, 0, 0)]
    assert sorted(pick(answer["sites"], "function", "leaked_bytes", "peak_bytes")) == [
        (name, held[name], at_peak.get(name, 0)) for name in sorted(FUNCTIONS)
    ]


def test_files_keep_their_own_heaps():
    write_heap(STORY)
    Path("trace.wisp").rename("first.wisp")
    write_heap(STORY[:2])
    answer = json.loads(wisp("heap", "first.wisp", "trace.wisp", "--json").stdout)
    assert pick(answer["heaps"], "peak_bytes", "leaked_bytes") == [(607, 171), (130, 130)]
    assert sum(row["peak_bytes"] for row in answer["sites"]) == answer["peak_bytes"] == 607


@pytest.mark.parametrize(
    "pattern, left",
    [
        ("oa", ["draw"]),
        ("leak:^draw$", ["load"]),
        ("^raw", ["load", "draw"]),
        ("src/dr*.c", ["load"]),
        ("main", []),
        ("^libapp.so$", []),
        ("/opt/lib/", []),
    ],
)
def test_a_suppression_matches_any_frame(pattern, left):
    write_heap(STORY)
    answer = heap("--suppress", pattern)
    assert [row["function"] for row in answer["sites"] if row["leaked_blocks"]] == left
    assert answer["leaked_bytes"] + answer["suppressed_bytes"] == 171
    wisp("heap", "--suppress", pattern, "--fail-on-leak", status=int(bool(left)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_suppressions_as_people_save_them(encoding, end):
    write_heap(STORY)
    lines = ["# Known", "", "  Leak: load \t", "leak:draw  # For now"]
    Path("known").write_bytes(end.join(lines).encode(encoding))
    assert heap("--suppressions", "known")["suppressed_bytes"] == 171


@pytest.mark.parametrize(
    "content, cause",
    [
        (b"leak:a\nrace:b\n", "known:2: 'race:b'"),
        (b"leak:\n", "known:1"),
        (b"{\n  name\n  Memcheck:Leak\n}\n", "write leak:PATTERN"),
        ("leak:a".encode("utf-16"), "UTF-16"),
        (b"#" * (2**20 + 1), "1 MiB"),
        (None, "No such file"),
    ],
    ids=["kind", "empty", "valgrind", "utf-16", "large", "missing"],
)
def test_bad_suppressions_name_the_cause(content, cause):
    write_heap(STORY)
    if content:
        Path("known").write_bytes(content)
    assert cause in wisp("heap", "--suppressions", "known", status=2).stderr


def test_a_trace_with_no_heap_does_not_pass_for_one_with_no_leaks():
    play("0 begin a;1 end")
    result = wisp("heap", "--fail-on-leak", "--json", status=2)
    assert "wisp record --heap" in result.stderr and not result.stdout
