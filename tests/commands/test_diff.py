"""wisp diff, on traces whose times are exact."""

import json
import math
import random
import statistics
from pathlib import Path

import pytest
import spec_reader as spec
from harness import csv_rows, on_terminal, pick, program, spans, wisp, wisp_json
from probed import Trace
from scripted import in_turn, play, random_script, word

MS = 1_000_000


def record(path, **durations):
    lines, now = [], 0
    for name, each in durations.items():
        lines += in_turn(name, each, now)
        now += sum(each)
    play(lines, path)


def failures(*arguments, above="10%"):
    result = wisp("diff", *arguments, "--fail-above", above, "--json", status=None)
    answer = json.loads(result.stdout)
    assert result.returncode == (not answer["passed"]) == bool(answer["regressions"])
    return pick(answer["regressions"], "name", "measure")


def record_sides(old, new):
    for side, runs in ("old", old), ("new", new):
        Path(side).mkdir()
        for number, durations in enumerate(runs):
            record(f"{side}/{number}.wisp", a=durations)


@pytest.mark.parametrize("filters", [(), ("--thread", "t1", "--from", "1ms", "--arg", "n=1")])
def test_each_side_agrees_with_the_report(filters):
    for seed, side in enumerate(("old", "new")):
        play(random_script(seed, 2000)[0], side)
    rows = {row["name"]: row for row in wisp_json("diff", "old", "new", *filters)["spans"]}
    for side in "old", "new":
        expected = spans(side, *filters)
        assert expected
        for name, row in expected.items():
            for key in "count", "total_ns", "self_ns", "p50_ns", "p99_ns":
                assert rows[name][f"{side}_{key}"] == row[key]
    assert failures("old", "old", *filters, above="0") == []


def test_changes_and_names_that_come_and_go():
    record("old", kept=[100] * 2, gone=[50])
    record("new", kept=[50] * 6, fresh=[70])
    rows = wisp_json("diff", "old", "new")["spans"]
    assert pick(rows, "name", "status", "total_change", "count_change", "p50_change") == [
        ("kept", None, 0.5, 2, -0.5),
        ("fresh", "new", None, None, None),
        ("gone", "gone", -1, -1, None),
    ]
    assert csv_rows("diff", "old", "new")[0]["new_total_ns"] == "300"
    lines = on_terminal(80, "diff", "old", "new")
    assert max(map(len, lines)) <= 80 and "+50.0%" in lines[1]


VARIED = [n * MS for n in range(1, 11)]


@pytest.mark.parametrize(
    "old, new, measure",
    [
        ([100 * MS], [150 * MS], "total"),
        ([100 * MS], [109 * MS], None),
        ([150 * MS], [100 * MS], None),
        ([1000] * 50, [1200] * 50, "typical total"),
        ([1000] * 50, [1050] * 50, None),
        ([1000] * 50, [1000] * 60, "typical total"),
        ([1000] * 50, [500] * 100, None),
        ([1000] * 50, [1000] * 49 + [4 * MS], None),
        ([1000] * 49 + [4 * MS], [1200] * 50, "typical total"),
        ([1000] * 100, [1000, 2000] * 50, "typical total"),
        ([1000] * 100, [1000, 1100, 1200, 1400] * 25, None),
        (VARIED, [ns * 12 // 10 for ns in VARIED], "typical total"),
        ([100, 900, 300, 2000, 50, 700], [400, 1500, 80, 2500, 900, 200], None),
    ],
)
def test_one_run_a_side(old, new, measure):
    record("old", a=old)
    record("new", a=new)
    assert failures("old", "new") == ([("a", measure)] if measure else [])


def test_a_pause_in_one_call_does_not_fail_the_span_around_it():
    for path, last in ("old", 1000), ("new", 90_000):
        play(["0 begin job", *in_turn("a", [1000] * 49 + [last]), f"{49_000 + last} end"], path)
    assert failures("old", "new") == []
    text = wisp("diff", "old", "new", "--fail-above", "10").stdout
    assert "noisy" in text and "gate passed" in text and "five are better" in text


def test_the_floor():
    record("old", big=[1000 * MS], small=[MS])
    record("new", big=[1000 * MS], small=[3 * MS])
    assert failures("old", "new") == []
    assert failures("old", "new", "--min-percent", "0") == [("small", "total")]
    assert failures("old", "new", "--min-percent", "0", "--min-time", "5ms") == []
    assert failures("old", "new", "--name", "small", above="150%") == [("small", "total")]


@pytest.mark.parametrize("runs, t", [((5, 5), 2.306), ((3, 4), 2.571), ((2, 1), 12.706)])
def test_noise_across_runs_is_students(runs, t):
    """The values of t are from a printed table, for 2.5% on one side."""
    dice = random.Random(1)
    sides = [[dice.randrange(ns, ns + MS) for _ in range(n)] for n, ns in zip(runs, (MS, 99 * MS))]
    record_sides(*([[ns] for ns in side] for side in sides))
    squares = sum(statistics.pvariance(side) * len(side) for side in sides)
    error = math.sqrt(squares / (sum(runs) - 2) * (1 / runs[0] + 1 / runs[1]))
    answer = json.loads(wisp("diff", "old", "new", "--fail-above=5", "--json", status=1).stdout)
    expected = t * error / statistics.mean(sides[0])
    assert answer["regressions"][0]["noise"] == pytest.approx(expected, rel=1e-3)


def test_runs_that_vary_more_than_they_changed_pass():
    record_sides([[ns] * 9 for ns in (100, 160, 70)], [[ns] * 9 for ns in (190, 90, 130)])
    assert failures("old", "new") == []


def test_several_runs_see_rare_calls_and_may_be_named_in_any_way():
    record_sides([[100] * 20] * 2, [[100] * 19 + [2000]] * 2)
    Path("old/notes.txt").write_text("no trace")
    old, new = ([f"{side}/{n}.wisp" for n in range(2)] for side in ("old", "new"))
    for arguments in (
        ["old", "new"],
        ["--", "old", "new"],
        [*old, "--vs", *new],
        ["--new", *new, "--old", *old],
        ["--old", old[0], f"--new={new[0]}", "--old", old[1], "--new", new[1]],
    ):
        answer = json.loads(wisp("diff", "--json", "--fail-above=9", *arguments, status=1).stdout)
        assert (answer["old_runs"], answer["new_runs"]) == (2, 2)
        assert pick(answer["regressions"], "measure", "old", "new") == [("total", 2000, 3900)]


def test_counts_alone():
    record("old", a=[100] * 10, b=[100])
    record("new", a=[10] * 11, b=[900], c=[1])
    assert failures("old", "new", "--gate", "counts") == [("c", "count")]
    assert failures("old", "new", "--gate=counts", "--min-count=2", above="0") == [("a", "count")]
    assert failures("old", "new", "--gate", "Counts, time") == [("b", "total"), ("c", "count")]
    result = wisp("diff", "old", "new", "--fail-above=10", "--csv", status=1)
    assert "b: total went from 100 to 900" in result.stderr


@pytest.mark.parametrize("flags", [spec.PROBE, 0])
def test_allocations_alone(flags):
    for path, sizes in ("old", [10, 10]), ("new", [10, 50]):
        trace = Trace(method=None)
        trace.span(1, "a", 0, 100)
        for at, size in enumerate(sizes, 1):
            stack = trace.stack("main:1 load:2 libc.so.6/strdup")
            trace.event(1, at, spec.ALLOC, trace.site("malloc", flags), at * 64, size, stack)
        Path(path).write_bytes(trace.to_bytes())
    rows = wisp_json("diff", "old", "new")["allocations"]
    assert pick(rows, "name", "new_allocations", "old_bytes", "new_bytes") == [("load", 2, 20, 60)]
    assert failures("old", "new") == []
    assert failures("old", "new", "--gate", "allocations") == [("load", "bytes")]


def test_samples_compare_by_function():
    for path, hot, cold in ("old", 300, 10), ("new", 450, 14):
        trace = Trace()
        for at, name in enumerate(["hot"] * hot + ["cold"] * cold):
            trace.sample(1, at * 1000, f"{name}:1")
        Path(path).write_bytes(trace.to_bytes())
    assert failures("old", "new") == [("hot", "total")]
    record("spans", a=[1])
    assert "record both alike" in wisp("diff", "old", "spans", status=2).stderr


def test_samples_begin_with_the_function_that_changed_not_its_callers():
    for path, count in ("old", 30), ("new", 10):
        trace = Trace()
        for at in range(count):
            trace.sample(1, at * 1000, "_start main:1 parse:2")
        Path(path).write_bytes(trace.to_bytes())
    assert wisp_json("diff", "old", "new")["spans"][0]["name"] == "parse"


def test_lost_events_stop_the_gate():
    play(list(in_turn("a", [10] * 30_000)), "cut", 65536)
    assert "were lost" in wisp("diff", "cut", "cut", "--fail-above=1", status=2).stderr
    assert "comparison is unsure" in wisp("diff", "cut", "cut", "--json").stderr


@pytest.mark.parametrize("how, status", [("kill", 137), ("3", 3)])
def test_a_run_that_failed_passes_no_gate(how, status):
    wisp("record", "-o", "good", program("tool_plain"), "a")
    wisp("record", "-o", "bad", program("tool_plain"), "a", how, status=status)
    gate = "--gate=counts", "--fail-above=0"
    assert "crashed or failed" in wisp("diff", "good", "bad", *gate, status=2).stderr
    assert "0 old and 1 new runs" in wisp("diff", "good", "bad", "--json").stderr
    assert "1 old and 1 new runs" in wisp("diff", "bad", "bad", *gate, "--json").stderr


def test_names_stay_text_in_markdown():
    shown = {
        b"a|b": r"`a\|b`",
        b"a\\|b": r"`a\x5c\|b`",
        b"`` <img> `": "``` `` <img> ` ```",
        b"@all [x](y)\n#1": r"`@all [x](y)\n#1`",
    }
    record("old", **{word(name): [100] for name in shown})
    record("new", **{word(name): [200] for name in shown})
    text = wisp("diff", "old", "new", "--markdown", "--fail-above=10", status=1).stdout
    assert text.startswith("The gate failed: 4 figures")
    for cell in shown.values():
        assert text.count(f"\n| {cell} | ") == 2


@pytest.mark.parametrize(
    "arguments, message",
    [
        ("a", "name an old run and a new one"),
        ("a a a", "which runs are which"),
        ("a missing", "no such file"),
        ("a .", "folder has no"),
        ("a a --fail-above nan", "percentage"),
        ("a a --gate time", "needs --fail-above"),
        ("a a --fail-above 1 --gate speed", "choose among"),
        ("a a --fail-above 1 --gate allocations", "needs a heap"),
        ("a b --fail-above 1", "no name in common"),
        ("a b --fail-above 1 --gate counts", "no name in common"),
        ("a a --fail-above 1 --name typo", "nothing to judge"),
        ("a a --fail-above 1 --gate counts --thread typo", "nothing to judge"),
        ("a a --markdown --json", "choose one"),
        ("a a --samples", "no samples"),
    ],
)
def test_bad_usage(arguments, message):
    record("a", a=[1])
    record("b", b=[1])
    assert message in wisp("diff", *arguments.split(), status=2).stderr
