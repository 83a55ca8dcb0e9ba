"""`wisp tree`: top down, bottom up, and call by call."""

import os
from collections import defaultdict

import pytest
from harness import csv_rows, on_terminal, pick, wisp, wisp_json
from scenarios import MUTUAL, PROGRAM, TIMES
from scripted import in_turn, play, random_script, word


def tree(*options, keys=("depth", "name", *TIMES)):
    return pick(wisp_json("tree", *options)["tree"], *keys)


def calls(*options, keys=("depth", "name", "start_ns", "duration_ns", "self_ns")):
    return pick(wisp_json("tree", "--calls", *options)["calls"], *keys)


def by_path(*options):
    found, path = {}, ()
    for row in wisp_json("tree", *options)["tree"]:
        path = (*path[: row["depth"]], row["name"])
        found[row.get("thread"), path] = [row[key] for key in TIMES]
    return found


def model_paths(model, keeps=lambda span: True, by_thread=False, start=0, end=2**60):
    found = defaultdict(lambda: [0, 0, 0])
    for span in model:
        above = span["path"] = span["parent"]["path"] if span["parent"] else ()
        if keeps(span) and span["end"] >= start and span["start"] <= end:
            span["path"] = (*above, span["name"])
            thread = span["thread"] if by_thread else None
            ns = min(span["end"], end) - max(span["start"], start)
            row = found[thread, span["path"]]
            row[:] = row[0] + 1, row[1] + ns, row[2] + ns
            if above:
                found[thread, above][2] -= ns
    return found


def test_top_down():
    play(PROGRAM)
    assert tree() == [
        (0, "main", 1, 1000, 110),
        (1, "run", 1, 840, 834),
        (2, "read", 2, 6, 6),
        (1, "parse", 1, 50, 20),
        (2, "read", 1, 30, 30),
    ]
    assert tree(keys=("mean_ns", "max_ns", "file", "line"))[2] == (3, 4, "script", 1)
    heads = wisp("tree").stdout.splitlines()[0].split()
    assert heads == ["Total%", "Calls", "Total(all)", "Self(all)", "Total/call", "Name"]


def test_bottom_up():
    play(PROGRAM)
    assert tree("--bottom-up", "--min-time", "25ns") == [
        (0, "run", 1, 840, 834),
        (1, "main", 1, 840, 834),
        (0, "main", 1, 1000, 110),
        (0, "read", 3, 36, 36),
        (1, "parse", 1, 30, 30),
        (2, "main", 1, 30, 30),
    ]


def test_mutual_recursion_counts_once():
    play(MUTUAL)
    assert tree("--bottom-up", "--depth", "2") == [
        (0, "b", 2, 80, 60),
        (1, "a", 2, 80, 60),
        (0, "a", 2, 100, 40),
        (1, "b", 1, 60, 20),
    ]
    assert tree("--root", "b") == [(0, "b", 1, 80, 20), (1, "a", 1, 60, 20), (2, "b", 1, 40, 40)]


@pytest.mark.parametrize(
    "options, names",
    [
        ("--min-percent 5", "main run parse"),
        ("--min-percent 1% --min-time 31ns", "main run parse"),
        ("--min-percent 10 --min-time 1ns", "main run"),
        ("--depth 1", "main"),
        ("--root pa*", "parse read"),
    ],
)
def test_cut_offs(options, names):
    play(PROGRAM)
    assert tree(*options.split(), keys=["name"]) == [(name,) for name in names.split()]
    listed = calls(*options.split(), keys=("kind", "name"))
    assert {name for kind, name in listed if kind == "call"} == set(names.split())


def test_only_a_terminal_cuts_unasked():
    play("0 begin main; 1 begin tiny; 2 end; 1000 end")
    assert "tiny" in wisp("tree").stdout
    shown = "\n".join(on_terminal(80, "tree"))
    assert "tiny" not in shown and "--min-percent 0" in shown


@pytest.mark.parametrize(
    "options", ["--min-percent 101", "--min-percent nan", "--min-time 5", "--calls --bottom-up"]
)
def test_bad_options(options):
    play(PROGRAM)
    assert wisp("tree", *options.split(), status=2).stderr.count("\n") == 1


def test_rejected_spans_are_transparent():
    play(PROGRAM)
    only = "--name", "main", "--name", "read"
    assert tree(*only) == [(0, "main", 1, 1000, 964), (1, "read", 3, 36, 36)]
    assert calls(*only)[:2] == [(0, "main", 0, 1000, 964), (1, "read", 20, 30, 30)]


def test_spans_with_their_own_times():
    play("0 at in gpu 20 30; 0 at out gpu 20 50; 0 at beside gpu 40 70; 0 at x dma 0 5; 99 wait")
    assert tree() == [
        (0, "beside", 1, 30, 30),
        (0, "out", 1, 30, 20),
        (1, "in", 1, 10, 10),
        (0, "x", 1, 5, 5),
    ]
    assert calls(keys=("thread", "lane", "depth", "name", "self_ns")) == [
        ("gpu", 0, 0, "out", 20),
        ("gpu", 0, 1, "in", 10),
        ("gpu", 1, 0, "beside", 30),
        ("dma", 0, 0, "x", 5),
    ]


def test_calls_with_their_notes():
    play(PROGRAM)
    assert calls("--root", "run", "--from", "65ns", "--until", "150ns") == [
        (0, "run", 65, 85, 81),
        (1, "n", 65, None, None),
        (1, "hello", 70, None, None),
        (1, "read", 100, 4, 4),
        (1, "half", 110, None, None),
    ]
    assert "    arg: n = 7\n" in wisp("tree", "--calls").stdout


def test_calls_that_hold_more_than_is_read_ahead():
    lines, now = ["0 begin main"], 0
    for count in 65535, 65536, 65537:
        lines += [f"{now} begin batch", *in_turn("leaf", [1] * count, now), f"{now + count} end"]
        now += count
    play(lines + [f"{now} end"])
    assert [row[3:] for row in calls("--min-time", "2ns")] == [
        (now, 0),
        (65535, 0),
        (65536, 0),
        (65537, 0),
    ]


@pytest.mark.parametrize("seed", range(2))
def test_random_scripts_on_any_number_of_cores(seed):
    script, model = random_script(seed, 200_000)
    play(script)
    assert os.path.getsize("trace.wisp") > 4 << 20  # Each thread is cut into parts.
    middle = model[len(model) // 4]["start"]
    for options, terms in [
        ("", {}),
        ("--by thread", dict(by_thread=True)),
        ("--name a --name b", dict(keeps=lambda span: span["name"] in "ab")),
        ("--arg n=1", dict(keeps=lambda span: span["n"] == 1)),
        (f"--from {middle}ns --until {2 * middle}ns", dict(start=middle, end=2 * middle)),
    ]:
        command = "tree", "--json", *options.split()
        assert by_path("-j4", *options.split()) == model_paths(model, **terms)
        assert wisp(*command, "-j1").stdout == wisp(*command, "-j4").stdout


def test_random_calls_and_callers():
    script, model = random_script(5, 4000)
    play(script)
    listed = calls(keys=("kind", "name", "duration_ns"))
    assert [row[1:] for row in listed if row[0] == "call"] == [
        (span["name"], span["end"] - span["start"]) for span in model
    ]
    paths, expected = model_paths(model), defaultdict(lambda: [0, 0, 0])
    for (_, path), (count, total, own) in paths.items():
        for size in range(1, min(len(path), 3) + 1):
            tail = path[-size:]
            nested = any(path[at : at + size] == tail for at in range(len(path) - size))
            row = expected[None, tail[::-1]]
            row[:] = row[0] + count, row[1] + (0 if nested else total), row[2] + own
    assert by_path("--bottom-up", "--depth", "3") == expected


def test_great_depth():
    depth = 10_000
    play([f"{i} begin f" for i in range(depth)] + [f"{depth + i} end" for i in range(depth)])
    assert tree()[-1] == (depth - 1, "f", 1, 1, 1)
    assert calls()[-1] == (depth - 1, "f", depth - 1, 1, 1)
    assert [row[3] for row in tree("--bottom-up")] == [2 * (depth - i) - 1 for i in range(64)]
    last = wisp("tree").stdout.splitlines()[-1]
    assert last.endswith("[9999] f") and len(last) < 140
    assert on_terminal(80, "tree", "--min-percent", "0")[-1].endswith("[9999] f")


@pytest.mark.parametrize("view", [[], ["--bottom-up"], ["--calls"]])
def test_awkward_text_stays_text(view):
    name = '=1+"%s"\x1b[2J\n'
    play(f"0 text {word(name.encode())}; 5 end")
    assert "\x1b" not in wisp("tree", *view).stdout
    assert list(wisp_json("tree", *view).values())[-1][0]["name"] == name
    assert csv_rows("tree", *view)[0]["name"].startswith("'=1+")


def test_no_spans():
    play("0 count c 1")
    assert tree() == tree("--bottom-up") == calls() == []
    assert wisp("tree").stdout.startswith("The trace has no spans")


@pytest.mark.parametrize("hidden, own", [((), 10), (("--name", "outer"), 45)])
def test_a_hidden_wait_is_no_self_time_of_a_call(hidden, own):
    play(
        "0 begin outer; 10 begin child; 40 end;"
        "40 await lock 1; 60 begin helper; 65 end; 90 end; 90 end"
    )
    merged = wisp_json("tree", "--no-waits", *hidden)["tree"][0]
    call = wisp_json("tree", "--calls", "--no-waits", *hidden)["calls"][0]
    assert (call["duration_ns"], call["self_ns"]) == (45, own)
    assert (merged["total_ns"], merged["self_ns"]) == (45, own)


@pytest.mark.parametrize(
    "before, after, paths",
    [
        ("0 int size 1;", "", [("outer", 0, 7), ("inner", 1, 3)]),
        ("", "9 int size 1;", [("outer", 0, 7), ("inner", 1, 3)]),
        ("0 int size 1;", "9 int size 0;", [("inner", 0, 3)]),
        ("", "", [("inner", 0, 3)]),
    ],
)
def test_an_argument_decides_whenever_it_is_given(before, after, paths):
    inner = "1 begin hidden; 2 begin inner; 2 int size 1; 5 end; 6 end;"
    play(f"0 begin outer; {before} {inner} {after} 10 end")
    assert pick(wisp_json("tree", "--arg", "size=1")["tree"], "name", "depth", "self_ns") == paths


@pytest.mark.parametrize(
    "question",
    ["report", "report --slowest 3", "tree", "tree --calls", "annotate", "path", "frames"]
    + ["report --locks", "report --blocked", "report --samples", "tree --profile heap"]
    + ["report --traffic"],
)
def test_an_empty_answer_names_the_next_step(question):
    play("0 count c 1")
    answer = wisp(*question.split()).stdout
    assert any(step in answer for step in ("`wisp record", "WISP_FRAME")), answer
    assert "at best" not in answer
