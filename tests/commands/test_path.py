"""`wisp path` finds the longest chain of work."""

import pytest
from graphs import longest, match, random_tasks
from harness import BUILD, csv_rows, pick, rounds, spans, wisp, wisp_json
from scenarios import A, B, C, D, DIAMOND, threads
from scripted import play

STEPS = [("A", 10), ("B", 30), ("D", 10)]


def path(*options):
    answer = wisp_json("path", *options)
    assert answer["length_ns"] == sum(step["duration_ns"] for step in answer["steps"])
    starts = [step["start_ns"] for step in answer["steps"]]
    assert starts == sorted(starts)
    return answer


def steps(*options):
    return pick(path(*options)["steps"], "name", "duration_ns")


@pytest.mark.parametrize(
    "script",
    [
        DIAMOND,
        f"0 begin main;0 write input;0 begin loop;{DIAMOND};500 end;600 read b;900 end",
        threads(D, C.format(10, 15), B, A),
        threads("0 begin main;900 end", f"0 begin loop;{A};{D};800 end", B, C.format(20, 25)),
        f"0 switch 1;{A};10 switch 2;{B};40 switch 1;{C.format(40, 45)};45 switch 0;{D}",
    ],
)
def test_a_diamond(script):
    play(script)
    assert steps() == STEPS
    assert pick([path()], "length_ns", "work_ns", "speedup") == [(50, 55, 1.1)]
    assert pick(path()["names"], "name", "steps")[0] == ("B", 1)


@pytest.mark.parametrize("seed", range(rounds(40, 1000)))
def test_random_graphs(seed):
    script, tasks, uses = random_tasks(seed, threads=1 + seed % 4)
    edges, unmatched = match(uses)
    play(script)
    answer = path()
    assert (answer["edges"], answer["unmatched_reads"]) == (len(edges), unmatched)
    assert answer["length_ns"] == longest(tasks, edges)
    assert answer["work_ns"] == sum(len(task.busy) for task in tasks)
    busy = dict(pick(answer["threads"], "thread", "busy_ns"))
    for thread in {task.thread for task in tasks}:
        assert busy[f"t{thread}"] == sum(len(task.busy) for task in tasks if task.thread == thread)


def test_edges_split_long_spans():
    play(threads("0 begin P;30 send q;50 end", "0 begin Q;5 await q;30 end;31 receive q;70 end"))
    assert steps() == [("P", 30), ("Q", 39)]


def test_one_task_inside_another_is_a_step_of_it():
    play(f"{A};10 begin B;10 read a;12 begin in;13 write b;20 end;40 end;{D}")
    assert steps() == [("A", 10), ("B", 2), ("in", 8), ("B", 20)]


def test_a_barrier():
    first = "0 begin a1;10 end;10 await gate;31 end;31 begin a2;71 end"
    last = "0 begin loop;0 begin b0;5 end;5 begin b1;30 end;30 wake gate;30 begin b2;40 end;40 end"
    play(threads(first, last, "0 begin main;900 end"))
    assert steps() == [("b0", 5), ("b1", 25), ("a2", 40)]
    assert pick([path()], "model", "wakes", "work_ns") == [("threads", 1, 90)]
    assert ("t0", 50, 21) in pick(path()["threads"], "thread", "busy_ns", "waiting_ns")
    assert path("--no-waits")["wakes"] == 0


def test_a_fiber_counts_for_the_threads_that_ran_it():
    before = "0 switch 1;0 begin F;1 write a;10 switch 0"
    after = f"20 switch 1;22 await x;25 end;30 end;30 switch 0;{C.format(30, 35)}"
    play(threads(before, after))
    assert steps() == [("F", 17), ("C", 5)]
    rows = pick(path()["threads"], "thread", "busy_ns", "waiting_ns")
    assert rows[-2:] == [("t0", 10, 0), ("t1", 12, 3)]


def test_no_edges():
    play("0 begin a;1 begin b;5 end;10 end;10 begin c;14 end;15 at gpu gpu 0 99")
    assert steps() == [("a", 10)] and path()["work_ns"] == 14
    assert "WISP_WRITE" in wisp("path").stdout
    play("0 mark m")
    assert steps() == [] and "no spans" in wisp("path").stdout


def test_a_frame_a_span_and_filters():
    play(f"0 frame;{A};10 frame;{B};{C.format(40, 45)};50 begin last;{D};60 end;60 frame")
    assert steps("--frame", 0) == STEPS[:1] and steps("--frame", "slowest") == STEPS[1:]
    assert steps("--span", "last") == STEPS[2:]
    assert steps("--from", "5ns", "--until", "55ns") == [("A", 5), ("B", 30), ("D", 5)]
    assert steps("--name", "A", "--name", "D") == [("A", 10), ("D", 10)]
    assert steps("--top", 0) == STEPS and steps("--thread", "none") == []
    assert [row["name"] for row in csv_rows("path")] == ["A", "B", "D"]
    assert csv_rows("path", "--table", "threads")[0]["busy_ns"] == "55"
    assert "3 steps" in wisp("path", "--top", 1).stdout
    assert "'last'" in wisp("path", "--span", "lost", status=2).stderr
    assert "frame" in wisp("path", "--frame", 9, status=2).stderr


@pytest.mark.parametrize("workers", [1, 4])
def test_cholesky(workers):
    assert "right" in wisp("record", BUILD / "examples/cholesky", 6, workers).stdout
    rows, answer = spans(), path()
    for kernel, count in dict(potrf=6, trsm=15, syrk=15, gemm=20).items():
        assert rows[kernel]["count"] == count and rows[kernel]["work_per_second"]["flop"] > 0
        assert "FLOP/s" in wisp("report", "--name", kernel).stdout
    names = [step["name"] for step in answer["steps"]]
    # Times vary, but every chain to the last tile ends by way of the one beside it, or of its own.
    assert names[-2:] == ["syrk", "potrf"] and names[:2] == ["potrf", "trsm"]
    assert set(names) <= {"potrf", "trsm", "syrk", "gemm"} and 7 <= len(names) <= 16
    assert (answer["edges"], answer["unmatched_reads"]) == (105, 21) and answer["speedup"] > 1


def test_text_has_only_the_counts_that_apply():
    play(DIAMOND)
    text = wisp("path").stdout
    assert "\nEdges " in text and "Wakes" not in text and "Unmatched" not in text
    play(f"{DIAMOND};70 begin E;71 read input;80 end")
    assert "Unmatched   1 read of what no span had written" in wisp("path").stdout


def test_a_span_inside_a_wait_is_work_and_not_waiting():
    play(f"0 begin region;0 await barrier;{A};12 begin B;13 read a;40 end;45 end;45 end")
    assert steps() == [("A", 10), ("B", 28)]
    assert pick(path()["threads"], "busy_ns", "waiting_ns", "idle_ns") == [(38, 7, 0)]
    assert [spans()[name]["waiting_ns"] for name in ("region", "barrier")] == [7, 7]


def test_work_on_a_fiber_needs_no_span():
    runner = "0 begin loop;5 switch 1;20 begin F;30 end;45 switch 0;50 wake done;50 end"
    play(threads(runner, "0 begin main;0 await done;50 end;60 end"))
    assert steps() == [("loop", 20), ("F", 10), ("loop", 20), ("main", 10)]


def test_a_fiber_with_waits_of_its_own_follows_its_start():
    waker = "10 switch 2;30 wake go"
    play(f"0 begin main;10 switch 1;10 await go;{waker};30 switch 1;30 end;45 switch 0")
    assert pick([path()], "length_ns", "work_ns") == [(45, 45)]


def test_a_shared_queue_joins_files():
    play("0 begin P;40 post q 7;40 send q 8;50 end", "a.wisp")
    play("45 begin C;46 fetch q 7;46 receive q 8;90 end", "b.wisp")
    answer = path("a.wisp", "b.wisp")
    assert (answer["edges"], answer["unmatched_reads"], answer["work_ns"]) == (1, 1, 95)


def test_a_shared_receive_that_seems_early_keeps_its_send():
    sender = "0 begin a;11 post q;12 end;12 begin b;30 post q;31 end"
    play(threads(sender, "0 begin x;10 fetch q;12 end;32 begin y;33 fetch q;40 end"))
    assert pick([path()], "edges", "unmatched_reads", "length_ns") == [(2, 0, 27)]
