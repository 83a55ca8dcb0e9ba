"""wisp events --follow."""

import csv
import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import WISP, events, pick, wisp, wisp_json
from instrumented import Way
from running import obedient, started, tell
from scripted import play, random_script

KEYS = ("tid", "kind", "name", "value", "depth", "remark")


def follow(*options):
    return started(WISP, "events", "--follow", *options)


def by_thread(rows):
    return sorted(pick(rows, *KEYS), key=lambda row: row[0])


def read_past(follower, text):
    seen = ""
    while text not in seen:
        more = follower.stdout.read(1)
        assert more
        seen += more
    return seen


def rest_of(follower, child, *orders):
    with ThreadPoolExecutor() as pool:
        text = pool.submit(follower.stdout.read)
        tell(child, *orders)
        child.stdin.close()
        assert follower.wait(60) == 0
        return text.result()


@pytest.mark.parametrize("settings", [{}, {"WISP_RING": "16M"}])
def test_each_event_comes_once_and_in_order(settings):
    with obedient(**settings) as child:
        tell(child, *(f"begin {depth}" for depth in range(80)))
        with follow("--json") as follower:
            text = read_past(follower, "job 79")
            text += rest_of(follower, child, *["count 5000", "threads 500", "end"] * 10)
    assert json.loads(text)["lost"] == 0
    assert by_thread(json.loads(text)["events"]) == by_thread(events())


def test_rows_come_promptly_and_open_spans_stay_open():
    with obedient() as child:
        tell(child, "begin 7")
        with follow("--csv") as follower:
            rows = csv.DictReader(follower.stdout)
            assert pick([next(rows)], "kind", "name") == [("begin", "job 7")]
            for number in range(5):
                tell(child, f"mark {number}")
                assert next(rows)["name"] == f"mark {number}"
            child.kill()
            assert pick(rows, "kind", "name", "remark") == [("end", "job 7", "still open")]


def test_text_with_a_filter_ends_at_top():
    with obedient() as child:
        tell(child, "mark 1", "mark 20")
        with follow("--name", "mark 2*", "--thread", "main", "--top", "2") as follower:
            assert "mark 1" not in read_past(follower, "mark 20\n")
            tell(child, "count 9", "mark 21", "mark 22")
            assert follower.stdout.read().split()[-4:] == ["main", "mark", "mark", "21"]
            assert follower.wait() == 0


def test_ctrl_c_leaves_valid_json():
    with obedient() as child:
        tell(child, "begin 1")
        with follow("--json") as follower:
            text = read_past(follower, "job 1")
            follower.send_signal(signal.SIGINT)
            assert pick(json.loads(text + follower.stdout.read())["events"], "kind") == [("begin",)]


def test_says_how_many_a_ring_overwrote():
    with obedient(WISP_RING="64K") as child:
        tell(child, "mark 1")
        with follow("--json") as follower:
            text = read_past(follower, "mark 1")
            follower.send_signal(signal.SIGSTOP)
            tell(child, "count 100000")
            follower.send_signal(signal.SIGCONT)
            result = json.loads(text + rest_of(follower, child))
            assert "Lost" in follower.stderr.read()
    stored = [
        row for row in result["events"] if (row["kind"], row["remark"]) != ("begin", "begin lost")
    ]
    assert len(stored) + result["lost"] == 300001


def test_functions_are_named_and_short_calls_never_show():
    paced = Way("cc", "-O0").build("paced.c")
    with started(WISP, "record", "--min-time", "2ms", paced) as child:
        tell(child, "")
        with follow("--json") as follower:
            text = read_past(follower, "lengthy") + rest_of(follower, child, *[""] * 20)
    assert by_thread(json.loads(text)["events"]) == by_thread(events())


def test_a_finished_trace_is_listed_as_usual():
    play(random_script(1, 9000)[0])
    assert by_thread(wisp_json("events", "--follow")["events"]) == by_thread(events())


@pytest.mark.parametrize(
    "words, why", [("--arg n", "arguments"), ("a b", "one trace"), ("absent", "no such file")]
)
def test_refusals(words, why):
    result = wisp("events", "--follow", "--json", *words.split(), status=2)
    assert why in result.stderr and not result.stdout
