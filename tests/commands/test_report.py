"""`wisp report`, on traces whose times are exact."""

import math
import os
import random
import re
import signal
import subprocess
import time
from collections import defaultdict

import pytest
from harness import (
    ROOT,
    WISP,
    counts,
    csv_rows,
    drain,
    lossy_json,
    on_terminal,
    open_terminal,
    pick,
    report,
    spans,
    wisp,
    wisp_json,
)
from scripted import in_turn, play, random_script


def test_count_total_self_mean_and_max():
    play("0 begin a; 10 begin b; 40 end; 50 begin b; 55 begin c; 57 end; 60 end; 100 end")
    assert report(keys=("name", "count", "total_ns", "self_ns", "mean_ns", "max_ns")) == [
        ("a", 1, 100, 60, 100, 100),
        ("b", 2, 40, 38, 20, 30),
        ("c", 1, 2, 2, 2, 2),
    ]
    heading, first = wisp("report").stdout.splitlines()[:2]
    assert heading.split() == "Name Count Total Self Self% Mean p50 p99 Max".split()
    assert first.split()[:7] == "a 1 100 ns 60 ns 60.0%".split()


@pytest.mark.parametrize("count", [1, 2, 3, 100, 101, 5000])
def test_percentiles_are_within_one_percent(count):
    dice = random.Random(count)
    times = {
        f"s{bits}": [int(2 ** dice.uniform(0, bits)) for _ in range(count)]
        for bits in (4, 9, 14, 20, 30, 40)
    }
    lines = []
    for name, durations in times.items():
        lines += in_turn(name, durations, int(lines[-1].split()[0]) if lines else 0)
    play(lines)
    for name, row in spans().items():
        ranked = sorted(times[name])
        assert (row["total_ns"], row["max_ns"]) == (sum(ranked), ranked[-1])
        for percent in (50, 99):
            exact = ranked[math.ceil(count * percent / 100) - 1]
            assert row[f"p{percent}_ns"] == pytest.approx(exact, rel=0.01)


@pytest.mark.parametrize(
    "ns, text",
    [
        (999, "999 ns"),
        (1000, "1.00 µs"),
        (12_345, "12.3 µs"),
        (999_600, "1.00 ms"),
        (2_500_000_000, "2.50 s"),
        (1800 * 10**9, "30.0 min"),
        (72_000 * 10**9, "20.0 h"),
    ],
)
def test_durations_have_readable_units(ns, text):
    play(in_turn("a", [ns]))
    assert wisp("report").stdout.splitlines()[1].endswith("  " + text)


@pytest.mark.parametrize(
    "unit, text", [("bytes", "3.00 GB/s"), ("flop", "3.00 GFLOP/s"), ("rows", "3.00G rows/s")]
)
def test_work_is_a_rate(unit, text):
    play(
        f"0 begin a; 0 work {unit} 1000; 5 work {unit} 500; 400 end;"
        f"900 begin a; 900 work {unit} 1500; 1500 end"
    )
    assert report(keys=("work", "work_per_second")) == [({unit: 3000}, {unit: 3e9})]
    assert text in wisp("report").stdout


def test_work_in_no_time_has_no_rate():
    play("0 begin a; 0 work bytes 5; 0 end")
    assert report(keys=("work", "work_per_second")) == [({"bytes": 5}, {})]


@pytest.mark.parametrize("columns", [40, 60, 80, 120])
def test_tables_fit_the_terminal(columns):
    play(f"0 name {'thread' * 9}; 0 begin {'long' * 40}; 0 work bytes 9; 0 int n 1; 123456 end")
    for command in (["report"], ["report", "--by", "site"], ["report", "--slowest", "1"]):
        if columns >= 60 or len(command) == 1:
            lines = on_terminal(columns, *command)
            assert max(map(len, lines)) <= columns
            assert "…" in lines[1] and "123 µs" in lines[1]
            assert lines == wisp(*command, env={"COLUMNS": str(columns)}).stdout.splitlines()
    assert "long" * 40 in wisp("report").stdout


def test_only_a_terminal_gets_fewer_rows():
    play(f"{i} begin s{i}\n{i + 1} end" for i in range(50))
    assert "10 more rows" in on_terminal(100, "report")[-1]
    assert len(on_terminal(100, "report", "--top", "0")) == 51
    assert len(wisp("report").stdout.splitlines()) == 51
    assert len(report()) == 50 and len(report("--top", "3")) == 3


def test_a_format_is_one_row_but_a_bare_string_is_many():
    play("0 item 1; 1 end; 1 item 2; 2 end; 2 text x; 3 end; 3 text y; 4 end; 4 begin x; 5 end")
    assert counts() == {"item %ld": 2, "x": 2, "y": 1}


def test_by_thread_follows_the_threads_order():
    play(
        "0 name main; 0 order 2; 0 begin a; 1 thread; 1 name other; 1 order 1; 1 begin a; 4 end;"
        "4 leave; 9 end"
    )
    assert report() == [("a", 2, 12, 12)]
    assert report("--by", "thread", keys=("thread", "total_ns")) == [("other", 3), ("main", 9)]


def test_by_site_parts_equal_names():
    play("0 macro; 5 end; 5 begin macro; 7 end")
    assert counts() == {"macro": 2}
    assert report("--by", "site", keys=("line", "total_ns")) == [
        (line_of('WISP_BEGIN("macro")'), 5),
        (1, 2),
    ]


def test_by_argument_takes_the_last_value():
    play(
        "0 begin a; 0 int n 1; 1 int n 2; 10 end; 10 begin a; 10 int n 2; 15 end;"
        "15 begin a; 15 str n big; 18 end; 18 begin a; 18 float n 0.5; 19 end; 19 begin a; 99 end"
    )
    assert report("--by", "arg:n", keys=("value", "count", "total_ns")) == [
        (2, 2, 15),
        ("big", 1, 3),
        (0.5, 1, 1),
    ]
    assert 'No span has an argument "m"' in wisp("report", "--by", "arg:m").stdout


@pytest.mark.parametrize("column", ["total", "self", "count", "mean", "p50", "p99", "max"])
def test_sort(column):
    play(random_script(1, 400)[0])
    key = column if column == "count" else column + "_ns"
    values = report("--sort", column, keys=[key])
    assert values == sorted(values, reverse=True)
    assert report("--sort", column, "--top", "2", keys=[key]) == values[:2]
    assert report("--sort", "name") == sorted(report())


def test_slowest_lists_single_spans():
    play(
        "0 begin all; 0 item 1; 5 end; 5 item 2; 5 int n 7; 6 begin b; 8 end; 35 end;"
        "35 item 3; 45 end; 45 end"
    )
    rows = wisp_json("report", "--slowest", "2", "--name", "item*")["slowest"]
    assert pick(rows, "name", "start_ns", "duration_ns", "self_ns", "args") == [
        ("item 2", 5, 30, 28, {"n": 7}),
        ("item 3", 35, 10, 10, {}),
    ]
    assert pick(csv_rows("report", "--slowest", "1"), "name", "duration_ns") == [("all", "45")]


def test_counters_keep_exact_ranges():
    big = 2**63 - 1
    play(
        f"0 count n {big - 1}; 1 count n {big}; 2 count n {-big}; 3 thread; 9 count n 7; 9 leave;"
        "4 count n 8; 9 gauge x nan; 10 gauge x 0.1; 11 gauge x -2.5"
    )
    assert pick(wisp_json("report")["counters"], "name", "count", "min", "max", "last") == [
        ("n", 5, -big, big, 7),
        ("x", 3, -2.5, 0.1, -2.5),
    ]
    assert csv_rows("report", "--counters")[0]["max"] == str(big)


def test_recursion_counts_once_in_a_total():
    play("0 begin a; 10 begin b; 20 begin a; 30 begin b; 40 end; 50 end; 60 end; 70 end")
    assert report() == [("a", 2, 70, 40), ("b", 2, 50, 30)]


def test_recursion_by_argument_counts_once_for_each_value():
    play(
        "0 begin f; 10 begin f; 20 begin f; 20 int n 1; 30 end; 35 int n 2; 40 end;"
        "45 int n 1; 50 end"
    )
    assert report("--by", "arg:n", keys=("value", "count", "total_ns")) == [(1, 2, 50), (2, 1, 30)]
    assert report("--arg", "n=2") == [("f", 1, 30, 20)]


def test_own_tracks_nest_by_time_whatever_the_order_of_arrival():
    play("0 at in gpu 20 30; 0 at out gpu 10 50; 0 at beside gpu 40 70; 0 at back gpu 90 80")
    assert report() == [
        ("out", 1, 40, 30),
        ("beside", 1, 30, 30),
        ("in", 1, 10, 10),
        ("back", 1, 0, 0),
    ]


def test_lost_events_come_first():
    play(in_turn("a", [1] * 200_000), "trace.wisp", 600_000)
    result = lossy_json("report")
    assert list(result)[0] == "lost" and result["lost"] > 0
    assert wisp("report").stdout.startswith(f"Lost: {result['lost']:,} events")
    for command in (["info"], ["events", "-n", "1"], ["report", "--slowest", "1"]):
        assert lossy_json(*command)["lost"] == result["lost"]
        assert "Lost" in wisp(*command, "--csv").stderr
    assert "lost" in wisp("export", "-o", "out.json").stderr


def test_spans_open_at_a_kill_are_counted_and_marked():
    play("0 begin a; 5 end; 10 begin a; 30 mark m; 99 kill", status=-signal.SIGKILL)
    assert report(keys=("count", "open", "total_ns")) == [(2, 1, 25)]
    assert wisp_json("report")["problems"] == []  # A kill is no mistake in the program's text.
    assert wisp("report").stdout.splitlines()[0].endswith("Open")
    assert "still open" in wisp("report", "--slowest", "1").stdout


def line_of(text):
    lines = (ROOT / "tests/programs/tool_script.c").read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if text in line)


@pytest.mark.parametrize(
    "script, kind, source, count",
    [
        ("0 end; 1 end", "stray_end", "WISP_END()", 2),
        ("0 scope; 1 end; 2 leave", "stray_end", "WISP_END()", 1),
        ("0 scope; 1 macro; 2 leave", "forgotten_end", 'WISP_BEGIN("macro")', 1),
        ("0 thread; 1 macro; 2 leave", "never_ended", 'WISP_BEGIN("macro")', 1),
    ],
)
def test_a_wrong_end_is_pointed_out(script, kind, source, count):
    play(script)
    problems = wisp_json("report")["problems"]
    assert pick(problems, "kind", "line", "count") == [(kind, line_of(source), count)]
    assert re.search(rf"tool_script.c:{line_of(source)}: .*WISP_END", wisp("report").stdout)


def test_several_files_add_up():
    play("0 begin a; 5 end", "one.wisp")
    play("0 begin b; 1 end; 1 begin a; 8 end", "two.wisp")
    assert report("one.wisp", "two.wisp") == [("a", 2, 12, 12), ("b", 1, 1, 1)]


def test_csv_has_the_rows_of_json():
    play(random_script(2, 300)[0])
    keys = ("name", "count", "total_ns", "self_ns", "mean_ns", "p50_ns", "p99_ns", "max_ns")
    assert pick(csv_rows("report"), *keys) == [tuple(map(str, row)) for row in report(keys=keys)]


@pytest.mark.parametrize("is_terminal", [True, False])
def test_long_work_shows_progress_only_on_a_terminal(is_terminal):
    play(in_turn("a", [1] * 60_000))
    ours, theirs = open_terminal(80) if is_terminal else os.pipe()
    os.mkfifo("out.json")
    with subprocess.Popen([WISP, "export", "-o", "out.json"], stderr=theirs):
        os.close(theirs)
        with open("out.json", "rb") as out:
            out.read(1)
            time.sleep(0.4)  # The export waits for this reader, so it is long on any machine.
            out.read()
    shown = drain(ours)
    assert re.fullmatch(r"(\r\w+ \d+%\x1b\[K)+\r\x1b\[K" if is_terminal else "", shown)


def model_rows(model, keys, accept=lambda span: True, first=0, last=math.inf):
    def inside(span):
        return max(0, min(span["end"], last) - max(span["start"], first))

    children, reached = defaultdict(int), defaultdict(int)
    rows = defaultdict(lambda: [0, 0, 0, 0, 0])
    for span in model:
        children[id(span["parent"])] += inside(span)
    for span in model:
        if span["end"] < first or span["start"] > last or not accept(span):
            continue
        key, ns, whole = tuple(span[key] for key in keys), inside(span), span["end"] - span["start"]
        row = rows[key]
        row[0] += 1
        if span["start"] >= reached[key, span["thread"]]:
            row[1] += ns
            reached[key, span["thread"]] = span["end"]
        row[2] += ns - children[id(span)]
        row[3] = max(row[3], ns)
        row[4] += span["work"] * (ns / whole if whole else 1)
    return {key: (*row[:4], pytest.approx(row[4])) for key, row in rows.items()}


def test_a_loop_of_leaves_inside_others_and_inside_itself():
    durations = [n % 7 * 10 for n in range(3000)]
    loop, lines = sum(durations), []
    for turn, outer in enumerate(["a", "leaf", "b"]):
        start = turn * (loop + 20)
        lines += [f"{start} begin {outer}", *in_turn("leaf", durations, start + 5)]
        lines += [*in_turn("last", [3], start + loop + 5), f"{start + loop + 20} end"]
    play(lines)
    assert report(keys=("name", "count", "total_ns", "self_ns", "max_ns")) == [
        ("leaf", 9001, 3 * loop + 20, 3 * loop + 17, loop + 20),
        ("a", 1, loop + 20, 17, loop + 20),
        ("b", 1, loop + 20, 17, loop + 20),
        ("last", 3, 9, 9, 3),
    ]
    wisp("export", "-o", "paths.folded")
    paths = dict(line.rsplit(" ", 1) for line in open("paths.folded"))
    assert [int(paths[f"{outer};leaf"]) for outer in ("a", "leaf", "b")] == [loop] * 3


@pytest.mark.parametrize("seed", [1, 2])
def test_random_traces_agree_with_a_model_on_any_number_of_jobs(seed):
    lines, model = random_script(seed, 180_000)
    play(lines)
    assert os.path.getsize("trace.wisp") > 4e6
    first, last = 200_000_000, 900_000_000
    for options, keys, choice in [
        ([], ["name"], {}),
        (["--by", "thread"], ["thread", "name"], {}),
        (["--by", "arg:n"], ["name", "n"], dict(accept=lambda span: span["n"] is not None)),
        (["--arg", "n>=1"], ["name"], dict(accept=lambda span: span["n"])),
        (["--name", "c"], ["name"], dict(accept=lambda span: span["name"] == "c")),
        (["--from", f"{first}ns", "--until", f"{last}ns"], ["name"], dict(first=first, last=last)),
    ]:
        result = wisp_json("report", *options, "--jobs", "7")
        alone = wisp_json("report", *options, "--jobs", "1")
        for rows in (result["spans"], alone["spans"]):
            assert {
                tuple(row["value" if key == "n" else key] for key in keys): (
                    *pick([row], "count", "total_ns", "self_ns", "max_ns")[0],
                    row["work"].get("bytes", 0),
                )
                for row in rows
            } == model_rows(model, keys, **choice), options
        assert "first" in choice or result == alone  # Shares of work are rounded sums.

    slowest = wisp_json("report", "--slowest", "200", "--jobs", "7")
    assert slowest == wisp_json("report", "--slowest", "200", "--jobs", "1")
    assert [row["duration_ns"] for row in slowest["slowest"]] == sorted(
        (span["end"] - span["start"] for span in model), reverse=True
    )[:200]
