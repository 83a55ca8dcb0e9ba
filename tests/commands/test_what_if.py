"""`wisp path --what-if` on runs with exact times, against the same runs with the change made."""

import heapq
import random

import pytest
from harness import csv_rows, pick, refusal, rounds, wisp, wisp_json
from scripted import play

MS = 1_000_000


def record(*threads):
    """Each thread is a list of (milliseconds, words). Returns the run's length."""
    lines, end = [], max(thread[-1][0] for thread in threads)
    for thread in threads:
        lines += ["0 thread", *(f"{round(ms * MS)} {words}" for ms, words in thread)]
        lines.append(f"{round(thread[-1][0] * MS)} leave")
    play([*lines, f"{round(end * MS)} wait"])
    return round(end * MS)


def predicted(*options):
    answer = wisp_json("path", *options)
    assert answer["replayed_ns"] == answer["measured_ns"]
    return answer["predicted_ns"]


def barrier_loop(slow, quick):
    first, second, now = [], [], 0
    for _ in range(3):
        end = now + max(slow, quick)
        first += [(now, "begin slow"), (now + slow, "end"), (now + slow, "wake a")]
        first += [(now + slow, "await b"), (end, "end")]
        second += [(now, "begin quick"), (now + quick, "end"), (now + quick, "await a")]
        second += [(end, "end"), (end, "wake b")]
        now = end
    return first, second


def pipeline(times, items=12):
    threads, ready = [[] for _ in times], [0] * items
    for stage, (name, ms) in enumerate(times.items()):
        now = 0
        for item in range(items):
            now = max(now, ready[item])
            threads[stage].append((now, f"begin {name}"))
            threads[stage] += [(now, f"receive q{stage}")] * bool(stage)
            ready[item] = now = now + ms
            threads[stage] += [(now, f"send q{stage + 1}"), (now, "end")]
    return threads


def pool(graph, times, workers):
    """Runs tasks of (name, needs) on the first worker that is free, lowest number first."""
    threads, free, running, now = [[] for _ in range(workers)], list(range(workers)), [], 0
    done, waiting = set(), list(range(len(graph)))
    while waiting or running:
        for task in [task for task in waiting if done >= set(graph[task][1])][: len(free)]:
            name, needs = graph[task]
            waiting.remove(task)
            worker, end = free.pop(0), now + times[name]
            threads[worker] += [(now, f"begin {name}"), *((now, f"read x {n}") for n in needs)]
            threads[worker] += [(end, f"write x {task}"), (end, "end")]
            heapq.heappush(running, (end, task, worker))
        now = running[0][0]
        while running and running[0][0] == now:
            _, task, worker = heapq.heappop(running)
            done.add(task)
            free.append(worker)
    return [thread for thread in threads if thread]


@pytest.mark.parametrize("percent, ms", [(80, 24), (50, 21), (0, 21), (200, 60)])
def test_a_barrier_loop_meets_its_next_slowest_thread(percent, ms):
    record(*barrier_loop(10, 7))
    assert predicted("--what-if", f"slow={percent}%") == ms * MS
    assert predicted("--what-if", "quick=50%") == 30 * MS


@pytest.mark.parametrize("name", ["read", "parse", "write"])
@pytest.mark.parametrize("percent", [25, 50, 300])
def test_a_pipeline_keeps_each_stage_on_its_thread(name, percent):
    times = dict(read=6, parse=10, write=4)
    real = record(*pipeline({**times, name: times[name] * percent / 100}))
    record(*pipeline(times))
    assert predicted("--what-if", f"{name}={percent}%") == real


@pytest.mark.parametrize("seed", range(rounds(10, 200)))
def test_tasks_are_scheduled_again_on_their_pool(seed):
    dice, graph = random.Random(seed), [("root", [])]
    for _ in range(6):
        first = len(graph)
        graph += [("leaf", [first - 1])] * dice.randint(3, 9)
        graph.append(("root", list(range(first, len(graph)))))
    times = dict(root=dice.randint(1, 9), leaf=2 * dice.randint(1, 9))
    faster = record(*pool(graph, {**times, "leaf": times["leaf"] / 2}, 3))
    on_cores = {cores: record(*pool(graph, times, cores)) for cores in (1, 2, 8)}
    record(*pool(graph, times, 3))
    assert predicted("--what-if", "leaf=50%") == faster
    assert {cores: predicted("--cores", cores) for cores in on_cores} == on_cores


def test_the_ranking_is_by_gain_and_not_by_time():
    record(*pool([("setup", []), *[("leaf", [0])] * 4], dict(setup=20, leaf=8), 4))
    rows = wisp_json("path", "--what-if")["what_if"]
    assert pick(rows, "name", "time_ns", "saved_ns") == [
        ("setup", 20 * MS, 10 * MS),
        ("leaf", 32 * MS, 4 * MS),
    ]
    assert csv_rows("path", "--what-if", "25%", "trace.wisp")[0]["saved_ns"] == str(15 * MS)
    text = wisp("path", "--what-if", "trace.wisp").stdout
    assert "If this took 50% of its time" in text and "Left out: caches" in text


def test_names_spans_inside_them_and_several_changes():
    nested = [(0, "begin a=b*"), (2, "begin a=bc"), (6, "end"), (10, "end")]
    record([*nested, (10, "begin z"), (20, "end")])
    assert predicted("--what-if", "a=b*=50%") == 15 * MS
    assert predicted("--what-if", "a=*c = 50 %") == 18 * MS
    assert predicted("--what-if=a=b*=50%", "--what-if", "a=bc=50%", "--what-if", "z=0%") == 4 * MS
    assert predicted("--what-if", "z=50%", "--from", "8ms") == 7 * MS


def test_a_wait_with_no_waker_keeps_its_length_and_is_told():
    record([(0, "begin a"), (10, "await disk"), (90, "end"), (100, "end")])
    assert predicted("--what-if", "disk=50%") == 60 * MS
    assert "80% of the predicted run is sleep" in wisp("path", "--what-if", "a=100%").stdout


def test_time_that_the_graph_lacks_is_told():
    record([(0, "begin setup"), (50, "end")], *pipeline(dict(read=1, parse=1)))
    assert "100% of that time is in no task" in wisp("path", "--what-if", "setup=50%").stdout


@pytest.mark.parametrize(
    "options, cause",
    [
        (["--what-if", "slwo=50%"], "'slow'"),
        (["--what-if", "slow"], "solve=50%"),
        (["--what-if", "slow=0.5"], "solve=50%"),
        (["--what-if", "slow=-5%"], "solve=50%"),
        (["--what-if", "slow=50%", "--csv"], "--json"),
        (["--what-if", "--thread", "x"], "only --frame"),
        (["--cores", "0"], "--cores"),
        (["--cores", "4"], "needs tasks"),
    ],
)
def test_refusals(options, cause):
    record(*barrier_loop(10, 7))
    assert cause in refusal("path", *options)


def test_threads_with_no_edges_get_no_prediction():
    record([(0, "begin a"), (10, "end")], [(0, "begin b"), (10, "end")])
    assert "--locks" in refusal("path", "--what-if", "a=50%")


def test_a_wait_that_times_out_and_goes_on_is_one_wait():
    waits = [(0, "begin main")]
    for start in 0, 30, 60:
        waits += [(start + 0.1, "await done"), (start + 30, "end")]
    record([(0, "begin work"), (89, "wake done"), (89, "end")], [*waits, (90, "end")])
    assert wisp_json("path", "--what-if", "work=10%")["change"] < -0.85


def test_a_helper_in_no_span_does_not_hold_the_run_up():
    helper = [(1, "await go"), (2, "end"), (99, "await go"), (99.5, "end")]
    record([(0, "begin work"), (1.5, "wake go"), (100, "end")], helper)
    assert wisp_json("path", "--what-if", "work=50%")["change"] == pytest.approx(-0.5, abs=0.02)


def test_a_worker_that_is_left_waiting_does_not_hold_the_run_up():
    worker = f"0 begin job; {20 * MS} wake done; {21 * MS} await more"
    main = f"0 begin main; 0 await done; {20 * MS} end; {20 * MS} begin work"
    ending = "; ".join(f"{100 * MS} {word}" for word in ("end", "end", "leave", "kill"))
    play(f"{worker}; 0 thread; {main}; {ending}", status=-9)
    assert wisp_json("path", "--what-if", "work=50%")["change"] == pytest.approx(-0.4, abs=0.01)
