"""Why a frame or a call was slow: `wisp frames --frame` and `wisp report --explain`."""

from harness import csv_rows, pick, wisp, wisp_json
from scripted import in_turn, play

KEYS = ("name", "excess_ns", "self_ns", "typical_ns", "count", "typical_count")
USUAL = {"physics": [4000], "draw": [1000, 1000]}


def causes(*arguments, keys=KEYS):
    return pick(wisp_json(*arguments)["causes"], *keys)


def game(steps, outer="update"):
    """A frame for each step, which gives the durations of the calls in one outer span."""
    now, lines = 0, ["0 begin main", "0 frame"]
    for number, step in enumerate(steps):
        lines += [f"{now} begin {outer}", f"{now} int id {number}"]
        for name, durations in step.items():
            lines += in_turn(name, durations, now)
            now += sum(durations)
        now += 100
        lines += [f"{now} end", f"{now} frame"]
    return lines + [f"{now} end"]


def test_more_calls_are_told_from_slower_calls():
    play(game([USUAL] * 3 + [{"physics": [9000], "draw": [1000] * 5, "gc": [7000]}, USUAL]))
    assert causes("frames", "--frame", "slowest") == [
        ("gc", 7000, 7000, 0, 1, 0),
        ("physics", 5000, 9000, 4000, 1, 1),
        ("draw", 3000, 5000, 2000, 5, 2),
    ]
    assert wisp("frames", "--frame", "3").stdout.splitlines()[0] == (
        "Frame 3 took 21.1 µs against a median of 6.10 µs: "
        "gc took 7.00 µs more than usual, in 1 call against 0."
    )
    assert pick(csv_rows("frames", "--frame", "3"), "name", "file")[0] == ("gc", "script")
    assert "nothing stands out" in wisp("frames", "--frame", "0").stdout
    assert causes("frames", "--frame", "3", "--name", "update") == [
        ("update", 15_000, 21_100, 6100, 1, 1)
    ]


def test_a_name_that_most_frames_lack_is_typically_zero():
    play(game([USUAL] * 3 + [{**USUAL, "save": [500]}, {**USUAL, "save": [600]}]))
    assert causes("frames", "--frame", "4") == [("save", 600, 600, 0, 1, 0)]


def test_spans_are_clipped_and_time_in_none_is_a_row():
    play("0 frame;10 frame;20 frame;25 begin a;30 frame;50 end;100 frame;110 frame")
    assert causes("frames", "--frame", "3") == [
        ("(no span)", 40, 50, 10, None, None),
        ("a", 20, 20, 0, 1, 0),
    ]


def test_a_thread_that_idles_comes_after_the_frames_own():
    idler = ["0 thread", "0 name worker", "0 begin idle", "90000 end", "90000 leave"]
    play(idler + game([USUAL, USUAL, {"physics": [9000], "draw": [3000, 3000]}]))
    assert causes("frames", "--frame", "2", keys=("name", "excess_ns", "own_thread")) == [
        ("physics", 5000, True),
        ("draw", 4000, True),
        ("idle", 9000, False),
    ]
    only = causes("frames", "--frame", "2", "--thread", "worker", keys=("name", "thread"))
    assert only == [("idle", "worker")]


def test_one_frames_calls_with_notes_and_cut_offs():
    play(
        "0 frame;0 begin before;10 end;10 frame;10 begin a;11 note why;12 begin b;13 end;40 end;"
        "40 frame;40 begin after;50 end;50 frame"
    )

    def calls(*options):
        return [row["name"] for row in wisp_json("frames", "--frame", "1", *options)["calls"]]

    assert calls() == ["a", "why", "b"]
    for options in (("--depth", "1"), ("--min-time", "2ns"), ("--min-percent", "10")):
        assert calls(*options) == ["a", "why"]


def test_the_slowest_percent_of_calls_against_the_median():
    steps = [USUAL] * 200
    steps[7], steps[90] = {**USUAL, "lock": [9000]}, {"physics": [6000], "draw": [1000, 1000]}
    play(game(steps, "request"))
    explain = ("report", "--explain", "request")
    assert causes(*explain) == [
        ("lock", 4500, 4500, 0, 0.5, 0),
        ("physics", 1000, 5000, 4000, 1, 1),
    ]
    assert pick(wisp_json(*explain)["slowest"], "duration_ns", "args") == [
        (15_100, {"id": 7}),
        (8100, {"id": 90}),
    ]
    assert "lock took" in wisp(*explain).stdout.splitlines()[0]
    assert causes(*explain, "--slowest", "1") == [("lock", 9000, 9000, 0, 1, 0)]
    assert causes(*explain, "--arg", "id>7") == [("physics", 2000, 6000, 4000, 1, 1)]


def test_calls_that_overlap_on_two_threads_and_their_own_time():
    play(["0 thread", *in_turn("f", [10, 90]), "100 leave", *in_turn("f", [10, 10, 10])])
    assert causes("report", "--explain", "f") == [("f", 80, 90, 10, 1, 1)]


def test_recursion_is_one_call_and_an_open_call_is_left_out():
    play([*in_turn("f", [10, 10]), *"20 begin f;25 begin f;60 end;70 end;70 begin f".split(";")])
    answer = wisp_json("report", "--explain", "f")
    assert (answer["count"], answer["incomplete"]) == (3, 1)
    assert pick(answer["causes"], *KEYS) == [("f", 40, 50, 10, 2, 1)]


def test_an_unknown_name_and_bad_usage():
    play(game([USUAL]))
    assert "'physics'" in wisp("report", "--explain", "fysics", status=2).stderr
    assert "--explain" in wisp("report", "--explain", "draw", "--top", "1", status=2).stderr


def test_a_span_that_lasts_many_frames_counts_in_each_on_its_own_side():
    """The frames move to the second thread, and a span there changes after it has long rested."""
    lines = ["0 begin main", *(f"{now} frame" for now in range(0, 41, 10)), "40 thread"]
    lines += ["40 begin loop", *(f"{now} frame" for now in range(50, 131, 10))]
    play(lines + ["135 begin load", "160 end", "160 frame", "170 end", "170 leave", "170 end"])
    assert causes("frames", "--frame", "slowest", keys=(*KEYS, "own_thread")) == [
        ("load", 25, 25, 0, 1, 0, True),
        ("main", 20, 30, 10, 1, 1, False),
    ]
