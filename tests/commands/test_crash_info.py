"""What wisp info says of a process that crashed or hangs."""

from harness import csv_rows, pick, wisp, wisp_json
from running import obedient, tell


def test_a_hang_and_then_a_kill():
    with obedient() as child:
        tell(child, "begin 1", "count 100000", "threads 1", "begin 2", "mark 3", "mark 4")
        hung = wisp_json("info", "--last", "3")
    killed = wisp_json("info", "--last", "3")
    for info, ending in ((hung, "still running"), (killed, "no normal exit")):
        assert pick(info["processes"], "ending") == [(ending,)]
        assert pick(info["open_spans"], "depth", "name") == [(0, "job 1"), (1, "job 2")]
        assert all(row["open_ns"] and row["line"] for row in info["open_spans"])
        assert pick(info["last_events"], "name") == [("job 2",), ("mark 3",), ("mark 4",)]
    rows = csv_rows("info", "--table", "open_spans", "--name", "job 2")
    assert pick(rows, "thread", "name") == [("main", "job 2")]


def test_a_normal_exit_shows_neither():
    with obedient() as child:
        child.communicate("begin 1\n")
    info = wisp_json("info")
    assert info["open_spans"] == info["last_events"] == []


def test_only_text_cuts_a_deep_stack():
    with obedient() as child:
        tell(child, *(f"begin {depth}" for depth in range(200)), "count 100000")
    assert len(wisp_json("info")["open_spans"]) == 200
    text = wisp("info").stdout
    assert text.count("job ") == 24 and "job 199" in text and "lack their middle" in text
